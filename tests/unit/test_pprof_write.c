#include <zlib.h>

#include "base/containers.h"
#include "base/text.h"
#include "profile.pb-c.h"
#include "profile/pprof.h"
#include "support/profiles.h"
#include "support/unit.h"

typedef Perftools__Profiles__Profile Message;

static void drop_message(Message **message)
{
    perftools__profiles__profile__free_unpacked(*message, NULL);
}

#define MESSAGE PP_AUTO(drop_message) Message *

static Message *write_and_unpack(const struct pp_profile *profile)
{
    static uint8_t plain[1 << 22];
    PP_AUTO(pp_drop_memory) char *bytes = NULL;
    size_t size;
    struct pp_error error;
    FILE *out = open_memstream(&bytes, &size);
    assert_true(pp_pprof_write(profile, out, &error));
    fclose(out);
    z_stream stream = {
        .next_in = (Bytef *)bytes, .avail_in = size, .next_out = plain, .avail_out = sizeof plain};
    assert_int_equal(inflateInit2(&stream, 16 + MAX_WBITS), Z_OK);
    assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
    assert_int_equal(stream.avail_in, 0);
    inflateEnd(&stream);
    Message *message = perftools__profiles__profile__unpack(NULL, stream.total_out, plain);
    assert_non_null(message);
    return message;
}

static const char *text(const Message *message, int64_t index)
{
    assert_true((uint64_t)index < message->n_string_table);
    assert_true(pp_text_is_utf8(message->string_table[index]));
    return message->string_table[index];
}

