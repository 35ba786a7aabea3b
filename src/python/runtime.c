#include "python/runtime.h"

#include <sys/param.h>

#include "base/containers.h"
#include "proc/memory_search.h"
#include "python/dict.h"
#include "python/known_layouts.h"
#include "python/libc_threads.h"
#include "python/objects.h"
#include "python/symbols.h"

enum { MAX_INTERPRETERS = 4096, MAX_COPIES = 16, MAX_DATA = 64 << 20, MAX_TYPES = 1 << 16 };

/* The messages of the static functions here are to follow the interpreter's name. */
static bool fail_idle(struct pp_error *error)
{
    return pp_fail(error, PP_ERROR_NOT_PYTHON,
                   "has not started yet, or has finished. Try again while it runs");
}

static bool read_version(const struct pp_python_symbols *symbols, struct pp_version *version)
{
    const struct pp_memory *memory = symbols->elf.memory;
    if (!symbols->elf.is_32_bit && pp_published_version(memory, symbols->runtime, version))
        return true;
    uint32_t hex;
    if (symbols->version && pp_read(memory, symbols->version, &hex, sizeof hex)) {
        *version = pp_version_from_hex(hex);
        return hex != 0; /* A program's copy is empty until the loader fills it. */
    }
    return pp_version_search(memory, symbols->elf.zeroed, version);
}

/* The oldest one, or 0. */
static uint64_t main_interpreter(const struct pp_runtime *runtime)
{
    const struct pp_layout *layout = &runtime->layout;
    uint64_t interpreter = 0;
    uint64_t next =
        pp_read_word(runtime->heap, runtime->address + layout->runtime.first_interpreter);
    for (int i = 0; next && i < MAX_INTERPRETERS; i++) {
        interpreter = next;
        next = pp_read_word(runtime->heap, interpreter + layout->interpreter.next);
    }
    return interpreter;
}

/* Its newest thread state, if that points back at it. The newest may end under our eyes. */
static uint64_t first_thread(const struct pp_runtime *runtime, uint64_t interpreter)
{
    const struct pp_layout *layout = &runtime->layout;
    for (int attempt = 0; interpreter && attempt < 8; attempt++) {
        const uint64_t thread =
            pp_read_word(runtime->heap, interpreter + layout->interpreter.first_thread);
        if (pp_read_word(runtime->heap, thread + layout->thread.interpreter) == interpreter)
            return thread;
    }
    return 0;
}

static bool is_named_code(const struct pp_runtime *runtime, uint64_t type)
{
    char name[8];
    return pp_read_type_name(runtime, type, name, sizeof name) && strcmp(name, "code") == 0;
}

/* Without symbols: among the static objects whose type is `type`, the one of that name. */
static uint64_t search_code_type(const struct pp_runtime *runtime, uint64_t modules,
                                 struct pp_range data)
{
    const uint64_t metatype = pp_type_of(runtime, pp_type_of(runtime, modules));
    struct pp_search search = {.memory = runtime->heap,
                               .range = {data.address, MIN(data.size, MAX_DATA)},
                               .needle = &metatype,
                               .needle_size = sizeof metatype};
    uint64_t field;
    for (int i = 0; metatype && i < MAX_TYPES && pp_search_next(&search, &field); i++)
        if (is_named_code(runtime, field - runtime->layout.object.type))
            return field - runtime->layout.object.type;
    return 0;
}

/* The code type states its own name and size, which puts the layout to a test. */
static bool check_build(const struct pp_runtime *runtime, struct pp_error *error)
{
    enum { TRACE_REFS_LINKS = 16 };
    const uint64_t type = runtime->code_type;
    if (is_named_code(runtime, type)) {
        if (pp_read_word(runtime->heap, type + runtime->layout.type.basic_size) ==
            (uint64_t)runtime->layout.code.size)
            return true;
        return pp_fail(error, PP_ERROR_UNSUPPORTED,
                       "is a modified build, whose structures pyprof does not know. Use a build "
                       "of CPython itself");
    }
    if (is_named_code(runtime, type + TRACE_REFS_LINKS))
        return pp_fail(error, PP_ERROR_UNSUPPORTED,
                       "was built with Py_TRACE_REFS, which changes every object. Use a build "
                       "without --with-trace-refs");
    return fail_idle(error); /* The loader has yet to relocate it. */
}

static uint64_t modules_of(const struct pp_runtime *runtime, uint64_t interpreter)
{
    return pp_read_word(runtime->heap, interpreter + runtime->layout.interpreter.modules);
}

