/* Finding the interpreter however it was shipped, and refusing what cannot be read. */
#include <unistd.h>

#include "base/resource.h"
#include "python/thread_names.h"
#include "support/child.h"
#include "support/unit.h"

struct shipping {
    const char *way, *interpreter;
};

static void is_found(void **state)
{
    const struct shipping *shipping = *state;
    struct child child =
        child_start((const char *[]){interpreter_path(shipping->interpreter),
                                     "tests/unit/programs/shipped.py", shipping->way, NULL});
    char *facts = child_read_line(&child);
    if (!facts) {
        assert_int_equal(child_finish(&child), 77);
        skip();
        return;
    }
    struct pp_runtime runtime;
    struct pp_process *process = attach((pid_t)strtol(strsep(&facts, " "), NULL, 10), &runtime);
    assert_string_equal(runtime.version, strsep(&facts, " "));
    assert_int_equal(runtime.code_type, strtoull(facts, &facts, 10));
    const uint64_t pthread = strtoull(facts, &facts, 10);
    assert_int_equal((pid_t)pp_read_word(&process->stacks, pthread + runtime.tid_offset),
                     strtol(facts, NULL, 10));

    struct pp_thread_names *names = pp_thread_names_new(
        &runtime,
        pp_read_word(runtime.heap, runtime.address + runtime.layout.runtime.first_interpreter));
    char name[PP_THREAD_NAME_SIZE];
    assert_true(pp_thread_name(names, pthread, name));
    assert_string_equal(name, "MainThread");
    pp_thread_names_free(names);

    assert_true(pp_process_is_same_program(process));
    assert_int_equal(child_finish(&child), 0);
    assert_false(pp_process_is_same_program(process));
    pp_process_close(process);
}

#define FOUND(way, interpreter)                                                                    \
    {                                                                                              \
#way "_" interpreter, is_found, NULL, NULL, &(struct shipping)                             \
        {                                                                                          \
#way, interpreter                                                                      \
        }                                                                                          \
    }

static struct pp_error refusal_of(pid_t pid)
{
    struct pp_error error;
    struct pp_runtime runtime;
    struct pp_process *process = pp_process_open(pid, &error);
    assert_non_null(process);
    assert_false(pp_runtime_find(process, &runtime, &error));
    pp_process_close(process);
    return error;
}

TEST(another_program_is_not_python)
{
    const struct pp_error error = refusal_of(getpid());
    assert_int_equal(error.kind, PP_ERROR_NOT_PYTHON);
    assert_contains(error.message, "test_runtime) is not Python");
}

/* Stand-ins for interpreters that the tests do not install: programs with the same symbols. */
struct stand_in {
    const char *source, *words;
    enum pp_error_kind kind;
};

static void is_refused(void **state)
{
    const struct stand_in *stand_in = *state;
    static const char script[] =
        "program=$(mktemp) && printf '%s\\n' \"$1\" \"$2\" | cc -w -rdynamic -x c -o $program - && "
        "exec 3<$program && rm $program && exec /proc/self/fd/3";
    static const char main_function[] =
        "int main(void) { char c; start(); write(1, \"\\n\", 1); return read(0, &c, 1); }";
    PP_AUTO(pp_drop_memory)
    char *source = pp_format("#include <string.h>\n#include <unistd.h>\n%s", stand_in->source);
    struct child child =
        child_start((const char *[]){"sh", "-c", script, "sh", source, main_function, NULL});
    assert_non_null(child_read_line(&child));
    const struct pp_error error = refusal_of(child.pid);
    assert_contains(error.message, stand_in->words);
    assert_int_equal(error.kind, stand_in->kind);
    assert_int_equal(child_finish(&child), 0);
}

#define REFUSED(name, source, kind, words)                                                         \
    {                                                                                              \
#name, is_refused, NULL, NULL, &(struct stand_in)                                          \
        {                                                                                          \
            source, words, PP_ERROR_##kind                                                         \
        }                                                                                          \
    }
#define CPYTHON "void Py_GetVersion(void) {} long _PyRuntime[512];"
#define RELEASE(hex) CPYTHON "void start(void) {} const long Py_Version = " #hex ";"
#define TEXT(version) CPYTHON "char text[250]; void start(void) { strcpy(text, \"" version "\"); }"
/* The method cache of 3.8 and 3.9 has 8192 pointers, and at some load addresses each spells "3.".
 */
#define TEXT_AFTER_POINTERS(version)                                                               \
    CPYTHON "struct { long cache[8192]; char text[250]; } all; void start(void) {"                 \
            "for (int i = 0; i < 8192; i++) all.cache[i] = 0x7f2e33d2e680;"                        \
            "strcpy(all.text, \"" version "\"); }"
#define CODE_TYPE(fields) "const void *PyCode_Type[64] = {" fields "};"

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOUND(renamed, "3.11-debian"),
        FOUND(deleted, "3.11-debian"),
        FOUND(deleted, "3.14"),
        FOUND(library_replaced, "3.11-shared"),
        FOUND(library_replaced, "3.9"),
        FOUND(through_the_loader, "3.11-shared"),
        FOUND(embedded_with_copies, "3.11-shared"),
        FOUND(embedded_with_copies, "3.8"),
        FOUND(embedded_with_copies, "3.13"),
        FOUND(loaded_late, "3.11-shared"),
        FOUND(old_hash_table, "3.11-debian"),
        FOUND(unexported, "3.11-debian"),
        FOUND(unexported, "3.8"),
        FOUND(unexported_stripped_deleted, "3.10"),
        FOUND(unexported_stripped_deleted, "3.11-debian"),
        FOUND(unexported_stripped_deleted, "3.13"),
        FOUND(beside_an_idle_copy, "3.11-shared"),
        FOUND(in_namespaces, "3.8"),
        FOUND(in_namespaces, "3.11-musl"),
        FOUND(in_namespaces, "3.13"),
        FOUND(main_thread_exited, "3.11-debian"),
        cmocka_unit_test(another_program_is_not_python),
        REFUSED(python_2, TEXT("2.7.18 (default, Apr 20 2020) \\n[GCC 9.3.0]"), UNSUPPORTED,
                "Python 2.7.18 in"),
        REFUSED(too_old, TEXT("3.7.16 (default, Jan 17 2023) \\n[GCC 9.3.0]"), UNSUPPORTED,
                "is too old: pyprof reads CPython 3.8 to"),
        REFUSED(version_after_pointers, TEXT_AFTER_POINTERS("3.7.16 (default) [GCC 9.3.0]"),
                UNSUPPORTED, "Python 3.7.16 in"),
        REFUSED(too_new, RELEASE(0x036300f0), UNSUPPORTED, "Python 3.99.0 in"),
        REFUSED(pre_release, RELEASE(0x030b00c1), UNSUPPORTED, "Python 3.11.0rc1 in"),
        REFUSED(pypy, "void start(void) {} void pypy_setup_home(void) {}", UNSUPPORTED, "is PyPy"),
        REFUSED(trace_refs, RELEASE(0x030b02f0) CODE_TYPE("[5] = \"code\""), UNSUPPORTED,
                "Py_TRACE_REFS"),
        REFUSED(modified, RELEASE(0x030b02f0) CODE_TYPE("[3] = \"code\", (void *)192"), UNSUPPORTED,
                "modified build"),
        REFUSED(not_started, RELEASE(0x030b02f0) CODE_TYPE("[3] = \"code\", (void *)184"),
                NOT_PYTHON, "has not started"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
