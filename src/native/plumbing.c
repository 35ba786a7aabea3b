#include "native/plumbing.h"

#include <fnmatch.h>
#include <string.h>

#include "base/resource.h"

/* Compared without leading underscores. */
static const char *const INTERPRETER_PLUMBING[] = {
    /* Starting a program, a module or a thread. */
    "Py_*Main",
    "pymain_*",
    "PyRun_*",
    "pyrun_*",
    "run_mod*",
    "run_eval_*",
    "builtin_exec*",
    "builtin_eval*",
    "exec",
    "eval",
    "t_bootstrap",
    "thread_run",
    "pythread_wrapper",
    /* Running bytecode. */
    "PyEval_*",
    "TAIL_CALL_*",
    "PyFrame*",
    "frame_*",
    "PyJIT_*",
    "gen_*",
    "PyGen_*",
    "PyCoro_*",
    "async_gen_*",
    "PyThreadState_*",
    "clear_*_frame",
    "initialize_locals",
    "Py_Specialize_*",
    "Py_HandlePending",
    "eval_frame_*",
    "PyForIter_*",
    "PyStack*",
    "context_run",
    "PyCallMethod*",
    /* Passing a call on. */
    "*[Vv]ector[Cc]all*",
    "*[Ff]ast[Cc]all*",
    "Py*_Call*",
    "Py_Builtin*",
    "cfunction_*",
    "method_*",
    "call_*",
    "do_call*",
    "callmethod",
    "object_vacall",
    "type_call",
    "slot_*",
    "wrap_*",
    "wrapper*_call",
    "partial_call",
    "property_descr_*",
    "Py_Check*",
    "PyArg_*",
    "vgetargs*",
    /* Finding what an operator or an attribute stands for. */
    "PyObject_*",
    "PyNumber_*",
    "PyIter_*",
    "PySequence_*",
    "binary_*op*",
    "ternary_op",
    "do_richcompare",
    "PyType_*",
    /* Memory and the GIL. */
    "PyMem_*",
    "pymalloc_*",
    "Py_Dealloc",
    "Py_NewReference",
    "Py_*[Dd][Ee][Cc][Rr][Ee][Ff]*",
    "Py_*INCREF",
    "take_gil",
    "drop_gil",
    "PyGILState_*",
    "PyCOND_*",
};

static const char *const CYTHON_PLUMBING[] = {"Pyx_*Call*", "Pyx_*Vectorcall*"};

static bool matches(const char *text, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!fnmatch(patterns[i], text, 0))
            return true;
    return false;
}

bool pp_is_plumbing(const char *name, bool in_interpreter)
{
    name += strspn(name, "_");
    return matches(name, CYTHON_PLUMBING, PP_COUNT(CYTHON_PLUMBING)) ||
           (in_interpreter && matches(name, INTERPRETER_PLUMBING, PP_COUNT(INTERPRETER_PLUMBING)));
}

bool pp_is_libc(const char *path)
{
    static const char *const NAMES[] = {"libc.so*", "libc-2.*", "libpthread[.-]*", "ld-musl-*"};
    return matches(basename(path), NAMES, PP_COUNT(NAMES));
}

bool pp_is_extension(const char *path)
{
    static const char *const NAMES[] = {"*.cpython-*.so", "*.abi3*.so"};
    return matches(basename(path), NAMES, PP_COUNT(NAMES));
}
