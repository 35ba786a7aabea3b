#include <inttypes.h>

#include "base/containers.h"
#include "base/json.h"
#include "profile/stacks.h"
#include "view/exports/exports.h"
#include "view/exports/lanes.h"

struct writer {
    const struct pp_view *view;
    const struct pp_profile *calls;
    json_object *frames;
    json_object **indexes; /* By function, in `frames`. Every sample shares these numbers. */
    pp_id *path;
};

static json_object *frame_index(struct writer *writer, pp_id id)
{
    if (!writer->indexes[id]) {
        const struct pp_profile *profile = writer->view->profile;
        struct pp_function function = profile->functions[id].key;
        writer->indexes[id] = json_object_new_uint64(json_object_array_length(writer->frames));
        json_object *frame = pp_json_append_object(writer->frames);
        pp_json_add_text(frame, "name", pp_profile_text(profile, function.name));
        if (function.file)
            pp_json_add_text(frame, "file", pp_profile_text(profile, function.file));
        if (function.start_line)
            pp_json_add_integer(frame, "line", function.start_line);
    }
    return json_object_get(writer->indexes[id]);
}

static void add_profile(struct writer *writer, json_object *profiles, const struct pp_lane *lane)
{
    const struct pp_view *view = writer->view;
    const char *type = pp_profile_type_name(view->profile, view->type);
    const char *unit = pp_profile_unit(view->profile, view->type);
    PP_AUTO(pp_drop_memory)
    char *name = lane->tid ? pp_format("%s (pid %" PRId64 ", tid %" PRId64 "): %s", lane->name,
                                       lane->pid, lane->tid, type)
                           : pp_format("%s: %s", *lane->name ? lane->name : view->title, type);
    json_object *profile = pp_json_append_object(profiles);
    pp_json_add_text(profile, "type", "sampled");
    pp_json_add_text(profile, "name", name + strspn(name, " "));
    pp_json_add_text(profile, "unit",
                     !strcmp(unit, "nanoseconds") || !strcmp(unit, "bytes") ? unit : "none");
    pp_json_add_integer(profile, "startValue", 0);
    pp_json_add_integer(profile, "endValue", lane->total);
    json_object *samples = pp_json_add_array(profile, "samples");
    json_object *weights = pp_json_add_array(profile, "weights");
    PP_EACH (run, lane->runs) {
        pp_stack_path(writer->calls, run->stack, &writer->path);
        json_object *sample = json_object_new_array_ext((int)arrlen(writer->path) + 1);
        PP_EACH (step, writer->path)
            json_object_array_add(sample,
                                  frame_index(writer, writer->calls->stacks[*step].key.location));
        json_object_array_add(samples, sample);
        json_object_array_add(weights, json_object_new_int64(run->value));
    }
}

bool pp_speedscope_write(const struct pp_view *view, FILE *out, struct pp_error *error)
{
    PP_AUTO(pp_lanes_drop) struct pp_lanes lanes = pp_lanes(view->profile, view->type);
    json_object *document = json_object_new_object();
    pp_json_add_text(document, "$schema", "https://www.speedscope.app/file-format-schema.json");
    pp_json_add_text(document, "exporter", "pyprof " PP_VERSION);
    pp_json_add_text(document, "name", view->title);
    json_object *shared = pp_json_add_object(document, "shared");
    size_t functions = hmlenu(view->profile->functions);
    struct writer writer = {view, lanes.calls, pp_json_add_array(shared, "frames"),
                            .indexes = pp_alloc(functions * sizeof(json_object *))};
    json_object *profiles = pp_json_add_array(document, "profiles");
    PP_EACH (lane, lanes.lanes)
        add_profile(&writer, profiles, lane);
    if (!lanes.lanes) /* speedscope needs one. */
        add_profile(&writer, profiles, &(struct pp_lane){.name = ""});

    bool printed = pp_json_print(out, document, JSON_C_TO_STRING_PLAIN);
    fputc('\n', out);
    json_object_put(document);
    for (size_t i = 0; i < functions; i++)
        json_object_put(writer.indexes[i]);
    free(writer.indexes);
    arrfree(writer.path);
    return printed || pp_fail(error, PP_ERROR_INPUT,
                              "the profile is past 2 GiB as JSON; filter it, or write pprof");
}
