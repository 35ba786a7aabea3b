#include "python/symbols.h"

#include <sys/param.h>

#include "base/containers.h"
#include "proc/elf_file.h"
#include "proc/file_memory.h"
#include "proc/mapped_file.h"

/* Each goes over all images. */
enum pass { LIKELY_EXPORTS, OTHER_EXPORTS, HIDDEN_SYMBOLS, PASS_COUNT };

enum { MAX_IMAGES = 8192, MAX_FILES_OPENED = 4 };

/* A program that refers to a library's variable may get a copy of it, which then is the live one.
 */
static uint64_t exported_variable(const struct pp_python_search *search,
                                  const struct pp_elf_image *elf, const char *name)
{
    const uint64_t copy = pp_elf_image_symbol(&search->host, name);
    return copy ? copy : pp_elf_image_symbol(elf, name);
}

static bool find_exported(struct pp_python_search *search, struct pp_python_symbols *found)
{
    const struct pp_elf_image *elf = &found->elf;
    if (pp_elf_image_symbol(elf, "pypy_setup_home")) {
        found->other_implementation = "PyPy";
        return true;
    }
    /* A function, because it is in every version and is never copied. */
    if (!pp_elf_image_symbol(elf, "Py_GetVersion")) {
        if (elf->is_program)
            search->host = *elf;
        return false;
    }
    found->runtime = exported_variable(search, elf, "_PyRuntime");
    found->version = exported_variable(search, elf, "Py_Version");
    found->code_type = exported_variable(search, elf, "PyCode_Type");
    found->hash_secret = exported_variable(search, elf, "_Py_HashSecret");
    return true;
}

static uint64_t loaded_at(const struct pp_python_symbols *found, uint64_t address)
{
    return address ? found->elf.bias + address : 0;
}

/* For an interpreter that was linked in without exporting anything. */
static bool find_hidden(struct pp_python_search *search, struct pp_python_symbols *found)
{
    if (search->files_opened++ >= MAX_FILES_OPENED)
        return false;
    PP_AUTO(pp_drop_fd) int fd = pp_mapped_file_open(search->process, &found->image->head);
    const struct pp_memory contents = pp_file_memory(fd);
    struct pp_elf_file file;
    if (fd < 0 || !pp_elf_file_open(&contents, &file))
        return false;
    /* From 3.10 the runtime has a section of its own, which survives stripping. */
    const uint64_t section = pp_elf_file_section(&file, ".PyRuntime");
    found->runtime = loaded_at(found, section ? section : pp_elf_file_symbol(&file, "_PyRuntime"));
    if (!found->runtime)
        return false;
    found->version = loaded_at(found, pp_elf_file_symbol(&file, "Py_Version"));
    found->code_type = loaded_at(found, pp_elf_file_symbol(&file, "PyCode_Type"));
    found->hash_secret = loaded_at(found, pp_elf_file_symbol(&file, "_Py_HashSecret"));
    return true;
}

bool pp_python_search_next(struct pp_python_search *search, struct pp_python_symbols *found)
{
    const size_t count = MIN(arrlen(search->images), MAX_IMAGES);
    while (search->step < PASS_COUNT * count) {
        const enum pass pass = search->step / count;
        const size_t index = search->step++ % count;
        const struct pp_image *image = &search->images[index];
        /* The program is normally mapped lowest. */
        const bool likely = index == 0 || strstr(basename(image->head.path), "libpython");
        if (pass != HIDDEN_SYMBOLS && likely != (pass == LIKELY_EXPORTS))
            continue;
        *found = (struct pp_python_symbols){.image = image};
        if (!pp_elf_image_open(&search->process->heap, image->head.start, &found->elf))
            continue;
        if (pass != HIDDEN_SYMBOLS
                ? find_exported(search, found)
                : (likely || found->elf.is_program) && find_hidden(search, found))
            return true;
    }
    return false;
}
