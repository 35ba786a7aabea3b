/* Records may come in any order and refer to each other, so the file is passed over once for each
 * kind. Only one record at a time is decoded, which keeps memory to the size of the result. */
#include "profile/pprof.h"

#include <inttypes.h>
#include <limits.h>

#include "base/clock.h"
#include "base/containers.h"
#include "profile/limits.h"
#include "profile/pprof_messages.h"

/* The fields of Profile that are tables. All others are its header. */
enum field { HEADER, SAMPLE = 2, MAPPING, LOCATION, FUNCTION, STRING };

struct record {
    enum field field;
    const uint8_t *bytes; /* The content of a table's entry; the whole field in the header. */
    size_t size;
};

/* From the file's id to ours. A location stands for `count` entries of `frames`, from `id` on. */
struct entry {
    uint64_t key;
    pp_id id, count;
};

struct reader {
    const uint8_t *start, *end;
    struct pp_profile *profile;
    struct pp_error *error;

    pp_id *strings, *frames;
    struct entry *mappings, *functions, *locations;
    int64_t scales[PP_MAX_VALUES], period_scale;
    pp_id default_type;
    size_t frames_read;
    pp_id *path; /* The stacks along the last sample's, which the next often shares. */

    /* Decoded records are small and brief. Those that do not fit here go to malloc. */
    size_t arena_used;
    _Alignas(uint64_t) uint8_t arena[16384];
};

static bool corrupt(struct reader *reader, const char *fault)
{
    return pp_fail(reader->error, PP_ERROR_INPUT,
                   "it is truncated, corrupt or no pprof profile (%s); copy or record it again",
                   fault);
}

static void *arena_alloc(void *context, size_t size)
{
    struct reader *reader = context;
    size = (size | 7) + 1;
    if (size > sizeof reader->arena - reader->arena_used)
        return malloc(size);
    reader->arena_used += size;
    return reader->arena + reader->arena_used - size;
}

static void arena_free(void *context, void *block)
{
    struct reader *reader = context;
    if ((uintptr_t)block - (uintptr_t)reader->arena >= sizeof reader->arena)
        free(block);
}

static bool take_varint(const uint8_t **at, const uint8_t *end, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; *at < end && shift < 64; shift += 7) {
        *value |= (uint64_t)(**at & 0x7f) << shift;
        if (*(*at)++ < 0x80)
            return true;
    }
    return false;
}

