/* What `dump` and `ps` parse and print. tests/e2e/test_dump.py has the real objects. */
#include <math.h>

#include "base/resource.h"
#include "proc/containers/container.h"
#include "proc/page_cache.h"
#include "python/repr.h"
#include "support/fake_python.h"
#include "support/unit.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

TEST(a_container_is_named_under_any_runtime)
{
    static const char *const cases[][2] = {
        {"0::/system.slice/docker-" ID ".scope\n", "0123456789ab"},
        {"12:cpu,cpuacct:/docker/" ID "\n0::/\n", "0123456789ab"},
        {"0::/kubepods.slice/kubepods-pod12ab_34cd.slice/cri-containerd-" ID ".scope",
         "0123456789ab"},
        {"0::/machine.slice/libpod-" ID ".scope/container\n", "0123456789ab"},
        {"0::/../" ID "\n", "0123456789ab"},
        {"0::/lxc.payload.web/system.slice/app.service\n", "web"},
        {"0::/user.slice/user-1000.slice/session-2.scope\n", ""},
        {"0::/" ID "0\n", ""},
        {"", ""},
    };
    for (size_t i = 0; i < PP_COUNT(cases); i++) {
        char name[PP_CONTAINER_NAME_SIZE];
        pp_container_name(cases[i][0], name);
        assert_string_equal(name, cases[i][1]);
    }
}

TEST(any_float_reads_back)
{
    unsigned seed = 1;
    for (int round = 0; round < 5000; round++) {
        uint8_t bytes[sizeof(double)];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = random_below(&seed, 256);
        double value;
        memcpy(&value, bytes, sizeof value);
        if (round % 2)
            value = ldexp(frexp(value, &(int){0}), (int)random_below(&seed, 80) - 20);
        char text[PP_FLOAT_TEXT_SIZE];
        pp_repr_float(value, text);
        assert_true(isnan(value) ? !strcmp(text, "nan") : strtod(text, NULL) == value);
    }
}

/* Objects of real types, whose other words are small numbers, huge ones, or one another. */
TEST(a_garbled_heap_gives_short_text_after_few_reads)
{
    enum { OBJECTS = 40, WORDS = 16 };
    static const struct {
        const char *name;
        uint64_t flags;
    } kinds[] = {{"list", PP_LIST}, {"tuple", PP_TUPLE}, {"dict", PP_DICT},   {"set", 0},
                 {"str", PP_STR},   {"int", PP_INT},     {"bytes", PP_BYTES}, {"bytearray", 0}};
    unsigned seed = 2;
    for (int round = 0; round < 80; round++) {
        struct fake_python *python = fake_python_new(8 + round % 8, false);
        uint64_t objects[OBJECTS];
        for (size_t i = 0; i < OBJECTS; i++) {
            const size_t kind = i % PP_COUNT(kinds);
            objects[i] = fake_object(python, fake_type(python, kinds[kind].name, kinds[kind].flags),
                                     sizeof(uint64_t[WORDS]));
        }
        for (size_t i = 0; i < OBJECTS; i++) {
            for (size_t word = 2; word < WORDS; word++) {
                const uint64_t choices[] = {objects[random_below(&seed, OBJECTS)],
                                            objects[random_below(&seed, OBJECTS)],
                                            random_below(&seed, 17), -(uint64_t)rand_r(&seed)};
                fake_write_u64(python->memory, objects[i] + 8 * word,
                               choices[random_below(&seed, 4)]);
            }
        }
        for (size_t i = 0; i < OBJECTS; i++) {
            python->memory->gathers = 0;
            PP_AUTO(pp_drop_memory) char *text = pp_repr(&python->runtime, objects[i]);
            assert_in_range(strlen(text), 1, 800);
            assert_in_range(python->memory->gathers, 1, 5000);
        }
        fake_python_free(python);
    }
}

TEST(a_page_cache_reads_what_its_source_does)
{
    enum { START = 1 << 20, SIZE = 2 * PP_CACHED_PAGES * PP_PAGE, LONGEST = 2 * PP_PAGE };
    struct fake_memory *fake = fake_memory_new();
    fake_map(fake, START, SIZE);
    unsigned seed = 3;
    for (uint64_t offset = 0; offset < SIZE; offset += 4)
        fake_write_i32(fake, START + offset, rand_r(&seed));
    PP_AUTO(pp_drop_memory) struct pp_page_cache *cache = pp_page_cache_new(&fake->memory);
    for (int round = 0; round < 3000; round++) {
        const uint64_t address = START - PP_PAGE + random_below(&seed, SIZE + 2 * PP_PAGE);
        const size_t size = 1 + random_below(&seed, LONGEST);
        uint8_t direct[LONGEST], cached[LONGEST];
        const bool readable = pp_read(&fake->memory, address, direct, size);
        assert_int_equal(pp_read(&cache->memory, address, cached, size), readable);
        if (readable) {
            const size_t gathers = fake->gathers;
            assert_true(pp_read(&cache->memory, address, cached, size));
            assert_memory_equal(cached, direct, size);
            assert_int_equal(fake->gathers, gathers);
        }
    }
    fake_memory_free(fake);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_container_is_named_under_any_runtime),
        cmocka_unit_test(any_float_reads_back),
        cmocka_unit_test(a_garbled_heap_gives_short_text_after_few_reads),
        cmocka_unit_test(a_page_cache_reads_what_its_source_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
