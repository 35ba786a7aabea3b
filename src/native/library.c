#include "native/library.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/param.h>

#include "base/containers.h"
#include "native/plumbing.h"
#include "native/readable_name.h"
#include "proc/elf_image.h"
#include "proc/mapped_file.h"
#include "proc/memory_search.h"
#include "proc/target_file.h"

enum { MAX_NOTES_SIZE = 1024, MAX_SITES = 1 << 15, MAX_VDSO_SIZE = 1 << 16 };

static void read_build_id(const struct pp_memory *memory, struct pp_range segment, size_t alignment,
                          struct pp_library *library)
{
    uint8_t notes[MAX_NOTES_SIZE];
    size_t size = MIN(segment.size, sizeof notes);
    if (!pp_read(memory, segment.address, notes, size))
        return;
    Elf64_Nhdr note;
    for (size_t start = 0; start + sizeof note <= size;) {
        memcpy(&note, notes + start, sizeof note);
        size_t name = start + sizeof note, content = roundup(name + note.n_namesz, alignment);
        if (content + note.n_descsz > size)
            return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            !memcmp(notes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) &&
            note.n_descsz <= sizeof library->build_id / 2)
            for (size_t i = 0; i < note.n_descsz; i++)
                snprintf(library->build_id + 2 * i, 3, "%02x", notes[content + i]);
        start = roundup(content + note.n_descsz, alignment);
    }
}

static void extend(struct pp_range *range, uint64_t start, uint64_t end)
{
    if (!range->size)
        range->address = start;
    range->size = end - range->address;
}

/* From memory, so that it holds for a file that is deleted or out of reach. */
static bool read_segments(struct pp_module *module, struct pp_library *library)
{
    const struct pp_memory *memory = &module->process->heap;
    struct pp_elf_segments segments;
    if (!pp_elf_segments_read(memory, module->head.start, &segments) || segments.is_32_bit)
        return false;
    module->bias = segments.bias;
    for (size_t i = 0; i < segments.count; i++) {
        const Elf64_Phdr *segment = &segments.items[i];
        uint64_t start = segment->p_vaddr, end = start + segment->p_filesz;
        if (segment->p_type == PT_GNU_EH_FRAME) {
            library->frame_index = start;
        } else if (segment->p_type == PT_NOTE) {
            read_build_id(memory, (struct pp_range){module->bias + start, segment->p_filesz},
                          segment->p_align == 8 ? 8 : 4, library);
        } else if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            if (!library->code.size)
                library->code_offset = segment->p_offset - start % PP_PAGE;
            extend(&library->code, start - start % PP_PAGE, roundup(end, PP_PAGE));
        } else if (segment->p_type == PT_LOAD && segment->p_flags & PF_W) {
            extend(&library->data, start, end);
        }
    }
    return library->code.size;
}

bool pp_module_open(struct pp_library ***libraries, const struct pp_process *process,
                    const struct pp_region *head, struct pp_module *module)
{
    *module = (struct pp_module){.process = process, .head = *head};
    struct pp_library found = {.device = head->device, .inode = head->inode};
    if (!read_segments(module, &found))
        return false;
    PP_EACH (known, *libraries)
        if ((*known)->inode == found.inode && (*known)->device == found.device &&
            !strcmp((*known)->build_id, found.build_id) && !strcmp((*known)->path, head->path))
            module->library = *known;
    if (!module->library) {
        found.path = pp_strdup(head->path);
        found.is_libc = pp_is_libc(found.path);
        module->library = memcpy(pp_alloc(sizeof found), &found, sizeof found);
        arrput(*libraries, module->library);
    }
    module->library->users++;
    module->head.path = module->library->path;
    return true;
}

void pp_module_close(struct pp_library ***libraries, struct pp_module *module)
{
    struct pp_library *library = module->library;
    if (--library->users)
        return;
    PP_REMOVE(*libraries, library);
    pp_symbol_table_free(&library->symbols);
    hmfree(library->builtins);
    hmfree(library->sites);
    hmfree(library->notes);
    free(library->path);
    free(library);
}

/* The kernel's own library has no file, but all of it is mapped. */
static void read_vdso_symbols(const struct pp_module *module)
{
    PP_AUTO(pp_drop_memory) char *bytes = pp_alloc(MAX_VDSO_SIZE);
    size_t size = 0;
    while (size < MAX_VDSO_SIZE &&
           pp_read(&module->process->heap, module->head.start + size, bytes + size, PP_PAGE))
        size += PP_PAGE;
    pp_symbol_table_read_bytes(&module->library->symbols, bytes, size);
}

