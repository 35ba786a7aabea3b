#include "tests/unit/support/fake_python.h"

#include <stdlib.h>

#include "base/resource.h"
#include "python/known_layouts.h"

struct fake_python *fake_python_new(int minor, bool free_threaded)
{
    struct fake_python *python = pp_alloc(sizeof *python);
    struct pp_runtime *runtime = &python->runtime;
    const struct pp_version version = {3, minor, 9, PP_FINAL, 0, free_threaded};
    struct pp_error error;
    if (!pp_layout_for(&version, &runtime->layout, &error))
        abort();
    pp_version_format(&version, runtime->version, sizeof runtime->version);
    python->memory = fake_memory_new();
    runtime->heap = &python->memory->memory;
    runtime->address = fake_alloc(python->memory, 16384);
    runtime->code_type = fake_type(python, "code", 0);
    runtime->tid_offset = runtime->core_offset = PP_ABSENT;
    return python;
}

void fake_python_free(struct fake_python *python)
{
    fake_memory_free(python->memory);
    free(python);
}

uint64_t fake_type(struct fake_python *python, const char *name, uint64_t flags)
{
    const struct pp_layout *layout = &python->runtime.layout;
    const uint64_t type = fake_alloc(python->memory, 1024);
    fake_write_u64(python->memory, type + layout->type.name,
                   fake_copy(python->memory, name, strlen(name) + 1));
    fake_write_u64(python->memory, type + layout->type.flags, flags);
    return type;
}

uint64_t fake_object(struct fake_python *python, uint64_t type, size_t size)
{
    const uint64_t object = fake_alloc(python->memory, size);
    fake_write_u64(python->memory, object + python->runtime.layout.object.type, type);
    return object;
}

static uint64_t str_header(struct fake_python *python, size_t count, int width, int32_t ascii_bit)
{
    const struct pp_layout *layout = &python->runtime.layout;
    const uint64_t str = fake_object(python, fake_type(python, "str", PP_STR),
                                     layout->str.compact_data + (count + 1) * width);
    fake_write_u64(python->memory, str + layout->str.length, count);
    fake_write_i32(python->memory, str + layout->str.state,
                   width * layout->str.width_bit | layout->str.compact_bit | ascii_bit);
    return str;
}

uint64_t fake_str(struct fake_python *python, const char *ascii)
{
    const struct pp_layout *layout = &python->runtime.layout;
    const uint64_t str = str_header(python, strlen(ascii), 1, layout->str.ascii_bit);
    fake_write(python->memory, str + layout->str.ascii_data, ascii, strlen(ascii));
    return str;
}

uint64_t fake_wide_str(struct fake_python *python, const uint32_t *points, size_t count, int width)
{
    const uint64_t str = str_header(python, count, width, 0);
    for (size_t i = 0; i < count; i++)
        fake_write(python->memory, str + python->runtime.layout.str.compact_data + i * width,
                   &points[i], width);
    return str;
}

uint64_t fake_bytes(struct fake_python *python, const void *bytes, size_t size)
{
    const struct pp_layout *layout = &python->runtime.layout;
    const uint64_t object =
        fake_object(python, fake_type(python, "bytes", PP_BYTES), layout->bytes.data + size);
    fake_write_u64(python->memory, object + layout->object.item_count, size);
    fake_write(python->memory, object + layout->bytes.data, bytes, size);
    return object;
}
