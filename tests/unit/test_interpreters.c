/* Every reader, against what each real interpreter says about itself in programs/facts.py. */
#include <sched.h>

#include "base/containers.h"
#include "python/dict.h"
#include "python/line_table.h"
#include "python/objects.h"
#include "python/thread_names.h"
#include "support/child.h"
#include "support/unit.h"

struct reader {
    struct pp_runtime runtime;
    uint64_t interpreter;
    struct pp_thread_names *names;
    char *rest; /* Of the fact at hand. */
};

static uint64_t number(struct reader *reader)
{
    return strtoull(strsep(&reader->rest, " "), NULL, 10);
}

/* Decodes "=HEX" in place. */
static char *bytes(struct reader *reader, size_t *size)
{
    char *word = strsep(&reader->rest, " ");
    *size = strlen(word) / 2;
    for (size_t i = 0; i < *size; i++)
        word[i] = (char)strtol((char[]){word[2 * i + 1], word[2 * i + 2], 0}, NULL, 16);
    word[*size] = '\0';
    return word;
}

static char *text(struct reader *reader)
{
    return bytes(reader, &(size_t){0});
}

static struct pp_dict dict(struct reader *reader)
{
    struct pp_dict opened;
    assert_true(pp_dict_open(&reader->runtime, number(reader), &opened));
    return opened;
}

static void check_version(struct reader *reader)
{
    assert_string_equal(reader->runtime.version, text(reader));
}

static void check_code_type(struct reader *reader)
{
    assert_int_equal(reader->runtime.code_type, number(reader));
}

static void check_str(struct reader *reader)
{
    char read[8192];
    assert_true(pp_read_str(&reader->runtime, number(reader), read, sizeof read));
    assert_string_equal(read, text(reader));
}

static void check_int(struct reader *reader)
{
    int64_t read;
    assert_true(pp_read_int(&reader->runtime, number(reader), &read));
    assert_int_equal(read, number(reader));
}

static void check_no_int(struct reader *reader)
{
    assert_false(pp_read_int(&reader->runtime, number(reader), &(int64_t){0}));
}

static void check_bytes(struct reader *reader)
{
    size_t size, expected_size;
    uint8_t *read = pp_read_bytes(&reader->runtime, number(reader), 8192, &size);
    const char *expected = bytes(reader, &expected_size);
    assert_non_null(read);
    assert_int_equal(size, expected_size);
    assert_memory_equal(read, expected, size);
    free(read);
}

static void check_type(struct reader *reader)
{
    char name[64];
    const uint64_t type = pp_type_of(&reader->runtime, number(reader));
    assert_true(pp_read_type_name(&reader->runtime, type, name, sizeof name));
    assert_string_equal(name, text(reader));
}

static void check_str_key(struct reader *reader)
{
    const struct pp_dict table = dict(reader);
    const uint64_t value = pp_dict_find_str(&table, text(reader));
    assert_int_equal(value, number(reader));
}

static void check_int_key(struct reader *reader)
{
    const struct pp_dict table = dict(reader);
    const uint64_t value = pp_dict_find_int(&table, (int64_t)number(reader));
    assert_int_equal(value, number(reader));
}

static void check_items(struct reader *reader)
{
    const struct pp_dict table = dict(reader);
    for (uint64_t position = 0, key, value; pp_dict_next(&table, &position, &key, &value);) {
        assert_non_null(reader->rest);
        assert_int_equal(key, number(reader));
        assert_int_equal(value, number(reader));
    }
}

static void check_attribute(struct reader *reader)
{
    const uint64_t owner = number(reader);
    const char *name = text(reader);
    const uint64_t expected = number(reader);
    assert_int_equal(pp_attribute(&reader->runtime, owner, name), expected);

    struct pp_runtime without_hash = reader->runtime;
    without_hash.str_hash.rounds = 0;
    assert_int_equal(pp_attribute(&without_hash, owner, name), expected);
}

static void check_module(struct reader *reader)
{
    const uint64_t module = pp_module(&reader->runtime, reader->interpreter, text(reader));
    assert_int_equal(module, number(reader));
}

