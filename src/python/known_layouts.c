#include "python/known_layouts.h"

#include <sys/param.h>

#include "base/resource.h"

enum {
    FIELD_COUNT = sizeof(struct pp_layout) / sizeof(int32_t),
    PUBLISHED_SIZE = 1024, /* Covers _Py_DebugOffsets; the runtime around it is much larger. */
    MAX_STATE_SIZE = 1 << 24,
};

/* Every field is an int32_t, so a layout is also an array. */
union fields {
    struct pp_layout layout;
    int32_t at[FIELD_COUNT];
};

#define INDEX(field) (offsetof(struct pp_layout, field) / sizeof(int32_t))
#define GROUP_END(group) (INDEX(group) + sizeof(((struct pp_layout *)0)->group) / sizeof(int32_t))
#define IN_GROUP(index, group) ((index)-INDEX(group) < GROUP_END(group) - INDEX(group))

static const struct known_layout {
    uint8_t minor;
    bool free_threaded;
    struct pp_layout measured;
    /* Positions in _Py_DebugOffsets, or 0. */
    uint16_t published_at[FIELD_COUNT], gil_base_at;
} known_layouts[] = {
#define BEGIN(minor, free_threaded)                                                                \
    {                                                                                              \
        minor, free_threaded,
#define MEASURED(field, value) .measured.field = (value),
#define PUBLISHED(field, value, position)                                                          \
    MEASURED(field, value).published_at[INDEX(field)] = (position),
#define GIL_BASE(position) .gil_base_at = (position),
#define END                                                                                        \
    }                                                                                              \
    ,
#include PP_LAYOUTS
};

bool pp_published_version(const struct pp_memory *memory, uint64_t runtime,
                          struct pp_version *version)
{
    struct {
        char cookie[8];
        uint64_t hex, free_threaded;
    } start;
    if (!pp_read(memory, runtime, &start, sizeof start) || memcmp(start.cookie, "xdebugpy", 8) != 0)
        return false;
    *version = pp_version_from_hex(start.hex);
    version->free_threaded = start.free_threaded;
    return true;
}

static const struct known_layout *find_known(const struct pp_version *version,
                                             struct pp_error *error)
{
    const int oldest = known_layouts[0].minor;
    const int newest = known_layouts[PP_COUNT(known_layouts) - 1].minor;
    if (version->major < 3 || (version->major == 3 && version->minor < oldest)) {
        pp_fail(error, PP_ERROR_UNSUPPORTED, "is too old: pyprof reads CPython 3.%d to 3.%d",
                oldest, newest);
        return NULL;
    }
    for (size_t i = 0; version->major == 3 && i < PP_COUNT(known_layouts); i++) {
        const struct known_layout *known = &known_layouts[i];
        if (known->minor != version->minor || known->free_threaded != version->free_threaded)
            continue;
        if (version->level == PP_FINAL)
            return known;
        pp_fail(error, PP_ERROR_UNSUPPORTED,
                "is a pre-release, whose structures may differ. Use a final release of 3.%d",
                version->minor);
        return NULL;
    }
    pp_fail(error, PP_ERROR_UNSUPPORTED,
            "is newer than the builds that this pyprof knows. Look for a newer pyprof");
    return NULL;
}

static void complete(const struct pp_version *version, union fields *fields)
{
    struct pp_layout *layout = &fields->layout;
    int32_t last = 0;
    for (size_t i = INDEX(thread); i < GROUP_END(thread); i++)
        last = MAX(last, fields->at[i]);
    layout->thread.size = last + 8;

    /* These releases had an incremental collector, whose counts mean something else. */
    if (version->minor == 14 && version->micro < 5)
        layout->gc.count1 = layout->gc.count2 = PP_ABSENT;
}

bool pp_layout_for(const struct pp_version *version, struct pp_layout *layout,
                   struct pp_error *error)
{
    const struct known_layout *known = find_known(version, error);
    if (!known)
        return false;
    union fields fields = {known->measured};
    complete(version, &fields);
    *layout = fields.layout;
    return true;
}

/* The runtime, interpreter and collector states change between micro releases, and all that is read
 * of them is published. The other structs also hold fields that are not: once a published one has
 * moved, those cannot be trusted. */
static bool can_follow(size_t index, uint64_t published, int32_t measured)
{
    if (IN_GROUP(index, runtime) || IN_GROUP(index, interpreter))
        return published % 4 == 0 && published < MAX_STATE_SIZE;
    if (IN_GROUP(index, gc))
        return published % 4 == 0 && published <= PP_MAX_HEADER - 8;
    return published == (uint64_t)measured;
}

bool pp_layout_read(const struct pp_memory *memory, uint64_t runtime,
                    const struct pp_version *version, struct pp_layout *layout,
                    struct pp_error *error)
{
    if (!pp_layout_for(version, layout, error))
        return false;
    const struct known_layout *known = find_known(version, error);
    if (!known->gil_base_at)
        return true;
    char published[PUBLISHED_SIZE];
    /* While the loader is at work, another part of the file can be at that address. */
    if (!pp_read(memory, runtime, published, sizeof published) ||
        memcmp(published, "xdebugpy", 8) != 0)
        return pp_fail(error, PP_ERROR_NOT_PYTHON, "is not loaded yet");

    union fields fields = {*layout};
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (!known->published_at[i])
            continue;
        uint64_t value = pp_u64_at(published, known->published_at[i]);
        if (IN_GROUP(i, gil))
            value -= pp_u64_at(published, known->gil_base_at);
        if (!can_follow(i, value, fields.at[i]))
            return pp_fail(error, PP_ERROR_UNSUPPORTED,
                           "publishes a layout that pyprof cannot follow (see byte %d of its "
                           "_Py_DebugOffsets). Look for a newer pyprof",
                           known->published_at[i]);
        fields.at[i] = (int32_t)value;
    }
    if (fields.layout.gc.collecting != layout->gc.collecting)
        fields.layout.gc.count1 = fields.layout.gc.count2 = PP_ABSENT;
    *layout = fields.layout;
    return true;
}
