#include "symbols/code.h"

#include <fcntl.h>

#include "symbols/search.h"

static struct machine_code copy_code(const struct elf_file *file, struct cursor bytes, size_t size)
{
    struct machine_code code = {.machine = file->machine, .unrelocated = file->type == ET_REL};
    if (bytes.left >= size)
        succeeded(blob_copy(bytes.at, size, &code.bytes));
    return code;
}

static struct cursor module_bytes_at(const struct elf_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->section_count; i++) {
        const struct elf_section *section = &file->sections[i];
        uint64_t within = address - section->header.sh_addr;
        if (section->header.sh_flags & SHF_EXECINSTR && within < section->stored.left)
            return cursor_over(section->stored.at + within, section->stored.left - within);
    }
    return (struct cursor){0};
}

static bool read_exactly(int fd, void *into, size_t size, uint64_t offset)
{
    return pread(fd, into, size, (off_t)offset) == (ssize_t)size;
}

static struct machine_code read_kernel_memory(uint64_t address, size_t size)
{
    AUTO_CLOSE int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
    CLEANUP(blob_cleanup) struct blob *bytes = NULL;
    Elf64_Ehdr header;
    if (!read_exactly(fd, &header, sizeof(header), 0) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        !succeeded(blob_allocate(size, &bytes)))
        return (struct machine_code){0};
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (read_exactly(fd, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment)) &&
            segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz &&
            read_exactly(fd, bytes->bytes, size, segment.p_offset + (address - segment.p_vaddr)))
            return (struct machine_code){.bytes = TAKE(bytes), .machine = header.e_machine};
    }
    return (struct machine_code){0};
}

static bool is_loaded_here(struct binary *binary)
{
    if (binary->kind == BINARY_KERNEL)
        return kernel_is_this_boot(binary);
    struct binary *kernel = binary->set->kernel;
    struct build_id recorded = binary_expectation(binary).build_id;
    struct build_id running = running_module_id(binary);
    if (binary->kind != BINARY_MODULE || !kernel || !kernel_is_this_boot(kernel) ||
        (recorded.size && !build_id_equal(&recorded, &running)))
        return false;
    struct symbol_table *loaded =
        kallsyms_module(running_kallsyms(binary->set), binary->short_name);
    return loaded && module_is_listed_in_place(binary, loaded);
}

static struct machine_code read_from_file(struct binary *binary, uint64_t offset, size_t size)
{
    const struct elf_file *file = binary_elf(binary);
    uint64_t address;
    if (!file || !binary_link_address(binary, offset, &address) ||
        (binary->kind == BINARY_KERNEL && binary_functions(binary) != &binary->functions.own))
        return (struct machine_code){0};
    if (binary->kind != BINARY_MODULE)
        return copy_code(file, elf_file_bytes_at(file, address), size);
    if (!module_file_address(binary, address, &address))
        return (struct machine_code){0};
    return copy_code(file, module_bytes_at(file, address), size);
}

struct machine_code binary_read_code(struct binary *binary, uint64_t offset, size_t size)
{
    struct machine_code code = read_from_file(binary, offset, size);
    if (!code.bytes && binary_is_in_kernel(binary) && is_loaded_here(binary))
        return read_kernel_memory(offset, size);
    return code;
}

uint64_t binary_built_at(struct binary *binary)
{
    const struct elf_file *file = binary_elf(binary);
    const uint64_t bounds[] = {binary->set->options.written_at,
                               binary_expectation(binary).stamp.modified_ns,
                               file ? file->blob->stamp.modified_ns : 0};
    uint64_t earliest = 0;
    for (size_t i = 0; i < COUNT_OF(bounds); i++)
        if (bounds[i] && (!earliest || bounds[i] < earliest))
            earliest = bounds[i];
    return earliest;
}
