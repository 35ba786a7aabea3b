#include "python/source.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "proc/target_file.h"

enum { MAX_FILE = 8 << 20, MAX_BYTES = 64 << 20, MAX_FILES = 4096, MAX_LINE = 200 };

static void load(struct pp_sources *sources, struct pp_source_file *file)
{
    if (*file->key == '<' || !*file->key) /* "<string>", "<frozen os>" */
        return;
    PP_AUTO(pp_drop_fd) int fd = pp_target_file_open(sources->process, file->key);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) || status.st_size > MAX_FILE || sources->bytes > MAX_BYTES)
        return;
    char *text = file->text = pp_alloc(status.st_size + 1);
    if (read(fd, text, status.st_size) != status.st_size)
        return;
    /* Python takes all three kinds of line end, and skips a byte order mark. */
    for (char *line = text + (strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3); *line;) {
        arrput(file->line_starts, line - text);
        line += strcspn(line, "\r\n");
        line += !strncmp(line, "\r\n", 2) ? 2 : *line != '\0';
    }
    sources->bytes += status.st_size + arrlenu(file->line_starts) * sizeof *file->line_starts;
}

char *pp_source_line(struct pp_sources *sources, const char *file, int32_t line)
{
    if (!sources->files)
        sh_new_strdup(sources->files);
    if (shgeti(sources->files, file) < 0 && shlen(sources->files) < MAX_FILES) {
        shputs(sources->files, (struct pp_source_file){.key = (char *)file});
        load(sources, shgetp(sources->files, file));
    }
    const struct pp_source_file *source = shgetp_null(sources->files, file);
    if (!source || line < 1 || line > arrlen(source->line_starts))
        return NULL;
    const char *text = source->text + source->line_starts[line - 1];
    text += strspn(text, " \t\f");
    size_t length = strcspn(text, "\r\n");
    while (length && strchr(" \t\f", text[length - 1]))
        length--;
    const bool cut = length > MAX_LINE;
    if (cut) {
        length = MAX_LINE;
        while (length && (text[length] & 0xc0) == 0x80)
            length--;
    }
    return length ? pp_format("%.*s%s", (int)length, text, cut ? "..." : "") : NULL;
}

void pp_sources_drop(struct pp_sources *sources)
{
    for (ptrdiff_t i = 0; i < shlen(sources->files); i++) {
        free(sources->files[i].text);
        arrfree(sources->files[i].line_starts);
    }
    shfree(sources->files);
}