/* Where Debian's -dbg packages and their like put it, in the target's root or else in ours. */
static void read_debug_symbols(const struct pp_module *module)
{
    struct pp_library *library = module->library;
    if (library->symbols.is_full || !*library->build_id)
        return;
    PP_AUTO(pp_drop_memory)
    char *path = pp_format("/usr/lib/debug/.build-id/%.2s/%s.debug", library->build_id,
                           library->build_id + 2);
    PP_AUTO(pp_drop_fd) int theirs = pp_target_file_open(module->process, path);
    pp_symbol_table_read_file(&library->symbols, theirs);
    PP_AUTO(pp_drop_fd) int ours = library->symbols.is_full ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    pp_symbol_table_read_file(&library->symbols, ours);
}

static struct pp_range loaded(const struct pp_module *module, struct pp_range range)
{
    return (struct pp_range){module->bias + range.address, range.size};
}

static void read_names(const struct pp_module *module)
{
    struct pp_library *library = module->library;
    library->has_read_names = true;
    if (!library->inode) {
        read_vdso_symbols(module);
        return;
    }
    PP_AUTO(pp_drop_fd) int fd = pp_mapped_file_open(module->process, &module->head);
    pp_symbol_table_read_file(&library->symbols, fd);
    read_debug_symbols(module);
    if (library->is_interpreter || (!library->symbols.is_full && pp_is_extension(library->path)))
        library->builtins = pp_builtins_find(&module->process->heap, loaded(module, library->data),
                                             loaded(module, library->code));
}

static char *builtin_name(const struct pp_module *module, uint64_t function)
{
    struct pp_library *library = module->library;
    const struct pp_method_entry *builtin =
        hmgetp_null(library->builtins, function - library->code.address);
    char name[128];
    if (!builtin || !pp_read_c_string(&module->process->heap,
                                      loaded(module, library->code).address + builtin->value, name,
                                      sizeof name))
        return NULL;
    for (const char *letter = name; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && *letter != '_')
            return NULL;
    return *name ? pp_strdup(name) : NULL;
}

char *pp_module_name(const struct pp_module *module, uint64_t address, uint64_t function)
{
    const struct pp_symbol_table *table = &module->library->symbols;
    const struct pp_symbol *symbol = pp_symbol_table_find(table, address);
    return symbol ? pp_readable_name(table->names + symbol->name) : builtin_name(module, function);
}

const struct pp_site *pp_library_site(struct pp_library *library, uint64_t address)
{
    return hmgetp_null(library->sites, address);
}

static enum pp_role role_of(const struct pp_module *module, const struct pp_site *site)
{
    struct pp_library *library = module->library;
    PP_AUTO(pp_drop_memory) char *name = pp_module_name(module, site->key, site->function);
    if (!name)
        return PP_ROLE_NAMELESS;
    if (library->is_interpreter && !strcmp(name, "_PyEval_EvalFrameDefault"))
        return PP_ROLE_EVAL_LOOP;
    if (pp_is_plumbing(name, library->is_interpreter))
        return PP_ROLE_PLUMBING;
    return hmgeti(library->builtins, site->function - library->code.address) >= 0 ? PP_ROLE_BUILTIN
                                                                                  : PP_ROLE_NAMED;
}

const struct pp_site *pp_module_study(const struct pp_module *module, uint64_t address)
{
    struct pp_library *library = module->library;
    if (!library->has_read_names)
        read_names(module);
    struct pp_site site = {.key = address};
    struct pp_range function = {module->bias + address, 0};
    if (library->frame_index)
        site.rule = pp_rule_find(&module->process->heap, module->bias + library->frame_index,
                                 module->bias + address, &function);
    if (site.rule.kind == PP_RULE_NONE)
        site.rule = pp_rule_of_stub(&module->process->heap, module->bias + address);
    const struct pp_symbol *symbol = pp_symbol_table_find(&library->symbols, address);
    site.function = symbol ? symbol->start : function.address - module->bias;
    site.role = role_of(module, &site);
    if (hmlen(library->sites) >= MAX_SITES)
        hmfree(library->sites);
    hmputs(library->sites, site);
    return pp_library_site(library, address);
}
