/* Why a thing is missing, on machines described by their files. */
#include <sys/utsname.h>

#include "base/text.h"
#include "doctor/examination.h"
#include "support/tree.h"

static void describe_processor(const char *root, const char *vendor, int family, int model,
                               const char *flags)
{
    AUTO_FREE char *text = text_format("processor\t: 0\nvendor_id\t: %s\ncpu family\t: %d\n"
                                       "model name\t: Any\nmodel\t\t: %d\nflags\t\t: fpu %s",
                                       vendor, family, model, flags);
    tree_write(root, "proc/cpuinfo", text);
}

static void configure_kernel(const char *root, const char *line)
{
    struct utsname system;
    uname(&system);
    AUTO_FREE char *file = text_format("boot/config-%s", system.release);
    tree_write(root, file, line);
}

static void assert_cause(const char *root, check *explain, enum cause cause, const char *text)
{
    struct examination examination = {.root = root};
    machine_describe(root, &examination.machine);
    struct finding finding = {0};
    explain(&examination, &finding);
    assert_string_equal(cause_name(finding.cause), cause_name(cause));
    if (!strstr(finding.detail, text) && !strstr(finding.remedy, text))
        fail_msg("'%s' and '%s' do not say '%s'", finding.detail, finding.remedy, text);
}

static void zen3_without_brs(void **state)
{
    describe_processor("milan", "AuthenticAMD", 0x19, 1, "brs ibs");
    assert_cause("milan", explain_no_branch_stacks, CAUSE_KERNEL, "CONFIG_PERF_EVENTS_AMD_BRS=y");
    configure_kernel("milan", "# CONFIG_PERF_EVENTS_AMD_BRS is not set");
    assert_cause("milan", explain_no_branch_stacks, CAUSE_KERNEL, "built without");
    describe_processor("milan", "AuthenticAMD", 0x19, 1, "ibrs hypervisor");
    assert_cause("milan", explain_no_branch_stacks, CAUSE_HYPERVISOR, "built without");
    configure_kernel("milan", "CONFIG_PERF_EVENTS_AMD_BRS=y");
    assert_cause("milan", explain_no_branch_stacks, CAUSE_HYPERVISOR, "bare metal;");
    describe_processor("milan", "AuthenticAMD", 0x19, 0x21, "ibrs");
    assert_cause("milan", explain_no_branch_stacks, CAUSE_CPU, "does not announce");
}

static void other_processors_without_branch_stacks(void **state)
{
    describe_processor("rome", "AuthenticAMD", 0x17, 0x31, "hypervisor");
    assert_cause("rome", explain_no_branch_stacks, CAUSE_CPU, "before Zen 3");
    describe_processor("genoa", "AuthenticAMD", 0x19, 0x11, "ibs");
    assert_cause("genoa", explain_no_branch_stacks, CAUSE_KERNEL, "LBR");
    describe_processor("xeon", "GenuineIntel", 6, 85, "hypervisor");
    assert_cause("xeon", explain_no_branch_stacks, CAUSE_HYPERVISOR, "LBR");
}

static void no_ibs(void **state)
{
    describe_processor("ibs", "GenuineIntel", 6, 85, "hypervisor");
    assert_cause("ibs", explain_no_ibs, CAUSE_CPU, "only AMD");
    describe_processor("ibs", "AuthenticAMD", 0x17, 1, "hypervisor");
    assert_cause("ibs", explain_no_ibs, CAUSE_HYPERVISOR, "bare metal");
    describe_processor("ibs", "AuthenticAMD", 0x17, 1, "ibrs");
    assert_cause("ibs", explain_no_ibs, CAUSE_FIRMWARE, "setup");
    describe_processor("ibs", "AuthenticAMD", 0x17, 1, "ibs");
    assert_cause("ibs", explain_no_ibs, CAUSE_KERNEL, "dmesg");
}

#define GPU "gpu/sys/bus/pci/devices/0000:00:02.0"

static void no_gpu_counters(void **state)
{
    TREE(GPU, "vendor=0x1002", "class=0x030000");
    assert_cause("gpu", explain_no_gpu, CAUSE_HARDWARE, "no Intel GPU");
    TREE(GPU, "vendor=0x8086");
    assert_cause("gpu", explain_no_gpu, CAUSE_KERNEL, "no driver is bound");
    assert_int_equal(symlink("../../drivers/xe", GPU "/driver"), 0);
    assert_cause("gpu", explain_no_gpu, CAUSE_KERNEL, "the driver xe gives");
    TREE(GPU, "physfn=");
    assert_cause("gpu", explain_no_gpu, CAUSE_HYPERVISOR, "virtual function");
}

static void no_core_pmu(void **state)
{
    struct machine machine;
    machine_describe("metal", &machine);
    assert_fails(explain_missing_core_pmu(&machine), "no driver");
    TREE("arm", "sys/class/dmi/id/sys_vendor=QEMU");
    machine_describe("arm", &machine);
    assert_fails(explain_missing_core_pmu(&machine), "the hypervisor (QEMU)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zen3_without_brs),
        cmocka_unit_test(other_processors_without_branch_stacks),
        cmocka_unit_test(no_ibs),
        cmocka_unit_test(no_gpu_counters),
        cmocka_unit_test(no_core_pmu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
