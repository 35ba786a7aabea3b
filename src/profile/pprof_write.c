/* Protobuf messages that follow each other read as one, with their repeated fields joined. So each
 * record is packed as a Profile of its own and compressed at once, and no tree is ever built. */
#include "profile/pprof.h"

#include "base/containers.h"
#include "base/gzip.h"
#include "profile/pprof_messages.h"

#define EMPTY(MESSAGE) PERFTOOLS__PROFILES__##MESSAGE##__INIT

/* Numbers the entries of a table 1, 2, 3... as they are first used. Parca accepts no gaps. */
struct numbering {
    pp_id *numbers; /* By id; 0 while unused. */
    pp_id *used;    /* Ids, in the order of their numbers. */
};

/* What some location in a mapping lacks, and a viewer may therefore look up in the file. */
struct gaps {
    bool nameless, line;
};

struct writer {
    const struct pp_profile *profile;
    struct pp_gzip *gzip;
    struct numbering strings, functions, mappings, locations;
    struct gaps *gaps; /* By mapping. */

    /* Reused from record to record. */
    uint8_t *packed;
    uint64_t *frames;
    Label *labels, **label_pointers;
};

static pp_id number(struct numbering *numbering, pp_id id)
{
    if (!numbering->numbers[id]) {
        arrput(numbering->used, id);
        numbering->numbers[id] = arrlen(numbering->used);
    }
    return numbering->numbers[id];
}

static void drop_numbering(struct numbering *numbering)
{
    free(numbering->numbers);
    arrfree(numbering->used);
}

static int64_t string_index(struct writer *writer, pp_id string)
{
    return string ? number(&writer->strings, string) : 0;
}

static void emit(struct writer *writer, const Profile *part)
{
    arrsetcap(writer->packed, perftools__profiles__profile__get_packed_size(part));
    size_t size = perftools__profiles__profile__pack(part, writer->packed);
    pp_gzip_write(writer->gzip, writer->packed, size);
}

#define EMIT_RECORD(writer, field, record)                                                         \
    do {                                                                                           \
        Profile part = EMPTY(PROFILE);                                                             \
        __typeof__(*part.field) records[] = {record};                                              \
        part.field = records;                                                                      \
        part.n_##field = 1;                                                                        \
        emit(writer, &part);                                                                       \
    } while (0)

static ValueType value_type(struct writer *writer, struct pp_value_type type)
{
    ValueType record = EMPTY(VALUE_TYPE);
    record.type = string_index(writer, type.name);
    record.unit = string_index(writer, type.unit);
    return record;
}

static void write_header(struct writer *writer)
{
    const struct pp_profile *profile = writer->profile;
    for (size_t i = 0; i < profile->type_count; i++) {
        ValueType type = value_type(writer, profile->types[i]);
        EMIT_RECORD(writer, sample_type, &type);
    }
    ValueType period_type = value_type(writer, profile->period_type);
    Profile header = EMPTY(PROFILE);
    header.period_type = &period_type;
    header.period = profile->period;
    header.time_nanos = profile->start_time;
    header.duration_nanos = profile->duration;
    header.default_sample_type = string_index(writer, profile->types[profile->default_type].name);
    emit(writer, &header);
    PP_EACH (comment, profile->comments)
        EMIT_RECORD(writer, comment, string_index(writer, *comment));
}

static bool has_label(const struct writer *writer, int64_t key)
{
    PP_EACH (label, writer->labels)
        if (label->key == key)
            return true;
    return false;
}

static void collect_labels(struct writer *writer, pp_id labels)
{
    PP_CLEAR(writer->labels);
    for (; labels; labels = writer->profile->labels[labels].key.others) {
        const struct pp_label *label = &writer->profile->labels[labels].key;
        Label record = EMPTY(LABEL);
        record.key = string_index(writer, label->key);
        if (has_label(writer, record.key))
            continue; /* A key may appear once, and the later label wins. */
        if (label->text) {
            record.str = string_index(writer, label->text);
        } else {
            record.num = label->number;
            /* pprof drops a 0 that has no unit. It takes the key for a missing unit anyway. */
            record.num_unit =
                label->unit || label->number ? string_index(writer, label->unit) : record.key;
        }
        arrput(writer->labels, record);
    }
    PP_CLEAR(writer->label_pointers);
    PP_EACH (label, writer->labels)
        arrput(writer->label_pointers, label);
}

