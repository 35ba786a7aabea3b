#include "view/html/data.h"

#include <inttypes.h>

#include "base/containers.h"
#include "base/json.h"
#include "base/text.h"
#include "profile/stacks.h"
#include "view/frame_kind.h"
#include "view/html/source.h"
#include "view/joint.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "columns are written as they are");

/* The joint tables, as the page numbers them. */
struct numbering {
    pp_id *stacks;
    struct label_set {
        pp_id number; /* Without start_ns, which would give each sample a set of its own. */
        double start;
    } * label_sets;
};

static void write_column(struct pp_gzip *out, const void *items, size_t size)
{
    static const char PADDING[8];
    pp_gzip_write(out, &(double){(double)size}, sizeof(double));
    pp_gzip_write(out, items, size);
    pp_gzip_write(out, PADDING, -size % sizeof PADDING);
}

/* Writes the value of an expression for each `index` below `count`. */
#define WRITE_COLUMN(out, type, index, count, expression)                                          \
    do {                                                                                           \
        PP_AUTO(pp_drop_memory) __typeof__(type) *column = pp_alloc((count) * sizeof(type));       \
        for (size_t(index) = 0; (index) < (count); (index)++)                                      \
            column[index] = (type)(expression);                                                    \
        write_column(out, column, (count) * sizeof(type));                                         \
    } while (0)

static json_object *new_text(const char *text)
{
    PP_AUTO(pp_drop_memory) char *visible = pp_text_scrub(text);
    return json_object_new_string(visible);
}

static json_object *new_string(const struct pp_profile *profile, pp_id string)
{
    return new_text(pp_profile_text(profile, string));
}

static void append_row(json_object *table, json_object *const *cells, size_t count)
{
    json_object *row = json_object_new_array_ext((int)count);
    for (size_t i = 0; i < count; i++)
        json_object_array_add(row, cells[i]);
    json_object_array_add(table, row);
}

static void add_facts(json_object *document, const struct pp_view *view)
{
    const struct pp_profile *profile = view->profile;
    json_object_object_add(document, "title", new_text(view->title));
    json_object_object_add(document, "version", new_text(PP_VERSION));
    json_object_object_add(document, "program", new_string(profile, profile->program));
    pp_json_add_integer(document, "startTime", profile->start_time);
    pp_json_add_integer(document, "duration", profile->duration);
    pp_json_add_integer(document, "type", view->type);
    if (view->base)
        json_object_object_add(document, "baseScale", json_object_new_double(view->base_scale));
    json_object *types = pp_json_add_array(document, "types");
    for (size_t i = 0; i < profile->type_count; i++) {
        json_object *type = pp_json_append_object(types);
        json_object_object_add(type, "name", new_string(profile, profile->types[i].name));
        json_object_object_add(type, "unit", new_string(profile, profile->types[i].unit));
    }
}

static void add_functions(json_object *document, const struct pp_view *view,
                          const struct pp_profile *tables)
{
    size_t count = hmlenu(tables->functions);
    PP_AUTO(pp_drop_memory) pp_id *a_location = pp_alloc(count * sizeof(pp_id));
    for (pp_id id = 1; id < hmlenu(tables->locations); id++)
        a_location[tables->locations[id].key.function] = id;
    PP_AUTO(pp_drop_memory) json_object **sources = pp_html_sources(view, tables);
    /* One more than each file's position, by its string. */
    PP_AUTO(pp_drop_memory) pp_id *numbers = pp_alloc(shlenu(tables->strings) * sizeof(pp_id));
    json_object *files = pp_json_add_array(document, "files");
    json_object *functions = pp_json_add_array(document, "functions");
    for (pp_id id = 0; id < count; id++) {
        const struct pp_function *function = &tables->functions[id].key;
        if (!numbers[function->file]) {
            json_object_array_add(files, new_string(tables, function->file));
            numbers[function->file] = json_object_array_length(files);
        }
        json_object *cells[] = {
            new_string(tables, function->name),
            json_object_new_uint64(numbers[function->file] - 1),
            json_object_new_int(function->start_line),
            json_object_new_string(pp_frame_kind_name(pp_frame_kind(tables, a_location[id]))),
            sources[id],
        };
        append_row(functions, cells, PP_COUNT(cells));
    }
}

