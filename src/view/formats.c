#include "view/formats.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "profile/pprof.h"
#include "view/exports/exports.h"
#include "view/html/html.h"
#include "view/svg.h"

static bool write_pprof(const struct pp_view *view, FILE *out, struct pp_error *error)
{
    struct pp_profile shown = *view->profile;
    shown.default_type = view->type;
    return pp_pprof_write(&shown, out, error);
}

const struct pp_file_format pp_file_formats[] = {
    {"pprof", {".pb.gz", ".pprof"}, "pyprof report", .binary = true, .write = write_pprof},
    {"html", {".html"}, "xdg-open", .compares = true, .write = pp_html_write},
    {"svg", {".svg"}, "xdg-open", "flamegraph", .compares = true, .write = pp_svg_write},
    {"folded",
     {".folded"},
     "pyprof report",
     "raw",
     .only_positive = true,
     .write = pp_folded_write},
    {"speedscope",
     {".speedscope.json"},
     "speedscope",
     .only_positive = true,
     .write = pp_speedscope_write},
    {"trace",
     {".trace.json"},
     "speedscope",
     "chrometrace",
     .only_positive = true,
     .write = pp_trace_write},
    {0},
};

static bool is_called(const struct pp_file_format *format, const char *name)
{
    return !strcasecmp(name, format->name) ||
           (format->synonym && !strcasecmp(name, format->synonym));
}

static bool has_ending_of(const struct pp_file_format *format, const char *path)
{
    size_t length = strlen(path);
    for (const char *const *ending = format->endings; *ending; ending++)
        if (length >= strlen(*ending) && !strcasecmp(path + length - strlen(*ending), *ending))
            return true;
    return false;
}

const struct pp_file_format *pp_file_format_choose(const char *name, const char *path,
                                                   struct pp_error *error)
{
    const char *dot = path ? strrchr(basename(path), '.') : NULL;
    if (!name && (!dot || !dot[1]))
        return pp_file_formats;
    for (const struct pp_file_format *format = pp_file_formats; format->name; format++)
        if (name ? is_called(format, name) : has_ending_of(format, path))
            return format;

    PP_AUTO(pp_drop_memory) char *known = pp_file_format_list();
    if (name)
        pp_fail(error, PP_ERROR_INPUT, "unknown format '%s'; the formats are: %s", name, known);
    else
        pp_fail(error, PP_ERROR_INPUT,
                "no format ends in '%s'; change the ending, or give --format: %s", dot, known);
    return NULL;
}

char *pp_file_format_list(void)
{
    char *list = NULL;
    for (const struct pp_file_format *format = pp_file_formats; format->name; format++) {
        pp_append(&list, "%s%s", list ? ", " : "", format->name);
        for (size_t i = 0; format->endings[i]; i++)
            pp_append(&list, "%s%s", i ? ", " : " (", format->endings[i]);
        pp_append(&list, ")");
    }
    return list;
}

struct content {
    const struct pp_file_format *format;
    const struct pp_view *view;
};

static bool write_content(const void *opaque, FILE *out, struct pp_error *error)
{
    const struct content *content = opaque;
    return content->format->write(content->view, out, error);
}

bool pp_file_format_save(const struct pp_file_format *format, const struct pp_view *view,
                         struct pp_output_file *file, struct pp_error *error)
{
    for (size_t i = 0; format->only_positive && i < hmlenu(view->profile->samples); i++)
        if (pp_profile_values(view->profile, i)[view->type] < 0)
            return pp_fail(error, PP_ERROR_INPUT,
                           "the profile has values below 0, which %s cannot hold; print a table, "
                           "or write pprof",
                           format->name);
    return pp_output_file_write(file, write_content, &(struct content){format, view}, error);
}