static void check_lines(struct reader *reader)
{
    const struct pp_runtime *runtime = &reader->runtime;
    const struct pp_layout *layout = &runtime->layout;
    char code[PP_MAX_HEADER];
    assert_true(pp_read(runtime->heap, number(reader), code, layout->code.size));
    const int32_t first = pp_i32_at(code, layout->code.first_line);
    size_t size;
    uint8_t *table =
        pp_read_bytes(runtime, pp_u64_at(code, layout->code.line_table), 1 << 20, &size);
    assert_non_null(table);
    assert_int_equal(pp_line_at(layout->code.line_format, table, size, NULL, first, -2), first);
    for (int32_t offset = 0; reader->rest; offset += 2)
        assert_int_equal(pp_line_at(layout->code.line_format, table, size, NULL, first, offset),
                         number(reader));
    free(table);
}

static void check_thread(struct reader *reader)
{
    const struct pp_runtime *runtime = &reader->runtime;
    const uint64_t pthread = number(reader);
    assert_true(pp_has(runtime->tid_offset));
    assert_int_equal((pid_t)pp_read_word(runtime->heap, pthread + runtime->tid_offset),
                     number(reader));
    if (pp_has(runtime->core_offset))
        assert_int_equal((int32_t)pp_read_word(runtime->heap, pthread + runtime->core_offset),
                         sched_getcpu());
    char name[PP_THREAD_NAME_SIZE];
    assert_true(pp_thread_name(reader->names, pthread, name));
    assert_string_equal(name, text(reader));
}

static void check_unnamed_thread(struct reader *reader)
{
    char name[PP_THREAD_NAME_SIZE];
    assert_false(pp_thread_name(reader->names, number(reader), name));
}

#define CHECK(kind)                                                                                \
    {                                                                                              \
#kind, check_##kind                                                                        \
    }
static const struct {
    const char *kind;
    void (*run)(struct reader *reader);
} checks[] = {
    CHECK(version),   CHECK(code_type), CHECK(str),     CHECK(int),     CHECK(no_int),
    CHECK(bytes),     CHECK(type),      CHECK(str_key), CHECK(int_key), CHECK(items),
    CHECK(attribute), CHECK(module),    CHECK(lines),   CHECK(thread),  CHECK(unnamed_thread),
};

static void agrees_with(void **state)
{
    /* $PYTHON tries one that scripts/interpreters does not know, such as a new release. */
    const char *python = getenv("PYTHON") ? getenv("PYTHON") : interpreter_path(*state);
    struct child child =
        child_start((const char *[]){python, "tests/unit/programs/facts.py", NULL});
    char **facts = NULL;
    for (const char *line; (line = child_read_line(&child)) && strcmp(line, "ready") != 0;)
        arrput(facts, pp_strdup(line));

    struct reader reader;
    struct pp_process *process = attach(child.pid, &reader.runtime);
    const struct pp_runtime *runtime = &reader.runtime;
    assert_int_not_equal(runtime->str_hash.rounds, 0);
    reader.interpreter =
        pp_read_word(runtime->heap, runtime->address + runtime->layout.runtime.first_interpreter);
    reader.names = pp_thread_names_new(runtime, reader.interpreter);

    size_t kinds_seen = 0;
    PP_EACH (fact, facts) {
        reader.rest = *fact;
        const char *kind = strsep(&reader.rest, " ");
        for (size_t i = 0; i < PP_COUNT(checks); i++) {
            if (strcmp(kind, checks[i].kind) == 0) {
                checks[i].run(&reader);
                kinds_seen |= 1 << i;
            }
        }
        assert_null(reader.rest);
        free(*fact);
    }
    assert_int_equal(kinds_seen, (1 << PP_COUNT(checks)) - 1);

    arrfree(facts);
    pp_thread_names_free(reader.names);
    pp_process_close(process);
    assert_int_equal(child_finish(&child), 0);
}

#define ON(name)                                                                                   \
    {                                                                                              \
        "agrees_with_" name, agrees_with, NULL, NULL, name                                         \
    }

int main(void)
{
    /* Children inherit one core, so that it is known where their threads last ran. */
    cpu_set_t here = {0};
    CPU_SET(sched_getcpu(), &here);
    sched_setaffinity(0, sizeof here, &here);

    if (getenv("PYTHON"))
        return cmocka_run_group_tests(((const struct CMUnitTest[]){ON("$PYTHON")}), NULL, NULL);
    const struct CMUnitTest tests[] = {
        ON("3.8"),        ON("3.9"),       ON("3.10"), ON("3.11-debian"), ON("3.11-shared"),
        ON("3.11-conda"), ON("3.11-musl"), ON("3.12"), ON("3.13"),        ON("3.13t"),
        ON("3.14"),       ON("3.14t"),     ON("3.15"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
