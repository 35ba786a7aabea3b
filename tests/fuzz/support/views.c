#include "tests/fuzz/support/views.h"

#include "base/containers.h"
#include "base/text.h"
#include "profile/filter.h"
#include "profile/load.h"
#include "profile/merge.h"
#include "profile/pile.h"
#include "tests/fuzz/support/fuzz.h"
#include "view/formats.h"
#include "view/report_table.h"

struct output {
    char *bytes;
    size_t size;
};

static bool has_negative_value(const struct pp_view *view)
{
    for (size_t i = 0; i < hmlenu(view->profile->samples); i++)
        if (pp_profile_values(view->profile, i)[view->type] < 0)
            return true;
    return false;
}

static void write_format(const struct pp_file_format *format, const struct pp_view *view)
{
    if ((view->base && !format->compares) || (format->only_positive && has_negative_value(view)))
        return;
    struct output output;
    struct pp_error error;
    FILE *out = open_memstream(&output.bytes, &output.size);
    const bool written = format->write(view, out, &error);
    fclose(out);
    if (format->binary) {
        PP_AUTO(pp_profile_drop)
        struct pp_profile *again = pp_profile_parse(output.bytes, output.size, &error);
        REQUIRE(written && again && again->type_count == view->profile->type_count);
    } else {
        REQUIRE(strlen(output.bytes) == output.size && pp_text_is_utf8(output.bytes));
    }
    free(output.bytes);
}

static void show(const struct pp_view *view, bool by_line)
{
    for (const struct pp_file_format *format = pp_file_formats; format->name; format++)
        write_format(format, view);
    struct output output;
    const struct pp_console console = {.out = open_memstream(&output.bytes, &output.size)};
    const struct pp_table_options options = {.by_line = by_line,
                                             .by_total = !by_line,
                                             .averaged = 1 + by_line,
                                             .unfiltered =
                                                 pp_profile_total(view->profile, view->type)};
    pp_report_table_print(&console, view, &options);
    fclose(console.out);
    REQUIRE(pp_text_is_utf8(output.bytes) && !strpbrk(output.bytes, "\033\r\a"));
    free(output.bytes);
}

/* The mean of the profile and two empty ones, without some of its samples. */
static struct pp_profile *make_base(const struct pp_profile *profile)
{
    struct pp_pile pile = {.sum = pp_profile_new_like(profile), .count = 3};
    for (size_t type = 0; type < profile->type_count; type++)
        pile.coverage[type] = (struct pp_coverage){pile.count, profile->duration};
    pp_profile_merge(pile.sum, profile);
    PP_AUTO(pp_filter_drop) struct pp_filter filter = {0};
    arrput(filter.excluded, PP_MARKER_GC);
    pp_filter_apply(&filter, pile.sum);
    pp_pile_average(&pile, profile->default_type);
    return pile.sum;
}

void fuzz_views(struct pp_profile *profile, const struct pp_error *error)
{
    if (!profile) {
        REQUIRE(error->kind == PP_ERROR_INPUT && *error->message);
        return;
    }
    struct pp_view view = {
        .profile = profile, .base_scale = 1, .type = profile->default_type, .title = "title"};
    const bool by_line = hmlen(profile->stacks) % 2;
    show(&view, by_line);
    PP_AUTO(pp_profile_drop) struct pp_profile *base = make_base(profile);
    view.base = base;
    /* A base may be as short as a nanosecond. */
    view.base_scale = profile->duration ? (double)profile->duration : 1;
    show(&view, !by_line);
    pp_profile_free(profile);
}
