#include "proc/elf_image.h"

#include <sys/param.h>

enum { MAX_DYNAMIC_ENTRIES = 4096, MAX_CHAIN = 256, MAX_NAME = 128 };

/* 32-bit images are read only so that an interpreter in one can be refused by name. */
static Elf64_Phdr segment_at(bool is_32_bit, const void *table, size_t index)
{
    if (!is_32_bit)
        return ((const Elf64_Phdr *)table)[index];
    const Elf32_Phdr *narrow = (const Elf32_Phdr *)table + index;
    return (Elf64_Phdr){narrow->p_type,  narrow->p_flags,  narrow->p_offset, narrow->p_vaddr,
                        narrow->p_paddr, narrow->p_filesz, narrow->p_memsz,  narrow->p_align};
}

static Elf64_Dyn dynamic_at(const struct pp_elf_image *image, const void *table, size_t index)
{
    if (!image->is_32_bit)
        return ((const Elf64_Dyn *)table)[index];
    const Elf32_Dyn *narrow = (const Elf32_Dyn *)table + index;
    return (Elf64_Dyn){narrow->d_tag, {narrow->d_un.d_val}};
}

static bool read_symbol(const struct pp_elf_image *image, uint64_t index, Elf64_Sym *symbol)
{
    if (!image->is_32_bit)
        return pp_read(image->memory, image->symbols + index * sizeof *symbol, symbol,
                       sizeof *symbol);
    Elf32_Sym narrow;
    if (!pp_read(image->memory, image->symbols + index * sizeof narrow, &narrow, sizeof narrow))
        return false;
    *symbol = (Elf64_Sym){
        .st_name = narrow.st_name, .st_shndx = narrow.st_shndx, .st_value = narrow.st_value};
    return true;
}

static void note_dynamic_entry(struct pp_elf_image *image, Elf64_Dyn entry)
{
    /* glibc's loader adds the bias to these in place; musl's does not. */
    const uint64_t address = entry.d_un.d_ptr + (entry.d_un.d_ptr < image->bias ? image->bias : 0);
    if (entry.d_tag == DT_SYMTAB)
        image->symbols = address;
    else if (entry.d_tag == DT_STRTAB)
        image->names = address;
    else if (entry.d_tag == DT_GNU_HASH)
        image->gnu_hash = address;
    else if (entry.d_tag == DT_HASH)
        image->sysv_hash = address;
    else if (entry.d_tag == DT_DEBUG)
        image->is_program = true;
}

static void read_dynamic(struct pp_elf_image *image, struct pp_range range)
{
    Elf64_Dyn table[64];
    const size_t entry_size = image->is_32_bit ? sizeof(Elf32_Dyn) : sizeof(Elf64_Dyn);
    const size_t size = MIN(range.size, MAX_DYNAMIC_ENTRIES * entry_size);
    for (size_t done = 0; done < size; done += sizeof table) {
        const size_t step = MIN(size - done, sizeof table);
        if (!pp_read(image->memory, range.address + done, table, step))
            return;
        for (size_t i = 0; i < step / entry_size; i++) {
            const Elf64_Dyn entry = dynamic_at(image, table, i);
            if (entry.d_tag == DT_NULL)
                return;
            note_dynamic_entry(image, entry);
        }
    }
}

static void note_writable(struct pp_elf_image *image, const Elf64_Phdr *segment)
{
    const uint64_t start = image->bias + segment->p_vaddr;
    if (image->data.size == 0)
        image->data.address = start;
    image->data.size = start + segment->p_memsz - image->data.address;
    if (segment->p_memsz > segment->p_filesz)
        image->zeroed =
            (struct pp_range){start + segment->p_filesz, segment->p_memsz - segment->p_filesz};
}

