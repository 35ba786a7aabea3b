#include "python/source.h"

#include <fnmatch.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/file.h"
#include "base/text.h"
#include "proc/procfs.h"
#include "proc/target_file.h"

enum { MAX_FILE = 8 << 20, MAX_BYTES = 64 << 20, MAX_FILES = 4096, MAX_LINE = 200 };
enum { MAX_SCANNED = 2048 }; /* Of a line, which can be megabytes long and is asked for often. */

/* By the name of the file that was opened, since a link called x.py can lead anywhere; or, for a
 * script without an ending, by its first line. */
static bool is_python(int fd)
{
    char text[PATH_MAX] = {0}, first_line[128];
    if (readlink(pp_fd_path(fd).text, text, sizeof text - 1) > 0 && !fnmatch("*.py", text, 0))
        return true;
    pp_procfs_reread(fd, first_line, sizeof first_line);
    first_line[strcspn(first_line, "\r\n")] = '\0';
    return !fnmatch("#!*python*", first_line, 0);
}

static void load(struct pp_sources *sources, const struct pp_process *process,
                 struct pp_source_file *file)
{
    if (*file->key == '<' || !*file->key) /* "<string>", "<frozen os>" */
        return;
    PP_AUTO(pp_drop_fd) int fd = pp_target_file_open(process, file->key);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) || status.st_size > MAX_FILE || sources->bytes > MAX_BYTES)
        return;
    if (sources->python_only && !is_python(fd))
        return;
    file->changed_at = status.st_ctim.tv_sec * PP_SECOND + status.st_ctim.tv_nsec;
    char *text = file->text = pp_alloc(status.st_size + 1);
    sources->bytes += status.st_size;
    if (read(fd, text, status.st_size) != status.st_size)
        return;
    /* Python takes all three kinds of line end, and skips a byte order mark. */
    for (char *line = text + (strncmp(text, PP_BYTE_ORDER_MARK, 3) ? 0 : 3); *line;) {
        arrput(file->line_starts, line - text);
        line += strcspn(line, "\r\n");
        line += !strncmp(line, "\r\n", 2) ? 2 : *line != '\0';
    }
    sources->bytes += arrlenu(file->line_starts) * sizeof *file->line_starts;
}

void pp_sources_load(struct pp_sources *sources, const struct pp_process *process, const char *file)
{
    pthread_mutex_lock(&sources->lock);
    if (!sources->files)
        sh_new_strdup(sources->files);
    if (shgeti(sources->files, file) < 0 && shlen(sources->files) < MAX_FILES) {
        shputs(sources->files, (struct pp_source_file){.key = (char *)file});
        load(sources, process, shgetp(sources->files, file));
    }
    pthread_mutex_unlock(&sources->lock);
}

static const char *find_line(struct pp_sources *sources, const char *file, int32_t line)
{
    if (sources->process)
        pp_sources_load(sources, sources->process, file);
    pthread_mutex_lock(&sources->lock);
    const struct pp_source_file *source = sources->files ? shgetp_null(sources->files, file) : NULL;
    bool exists = source && line >= 1 && line <= arrlen(source->line_starts);
    const char *text = exists ? source->text + source->line_starts[line - 1] : NULL;
    pthread_mutex_unlock(&sources->lock);
    return text;
}

char *pp_source_line(struct pp_sources *sources, const char *file, int32_t line)
{
    const char *start = find_line(sources, file, line);
    if (!start)
        return NULL;
    PP_AUTO(pp_drop_memory) char *head = pp_format("%.*s", MAX_SCANNED, start);
    const char *text = head + strspn(head, " \t\f");
    size_t length = strcspn(text, "\r\n");
    while (length && strchr(" \t\f", text[length - 1]))
        length--;
    const bool cut = length > MAX_LINE;
    if (cut)
        length = pp_text_start_in_bytes(text, MAX_LINE);
    return length ? pp_format("%.*s%s", (int)length, text, cut ? "..." : "") : NULL;
}

char *pp_source_indented_line(struct pp_sources *sources, const char *file, int32_t line)
{
    const char *text = find_line(sources, file, line);
    if (!text)
        return NULL;
    int indent = 0;
    for (; (*text == ' ' || *text == '\t') && indent < MAX_LINE; text++)
        indent += *text == '\t' ? 4 : 1;
    PP_AUTO(pp_drop_memory) char *rest = pp_source_line(sources, file, line);
    return rest ? pp_format("%*s%s", indent, "", rest) : pp_strdup("");
}

int64_t pp_source_changed_at(struct pp_sources *sources, const char *file)
{
    return shgetp(sources->files, file)->changed_at;
}

void pp_sources_drop(struct pp_sources *sources)
{
    for (ptrdiff_t i = 0; i < shlen(sources->files); i++) {
        free(sources->files[i].text);
        arrfree(sources->files[i].line_starts);
    }
    shfree(sources->files);
}
