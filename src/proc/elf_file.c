#include "proc/elf_file.h"

#include <elf.h>
#include <sys/param.h>

#include "proc/memory_search.h"

enum { MAX_SECTIONS = 1024, MAX_TABLE_SIZE = 256 << 20, MAX_MATCHES = 16 };

static bool read_section(const struct pp_elf_file *file, size_t index, Elf64_Shdr *section)
{
    const uint64_t offset = index * sizeof *section;
    return offset < file->sections.size &&
           pp_read(file->contents, file->sections.address + offset, section, sizeof *section);
}

static struct pp_range section_range(const struct pp_elf_file *file, size_t index)
{
    Elf64_Shdr section;
    if (!read_section(file, index, &section) || section.sh_size > MAX_TABLE_SIZE)
        return (struct pp_range){0};
    return (struct pp_range){section.sh_offset, section.sh_size};
}

bool pp_elf_file_open(const struct pp_memory *contents, struct pp_elf_file *file)
{
    Elf64_Ehdr header;
    if (!pp_read(contents, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    *file = (struct pp_elf_file){
        .contents = contents,
        .sections = {header.e_shoff, MIN(header.e_shnum, MAX_SECTIONS) * sizeof(Elf64_Shdr)},
    };
    file->section_names = section_range(file, header.e_shstrndx);
    Elf64_Shdr section;
    for (size_t i = 0; read_section(file, i, &section); i++) {
        if (section.sh_type == SHT_SYMTAB) {
            file->symbols = section_range(file, i);
            file->names = section_range(file, section.sh_link);
        }
    }
    return true;
}

/* Where a name lies in a string table. It may also be the tail of longer names, and the linker may
 * have pointed at any of those. */
struct name_offsets {
    uint64_t offsets[MAX_MATCHES];
    size_t count;
};

static struct name_offsets find_name(const struct pp_elf_file *file, struct pp_range table,
                                     const char *name)
{
    struct name_offsets found = {0};
    struct pp_search search = {
        .memory = file->contents, .range = table, .needle = name, .needle_size = strlen(name) + 1};
    for (uint64_t address; found.count < MAX_MATCHES && pp_search_next(&search, &address);)
        found.offsets[found.count++] = address - table.address;
    return found;
}

static bool is_among(const struct name_offsets *found, uint64_t offset)
{
    for (size_t i = 0; i < found->count; i++)
        if (found->offsets[i] == offset)
            return true;
    return false;
}

uint64_t pp_elf_file_section(const struct pp_elf_file *file, const char *name)
{
    const struct name_offsets found = find_name(file, file->section_names, name);
    Elf64_Shdr section;
    for (size_t i = 0; found.count > 0 && read_section(file, i, &section); i++)
        if (is_among(&found, section.sh_name))
            return section.sh_addr;
    return 0;
}

uint64_t pp_elf_file_symbol(const struct pp_elf_file *file, const char *name)
{
    const struct name_offsets found = find_name(file, file->names, name);
    Elf64_Sym batch[512];
    for (size_t done = 0; found.count > 0 && done < file->symbols.size; done += sizeof batch) {
        const size_t size = MIN(file->symbols.size - done, sizeof batch);
        if (!pp_read(file->contents, file->symbols.address + done, batch, size))
            break;
        for (size_t i = 0; i < size / sizeof *batch; i++)
            if (batch[i].st_shndx != SHN_UNDEF && is_among(&found, batch[i].st_name))
                return batch[i].st_value;
    }
    return 0;
}
