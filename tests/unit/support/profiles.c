#include "profiles.h"

#include <inttypes.h>

#include "base/containers.h"
#include "unit.h"

pp_id stack_from_text(struct pp_profile *profile, const char *frames)
{
    PP_AUTO(pp_drop_memory) char *copy = pp_strdup(frames);
    pp_id stack = 0;
    for (char *rest = copy, *frame; (frame = strsep(&rest, ";"));) {
        const char *name = strsep(&frame, "@"), *file = frame ? strsep(&frame, ":") : "";
        struct pp_location location = {.function = pp_profile_function(profile, name, file, 0),
                                       .line = frame ? atoi(frame) : 0};
        stack = pp_profile_stack(profile, stack, pp_profile_location(profile, location));
    }
    return stack;
}

static pp_id random_location(struct pp_profile *profile, unsigned *seed)
{
    static const char *const names[] = {"<module>", "<lambda>", "f", "A.g", "größe", "raw\xff"};
    static const char *const files[] = {"a.py", "/srv/b.py", "\xed\xa0\x80.py"};
    const char *name = names[random_below(seed, PP_COUNT(names))];
    uint32_t file = random_below(seed, PP_COUNT(files));
    struct pp_location location = {.function =
                                       pp_profile_function(profile, name, files[file], file),
                                   .line = random_below(seed, 3)};
    if (!random_below(seed, 8)) {
        uint64_t start = UINT64_C(0x7f0080000000) + (file << 20);
        struct pp_mapping mapping = {start, start + 0x8000, 0x1000 * file,
                                     pp_profile_string(profile, "/lib/libm.so"),
                                     pp_profile_string(profile, file ? "0badc0de" : "")};
        location.mapping = pp_profile_mapping(profile, mapping);
        location.address = start + random_below(seed, 4);
    }
    return pp_profile_location(profile, location);
}

struct pp_profile *random_profile(unsigned seed)
{
    struct pp_profile *profile = pp_profile_new_recording(10000000, false);
    for (int count = random_below(&seed, 200); count; count--) {
        pp_id stack = random_below(&seed, hmlen(profile->stacks)), labels = 0;
        for (int depth = random_below(&seed, 5); depth; depth--)
            stack = pp_profile_stack(profile, stack, random_location(profile, &seed));
        if (random_below(&seed, 4))
            labels = pp_profile_number_label(profile, 0, "tid", (int)random_below(&seed, 4) - 1);
        if (random_below(&seed, 2))
            labels = pp_profile_text_label(profile, labels, "thread", count % 2 ? "main" : "\x80");
        int64_t values[] = {1, random_below(&seed, 3), (int64_t)random_below(&seed, 1000) << 30};
        if (random_below(&seed, 3))
            pp_profile_add(profile, (struct pp_sample){stack, labels}, values);
    }
    return profile;
}

static char *describe_sample(const struct pp_profile *profile, size_t index)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct pp_sample sample = profile->samples[index].key;
    for (pp_id id = sample.stack; id; id = profile->stacks[id].key.callers) {
        struct pp_location location = profile->locations[profile->stacks[id].key.location].key;
        struct pp_function function = profile->functions[location.function].key;
        struct pp_mapping mapping = profile->mappings[location.mapping].key;
        fprintf(out, "%s@%s:%d:%d ", pp_profile_text(profile, function.name),
                pp_profile_text(profile, function.file), function.start_line, location.line);
        if (location.mapping)
            fprintf(out, "%" PRIx64 "(%s %s %" PRIx64 "-%" PRIx64 "+%" PRIx64 ") ",
                    location.address, pp_profile_text(profile, mapping.file),
                    pp_profile_text(profile, mapping.build_id), mapping.start, mapping.limit,
                    mapping.file_offset);
    }
    for (pp_id id = sample.labels; id; id = profile->labels[id].key.others) {
        struct pp_label label = profile->labels[id].key;
        fprintf(out, "%s=%s/%" PRId64 " ", pp_profile_text(profile, label.key),
                pp_profile_text(profile, label.text), label.number);
    }
    for (size_t type = 0; type < profile->type_count; type++)
        fprintf(out, "|%" PRId64, pp_profile_values(profile, index)[type]);
    fclose(out);
    return text;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

char *describe_samples(const struct pp_profile *profile)
{
    size_t count = hmlenu(profile->samples), size;
    PP_AUTO(pp_drop_memory) char **lines = pp_alloc(count * sizeof *lines);
    for (size_t i = 0; i < count; i++)
        lines[i] = describe_sample(profile, i);
    qsort(lines, count, sizeof *lines, compare_lines);
    char *text;
    FILE *out = open_memstream(&text, &size);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%s\n", lines[i]);
        free(lines[i]);
    }
    fclose(out);
    return text;
}