static void write_sample(struct writer *writer, size_t index)
{
    const struct pp_profile *profile = writer->profile;
    struct pp_sample sample = profile->samples[index].key;
    PP_CLEAR(writer->frames);
    for (pp_id stack = sample.stack; stack; stack = profile->stacks[stack].key.callers)
        arrput(writer->frames, number(&writer->locations, profile->stacks[stack].key.location));
    collect_labels(writer, sample.labels);

    Sample record = EMPTY(SAMPLE);
    record.location_id = writer->frames;
    record.n_location_id = arrlenu(writer->frames);
    record.value = pp_profile_values(profile, index);
    record.n_value = profile->type_count;
    record.label = writer->label_pointers;
    record.n_label = arrlenu(writer->label_pointers);
    EMIT_RECORD(writer, sample, &record);
}

static void write_location(struct writer *writer, pp_id id)
{
    const struct pp_location *location = &writer->profile->locations[id].key;
    Line line = EMPTY(LINE), *lines[] = {&line};
    Location record = EMPTY(LOCATION);
    record.id = number(&writer->locations, id);
    record.mapping_id = number(&writer->mappings, location->mapping);
    record.address = location->address;
    if (location->function) {
        line.function_id = number(&writer->functions, location->function);
        line.line = location->line;
        record.line = lines;
        record.n_line = 1;
    }
    EMIT_RECORD(writer, location, &record);

    if (location->mapping) {
        struct gaps *gaps = &writer->gaps[location->mapping];
        /* A native frame without a file has only an offset for a name. */
        gaps->nameless |= !writer->profile->functions[location->function].key.file;
        gaps->line |= !location->line;
    }
}

static void write_function(struct writer *writer, pp_id id)
{
    const struct pp_function *function = &writer->profile->functions[id].key;
    /* No system_name: with one, pprof "demangles" <module> and <lambda> to nothing. */
    Function record = EMPTY(FUNCTION);
    record.id = number(&writer->functions, id);
    record.name = string_index(writer, function->name);
    record.filename = string_index(writer, function->file);
    record.start_line = function->start_line;
    EMIT_RECORD(writer, function, &record);
}

/* The empty mapping stands for the interpreter, and holds every Python frame. */
static void write_mapping(struct writer *writer, pp_id id)
{
    const struct pp_mapping *mapping = &writer->profile->mappings[id].key;
    Mapping record = EMPTY(MAPPING);
    record.id = number(&writer->mappings, id);
    record.memory_start = mapping->start;
    record.memory_limit = mapping->limit;
    record.file_offset = mapping->file_offset;
    record.filename = string_index(writer, id ? mapping->file : writer->profile->program);
    record.build_id = string_index(writer, mapping->build_id);
    record.has_functions = record.has_filenames = !writer->gaps[id].nameless;
    record.has_line_numbers = !writer->gaps[id].line;
    EMIT_RECORD(writer, mapping, &record);
}

static void write_string(struct writer *writer, pp_id id)
{
    EMIT_RECORD(writer, string_table, writer->profile->strings[id].key);
}

bool pp_pprof_write(const struct pp_profile *profile, FILE *out, struct pp_error *error)
{
    struct pp_gzip *gzip = pp_gzip_begin(out, error);
    if (!gzip)
        return false;
    struct writer writer = {
        .profile = profile,
        .gzip = gzip,
        .strings.numbers = pp_alloc(shlenu(profile->strings) * sizeof(pp_id)),
        .functions.numbers = pp_alloc(hmlenu(profile->functions) * sizeof(pp_id)),
        .mappings.numbers = pp_alloc(hmlenu(profile->mappings) * sizeof(pp_id)),
        .locations.numbers = pp_alloc(hmlenu(profile->locations) * sizeof(pp_id)),
        .gaps = pp_alloc(hmlenu(profile->mappings) * sizeof(struct gaps)),
    };
    number(&writer.mappings, 0); /* Readers take the first for the main program. */

    /* Each table is written after all that refers to it. */
    write_header(&writer);
    for (size_t i = 0; i < hmlenu(profile->samples); i++)
        write_sample(&writer, i);
    PP_EACH (id, writer.locations.used)
        write_location(&writer, *id);
    PP_EACH (id, writer.functions.used)
        write_function(&writer, *id);
    PP_EACH (id, writer.mappings.used)
        write_mapping(&writer, *id);
    write_string(&writer, 0);
    PP_EACH (id, writer.strings.used)
        write_string(&writer, *id);

    drop_numbering(&writer.strings);
    drop_numbering(&writer.functions);
    drop_numbering(&writer.mappings);
    drop_numbering(&writer.locations);
    free(writer.gaps);
    arrfree(writer.packed);
    arrfree(writer.frames);
    arrfree(writer.labels);
    arrfree(writer.label_pointers);
    return pp_gzip_end(gzip, error);
}
