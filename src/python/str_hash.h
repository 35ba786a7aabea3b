/* The hash that a target gives to a str, so that a key is found without searching its dict. */
#pragma once

#include <stdint.h>

struct pp_str_hash {
    uint64_t key[2]; /* The start of _Py_HashSecret. */
    int32_t rounds;  /* 13 or 24, for that variant of SipHash; 0 if the hash is not known. */
};

uint64_t pp_str_hash(const struct pp_str_hash *hash, const char *ascii);
