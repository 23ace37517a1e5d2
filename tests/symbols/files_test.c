/* The binary under test is a copy of this program. */
#include <link.h>
#include <sys/auxv.h>

#include "base/now.h"
#include "base/parallel.h"
#include "binaries_fixture.h"

static struct elf_file *self;
static uint64_t load_bias;
static char zeroed_buffer[3 * 4096];

static int take_first_bias(struct dl_phdr_info *object, size_t size, void *context)
{
    load_bias = object->dlpi_addr;
    return 1;
}

static uint64_t offset_of(const void *code)
{
    return (uint64_t)(elf_file_bytes_at(self, (uintptr_t)code - load_bias).at - self->bytes);
}

static struct task_record record_of_copy(const char *path)
{
    unlink(path);
    write_bytes(path, self->bytes, self->size);
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return (struct task_record){.pid = 1, .name = path, .size = MIB, .inode = status.st_ino};
}

static bool is_named(struct scene *scene, struct task_record record)
{
    return strcmp(name_at(scene_map(scene, record).binary, offset_of(offset_of)), "offset_of") == 0;
}

static void a_build_id_outweighs_the_inode(void **state)
{
    struct task_record record = record_of_copy("./program");
    record.inode++;
    SCENE(same, 0);
    assert_ok(binaries_expect_build_id(same.binaries, record.name, &self->build_id));
    assert_true(is_named(&same, record));

    record.inode--;
    SCENE(other, 0);
    assert_ok(binaries_expect_build_id(other.binaries, record.name, &(struct build_id){{1}, 20}));
    assert_false(is_named(&other, record));
    assert_true(scene_noted(&other, "its build id is another"));
}

static void without_an_id_the_inode_and_the_time_decide(void **state)
{
    struct task_record record = record_of_copy("./program");
    SCENE(untouched, .written_at = now_ns(CLOCK_REALTIME));
    assert_true(is_named(&untouched, record));
    SCENE(overwritten, .written_at = now_ns(CLOCK_REALTIME) - 60 * NS_PER_SECOND);
    assert_false(is_named(&overwritten, record));
    assert_true(scene_noted(&overwritten, "it has been modified"));
    record.inode++;
    assert_false(is_named(&untouched, record));
    assert_true(scene_noted(&untouched, "it has been replaced"));
}

static void another_system_s_path_proves_nothing(void **state)
{
    struct task_record record = record_of_copy("./program");
    record.inode = 0;
    SCENE(here, 0);
    assert_true(is_named(&here, record));
    SCENE(elsewhere, .os_release = "2.6.32");
    assert_false(is_named(&elsewhere, record));
    record_of_copy("root/program");
    SCENE(with_its_files, .os_release = "2.6.32", .symfs = "root");
    assert_true(is_named(&with_its_files, record));
}

static void a_listed_id_is_not_lent_to_an_earlier_build(void **state)
{
    struct task_record later = record_of_copy("./program"), earlier = later;
    earlier.inode++;
    SCENE(scene, 0);
    assert_ok(binaries_expect_build_id(scene.binaries, later.name, &self->build_id));
    scene_map(&scene, earlier);
    assert_true(is_named(&scene, later));
    assert_false(is_named(&scene, earlier));
}

static void one_build_has_one_set_of_symbols(void **state)
{
    struct task_record by_inode = record_of_copy("./program"), by_id = by_inode;
    by_id.inode = 0;
    by_id.build_id = self->build_id;
    SCENE(scene, 0);
    const struct symbol *function =
        binary_find_function(scene_map(&scene, by_inode).binary, offset_of(offset_of));
    assert_non_null(function);
    assert_ptr_equal(binary_find_function(scene_map(&scene, by_id).binary, offset_of(offset_of)),
                     function);
}

static void special_files_are_not_opened(void **state)
{
    assert_int_equal(mkfifo("fifo", S_IRWXU), 0);
    static const char *const paths[] = {"./fifo", "/dev/null", "/proc/self/status", "."};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        SCENE(scene, 0);
        assert_false(is_named(&scene, (struct task_record){.pid = 1, .name = paths[i]}));
        assert_true(scene_noted(&scene, "not a regular file"));
    }
}

static void variables_are_found_in_bss(void **state)
{
    SCENE(scene, 0);
    struct binary *binary = scene_map(&scene, record_of_copy("./program")).binary;
    uint64_t address = (uintptr_t)zeroed_buffer - load_bias;
    const struct symbol *object = binary_find_object(binary, address + sizeof(zeroed_buffer) - 1);
    assert_string_equal(symbol_name(object), "zeroed_buffer");
    assert_int_equal(object->start, address);
}

static void the_vdso_is_this_kernel_s(void **state)
{
    if (!getauxval(AT_SYSINFO_EHDR))
        skip_because("this kernel has no vdso");
    struct task_record record = {.pid = 1, .name = "[vdso]", .start = 1L << 40, .size = 8 * KIB};
    SCENE(here, 0);
    struct binary *vdso = scene_map(&here, record).binary;
    bool found = false;
    for (uint64_t offset = 0; offset < binary_elf(vdso)->size; offset++)
        found |= strstr(name_at(vdso, offset), "clock_gettime") != NULL;
    assert_true(found);
    SCENE(elsewhere, .os_release = "2.6.32");
    assert_null(binary_elf(scene_map(&elsewhere, record).binary));
}

static struct pmuscope_error *check_lines(void *binary, size_t index)
{
    const void *const functions[] = {offset_of, binaries_map, symbol_name, notes_add, scene_map};
    uint64_t offset = offset_of(functions[index % COUNT_OF(functions)]);
    struct source_frame frames[SOURCE_FRAMES_MAX];
    size_t count = binary_source_frames(binary, offset, frames, COUNT_OF(frames));
    if (!count || !frames[0].line ||
        strcmp(symbol_name(frames[count - 1].function), name_at(binary, offset)) != 0)
        return error_new(EINVAL, "no line for %s", name_at(binary, offset));
    return NULL;
}

static void threads_share_a_binary(void **state)
{
    SCENE(scene, 0);
    assert_ok(
        parallel_for(200, check_lines, scene_map(&scene, record_of_copy("./program")).binary));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_build_id_outweighs_the_inode),
        cmocka_unit_test(without_an_id_the_inode_and_the_time_decide),
        cmocka_unit_test(another_system_s_path_proves_nothing),
        cmocka_unit_test(a_listed_id_is_not_lent_to_an_earlier_build),
        cmocka_unit_test(one_build_has_one_set_of_symbols),
        cmocka_unit_test(special_files_are_not_opened),
        cmocka_unit_test(variables_are_found_in_bss),
        cmocka_unit_test(the_vdso_is_this_kernel_s),
        cmocka_unit_test(threads_share_a_binary),
    };
    dl_iterate_phdr(take_first_bias, NULL);
    assert_ok(elf_file_open("/proc/self/exe", &self));
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    elf_file_destroy(self);
    return failures;
}