bool pp_elf_segments_read(const struct pp_memory *memory, uint64_t address,
                          struct pp_elf_segments *segments)
{
    union {
        Elf64_Ehdr wide;
        Elf32_Ehdr narrow;
    } header;
    if (!pp_read(memory, address, &header, sizeof header) ||
        memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    const bool narrow = header.wide.e_ident[EI_CLASS] == ELFCLASS32;
    segments->is_32_bit = narrow;
    segments->has_fixed_address = header.wide.e_type == ET_EXEC;
    segments->count = MIN(narrow ? header.narrow.e_phnum : header.wide.e_phnum, PP_MAX_SEGMENTS);
    Elf64_Phdr table[PP_MAX_SEGMENTS];
    if (!pp_read(memory, address + (narrow ? header.narrow.e_phoff : header.wide.e_phoff), table,
                 segments->count * (narrow ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr))))
        return false;
    bool loaded = false;
    for (size_t i = 0; i < segments->count; i++) {
        const Elf64_Phdr segment = segments->items[i] = segment_at(narrow, table, i);
        if (segment.p_type == PT_LOAD && !loaded) {
            segments->bias = address - (segment.p_vaddr - segment.p_offset);
            loaded = true;
        }
    }
    return loaded;
}

bool pp_elf_image_open(const struct pp_memory *memory, uint64_t address, struct pp_elf_image *image)
{
    struct pp_elf_segments segments;
    if (!pp_elf_segments_read(memory, address, &segments))
        return false;
    *image = (struct pp_elf_image){.memory = memory,
                                   .is_32_bit = segments.is_32_bit,
                                   .is_program = segments.has_fixed_address,
                                   .bias = segments.bias};
    struct pp_range dynamic = {0};
    for (size_t i = 0; i < segments.count; i++) {
        const Elf64_Phdr *segment = &segments.items[i];
        if (segment->p_type == PT_DYNAMIC)
            dynamic = (struct pp_range){image->bias + segment->p_vaddr, segment->p_memsz};
        else if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            note_writable(image, segment);
    }
    read_dynamic(image, dynamic);
    return true;
}

/* 0 if unreadable, which ends a chain in the older kind of table. */
static uint32_t read_u32(const struct pp_elf_image *image, uint64_t table, uint64_t index)
{
    uint32_t value;
    return pp_read(image->memory, table + index * sizeof value, &value, sizeof value) ? value : 0;
}

static uint64_t address_if_named(const struct pp_elf_image *image, uint64_t index, const char *name)
{
    Elf64_Sym symbol;
    char found[MAX_NAME];
    const size_t size = strlen(name) + 1;
    if (size > sizeof found || !read_symbol(image, index, &symbol) ||
        symbol.st_shndx == SHN_UNDEF ||
        !pp_read(image->memory, image->names + symbol.st_name, found, size) ||
        memcmp(found, name, size) != 0)
        return 0;
    return image->bias + symbol.st_value;
}

static uint64_t find_by_gnu_hash(const struct pp_elf_image *image, const char *name)
{
    struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    } header;
    if (!pp_read(image->memory, image->gnu_hash, &header, sizeof header) || !header.bucket_count)
        return 0;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (uint8_t)*letter;

    const uint64_t buckets = image->gnu_hash + sizeof header +
                             (uint64_t)header.filter_words * (image->is_32_bit ? 4 : 8);
    const uint64_t first = read_u32(image, buckets, hash % header.bucket_count);
    if (first == 0 || first < header.first_symbol)
        return 0;
    /* The chains follow the buckets. Each word is a hash, whose lowest bit marks the last. */
    for (uint64_t index = first; index < first + MAX_CHAIN; index++) {
        const uint32_t link =
            read_u32(image, buckets, header.bucket_count + index - header.first_symbol);
        const uint64_t address =
            (link | 1) == (hash | 1) ? address_if_named(image, index, name) : 0;
        if (address || link & 1)
            return address;
    }
    return 0;
}

static uint64_t find_by_sysv_hash(const struct pp_elf_image *image, const char *name)
{
    const uint64_t bucket_count = read_u32(image, image->sysv_hash, 0);
    if (bucket_count == 0)
        return 0;
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (uint8_t)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t index = read_u32(image, image->sysv_hash, 2 + hash % bucket_count);
    for (int step = 0; index != STN_UNDEF && step < MAX_CHAIN; step++) {
        const uint64_t address = address_if_named(image, index, name);
        if (address)
            return address;
        index = read_u32(image, image->sysv_hash, 2 + bucket_count + index);
    }
    return 0;
}

uint64_t pp_elf_image_symbol(const struct pp_elf_image *image, const char *name)
{
    if (image->gnu_hash)
        return find_by_gnu_hash(image, name);
    return image->sysv_hash ? find_by_sysv_hash(image, name) : 0;
}
