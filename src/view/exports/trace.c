/* Slices are pairs of B and E events: with X, a reader's own rounding of ts + dur can break their
 * nesting. Events are printed one by one, since a trace is many times larger than its profile. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/json.h"
#include "profile/stacks.h"
#include "view/exports/exports.h"
#include "view/exports/lanes.h"

enum { FIRST_MADE_UP_TID = 5000000 }; /* Above any that Linux gives out. */

struct writer {
    const struct pp_profile *profile, *calls;
    FILE *out;
    const char *separator;
    bool is_time;
    json_object *event;  /* Reused for each event of a lane. */
    json_object **names; /* By function. */
    pp_id *open;         /* The stacks whose slices have begun, outermost first. */
};

static void print_event(struct writer *writer)
{
    fputs(writer->separator, writer->out);
    pp_json_print(writer->out, writer->event, JSON_C_TO_STRING_PLAIN);
    writer->separator = ",\n";
}

static json_object *slice_name(struct writer *writer, pp_id id)
{
    if (!writer->names[id]) {
        struct pp_function function = writer->profile->functions[id].key;
        const char *name = pp_profile_text(writer->profile, function.name);
        const char *file = basename(pp_profile_text(writer->profile, function.file));
        PP_AUTO(pp_drop_memory)
        char *text = !*file ? pp_strdup(name)
                     : function.start_line
                         ? pp_format("%s (%s:%d)", name, file, function.start_line)
                         : pp_format("%s (%s)", name, file);
        writer->names[id] = json_object_new_string(text);
    }
    return json_object_get(writer->names[id]);
}

/* Anything that is no time is drawn at one unit to the microsecond. */
static json_object *timestamp(const struct writer *writer, int64_t at)
{
    if (!writer->is_time)
        return json_object_new_int64(at);
    char exact[32];
    snprintf(exact, sizeof exact, "%" PRId64 ".%03d", at / PP_MICROSECOND,
             (int)(at % PP_MICROSECOND));
    return json_object_new_double_s((double)at / PP_MICROSECOND, exact);
}

static void print_edge(struct writer *writer, const char *phase, pp_id stack)
{
    json_object_set_string(json_object_object_get(writer->event, "ph"), phase);
    json_object_object_add(writer->event, "name",
                           slice_name(writer, writer->calls->stacks[stack].key.location));
    print_event(writer);
}

/* Ends and begins slices so that those of `path` are the open ones. */
static void move_to(struct writer *writer, const pp_id *path, int64_t at)
{
    json_object_object_add(writer->event, "ts", timestamp(writer, at));
    size_t shared = 0;
    while (shared < MIN(arrlenu(path), arrlenu(writer->open)) &&
           path[shared] == writer->open[shared])
        shared++;
    while (arrlenu(writer->open) > shared)
        print_edge(writer, "E", arrpop(writer->open));
    for (; shared < arrlenu(path); shared++) {
        arrput(writer->open, path[shared]);
        print_edge(writer, "B", path[shared]);
    }
}

static void print_lane(struct writer *writer, const struct pp_lane *lane, int64_t spare_tid)
{
    json_object *event = writer->event = json_object_new_object();
    pp_json_add_text(event, "ph", "M");
    pp_json_add_text(event, "name", "thread_name");
    pp_json_add_integer(event, "pid", lane->pid);
    pp_json_add_integer(event, "tid", lane->tid && !lane->is_task ? lane->tid : spare_tid);
    pp_json_add_text(pp_json_add_object(event, "args"), "name",
                     *lane->name ? lane->name : "[no name]");

    print_event(writer);
    json_object_object_del(event, "args");

    PP_AUTO(pp_drop_array) pp_id *path = NULL;
    int64_t now = 0;
    PP_EACH (run, lane->runs) {
        if (run->start > now && run->start != INT64_MAX) {
            move_to(writer, NULL, now);
            now = run->start;
        }
        pp_stack_path(writer->calls, run->stack, &path);
        move_to(writer, path, now);
        now = pp_saturating_add(now, run->value);
    }
    move_to(writer, NULL, now);
    json_object_put(event);
}

static size_t choose_type(const struct pp_view *view)
{
    const struct pp_profile *profile = view->profile;
    int wall = pp_profile_find_type(profile, "wall");
    if (wall >= 0 && (int)view->type != pp_profile_find_type(profile, "task"))
        for (size_t i = 0; i < hmlenu(profile->samples); i++)
            if (pp_profile_find_label(profile, profile->samples[i].key.labels, "start_ns"))
                return wall;
    return view->type;
}

bool pp_trace_write(const struct pp_view *view, FILE *out, struct pp_error *error)
{
    (void)error;
    size_t type = choose_type(view), functions = hmlenu(view->profile->functions);
    PP_AUTO(pp_lanes_drop) struct pp_lanes lanes = pp_lanes(view->profile, type);
    struct writer writer = {view->profile,
                            lanes.calls,
                            out,
                            "\n",
                            .is_time = !strcmp(pp_profile_unit(view->profile, type), "nanoseconds"),
                            .names = pp_alloc(functions * sizeof(json_object *))};
    fputs("{\"traceEvents\":[", out);
    PP_EACH (lane, lanes.lanes)
        print_lane(&writer, lane, FIRST_MADE_UP_TID + (lane - lanes.lanes));
    if (!lanes.lanes) /* Readers refuse a trace with no event. */
        print_lane(&writer, &(struct pp_lane){.name = ""}, FIRST_MADE_UP_TID);
    fputs("\n]}\n", out);
    for (size_t i = 0; i < functions; i++)
        json_object_put(writer.names[i]);
    free(writer.names);
    arrfree(writer.open);
    return true;
}
