#include "view/survey.h"

#include <sys/param.h>

#include "base/containers.h"
#include "base/json.h"
#include "base/text.h"

enum { PID, PYTHON, USER, CONTAINER, ATTACH, COMMAND, COLUMN_COUNT };
enum { GAP = 2, NARROWEST_COMMAND = 20 };

static const char *const HEADINGS[] = {"PID", "PYTHON", "USER", "CONTAINER", "ATTACH", "COMMAND"};
static const char *const VERDICTS[] = {[PP_ATTACHABLE] = "yes",
                                       [PP_ATTACH_DENIED] = "denied",
                                       [PP_ATTACH_UNSUPPORTED] = "unsupported"};

/* Safe for a terminal. The caller frees it. */
static char *cell(const struct pp_survey_entry *entry, int column)
{
    const char *const texts[] = {
        [PYTHON] = entry->python ? entry->python : "?",
        [USER] = entry->user,
        [CONTAINER] = entry->container ? entry->container : "-",
        [ATTACH] = VERDICTS[entry->attachable],
        [COMMAND] = entry->command,
    };
    return column == PID ? pp_format("%d", entry->pid) : pp_text_scrub(texts[column]);
}

static void print_row(const struct pp_console *console, const struct pp_survey_entry *entry,
                      const size_t widths[COLUMN_COUNT])
{
    for (int column = 0; column < COMMAND; column++) {
        PP_AUTO(pp_drop_memory) char *text = cell(entry, column);
        pp_console_print(console, column == ATTACH && entry->reason ? PP_INK_WARNING : PP_INK_PLAIN,
                         "%s%*s", text, (int)(widths[column] + GAP - pp_text_width(text)), "");
    }
    PP_AUTO(pp_drop_memory)
    char *command =
        widths[COMMAND] ? pp_text_fit(entry->command, widths[COMMAND]) : cell(entry, COMMAND);
    fprintf(console->out, "%s\n", command);
}

void pp_survey_print(const struct pp_console *console, const struct pp_survey *survey,
                     size_t columns)
{
    size_t widths[COLUMN_COUNT] = {0}, used = 0;
    for (int column = 0; column < COMMAND; column++) {
        widths[column] = strlen(HEADINGS[column]);
        PP_EACH (entry, survey->entries) {
            PP_AUTO(pp_drop_memory) char *text = cell(entry, column);
            widths[column] = MAX(widths[column], pp_text_width(text));
        }
        used += widths[column] + GAP;
        pp_console_print(console, PP_INK_FAINT, "%-*s", (int)(widths[column] + GAP),
                         HEADINGS[column]);
    }
    pp_console_print(console, PP_INK_FAINT, "%s", HEADINGS[COMMAND]);
    fputc('\n', console->out);
    widths[COMMAND] = columns ? MAX(columns, used + NARROWEST_COMMAND) - used : 0;
    PP_EACH (entry, survey->entries)
        print_row(console, entry, widths);
}

void pp_survey_print_json(FILE *out, const struct pp_survey *survey)
{
    json_object *document = json_object_new_object();
    json_object *processes = pp_json_add_array(document, "processes");
    PP_EACH (entry, survey->entries) {
        json_object *object = pp_json_append_object(processes);
        pp_json_add_integer(object, "pid", entry->pid);
        pp_json_add_integer(object, "parent", entry->parent);
        pp_json_add_text(object, "python", entry->python);
        pp_json_add_integer(object, "uid", entry->uid);
        pp_json_add_text(object, "user", entry->user);
        pp_json_add_text(object, "container", entry->container);
        pp_json_add_text(object, "command", entry->command);
        pp_json_add_text(object, "attach", VERDICTS[entry->attachable]);
        pp_json_add_text(object, "reason", entry->reason);
    }
    pp_json_add_integer(document, "unreadable", survey->unreadable);
    pp_json_finish(out, document);
}