/* Strict readers find an entry by its position. */
#define ENTRY(message, table, number)                                                              \
    ({                                                                                             \
        assert_in_range(number, 1, (message)->n_##table);                                          \
        assert_int_equal((message)->table[(number)-1]->id, number);                                \
        (message)->table[(number)-1];                                                              \
    })

static pp_id read_location(struct pp_profile *profile, const Message *message, uint64_t id)
{
    Perftools__Profiles__Location *record = ENTRY(message, location, id);
    assert_int_equal(record->n_line, 1);
    Perftools__Profiles__Function *function =
        ENTRY(message, function, record->line[0]->function_id);
    Perftools__Profiles__Mapping *file = ENTRY(message, mapping, record->mapping_id);
    assert_int_equal(function->system_name, 0);
    struct pp_location location = {.line = record->line[0]->line, .address = record->address};
    location.function =
        pp_profile_function(profile, text(message, function->name),
                            text(message, function->filename), function->start_line);
    if (file->id != 1) {
        struct pp_mapping mapping = {file->memory_start, file->memory_limit, file->file_offset,
                                     pp_profile_string(profile, text(message, file->filename)),
                                     pp_profile_string(profile, text(message, file->build_id))};
        location.mapping = pp_profile_mapping(profile, mapping);
    }
    return pp_profile_location(profile, location);
}

static struct pp_profile *read_samples(const Message *message)
{
    struct pp_profile *profile = pp_profile_new_recording(1, false);
    for (size_t i = 0; i < message->n_sample; i++) {
        const Perftools__Profiles__Sample *record = message->sample[i];
        struct pp_sample sample = {0};
        for (size_t depth = record->n_location_id; depth--;)
            sample.stack = pp_profile_stack(
                profile, sample.stack, read_location(profile, message, record->location_id[depth]));
        for (size_t position = record->n_label; position--;) {
            const Perftools__Profiles__Label *label = record->label[position];
            const char *key = text(message, label->key);
            assert_true(label->str ? !label->num : label->num || label->num_unit);
            sample.labels =
                label->str
                    ? pp_profile_text_label(profile, sample.labels, key, text(message, label->str))
                    : pp_profile_number_label(profile, sample.labels, key, label->num);
        }
        assert_int_equal(record->n_value, message->n_sample_type);
        pp_profile_add(profile, sample, record->value);
    }
    return profile;
}

TEST(random_profiles_come_back_with_nothing_unused)
{
    for (unsigned seed = 0; seed < 100; seed++) {
        PROFILE profile = random_profile(seed);
        MESSAGE message = write_and_unpack(profile);
        PROFILE read = read_samples(message);
        PP_AUTO(pp_drop_memory) char *before = describe_samples(profile);
        PP_AUTO(pp_drop_memory) char *after = describe_samples(read);
        assert_string_equal(before, after);
        assert_int_equal(message->n_location, hmlen(read->locations) - 1);
        assert_int_equal(message->n_function, hmlen(read->functions) - 1);
        assert_int_equal(message->n_mapping, hmlen(read->mappings));
        assert_int_equal(message->n_string_table, shlen(read->strings));
    }
}

TEST(a_profile_with_no_samples_has_its_header)
{
    PROFILE profile = pp_profile_new_recording(250, false);
    profile->start_time = 1700000000000000000;
    profile->duration = 42;
    profile->program = pp_profile_string(profile, "/usr/bin/python3");
    arrput(profile->comments, pp_profile_string(profile, "a remark"));
    MESSAGE message = write_and_unpack(profile);
    assert_string_equal(text(message, 0), "");
    assert_string_equal(text(message, message->sample_type[0]->unit), "count");
    assert_string_equal(text(message, message->sample_type[2]->type), "wall");
    assert_string_equal(text(message, message->default_sample_type), "cpu");
    assert_string_equal(text(message, message->period_type->type), "cpu");
    assert_string_equal(text(message, message->comment[0]), "a remark");
    assert_true(message->period == 250 && message->duration_nanos == 42);
    assert_int_equal(message->time_nanos, profile->start_time);
    Perftools__Profiles__Mapping *program = ENTRY(message, mapping, 1);
    assert_string_equal(text(message, program->filename), "/usr/bin/python3");
    assert_true(program->has_functions && program->has_filenames && program->has_line_numbers);
}

TEST(a_nameless_native_frame_is_left_for_the_viewer_to_name)
{
    PROFILE profile = pp_profile_new_recording(1, false);
    struct pp_location location = {.address = 0x1100};
    location.mapping = pp_profile_mapping(profile, (struct pp_mapping){.start = 0x1000});
    pp_id stack = pp_profile_stack(profile, 0, pp_profile_location(profile, location));
    pp_profile_add(profile, (struct pp_sample){stack, 0}, (int64_t[]){1, 1, 1});
    MESSAGE message = write_and_unpack(profile);
    assert_int_equal(message->location[0]->n_line, 0);
    assert_false(ENTRY(message, mapping, message->location[0]->mapping_id)->has_functions);
}

TEST(a_label_key_appears_once)
{
    PROFILE profile = pp_profile_new_recording(1, false);
    pp_id labels = pp_profile_text_label(profile, 0, "state", "gil");
    labels = pp_profile_text_label(profile, labels, "state", "running");
    labels = pp_profile_text_label(profile, labels, "thread", "");
    pp_profile_add(profile, (struct pp_sample){0, labels}, (int64_t[]){1, 1, 1});
    MESSAGE message = write_and_unpack(profile);
    assert_int_equal(message->sample[0]->n_label, 1);
    assert_string_equal(text(message, message->sample[0]->label[0]->str), "running");
}

TEST(a_record_larger_than_any_buffer_is_whole_or_an_error)
{
    enum { DEPTH = 30000 };
    PROFILE profile = pp_profile_new_recording(1, false);
    unsigned seed = 7;
    pp_id stack = 0, function = pp_profile_function(profile, "f", "a.py", 1);
    for (int i = 0; i < DEPTH; i++) {
        struct pp_location location = {.function = function, .line = random_below(&seed, 500)};
        stack = pp_profile_stack(profile, stack, pp_profile_location(profile, location));
    }
    pp_profile_add(profile, (struct pp_sample){stack, 0}, (int64_t[]){1, 1, 1});
    MESSAGE message = write_and_unpack(profile);
    assert_int_equal(message->sample[0]->n_location_id, DEPTH);

    struct pp_error error;
    PP_AUTO(pp_drop_file) FILE *full = fopen("/dev/full", "w");
    assert_false(pp_pprof_write(profile, full, &error));
    assert_contains(error.message, "No space");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_profiles_come_back_with_nothing_unused),
        cmocka_unit_test(a_profile_with_no_samples_has_its_header),
        cmocka_unit_test(a_nameless_native_frame_is_left_for_the_viewer_to_name),
        cmocka_unit_test(a_label_key_appears_once),
        cmocka_unit_test(a_record_larger_than_any_buffer_is_whole_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
