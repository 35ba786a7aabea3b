/* OpenSSL has SipHash, but loading it would triple the memory of every run. */
#include "python/str_hash.h"

#include <string.h>

static uint64_t rotate(uint64_t value, int bits)
{
    return value << bits | value >> (64 - bits);
}

static void mix(uint64_t v[4], int rounds)
{
    for (int i = 0; i < rounds; i++) {
        v[0] += v[1];
        v[2] += v[3];
        v[1] = rotate(v[1], 13) ^ v[0];
        v[3] = rotate(v[3], 16) ^ v[2];
        v[0] = rotate(v[0], 32) + v[3];
        v[2] += v[1];
        v[1] = rotate(v[1], 17) ^ v[2];
        v[3] = rotate(v[3], 21) ^ v[0];
        v[2] = rotate(v[2], 32);
    }
}

uint64_t pp_str_hash(const struct pp_str_hash *hash, const char *ascii)
{
    const size_t length = strlen(ascii);
    if (length == 0)
        return 0;
    uint64_t v[4] = {hash->key[0] ^ 0x736f6d6570736575, hash->key[1] ^ 0x646f72616e646f6d,
                     hash->key[0] ^ 0x6c7967656e657261, hash->key[1] ^ 0x7465646279746573};
    for (size_t done = 0; done <= length; done += 8) {
        const size_t left = length - done;
        uint64_t word = left < 8 ? (uint64_t)length << 56 : 0;
        memcpy(&word, ascii + done, left < 8 ? left : 8);
        v[3] ^= word;
        mix(v, hash->rounds / 10);
        v[0] ^= word;
    }
    v[2] ^= 0xff;
    mix(v, hash->rounds % 10);
    const uint64_t result = v[0] ^ v[1] ^ v[2] ^ v[3];
    return result == UINT64_MAX ? result - 1 : result; /* -1 is CPython's "not hashed yet". */
}
