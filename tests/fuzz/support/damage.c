#include "tests/fuzz/support/damage.h"

#include <sys/param.h>

#include "base/containers.h"
#include "tests/fuzz/support/fuzz.h"

enum { MAX_READS = 4000000, MAX_BYTES_READ = 512 << 20 };

static void copy_part(const struct damaged *damaged, uint64_t position, size_t size, uint8_t *into)
{
    const uint64_t offset = position % WORLD_SIZE;
    memcpy(into, damaged->bytes + offset, size);
    for (const struct lead *lead = damaged->leads; lead < damaged->leads + damaged->lead_count;
         lead++) {
        if (lead->offset < offset || lead->offset + 8 > offset + size)
            continue;
        uint64_t pointer =
            pp_u64_at(damaged->bytes, (ptrdiff_t)lead->offset) + position - offset + lead->step;
        if (lead->repetitions && position / WORLD_SIZE >= lead->repetitions)
            pointer = 0;
        memcpy(into + lead->offset - offset, &pointer, sizeof pointer);
    }
}

static size_t gather(void *context, const struct pp_range *ranges, size_t count, void *into)
{
    struct damaged *damaged = context;
    const uint64_t extent = damaged->endless ? 8 * WORLD_START : WORLD_SIZE;
    REQUIRE(++damaged->reads < MAX_READS);
    for (size_t i = 0; i < count; i++) {
        uint64_t position = ranges[i].address - WORLD_START, left = ranges[i].size;
        /* The kernel copies what it can before it fails. */
        const uint64_t readable = position < extent ? MIN(left, extent - position) : 0;
        REQUIRE((damaged->bytes_read += readable) < MAX_BYTES_READ);
        if (readable < left)
            return i;
        for (size_t size; left; position += size, left -= size, into = (char *)into + size) {
            size = MIN(left, WORLD_SIZE - position % WORLD_SIZE);
            copy_part(damaged, position, size, into);
        }
    }
    return count;
}

void damaged_begin(struct damaged *damaged, const struct world *world, bool endless)
{
    damaged->memory = (struct pp_memory){gather, damaged};
    damaged->world = world;
    damaged->endless = endless;
    damaged->lead_count = 0;
    memcpy(damaged->bytes, world->bytes, WORLD_SIZE);
    damaged_next_step(damaged);
}

void damaged_edit(struct damaged *damaged, struct edit edit)
{
    const struct world *world = damaged->world;
    const size_t field_count = arrlenu(world->fields);
    struct pp_range field = world->fields[edit.field % field_count];
    uint64_t offset = field.address - WORLD_START, value = (uint64_t)edit.value;
    switch (edit.kind % EDIT_KINDS) {
    case EDIT_POINT:
        value = world->objects[(uint16_t)value % arrlenu(world->objects)];
        break;
    case EDIT_NUMBER:
        value <<= edit.detail % 64;
        break;
    case EDIT_ADD:
        value += pp_u64_at(damaged->bytes, (ptrdiff_t)offset);
        break;
    case EDIT_COPY:
        value = pp_u64_at(damaged->bytes,
                          world->fields[(uint16_t)value % field_count].address - WORLD_START);
        break;
    case EDIT_BYTES:
        offset += edit.detail;
        field.size = sizeof edit.value;
        break;
    case EDIT_LEAD:
        if (damaged->lead_count < PP_COUNT(damaged->leads))
            damaged->leads[damaged->lead_count++] =
                (struct lead){offset, edit.detail % 2 * WORLD_SIZE, (uint16_t)value};
        return;
    default:
        return;
    }
    memcpy(damaged->bytes + offset, &value, field.size);
}

void damaged_next_step(struct damaged *damaged)
{
    damaged->reads = damaged->bytes_read = 0;
}
