#include "view/svg.h"

#include <fnmatch.h>
#include <math.h>
#include <sys/param.h>

#include "base/containers.h"
#include "base/quantity.h"
#include "base/text.h"
#include "view/amount.h"
#include "view/call_tree.h"
#include "view/frame_kind.h"

enum { WIDTH = 1200, MARGIN = 12, HEADING = 62, ROW = 18, MOST_ROWS = 1000 };
static const double NARROWEST_BOX = 0.5, LETTER = 6.65; /* Of an 11-pixel monospace font. */

/* The colours of html/assets/theme.css. */
static const char STYLE[] =
    "text{font:11px ui-monospace,Menlo,'DejaVu Sans Mono',monospace;fill:#1b2028;white-space:pre}"
    ".heading{font:600 17px system-ui,sans-serif}"
    ".note{font:12px system-ui,sans-serif;fill:#5d6675}"
    ".ground{fill:#fff}.own{fill:#ffb454}.library{fill:#86d3bd}.standard{fill:#aac6ee}"
    ".native{fill:#cdb3f0}.marker{fill:#f4aab8}.other{fill:#e3d3a1}"
    ".same{fill:#e3e6eb}.more{fill:#f4776b}.less{fill:#69a4f5}g:hover{opacity:.75}"
    "@media(prefers-color-scheme:dark){text{fill:#e9ecf1}.note{fill:#9aa4b2}"
    ".ground{fill:#1a1e24}.own{fill:#a85c10}.library{fill:#1d705f}.standard{fill:#375a8c}"
    ".native{fill:#684b9e}.marker{fill:#96394f}.other{fill:#6b5f35}"
    ".same{fill:#343b45}.more{fill:#b8352b}.less{fill:#2563c4}}";

struct picture {
    FILE *out;
    const struct pp_view *view;
    const struct pp_profile *tables;
    const struct pp_call *root;
    double scale; /* Pixels for each unit of width. */
};

static void put_text(FILE *out, const char *text)
{
    PP_AUTO(pp_drop_memory) char *visible = pp_text_scrub(text);
    for (const char *c = visible; *c; c++) {
        if (!strncmp(c, "\xef\xbf\xbe", 3) || !strncmp(c, "\xef\xbf\xbf", 3)) {
            c += 2; /* Valid UTF-8, and the end of an XML document. */
            fputs(*c == '\xbe' ? "\\ufffe" : "\\uffff", out);
        } else if (strchr("<>&", *c)) {
            fprintf(out, "&#%d;", *c);
        } else {
            fputc(*c, out);
        }
    }
}

static struct pp_short_text amount(const struct picture *picture, double value)
{
    return pp_amount_text(value, pp_profile_unit(picture->tables, picture->view->type));
}

static void put_values(const struct picture *picture, const struct pp_call *call)
{
    double whole = picture->root->value, change = call->value - call->base;
    fprintf(picture->out, "%s (%.1f%%)", amount(picture, call->value).text,
            pp_percent(call->value, whole));
    if (picture->view->base)
        fprintf(picture->out, ", before %s: %s%s", amount(picture, call->base).text,
                change > 0 ? "+" : "", amount(picture, change).text);
}

static void put_heading(const struct picture *picture)
{
    FILE *out = picture->out;
    const struct pp_view *view = picture->view;
    fprintf(out, "<text class=\"heading\" x=\"%d\" y=\"28\">", MARGIN);
    put_text(out, view->title);
    fprintf(out, "</text>\n<text class=\"note\" x=\"%d\" y=\"48\">", MARGIN);
    put_text(out, pp_profile_type_name(picture->tables, view->type));
    fprintf(out, ": %s", amount(picture, picture->root->value).text);
    if (view->profile->duration > 0)
        fprintf(out, " in %s", pp_time_text(view->profile->duration).text);
    if (view->base)
        fprintf(out, ", before %s. Widths are the sum of both.",
                amount(picture, picture->root->base).text);
    fputs("</text>\n", out);
}

static void put_legend(const struct picture *picture)
{
    static const struct entry {
        const char *class, *words;
    } KINDS[] = {{"own", "Your code"}, {"library", "Libraries"}, {"standard", "Standard library"},
                 {"native", "Native"}, {"marker", "Markers"},    {0}},
      CHANGES[] = {{"more", "More than before"}, {"same", "The same"}, {"less", "Less"}, {0}};
    int x = WIDTH - (picture->view->base ? 300 : 490);
    for (const struct entry *entry = picture->view->base ? CHANGES : KINDS; entry->class; entry++) {
        fprintf(picture->out,
                "<rect class=\"%s\" x=\"%d\" y=\"39\" width=\"10\" height=\"10\" rx=\"3\"/>"
                "<text class=\"note\" x=\"%d\" y=\"48\">%s</text>\n",
                entry->class, x, x + 15, entry->words);
        x += 32 + 13 * (int)strlen(entry->words) / 2;
    }
}

