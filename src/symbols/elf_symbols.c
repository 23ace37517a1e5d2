#include "symbols/elf_symbols.h"

#include "base/text.h"

/* Arm marks runs of code and data with "$x", "$d" and the like. */
static bool is_marker(const struct elf_file *file, const char *name)
{
    return name[0] == '$' &&
           (file->machine == EM_AARCH64 || file->machine == EM_ARM || file->machine == EM_RISCV);
}

static bool names_something(const struct elf_file *file, const Elf64_Sym *symbol, const char *name,
                            enum symbol_trait wanted)
{
    switch (ELF64_ST_TYPE(symbol->st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
        return true;
    case STT_OBJECT:
        return wanted == SYMBOL_CODE || symbol->st_size;
    case STT_NOTYPE:
        return (wanted == SYMBOL_CODE || symbol->st_size) && !is_marker(file, name) &&
               ELF64_ST_VISIBILITY(symbol->st_other) != STV_HIDDEN &&
               ELF64_ST_VISIBILITY(symbol->st_other) != STV_INTERNAL;
    default:
        return false;
    }
}

static uint32_t binding_traits(const Elf64_Sym *symbol)
{
    if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK)
        return SYMBOL_WEAK;
    return ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL ? SYMBOL_GLOBAL : 0;
}

static const Elf64_Shdr *home_of(const struct elf_file *file, const Elf64_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE ||
        symbol->st_shndx >= file->section_count)
        return NULL;
    const Elf64_Shdr *home = &file->sections[symbol->st_shndx].header;
    return home->sh_flags & SHF_ALLOC ? home : NULL;
}

static uint64_t start_of(const struct elf_file *file, const Elf64_Sym *symbol,
                         const Elf64_Shdr *home)
{
    const uint64_t thumb_bit = 1;
    uint64_t start = symbol->st_value + (file->type == ET_REL ? home->sh_addr : 0);
    bool thumb = file->machine == EM_ARM && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
    return thumb ? start & ~thumb_bit : start;
}

struct pmuscope_error *elf_symbols_add(struct symbol_table *table, const struct elf_file *file,
                                       const struct elf_section *section, enum symbol_trait wanted)
{
    if (!section)
        return NULL;
    size_t count = elf_symbol_count(file, section);
    const struct elf_section *strings = elf_linked_section(file, section);
    TRY(VECTOR_RESERVE(&table->symbols, table->symbols.count + count));
    for (size_t i = 0; i < count; i++) {
        Elf64_Sym symbol = elf_symbol_at(file, section, i);
        const Elf64_Shdr *home = home_of(file, &symbol);
        if (!home || !symbol.st_name ||
            (home->sh_flags & SHF_EXECINSTR ? SYMBOL_CODE : SYMBOL_DATA) != wanted)
            continue;
        const char *name = elf_string_at(strings, symbol.st_name);
        if (!names_something(file, &symbol, name, wanted))
            continue;
        uint64_t start = start_of(file, &symbol, home), size = symbol.st_size;
        uint32_t traits = wanted | binding_traits(&symbol);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
            traits |= SYMBOL_INDIRECT;
        if (!size) {
            /* Without this bound, _init would take the samples of the stubs that follow it. */
            if (start - home->sh_addr >= home->sh_size)
                continue;
            size = home->sh_addr + home->sh_size - start;
            traits |= SYMBOL_UNSIZED;
        }
        TRY(symbol_table_add(table, start, size, traits, name));
    }
    return NULL;
}

bool elf_symbols_value(const struct elf_file *file, const char *name, uint64_t *value)
{
    const struct elf_section *section = elf_file_section_of_type(file, SHT_SYMTAB);
    for (size_t i = elf_symbol_count(file, section); i--;) {
        Elf64_Sym symbol = elf_symbol_at(file, section, i);
        if (text_equal(elf_string_at(elf_linked_section(file, section), symbol.st_name), name)) {
            *value = symbol.st_value;
            return true;
        }
    }
    return false;
}
