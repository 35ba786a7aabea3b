/* Puts Python's built-in objects into a world. Each returns an address. */
#pragma once

#include "python/objects.h"
#include "tests/fuzz/support/world.h"

/* These do nothing for a field that is absent. */
void put_sized(struct world *world, uint64_t base, int32_t field, uint64_t value, size_t size);
void put(struct world *world, uint64_t base, int32_t field, uint64_t value);

uint64_t new_block(struct world *world, size_t size);
uint64_t new_type(struct world *world, const char *name, uint64_t flags);
uint64_t new_object(struct world *world, const char *type, uint64_t flags, size_t size);
uint64_t new_holder(struct world *world, const char *type, int32_t field, uint64_t value);
uint64_t new_str(struct world *world, const char *ascii);
uint64_t new_wide_str(struct world *world, int width);
uint64_t new_bytes(struct world *world, const char *bytes, size_t size);
uint64_t new_int(struct world *world, uint64_t value);

/* 0 ends each list of items. A dict's are keys and values in turn. */
#define ITEMS(...) ((const uint64_t[]){__VA_ARGS__, 0})
uint64_t new_tuple(struct world *world, const uint64_t *items);
uint64_t new_list(struct world *world, const uint64_t *items);
uint64_t new_set(struct world *world, const char *type, const uint64_t *items);
uint64_t new_dict(struct world *world, const uint64_t *items);
uint64_t new_module(struct world *world, const uint64_t *attributes);
/* Of a class of its own, with no dict where the version can do without. */
uint64_t new_instance(struct world *world, const char *type, const uint64_t *attributes);
