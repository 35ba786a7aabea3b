#include "native/symbol_table.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/containers.h"
#include "native/imports.h"

enum {
    MAX_TABLE_SIZE = 256 << 20,
    MAX_SECTIONS = 4096,
    MAX_NAME = 4096,
};

/* Of several names for a function, the public one is the plainest. */
static size_t obscurity(const char *name)
{
    return strspn(name, "_") * MAX_NAME + strnlen(name, MAX_NAME - 1);
}

static int by_start(const void *left, const void *right, void *names)
{
    const struct pp_symbol *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    size_t first = obscurity((char *)names + a->name), second = obscurity((char *)names + b->name);
    return (first < second) - (first > second); /* A search finds the last. */
}

static Elf_Data *section_data(Elf_Scn *section)
{
    GElf_Shdr header;
    Elf_Data *data =
        section && pp_libelf.gelf_getshdr(section, &header) && header.sh_size <= MAX_TABLE_SIZE
            ? pp_libelf.elf_getdata(section, NULL)
            : NULL;
    return data && data->d_buf ? data : NULL;
}

static bool read_section(struct pp_symbol_table *table, Elf *elf, Elf_Scn *section)
{
    GElf_Shdr header;
    if (!section || !pp_libelf.gelf_getshdr(section, &header))
        return false;
    Elf_Data *symbols = section_data(section);
    const Elf_Data *names = section_data(pp_libelf.elf_getscn(elf, header.sh_link));
    if (!symbols || !names)
        return false;
    pp_symbol_table_free(table);
    table->is_full = header.sh_type == SHT_SYMTAB;
    table->names = memcpy(pp_alloc(names->d_size + 1), names->d_buf, names->d_size);
    GElf_Sym symbol;
    for (int i = 0; pp_libelf.gelf_getsym(symbols, i, &symbol); i++)
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
            symbol.st_size && symbol.st_name < names->d_size && table->names[symbol.st_name])
            arrput(table->symbols,
                   ((struct pp_symbol){symbol.st_value, MIN(symbol.st_size, UINT32_MAX),
                                       symbol.st_name}));
    if (table->symbols)
        qsort_r(table->symbols, arrlenu(table->symbols), sizeof *table->symbols, by_start,
                table->names);
    return true;
}

static Elf_Scn *find_section(Elf *elf, GElf_Word type)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = pp_libelf.elf_nextscn(elf, section));)
        if (pp_libelf.gelf_getshdr(section, &header) && header.sh_type == type)
            return section;
    return NULL;
}

static void read_elf(struct pp_symbol_table *table, Elf *elf)
{
    if (elf && !read_section(table, elf, find_section(elf, SHT_SYMTAB)) && !table->names)
        read_section(table, elf, find_section(elf, SHT_DYNSYM));
    pp_libelf.elf_end(elf);
}

/* libelf sets memory aside for each section that a header claims. */
static bool has_few_sections(const Elf64_Ehdr *header)
{
    return header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_shnum &&
           header->e_shnum <= MAX_SECTIONS;
}

void pp_symbol_table_read_file(struct pp_symbol_table *table, int fd)
{
    Elf64_Ehdr header;
    if (pread(fd, &header, sizeof header, 0) == sizeof header && has_few_sections(&header))
        read_elf(table, pp_libelf.elf_begin(fd, ELF_C_READ, NULL));
}

void pp_symbol_table_read_bytes(struct pp_symbol_table *table, char *bytes, size_t size)
{
    if (size >= sizeof(Elf64_Ehdr) && has_few_sections((const void *)bytes))
        read_elf(table, pp_libelf.elf_memory(bytes, size));
}

const struct pp_symbol *pp_symbol_table_find(const struct pp_symbol_table *table, uint64_t address)
{
    const struct pp_symbol *symbol = PP_LAST_UP_TO(table->symbols, start, address);
    return symbol && address - symbol->start < symbol->size ? symbol : NULL;
}

void pp_symbol_table_free(struct pp_symbol_table *table)
{
    arrfree(table->symbols);
    free(table->names);
    *table = (struct pp_symbol_table){0};
}
