#include "proc/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/containers.h"

/* Takes a number and the character that must follow it. */
static bool take_number(char **cursor, int base, char separator, uint64_t *value)
{
    char *end;
    *value = strtoull(*cursor, &end, base);
    if (end == *cursor || *end != separator)
        return false;
    *cursor = end + 1;
    return true;
}

/* The kernel escapes a newline in a path, and nothing else. */
static void restore_newlines(char *path)
{
    for (char *escape = path; (escape = strstr(escape, "\\012")); escape++) {
        *escape = '\n';
        memmove(escape + 1, escape + 4, strlen(escape + 4) + 1);
    }
}

static bool strip_suffix(char *text, const char *suffix)
{
    const size_t length = strlen(text), suffix_length = strlen(suffix);
    if (length < suffix_length || strcmp(text + length - suffix_length, suffix) != 0)
        return false;
    text[length - suffix_length] = '\0';
    return true;
}

bool pp_region_parse(char *line, struct pp_region *mapping)
{
    if (!take_number(&line, 16, '-', &mapping->start) ||
        !take_number(&line, 16, ' ', &mapping->end) || mapping->end <= mapping->start ||
        strnlen(line, 5) < 5)
        return false;
    mapping->writable = line[1] == 'w';
    mapping->executable = line[2] == 'x';
    line += 5;

    uint64_t major, minor;
    if (!take_number(&line, 16, ' ', &mapping->offset) || !take_number(&line, 16, ':', &major) ||
        !take_number(&line, 16, ' ', &minor))
        return false;
    mapping->device = makedev(major, minor);
    mapping->inode = strtoull(line, &line, 10);

    mapping->path = line + strspn(line, " ");
    strip_suffix(mapping->path, "\n");
    mapping->deleted = strip_suffix(mapping->path, " (deleted)");
    restore_newlines(mapping->path);
    return true;
}

/* An image whose mappings are still coming. */
struct partial_image {
    struct pp_image image;
    bool has_code, has_data;
};

static void finish(struct partial_image *partial, struct pp_image **images)
{
    if (partial->has_code)
        arrput(*images, partial->image);
    else
        free(partial->image.head.path);
    *partial = (struct partial_image){0};
}

struct pp_image *pp_images_parse(FILE *maps)
{
    struct pp_image *images = NULL;
    struct partial_image partial = {0};
    const struct pp_region *head = &partial.image.head;
    PP_AUTO(pp_drop_memory) char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;) {
        struct pp_region mapping;
        if (!pp_region_parse(line, &mapping) || mapping.inode == 0)
            continue;
        const bool same_file = mapping.inode == head->inode && mapping.device == head->device;
        /* Several segments of a small file can start in its first page, but data comes last. */
        const bool continues = same_file && head->end - head->start <= (uint64_t)getpagesize() &&
                               (!partial.has_data || mapping.writable);
        if (mapping.offset == 0 && !continues) {
            finish(&partial, &images);
            partial.image.head = mapping;
            partial.image.head.path = pp_strdup(mapping.path);
        } else if (!same_file) {
            continue;
        }
        partial.image.end = mapping.end;
        partial.has_code |= mapping.executable;
        partial.has_data |= mapping.writable;
    }
    finish(&partial, &images);
    return images;
}

bool pp_images_read(const struct pp_process *process, struct pp_image **images,
                    struct pp_error *error)
{
    /* A descriptor of its own, so that threads do not share a position. */
    const int fd = pp_process_open_entry(process, "maps", O_RDONLY);
    FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");
    if (!maps)
        return pp_fail(error, PP_ERROR_SYSTEM, "cannot open /proc/%d/maps: %s", process->pid,
                       strerror(errno));
    char buffer[PP_PAGE]; /* The default for /proc is a quarter of what the kernel gives a call. */
    setvbuf(maps, buffer, _IOFBF, sizeof buffer);
    *images = pp_images_parse(maps);
    fclose(maps);
    return true;
}

void pp_drop_images(struct pp_image **images)
{
    PP_EACH (image, *images)
        free(image->head.path);
    arrfree(*images);
}
