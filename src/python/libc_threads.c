#include "python/libc_threads.h"

#include <linux/rseq.h>

#include "base/containers.h"
#include "proc/elf_image.h"
#include "proc/os_thread.h"

enum { MAX_DESCRIPTOR = 1 << 16, MAX_THREADS = 1 << 16 };

/* Reads a variable that a library exports, given the start of the library's name. */
static bool read_exported(const struct pp_memory *memory, const struct pp_image *images,
                          const char *library, const char *symbol, void *into, size_t size)
{
    PP_EACH (image, images) {
        struct pp_elf_image elf;
        if (strncmp(basename(image->head.path), library, strlen(library)) != 0 ||
            !pp_elf_image_open(memory, image->head.start, &elf))
            continue;
        const uint64_t address = pp_elf_image_symbol(&elf, symbol);
        if (address)
            return pp_read(memory, address, into, size);
    }
    return false;
}

/* From a pthread_t to the thread pointer, from which glibc counts. */
static bool find_thread_pointer(const struct pp_memory *memory, const struct pp_image *images,
                                uint32_t *distance)
{
#ifdef __aarch64__ /* The descriptor ends there. */
    return read_exported(memory, images, "libc.so", "_thread_db_sizeof_pthread", distance,
                         sizeof *distance) &&
           *distance < MAX_DESCRIPTOR;
#else
    (void)memory, (void)images;
    *distance = 0;
    return true;
#endif
}

/* glibc 2.35 and later register an rseq area for each thread, unless its size is 0. */
static int32_t find_core_offset(const struct pp_memory *memory, const struct pp_image *images)
{
    uint32_t size, thread_pointer;
    int64_t offset;
    if (read_exported(memory, images, "ld-", "__rseq_size", &size, sizeof size) && size > 0 &&
        read_exported(memory, images, "ld-", "__rseq_offset", &offset, sizeof offset) &&
        offset > -(1 << 30) && offset < MAX_DESCRIPTOR &&
        find_thread_pointer(memory, images, &thread_pointer))
        return (int32_t)(thread_pointer + offset + offsetof(struct rseq, cpu_id));
    return PP_ABSENT;
}

/* glibc 2.34 and later describe the field for debuggers. */
static int32_t published_tid_offset(const struct pp_memory *memory, const struct pp_image *images)
{
    struct {
        uint32_t bits, count, offset;
    } field;
    return read_exported(memory, images, "libc.so", "_thread_db_pthread_tid", &field,
                         sizeof field) &&
                   field.bits == 32 && field.offset < MAX_DESCRIPTOR
               ? (int32_t)field.offset
               : PP_ABSENT;
}

/* The pthread_t of the oldest thread state, which is normally the main thread's, and of another. */
static void find_two_threads(const struct pp_runtime *runtime, uint64_t thread, uint64_t *oldest,
                             uint64_t *other)
{
    *oldest = *other = 0;
    for (int i = 0; thread && i < MAX_THREADS; i++) {
        const uint64_t pthread =
            pp_read_word(runtime->heap, thread + runtime->layout.thread.pthread);
        if (pthread && pthread != *oldest) {
            *other = *oldest;
            *oldest = pthread;
        }
        thread = pp_read_word(runtime->heap, thread + runtime->layout.thread.next);
    }
}

/* Looks for the PID in the main thread's descriptor. A container's PID 1 is easily met by chance,
 * so the search skips the header's flags, takes only ints that follow a pointer (as the id does in
 * glibc and musl), and passes over those that another thread has too. */
static int32_t search_tid_offset(const struct pp_runtime *runtime, uint64_t thread, pid_t pid)
{
    enum { HEADER = 32, SEARCHED = 1024 };
    uint64_t oldest, other;
    find_two_threads(runtime, thread, &oldest, &other);
    for (int32_t offset = HEADER; oldest && offset < SEARCHED; offset += 8) {
        if ((pid_t)pp_read_word(runtime->heap, oldest + offset) == pid &&
            (!other || (pid_t)pp_read_word(runtime->heap, other + offset) != pid))
            return offset;
    }
    return PP_ABSENT;
}

void pp_libc_find_thread_fields(const struct pp_process *process, const struct pp_image *images,
                                uint64_t thread, struct pp_runtime *runtime)
{
    runtime->core_offset = find_core_offset(runtime->heap, images);
    runtime->tid_offset = published_tid_offset(runtime->heap, images);
    if (pp_has(runtime->tid_offset))
        return;
    const struct pp_os_thread main_thread = pp_os_thread_of(process->directory, process->pid);
    bool nested;
    runtime->tid_offset =
        search_tid_offset(runtime, thread, pp_os_thread_inner_id(&main_thread, &nested));
}
