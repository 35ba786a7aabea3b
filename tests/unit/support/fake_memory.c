#include "tests/unit/support/fake_memory.h"

#include "base/containers.h"

struct fake_block {
    uint64_t address, size;
    char *bytes;
};

static struct fake_block *block_of(struct fake_memory *fake, uint64_t address, uint64_t size)
{
    PP_EACH (block, fake->blocks)
        if (address >= block->address && size <= block->size &&
            address - block->address <= block->size - size)
            return block;
    return NULL;
}

static size_t gather(void *context, const struct pp_range *ranges, size_t count, void *into)
{
    struct fake_memory *fake = context;
    if (fake->before_gather)
        fake->before_gather(fake);
    fake->gathers++;
    char *next = into;
    for (size_t i = 0; i < count; next += ranges[i++].size) {
        if (ranges[i].size == 0)
            continue;
        const struct fake_block *block = block_of(fake, ranges[i].address, ranges[i].size);
        if (!block)
            return i;
        memcpy(next, block->bytes + (ranges[i].address - block->address), ranges[i].size);
    }
    return count;
}

struct fake_memory *fake_memory_new(void)
{
    struct fake_memory *fake = pp_alloc(sizeof *fake);
    fake->memory = (struct pp_memory){gather, fake};
    fake->next_address = 0x7f0000000000;
    return fake;
}

void fake_memory_free(struct fake_memory *fake)
{
    PP_EACH (block, fake->blocks)
        free(block->bytes);
    arrfree(fake->blocks);
    free(fake);
}

void fake_map(struct fake_memory *fake, uint64_t address, size_t size)
{
    arrput(fake->blocks, ((struct fake_block){address, size, pp_alloc(size)}));
}

uint64_t fake_alloc(struct fake_memory *fake, size_t size)
{
    const uint64_t address = fake->next_address;
    const size_t pages = size ? (size + PP_PAGE - 1) / PP_PAGE : 1;
    fake_map(fake, address, pages * PP_PAGE);
    fake->next_address += (pages + 1) * PP_PAGE;
    return address;
}

static struct fake_block *existing_block(struct fake_memory *fake, uint64_t address, size_t size)
{
    struct fake_block *block = block_of(fake, address, size);
    if (!block)
        abort();
    return block;
}

void fake_unmap(struct fake_memory *fake, uint64_t address)
{
    struct fake_block *block = existing_block(fake, address, 1);
    free(block->bytes);
    *block = arrpop(fake->blocks);
}

void fake_write(struct fake_memory *fake, uint64_t address, const void *bytes, size_t size)
{
    const struct fake_block *block = existing_block(fake, address, size);
    memcpy(block->bytes + (address - block->address), bytes, size);
}

void fake_write_u64(struct fake_memory *fake, uint64_t address, uint64_t value)
{
    fake_write(fake, address, &value, sizeof value);
}

void fake_write_i32(struct fake_memory *fake, uint64_t address, int32_t value)
{
    fake_write(fake, address, &value, sizeof value);
}

void fake_write_u8(struct fake_memory *fake, uint64_t address, uint8_t value)
{
    fake_write(fake, address, &value, sizeof value);
}

uint64_t fake_copy(struct fake_memory *fake, const void *bytes, size_t size)
{
    const uint64_t address = fake_alloc(fake, size);
    fake_write(fake, address, bytes, size);
    return address;
}