/* protobuf-c decodes only whole messages, so where a record ends is found here. */
static bool take_record(struct reader *reader, const uint8_t **at, struct record *record)
{
    const uint8_t *start = *at;
    uint64_t tag, size = 0, ignored;
    bool whole = take_varint(at, reader->end, &tag);
    unsigned wire_type = tag & 7;
    if (wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        whole = whole && take_varint(at, reader->end, &size);
    else if (wire_type == PROTOBUF_C_WIRE_TYPE_VARINT)
        whole = whole && take_varint(at, reader->end, &ignored);
    else if (wire_type == PROTOBUF_C_WIRE_TYPE_64BIT || wire_type == PROTOBUF_C_WIRE_TYPE_32BIT)
        size = wire_type == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 4;
    else
        return corrupt(reader, "a field has an unknown type");
    if (!whole || size > (size_t)(reader->end - *at))
        return corrupt(reader, "it ends inside a record");
    bool in_table = tag >> 3 >= SAMPLE && tag >> 3 <= STRING;
    if (!(tag >> 3) || (in_table && wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED))
        return corrupt(reader, "a field is malformed");
    *at += size;
    *record = in_table ? (struct record){tag >> 3, *at - size, size}
                       : (struct record){HEADER, start, *at - start};
    return pp_within_limit(size, PP_MAX_RECORD_BYTES, "bytes in one record", reader->error);
}

static bool find_string(struct reader *reader, int64_t index, pp_id *string)
{
    if (index < 0 || index >= arrlen(reader->strings))
        return corrupt(reader, "a string is missing");
    *string = reader->strings[index];
    return true;
}

static const struct entry *find_entry(struct entry *table, uint64_t key)
{
    if (key - 1 < hmlenu(table) && table[key - 1].key == key) /* Most tools count from 1. */
        return &table[key - 1];
    return table ? hmgetp_null(table, key) : NULL;
}

static bool add_entry(struct reader *reader, struct entry **table, struct entry entry)
{
    size_t known = hmlenu(*table);
    hmputs(*table, entry);
    if (!entry.key || hmlenu(*table) == known)
        return corrupt(reader, "an id is 0 or used twice");
    return pp_within_limit(known + 1, PP_MAX_ENTRIES, "entries in one table", reader->error);
}

static bool read_string(struct reader *reader, const void *opaque)
{
    const struct record *record = opaque;
    if (!reader->strings && record->size)
        return corrupt(reader, "its first string is not empty");
    arrput(reader->strings, pp_profile_bytes(reader->profile, record->bytes, record->size));
    return pp_within_limit(arrlenu(reader->strings), PP_MAX_ENTRIES, "strings", reader->error);
}

/* How many nanoseconds the unit is, or 0 if it is no time. */
static int64_t nanoseconds_in(const char *unit)
{
    static const struct {
        const char *singular, *symbol;
        int64_t size;
    } units[] = {{"nanosecond", "ns", 1},
                 {"microsecond", "us", PP_MICROSECOND},
                 {"millisecond", "ms", PP_MILLISECOND},
                 {"second", "s", PP_SECOND}};
    for (size_t i = 0; i < PP_COUNT(units); i++) {
        size_t length = strlen(units[i].singular);
        if (!strcasecmp(unit, units[i].symbol) ||
            (!strncasecmp(unit, units[i].singular, length) &&
             (!unit[length] || !strcasecmp(unit + length, "s"))))
            return units[i].size;
    }
    return 0;
}

static int64_t scaled(int64_t value, int64_t scale)
{
    int64_t product;
    return __builtin_mul_overflow(value, scale, &product) ? (value < 0 ? INT64_MIN : INT64_MAX)
                                                          : product;
}

static bool read_type(struct reader *reader, const ValueType *record, struct pp_value_type *type,
                      int64_t *scale)
{
    if (!find_string(reader, record->type, &type->name) ||
        !find_string(reader, record->unit, &type->unit))
        return false;
    int64_t nanoseconds = nanoseconds_in(pp_profile_text(reader->profile, type->unit));
    *scale = nanoseconds ? nanoseconds : 1;
    if (nanoseconds)
        type->unit = pp_profile_string(reader->profile, "nanoseconds");
    return true;
}

static bool read_sample_type(struct reader *reader, const ValueType *record)
{
    struct pp_profile *profile = reader->profile;
    struct pp_value_type type;
    if (!pp_within_limit(profile->type_count + 1, PP_MAX_VALUES, "sample types", reader->error) ||
        !read_type(reader, record, &type, &reader->scales[profile->type_count]))
        return false;
    if (pp_profile_find_type(profile, pp_profile_text(profile, type.name)) >= 0)
        return corrupt(reader, "two sample types have one name");
    profile->types[profile->type_count++] = type;
    return true;
}

/* The message holds one field of the header. */
static bool read_header(struct reader *reader, const void *message)
{
    const Profile *part = message;
    struct pp_profile *profile = reader->profile;
    if (part->time_nanos && profile->start_time)
        return pp_fail(reader->error, PP_ERROR_INPUT,
                       "it holds several profiles, one after another; give each as its own file");
    profile->start_time |= part->time_nanos;
    if (part->duration_nanos > 0)
        profile->duration = part->duration_nanos;
    if (part->period)
        profile->period = part->period;
    for (size_t i = 0; i < part->n_comment; i++)
        if (!pp_within_limit(arrlenu(profile->comments) + 1, PP_MAX_ENTRIES, "comments",
                             reader->error) ||
            !find_string(reader, part->comment[i], arraddnptr(profile->comments, 1)))
            return false;
    if (part->period_type)
        return read_type(reader, part->period_type, &profile->period_type, &reader->period_scale);
    if (part->default_sample_type)
        return find_string(reader, part->default_sample_type, &reader->default_type);
    return !part->n_sample_type || read_sample_type(reader, *part->sample_type);
}

static bool read_mapping(struct reader *reader, const void *message)
{
    const Mapping *record = message;
    struct pp_mapping mapping = {record->memory_start, record->memory_limit,
                                 .file_offset = record->file_offset};
    if (!find_string(reader, record->filename, &mapping.file) ||
        !find_string(reader, record->build_id, &mapping.build_id))
        return false;
    if (!reader->mappings)
        reader->profile->program = mapping.file;
    struct entry entry = {record->id, .id = pp_profile_mapping(reader->profile, mapping)};
    return add_entry(reader, &reader->mappings, entry);
}

static bool read_function(struct reader *reader, const void *message)
{
    const Function *record = message;
    struct pp_function function = {.start_line = (int32_t)record->start_line};
    if (!find_string(reader, record->name ? record->name : record->system_name, &function.name) ||
        !find_string(reader, record->filename, &function.file))
        return false;
    if (!function.name)
        function.name = pp_profile_string(reader->profile, PP_MARKER_UNKNOWN);
    struct entry entry = {record->id, .id = pp_profile_intern_function(reader->profile, function)};
    return add_entry(reader, &reader->functions, entry);
}

/* For an address that no tool has looked up. Its offset is the same in every run. */
static pp_id name_address(struct pp_profile *profile, const struct pp_location *location)
{
    const struct pp_mapping *mapping = &profile->mappings[location->mapping].key;
    const char *file = pp_profile_text(profile, mapping->file);
    if (strnlen(file, PATH_MAX) == PATH_MAX)
        file = "";
    PP_AUTO(pp_drop_memory)
    char *name = pp_format("%.255s%s0x%" PRIx64, basename(file), *file ? "+" : "",
                           location->address - mapping->start + mapping->file_offset);
    struct pp_function function = {pp_profile_string(profile, name), .file = mapping->file};
    return pp_profile_intern_function(profile, function);
}

static bool read_location(struct reader *reader, const void *message)
{
    const Location *record = message;
    struct entry entry = {record->id, .id = arrlenu(reader->frames)};
    const struct entry *mapping = find_entry(reader->mappings, record->mapping_id);
    struct pp_location location = {.address = record->address,
                                   .mapping = mapping && record->address ? mapping->id : 0};
    if (!record->n_line) {
        location.function = name_address(reader->profile, &location);
        arrput(reader->frames, pp_profile_location(reader->profile, location));
    }
    for (size_t i = record->n_line; i--;) {
        const struct entry *function = find_entry(reader->functions, record->line[i]->function_id);
        if (!function)
            return corrupt(reader, "a function is missing");
        location.function = function->id;
        location.line = (int32_t)record->line[i]->line;
        arrput(reader->frames, pp_profile_location(reader->profile, location));
    }
    entry.count = arrlenu(reader->frames) - entry.id;
    return pp_within_limit(arrlenu(reader->frames), PP_MAX_ENTRIES, "source lines",
                           reader->error) &&
           add_entry(reader, &reader->locations, entry);
}

static bool read_stack(struct reader *reader, const Sample *record, pp_id *stack)
{
    struct pp_profile *profile = reader->profile;
    size_t depth = 0;
    for (size_t i = record->n_location_id; i--;) {
        const struct entry *location = find_entry(reader->locations, record->location_id[i]);
        if (!location)
            return corrupt(reader, "a location is missing");
        if (!pp_within_limit(depth + location->count, PP_MAX_DEPTH, "frames in one stack",
                             reader->error))
            return false;
        for (size_t line = 0; line < location->count; line++)
            *stack = pp_profile_descend(profile, &reader->path, depth++,
                                        reader->frames[location->id + line]);
    }
    if (!depth)
        *stack = pp_profile_stack(profile, 0, pp_profile_marker(profile, PP_MARKER_UNKNOWN));
    reader->frames_read += depth;
    return pp_within_limit(reader->frames_read, PP_MAX_TOTAL_FRAMES, "frames", reader->error) &&
           pp_within_limit(hmlenu(profile->stacks), PP_MAX_CALL_PATHS, "call paths", reader->error);
}

static bool read_labels(struct reader *reader, const Sample *record, pp_id *labels)
{
    if (!pp_within_limit(record->n_label, PP_MAX_LABELS, "labels on one sample", reader->error))
        return false;
    for (size_t i = record->n_label; i--;) {
        const Label *source = record->label[i];
        struct pp_label label = {.others = *labels, .number = source->str ? 0 : source->num};
        if (!find_string(reader, source->key, &label.key) ||
            !find_string(reader, source->str, &label.text) ||
            !find_string(reader, source->num_unit, &label.unit))
            return false;
        if (!label.text && !label.number && !label.unit)
            continue;
        if (label.unit == label.key) /* The same as no unit. */
            label.unit = 0;
        *labels = pp_profile_intern_label(reader->profile, label);
    }
    return pp_within_limit(hmlenu(reader->profile->labels), PP_MAX_CALL_PATHS, "label sets",
                           reader->error);
}

static bool read_sample(struct reader *reader, const void *message)
{
    const Sample *record = message;
    if (record->n_value != reader->profile->type_count)
        return corrupt(reader, "a sample has the wrong number of values");
    for (size_t type = 0; type < record->n_value; type++)
        record->value[type] = scaled(record->value[type], reader->scales[type]);
    struct pp_sample sample = {0};
    if (!read_stack(reader, record, &sample.stack) || !read_labels(reader, record, &sample.labels))
        return false;
    pp_profile_add(reader->profile, sample, record->value);
    return true;
}

/* `read` gets each record of the field as a `kind` of message, or with none as a struct record. */
static bool read_each(struct reader *reader, enum field field,
                      const ProtobufCMessageDescriptor *kind,
                      bool (*read)(struct reader *reader, const void *message))
{
    ProtobufCAllocator allocator = {arena_alloc, arena_free, reader};
    for (const uint8_t *at = reader->start; at < reader->end;) {
        struct record record = {0};
        if (!take_record(reader, &at, &record))
            return false;
        if (record.field != field)
            continue;
        reader->arena_used = 0;
        void *message =
            kind ? protobuf_c_message_unpack(kind, &allocator, record.size, record.bytes) : NULL;
        if (kind && !message)
            return corrupt(reader, "a record is malformed");
        bool accepted = read(reader, kind ? message : &record);
        protobuf_c_message_free_unpacked(message, &allocator);
        if (!accepted)
            return false;
    }
    return true;
}

static bool settle_header(struct reader *reader)
{
    struct pp_profile *profile = reader->profile;
    if (!profile->type_count)
        return corrupt(reader, "it has no sample types");
    int named = pp_profile_find_type(profile, pp_profile_text(profile, reader->default_type));
    profile->default_type = named < 0 ? profile->type_count - 1 : (size_t)named;
    profile->period = scaled(profile->period, reader->period_scale);
    return true;
}

struct pp_profile *pp_pprof_read(const void *bytes, size_t size, struct pp_error *error)
{
    struct reader reader = {.start = bytes,
                            .end = (const uint8_t *)bytes + size,
                            .profile = pp_profile_new(),
                            .error = error,
                            .period_scale = 1};
    bool read =
        read_each(&reader, STRING, NULL, read_string) &&
        read_each(&reader, HEADER, &perftools__profiles__profile__descriptor, read_header) &&
        settle_header(&reader) &&
        read_each(&reader, MAPPING, &perftools__profiles__mapping__descriptor, read_mapping) &&
        read_each(&reader, FUNCTION, &perftools__profiles__function__descriptor, read_function) &&
        read_each(&reader, LOCATION, &perftools__profiles__location__descriptor, read_location) &&
        read_each(&reader, SAMPLE, &perftools__profiles__sample__descriptor, read_sample);
    arrfree(reader.strings);
    arrfree(reader.frames);
    arrfree(reader.path);
    hmfree(reader.mappings);
    hmfree(reader.functions);
    hmfree(reader.locations);
    if (read)
        return reader.profile;
    pp_profile_free(reader.profile);
    return NULL;
}