struct box {
    double x, width;
    int y;
};

static void put_rectangle(FILE *out, struct box box, const char *class, double opacity)
{
    fprintf(out, "<rect class=\"%s\" x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" rx=\"2\"",
            class, box.x, box.y, box.width - MIN(1, box.width / 4), ROW - 1);
    if (opacity < 1)
        fprintf(out, " opacity=\"%.2f\"", opacity);
    fputs("/>", out);
}

static void put_colours(const struct picture *picture, const struct pp_call *call, struct box box)
{
    if (!picture->view->base && call->depth) {
        enum pp_frame_kind kind = pp_frame_kind(picture->tables, call->location);
        put_rectangle(picture->out, box, pp_frame_kind_name(kind), 1);
        return;
    }
    put_rectangle(picture->out, box, "same", 1);
    double change = call->value - call->base;
    if (picture->view->base && change != 0)
        put_rectangle(picture->out, box, change > 0 ? "more" : "less",
                      2 * fabs(change) / (fabs(call->value) + fabs(call->base)));
}

static void put_name(FILE *out, struct box box, const char *name, const char *file)
{
    size_t columns = (size_t)MAX((box.width - 6) / LETTER, 0);
    if (columns < 3)
        return;
    PP_AUTO(pp_drop_memory) char *visible = pp_text_scrub(name);
    char *shown = visible, *dot = strrchr(visible, '.');
    /* Of a qualified name, the last part says most. */
    if (pp_text_width(shown) > columns && dot && !fnmatch("*.py", file, 0))
        shown = dot + 1;
    bool cut = pp_text_width(shown) > columns;
    if (cut)
        shown[pp_text_start_in_columns(shown, columns - 1)] = '\0';
    fprintf(out, "<text x=\"%.1f\" y=\"%d\">", box.x + 3, box.y + ROW - 6);
    put_text(out, shown);
    fputs(cut ? "…</text>" : "</text>", out);
}

static void put_call(const struct picture *picture, const struct pp_call *call)
{
    FILE *out = picture->out;
    const struct pp_profile *tables = picture->tables;
    const struct pp_function *function = pp_function_at(tables, call->location);
    const char *name = call->depth ? pp_profile_text(tables, function->name) : "All";
    struct box box = {MARGIN + call->offset * picture->scale, call->width * picture->scale,
                      HEADING + call->depth * ROW};
    fputs("<g><title>", out);
    put_text(out, name);
    fputc('\n', out);
    put_values(picture, call);
    if (function->file) {
        fputc('\n', out);
        put_text(out, pp_profile_text(tables, function->file));
        if (function->start_line)
            fprintf(out, ":%d", function->start_line);
    }
    fputs("</title>", out);
    put_colours(picture, call, box);
    put_name(out, box, name, pp_profile_text(tables, function->file));
    fputs("</g>\n", out);
}

static bool is_wide_enough(const struct picture *picture, const struct pp_call *call)
{
    return call->width * picture->scale >= NARROWEST_BOX;
}

bool pp_svg_write(const struct pp_view *view, FILE *out, struct pp_error *error)
{
    (void)error;
    PP_AUTO(pp_joint_drop) struct pp_joint joint = pp_joint_of(view);
    PP_AUTO(pp_drop_array) struct pp_call *calls = pp_call_tree(view, &joint);
    struct picture picture = {out, view, joint.tables, calls,
                              calls->width > 0 ? (WIDTH - 2 * MARGIN) / calls->width : 0};
    int rows = 0;
    PP_EACH (call, calls)
        if (is_wide_enough(&picture, call))
            rows = MAX(rows, call->depth + 1);
    int height = HEADING + (MIN(rows, MOST_ROWS) + (rows > MOST_ROWS)) * ROW + MARGIN;

    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\">\n<style>%s</style>\n"
            "<rect class=\"ground\" width=\"100%%\" height=\"100%%\"/>\n",
            WIDTH, height, WIDTH, height, STYLE);
    put_heading(&picture);
    put_legend(&picture);
    PP_EACH (call, calls)
        if (is_wide_enough(&picture, call) && call->depth < MOST_ROWS)
            put_call(&picture, call);
    if (rows > MOST_ROWS)
        fprintf(out,
                "<text class=\"note\" x=\"%d\" y=\"%d\">%d deeper rows are left out. The HTML page "
                "shows them.</text>\n",
                MARGIN, height - MARGIN, rows - MOST_ROWS);
    fputs("</svg>\n", out);
    return true;
}
