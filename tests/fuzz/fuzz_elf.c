/* A program or library, as a file and as a target has loaded it: the search for an interpreter,
 * symbols, names, and unwinding through its code. An input that is no ELF is a symbol's name. */
#include <elf.h>
#include <sys/param.h>

#include "base/containers.h"
#include "native/imports.h"
#include "native/readable_name.h"
#include "native/unwind.h"
#include "proc/elf_file.h"
#include "proc/file_memory.h"
#include "python/runtime.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/process.h"

enum { MAX_FUNCTIONS = 6, STEP = 5, STACK_WORDS = 32, STACK = 0x700000 };

struct loaded {
    const uint8_t *data;
    size_t size;
    uint64_t start;
};

/* Zeroes fill the last page. */
static size_t gather(void *context, const struct pp_range *ranges, size_t count, void *into)
{
    const struct loaded *loaded = context;
    const uint64_t extent = roundup(loaded->size, PP_PAGE);
    for (size_t i = 0; i < count; into = (char *)into + ranges[i++].size) {
        const uint64_t offset = ranges[i].address - loaded->start;
        if (offset > extent || ranges[i].size > extent - offset)
            return i;
        memset(into, 0, ranges[i].size);
        if (offset < loaded->size)
            memcpy(into, loaded->data + offset, MIN(ranges[i].size, loaded->size - offset));
    }
    return count;
}

/* Or the input would name a file of debugging symbols. */
static void forget_build_ids(void *libraries, bool long_job)
{
    (void)long_job;
    PP_EACH (library, *(struct pp_library ***)libraries)
        *(*library)->build_id = '\0';
}

/* The stack holds return addresses into the same function, and frame pointers that lead up it. */
static void unwind_from(struct pp_unwinder *unwinder, uint64_t address, bool knows_frame_pointer)
{
    uint64_t words[STACK_WORDS];
    for (size_t i = 0; i < STACK_WORDS; i++)
        words[i] = i % 2 ? address + i : STACK + 8 * (i + 2);
    const struct pp_stack_copy copy = {STACK, sizeof words, (uint8_t *)words};
    struct pp_registers registers = {0};
    const uint64_t values[] = {[PP_STACK_POINTER] = STACK + 8,
                               [PP_PROGRAM_COUNTER] = address,
                               [PP_FRAME_POINTER] = words[0]};
    for (int i = 0; i < PP_FRAME_POINTER + knows_frame_pointer; i++) {
        registers.values[pp_carried_registers[i]] = values[i];
        registers.known |= UINT64_C(1) << pp_carried_registers[i];
    }
    struct pp_native_stack stack = {0};
    pp_unwind(unwinder, registers, &copy, 1, &stack);
    if (stack.frames->module)
        free(pp_module_name(stack.frames->module, stack.frames->address, stack.frames->function));
    arrfree(stack.frames);
}

static void unwind(const struct pp_process *process, const struct pp_region *image, char *bytes,
                   size_t size)
{
    struct pp_symbol_table table = {0};
    pp_symbol_table_read_bytes(&table, bytes, size);
    struct pp_library **libraries = NULL;
    struct pp_unwinder unwinder = {.process = process,
                                   .interpreter_path = image->path,
                                   .libraries = &libraries,
                                   .before_work = forget_build_ids,
                                   .context = &libraries};
    for (ptrdiff_t i = 0; i < MIN(arrlen(table.symbols), MAX_FUNCTIONS); i++)
        unwind_from(&unwinder, image->start + table.symbols[i].start + STEP, i % 2);
    pp_unwinder_free(&unwinder);
    REQUIRE(!arrlen(libraries));
    arrfree(libraries);
    pp_symbol_table_free(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PP_AUTO(pp_drop_memory) char *copy = fuzz_text(data, size);
    if (strncmp(copy, ELFMAG, SELFMAG) != 0) {
        free(pp_readable_name(copy));
        return 0;
    }
    struct pp_error error;
    REQUIRE(pp_imports_load(&error));
    const int fd = fuzz_file(data, size);
    const struct pp_region image = fuzz_image();
    const struct pp_memory memory = {gather, &(struct loaded){data, size, image.start}};
    struct pp_process process = {.pid = FUZZ_PID,
                                 .live_thread = FUZZ_PID,
                                 .directory = fuzz_process_directory(),
                                 .mem = fd,
                                 .stacks = memory,
                                 .heap = memory};
    pp_runtime_find(&process, &(struct pp_runtime){0}, &error);

    const struct pp_memory contents = pp_file_memory(fd);
    struct pp_elf_file file;
    if (pp_elf_file_open(&contents, &file)) {
        pp_elf_file_section(&file, ".PyRuntime");
        pp_elf_file_symbol(&file, "PyCode_Type");
    }
    unwind(&process, &image, copy, size);
    return 0;
}
