#include <inttypes.h>

#include "base/containers.h"
#include "base/text.h"
#include "profile/stacks.h"
#include "view/exports/exports.h"

/* The format has no escapes, so what would split a frame, or be lost from its start, reads \xNN. */
static void print_text(FILE *out, const char *text, bool starts_frame)
{
    PP_AUTO(pp_drop_memory) char *scrubbed = pp_text_scrub(text);
    for (const char *c = scrubbed; *c; c++) {
        if (*c == ';' || (starts_frame && c == scrubbed && (*c == '#' || *c == ' ')))
            fprintf(out, "\\x%02x", *c);
        else
            fputc(*c, out);
    }
}

/* Readers take a last word of digits for a count, and trim spaces. */
static bool ends_unsafely(const char *name)
{
    const char *space = strrchr(name, ' ');
    return space && !space[1 + strspn(space + 1, "0123456789.")];
}

static char *frame_text(const struct pp_profile *profile, pp_id id)
{
    struct pp_location location = profile->locations[id].key;
    struct pp_function function = profile->functions[location.function].key;
    const char *name = pp_profile_text(profile, function.name);
    PP_AUTO(pp_drop_memory)
    char *line = location.line > 0 ? pp_format(":%d", location.line) : pp_strdup("");
    char *text;
    size_t size;
    FILE *out = pp_open_memory(&text, &size);
    print_text(out, *name ? name : PP_MARKER_UNKNOWN, true);
    if (function.file || *line || ends_unsafely(name)) {
        fputs(" (", out);
        print_text(out, pp_profile_text(profile, function.file), false);
        fprintf(out, "%s)", line);
    }
    pp_close_memory(out);
    return text;
}

bool pp_folded_write(const struct pp_view *view, FILE *out, struct pp_error *error)
{
    (void)error;
    const struct pp_profile *profile = view->profile;
    PP_AUTO(pp_drop_memory) int64_t *sums = pp_alloc(hmlenu(profile->stacks) * sizeof *sums);
    for (size_t i = 0; i < hmlenu(profile->samples); i++) {
        int64_t *sum = &sums[profile->samples[i].key.stack];
        *sum = pp_saturating_add(*sum, pp_profile_values(profile, i)[view->type]);
    }
    PP_AUTO(pp_drop_memory) char **frames = pp_alloc(hmlenu(profile->locations) * sizeof *frames);
    PP_AUTO(pp_drop_array) pp_id *path = NULL;
    for (pp_id stack = 0; stack < hmlenu(profile->stacks); stack++) {
        if (sums[stack] <= 0)
            continue;
        pp_stack_path(profile, stack, &path);
        PP_EACH (step, path) {
            pp_id location = profile->stacks[*step].key.location;
            if (!frames[location])
                frames[location] = frame_text(profile, location);
            if (step > path)
                fputc(';', out);
            fputs(frames[location], out);
        }
        fprintf(out, "%s %" PRId64 "\n", stack ? "" : PP_MARKER_UNKNOWN, sums[stack]);
    }
    for (size_t i = 0; i < hmlenu(profile->locations); i++)
        free(frames[i]);
    return true;
}
