#include "support/unit.h"

#include "gpu/fdinfo.h"

static void i915_gives_nanoseconds_capacities_and_regions(void **state)
{
    char text[] = "pos:\t0\ndrm-driver:\ti915\ndrm-client-id:\t12\ndrm-pdev:\t0000:00:02.0\r\n"
                  "drm-total-system0:\t9 MiB\ndrm-resident-system0:\t4096\n"
                  "drm-resident-local0:\t3 KiB\ndrm-engine-render:\t25662044495 ns\n"
                  "drm-engine-capacity-video:\t2\ndrm-engine-video:\t0 ns\n"
                  "drm-engine-video-enhance:\t7 ns";
    struct client_info client;
    assert_true(fdinfo_parse(text, &client));
    assert_int_equal(client.id, 12);
    assert_string_equal(client.address, "0000:00:02.0");
    assert_int_equal(client.resident_bytes, 4096 + 3072);
    assert_int_equal(client.vram_bytes, 3072);
    assert_int_equal(client.classes[0].busy, 25662044495);
    assert_false(client.classes[0].in_cycles || client.classes[1].present);
    assert_int_equal(client.classes[2].capacity, 2);
    assert_int_equal(client.classes[3].busy, 7);
}

static void total_cycles_are_not_memory(void **state)
{
    char text[] = "drm-client-id:\t3\ndrm-cycles-ccs:\t10\ndrm-total-cycles-ccs:\t40\n";
    struct client_info client;
    assert_true(fdinfo_parse(text, &client));
    assert_true(client.classes[4].in_cycles);
    assert_int_equal(client.classes[4].total_cycles, 40);
    assert_false(client.has_memory);
}

static void lines_that_make_no_sense_are_left_out(void **state)
{
    char text[] = "drm-client-id:\t3\nno colon\ndrm-cycles-rcs:\t-1\ndrm-cycles-new:\t5\n"
                  "drm-resident-gtt:\t5 furlongs\ndrm-resident-vram0:\t18446744073709551615 MiB\n"
                  "drm-engine-capacity-bcs:\t0\n";
    char no_client[] = "pos:\t0\nflags:\t02\n";
    struct client_info client;
    assert_true(fdinfo_parse(text, &client));
    assert_false(client.classes[0].present || client.has_memory);
    assert_int_equal(client.classes[1].capacity, 1);
    assert_false(fdinfo_parse(no_client, &client));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(i915_gives_nanoseconds_capacities_and_regions),
        cmocka_unit_test(total_cycles_are_not_memory),
        cmocka_unit_test(lines_that_make_no_sense_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