/* Values are all text, since a browser's numbers would round large ones. */
static json_object *new_label_value(const struct pp_profile *tables, const struct pp_label *label)
{
    if (label->text)
        return new_string(tables, label->text);
    PP_AUTO(pp_drop_memory) char *number = pp_format("%" PRId64, label->number);
    return json_object_new_string(number);
}

static struct label_set *add_label_sets(json_object *document, const struct pp_profile *tables)
{
    struct label_set *sets = pp_alloc(hmlenu(tables->labels) * sizeof *sets);
    struct {
        struct pp_label key;
        pp_id value;
    } *numbers = NULL;
    json_object *rows = pp_json_add_array(document, "labels");
    sets[0].start = -1;
    for (pp_id id = 1; id < hmlenu(tables->labels); id++) {
        struct pp_label label = tables->labels[id].key;
        sets[id] = sets[label.others];
        if (!label.text && !strcmp(pp_profile_text(tables, label.key), "start_ns")) {
            sets[id].start = (double)label.number;
            continue;
        }
        label.others = sets[id].number;
        sets[id].number = hmget(numbers, label);
        if (sets[id].number)
            continue;
        json_object *cells[] = {json_object_new_uint64(label.others), new_string(tables, label.key),
                                new_label_value(tables, &label)};
        append_row(rows, cells, PP_COUNT(cells));
        sets[id].number = json_object_array_length(rows);
        hmput(numbers, label, sets[id].number);
    }
    hmfree(numbers);
    return sets;
}

static void write_frames(struct pp_gzip *out, const struct pp_joint *joint, const pp_id *numbers)
{
    const struct pp_profile *tables = joint->tables;
    size_t locations = hmlenu(tables->locations), stacks = hmlenu(tables->stacks);
    WRITE_COLUMN(out, pp_id, i, locations, joint->places[i].function);
    WRITE_COLUMN(out, int32_t, i, locations, joint->places[i].line);
    PP_AUTO(pp_drop_memory) struct pp_stack *ordered = pp_alloc(stacks * sizeof *ordered);
    for (size_t id = 0; id < stacks; id++)
        ordered[numbers[id]] = tables->stacks[id].key;
    WRITE_COLUMN(out, pp_id, i, stacks, i - numbers[ordered[i].callers]);
    WRITE_COLUMN(out, pp_id, i, stacks, ordered[i].location);
}

static void write_samples(struct pp_gzip *out, const struct pp_joint_samples *joined,
                          size_t type_count, const struct numbering *numbering)
{
    const struct pp_sample *samples = joined->samples;
    size_t count = arrlenu(samples);
    WRITE_COLUMN(out, pp_id, i, count, numbering->stacks[samples[i].stack]);
    WRITE_COLUMN(out, pp_id, i, count, numbering->label_sets[samples[i].labels].number);
    WRITE_COLUMN(out, double, i, count, numbering->label_sets[samples[i].labels].start);
    for (size_t type = 0; type < type_count; type++)
        WRITE_COLUMN(out, double, i, count, joined->values[i * type_count + type]);
}

void pp_html_data_write(const struct pp_view *view, struct pp_gzip *out)
{
    PP_AUTO(pp_joint_drop) struct pp_joint joint = pp_joint_of(view);
    json_object *document = json_object_new_object();
    add_facts(document, view);
    add_functions(document, view, joint.tables);
    struct numbering numbering = {pp_stacks_depth_first(joint.tables),
                                  add_label_sets(document, joint.tables)};
    size_t length;
    const char *text = json_object_to_json_string_length(document, JSON_C_TO_STRING_PLAIN, &length);
    write_column(out, text, length);
    json_object_put(document);

    write_frames(out, &joint, numbering.stacks);
    write_samples(out, &joint.profile, joint.tables->type_count, &numbering);
    if (view->base)
        write_samples(out, &joint.base, joint.tables->type_count, &numbering);
    free(numbering.stacks);
    free(numbering.label_sets);
}