static bool misses_a_real_key(const struct pp_runtime *runtime, const struct pp_str_hash *hash,
                              uint64_t modules)
{
    struct pp_dict dict;
    uint64_t position = 0, key, value;
    char name[PP_NAME_LIMIT];
    return pp_dict_open(runtime, modules, &dict) && pp_dict_next(&dict, &position, &key, &value) &&
           pp_read_str(runtime, key, name, sizeof name) &&
           pp_str_hash(hash, name) != pp_read_word(runtime->heap, key + runtime->layout.str.hash);
}

/* A build can choose another hash function. */
static void find_str_hash(struct pp_runtime *runtime, uint64_t secret, uint64_t modules)
{
    struct pp_str_hash hash = {.rounds = runtime->layout.str.hash_rounds};
    if (secret && pp_read(runtime->heap, secret, hash.key, sizeof hash.key) &&
        !misses_a_real_key(runtime, &hash, modules))
        runtime->str_hash = hash;
}

static bool describe(const struct pp_python_search *search, const struct pp_python_symbols *symbols,
                     struct pp_runtime *runtime, struct pp_error *error)
{
    *runtime = (struct pp_runtime){.heap = &search->process->heap,
                                   .address = symbols->runtime,
                                   .code_type = symbols->code_type};
    snprintf(runtime->path, sizeof runtime->path, "%s", symbols->image->head.path);
    if (symbols->other_implementation)
        return pp_fail(error, PP_ERROR_UNSUPPORTED, "is %s, and pyprof reads only CPython",
                       symbols->other_implementation);
    struct pp_version version;
    if (!read_version(symbols, &version))
        return fail_idle(error);
    pp_version_format(&version, runtime->version, sizeof runtime->version);
    if (symbols->elf.is_32_bit)
        return pp_fail(error, PP_ERROR_UNSUPPORTED, "is a 32-bit build. Use a 64-bit one");
    if (!pp_layout_read(runtime->heap, runtime->address, &version, &runtime->layout, error) ||
        (runtime->code_type && !check_build(runtime, error)))
        return false;

    const uint64_t interpreter = main_interpreter(runtime);
    const uint64_t thread = first_thread(runtime, interpreter);
    if (!thread)
        return fail_idle(error);
    const uint64_t modules = modules_of(runtime, interpreter);
    if (!runtime->code_type) {
        runtime->code_type = search_code_type(runtime, modules, symbols->elf.data);
        if (!check_build(runtime, error))
            return false;
    }
    find_str_hash(runtime, symbols->hash_secret, modules);
    pp_libc_find_thread_fields(search->process, search->images, thread, runtime);
    return true;
}

static bool find_among(const struct pp_process *process, const struct pp_image *images,
                       struct pp_runtime *runtime, struct pp_error *error)
{
    pp_fail(error, PP_ERROR_NOT_PYTHON,
            "process %d (%s) is not Python. `pyprof ps` lists the processes that are", process->pid,
            arrlen(images) > 0 ? images[0].head.path : "no program");
    struct pp_python_search search = {.process = process, .images = images};
    struct pp_python_symbols symbols;
    for (int copy = 0; copy < MAX_COPIES && pp_python_search_next(&search, &symbols); copy++) {
        struct pp_error reason;
        if (describe(&search, &symbols, runtime, &reason))
            return true;
        if (copy == 0) /* The likeliest one speaks for all. */
            pp_fail(error, reason.kind, "Python %s%sin process %d (%s) %s", runtime->version,
                    *runtime->version ? " " : "", process->pid, runtime->path, reason.message);
    }
    return false;
}

bool pp_runtime_inherit(const struct pp_process *process, const struct pp_runtime *parents,
                        struct pp_runtime *runtime)
{
    if (!process->forked)
        return false;
    *runtime = *parents;
    runtime->heap = &process->heap;
    /* The parent may have started another program since the fork, or have adopted this process. */
    const uint64_t interpreter = main_interpreter(runtime);
    return check_build(runtime, &(struct pp_error){0}) && first_thread(runtime, interpreter) &&
           runtime->str_hash.rounds &&
           !misses_a_real_key(runtime, &runtime->str_hash, modules_of(runtime, interpreter));
}

bool pp_runtime_find(const struct pp_process *process, struct pp_runtime *runtime,
                     struct pp_error *error)
{
    PP_AUTO(pp_drop_images) struct pp_image *images = NULL;
    struct pp_error reason;
    const bool found =
        pp_images_read(process, &images, &reason) && find_among(process, images, runtime, &reason);
    /* Whatever was read across an exit or an exec means nothing. */
    if (!pp_process_is_same_program(process))
        return pp_fail(error, PP_ERROR_GONE, "process %d has exited, or started another program",
                       process->pid);
    if (!found)
        *error = reason;
    return found;
}
