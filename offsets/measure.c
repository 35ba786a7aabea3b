/* Measures struct pp_layout from one CPython's headers. This is compiled and never run, so that a
 * cross compiler serves too: each value becomes a line of assembly that offsets/generate collects.
 *
 *   MEASURED(field, value)
 *   PUBLISHED(field, value, position)   The target states its own value at this position of its
 *                                       _Py_DebugOffsets.
 */
#define Py_BUILD_CORE 1
#define NDEBUG 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>

#define SINCE(minor) (PY_MINOR_VERSION >= (minor))

#include <internal/pycore_pystate.h>
#if SINCE(9)
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if SINCE(11)
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#endif
#if SINCE(14)
#include <internal/pycore_interpframe_structs.h>
#endif

#include "python/layout.h"

#define EMIT(text, ...) __asm__ volatile("\n@@" text : : __VA_ARGS__)
#define VALUE(field, value) EMIT("MEASURED(" #field ", %c0)", "i"((int)(value)))
#define ABSENT(field) EMIT("MEASURED(" #field ", PP_ABSENT)", "i"(0))
#define OFFSET(field, type, member) VALUE(field, offsetof(type, member))

#if SINCE(13)
#define PUBLISHED_VALUE(field, value, entry)                                                       \
    EMIT("PUBLISHED(" #field ", %c0, %c1)", "i"(value), "i"(offsetof(_Py_DebugOffsets, entry)))
#else
#define PUBLISHED_VALUE(field, value, entry) VALUE(field, value)
#endif
#define PUBLISHED(field, type, member, entry) PUBLISHED_VALUE(field, offsetof(type, member), entry)

#ifdef Py_GIL_DISABLED
#define FREE_THREADED 1
#else
#define FREE_THREADED 0
#endif

void measure_runtime(void)
{
#if SINCE(9)
    PUBLISHED(runtime.finalizing, _PyRuntimeState, _finalizing, runtime_state.finalizing);
    ABSENT(runtime.gc);
#else
    OFFSET(runtime.finalizing, _PyRuntimeState, finalizing);
    OFFSET(runtime.gc, _PyRuntimeState, gc);
#endif
    PUBLISHED(runtime.first_interpreter, _PyRuntimeState, interpreters.head,
              runtime_state.interpreters_head);
#if SINCE(12)
    ABSENT(runtime.gil);
#else
    OFFSET(runtime.gil, _PyRuntimeState, ceval.gil);
#endif
}

void measure_interpreter(void)
{
    typedef PyInterpreterState state;
    PUBLISHED(interpreter.next, state, next, interpreter_state.next);
    PUBLISHED(interpreter.id, state, id, interpreter_state.id);
#if SINCE(11)
    PUBLISHED(interpreter.first_thread, state, threads.head, interpreter_state.threads_head);
#else
    OFFSET(interpreter.first_thread, state, tstate_head);
#endif
#if SINCE(12)
    PUBLISHED(interpreter.modules, state, imports.modules, interpreter_state.imports_modules);
    PUBLISHED(interpreter.gil, state, ceval.gil, interpreter_state.ceval_gil);
#else
    OFFSET(interpreter.modules, state, modules);
    ABSENT(interpreter.gil);
#endif
#if SINCE(9)
    PUBLISHED(interpreter.gc, state, gc, interpreter_state.gc);
#else
    ABSENT(interpreter.gc);
#endif
}

void measure_gil(void)
{
    typedef struct _gil_runtime_state gil;
    VALUE(gil.size, sizeof(gil));
    OFFSET(gil.switch_number, gil, switch_number);
#if SINCE(13)
    /* The target counts these from the interpreter, in which one GIL is embedded. */
    EMIT("GIL_BASE(%c0)", "i"(offsetof(_Py_DebugOffsets, interpreter_state.gil_runtime_state)));
#endif
    PUBLISHED(gil.last_holder, gil, last_holder, interpreter_state.gil_runtime_state_holder);
    PUBLISHED(gil.locked, gil, locked, interpreter_state.gil_runtime_state_locked);
#ifdef Py_GIL_DISABLED
    OFFSET(gil.enabled, gil, enabled);
#else
    ABSENT(gil.enabled);
#endif
}

void measure_gc(void)
{
    typedef struct _gc_runtime_state gc;
    PUBLISHED(gc.collecting, gc, collecting, gc.collecting);
#ifdef Py_GIL_DISABLED
    ABSENT(gc.count1);
    ABSENT(gc.count2);
#elif PY_MINOR_VERSION == 14 && PY_MICRO_VERSION < 5
    OFFSET(gc.count1, gc, old[0].count);
    OFFSET(gc.count2, gc, old[1].count);
#else
    OFFSET(gc.count1, gc, generations[1].count);
    OFFSET(gc.count2, gc, generations[2].count);
#endif
#if SINCE(15)
    PUBLISHED(gc.frame, gc, frame, gc.frame);
#else
    ABSENT(gc.frame);
#endif
}

void measure_thread(void)
{
    typedef PyThreadState state;
    VALUE(thread.size, 0); /* Follows from the other fields, once the target has had its say. */
    PUBLISHED(thread.next, state, next, thread_state.next);
    PUBLISHED(thread.interpreter, state, interp, thread_state.interp);
    PUBLISHED(thread.pthread, state, thread_id, thread_state.thread_id);
    OFFSET(thread.id, state, id);
    OFFSET(thread.dict, state, dict);
    OFFSET(thread.exception_state, state, exc_info);
    OFFSET(exception_state.previous, _PyErr_StackItem, previous_item);
#if SINCE(13)
    PUBLISHED(thread.frame, state, current_frame, thread_state.current_frame);
    OFFSET(thread.attached, state, state);
    ABSENT(thread.cframe);
    ABSENT(cframe.frame);
#elif SINCE(11)
    ABSENT(thread.frame);
    ABSENT(thread.attached);
    OFFSET(thread.cframe, state, cframe);
    OFFSET(cframe.frame, _PyCFrame, current_frame);
#else
    OFFSET(thread.frame, state, frame);
    ABSENT(thread.attached);
    ABSENT(thread.cframe);
    ABSENT(cframe.frame);
#endif
#if SINCE(11)
    PUBLISHED(thread.native_id, state, native_thread_id, thread_state.native_thread_id);
    PUBLISHED(thread.chunk, state, datastack_chunk, thread_state.datastack_chunk);
    OFFSET(thread.stack_top, state, datastack_top);
    OFFSET(chunk.previous, _PyStackChunk, previous);
    OFFSET(chunk.size, _PyStackChunk, size);
    OFFSET(chunk.top, _PyStackChunk, top);
    OFFSET(chunk.data, _PyStackChunk, data);
#else
    ABSENT(thread.native_id);
    ABSENT(thread.chunk);
    ABSENT(thread.stack_top);
    ABSENT(chunk.previous);
    ABSENT(chunk.size);
    ABSENT(chunk.top);
    ABSENT(chunk.data);
#endif
}

void measure_frame(void)
{
#if SINCE(11)
    typedef _PyInterpreterFrame frame;
    PUBLISHED(frame.locals, frame, localsplus, interpreter_frame.localsplus);
    PUBLISHED(frame.previous, frame, previous, interpreter_frame.previous);
    PUBLISHED(frame.owner, frame, owner, interpreter_frame.owner);
    ABSENT(frame.instruction_index);
#else
    typedef PyFrameObject frame;
    OFFSET(frame.locals, frame, f_localsplus);
    OFFSET(frame.previous, frame, f_back);
    ABSENT(frame.owner);
    OFFSET(frame.instruction_index, frame, f_lasti);
#endif
    OFFSET(frame.globals, frame, f_globals);
    VALUE(frame.instruction_unit, SINCE(10) ? sizeof(_Py_CODEUNIT) : 1);
#if SINCE(13)
    PUBLISHED(frame.code, frame, f_executable, interpreter_frame.executable);
    PUBLISHED(frame.instruction_pointer, frame, instr_ptr, interpreter_frame.instr_ptr);
#elif SINCE(11)
    OFFSET(frame.code, frame, f_code);
    OFFSET(frame.instruction_pointer, frame, prev_instr);
#else
    OFFSET(frame.code, frame, f_code);
    ABSENT(frame.instruction_pointer);
#endif
#if PY_MINOR_VERSION == 11
    OFFSET(frame.is_entry, frame, is_entry);
#else
    ABSENT(frame.is_entry);
#endif
#if SINCE(14) && defined(Py_GIL_DISABLED)
    PUBLISHED(frame.bytecode_copy, frame, tlbc_index, interpreter_frame.tlbc_index);
#else
    ABSENT(frame.bytecode_copy);
#endif
    /* Not Py_TAG_BITS, which in 3.14t leaves out the bit that marks a small int. */
    VALUE(frame.tag_mask, SINCE(14) ? 3 : 0);
}

void measure_generator(void)
{
    OFFSET(generator.exception_state, PyGenObject, gi_exc_state);
#if SINCE(14)
    PUBLISHED(generator.frame, PyGenObject, gi_iframe, gen_object.gi_iframe);
    PUBLISHED(generator.state, PyGenObject, gi_frame_state, gen_object.gi_frame_state);
    VALUE(generator.running, FRAME_EXECUTING);
#elif SINCE(11)
    OFFSET(generator.frame, PyGenObject, gi_iframe);
    OFFSET(generator.state, PyGenObject, gi_frame_state);
    VALUE(generator.running, FRAME_EXECUTING);
#else
    ABSENT(generator.frame);
    ABSENT(generator.state);
    ABSENT(generator.running);
#endif
}

void measure_await(void)
{
#if SINCE(11)
    ABSENT(await.frame_object);
    ABSENT(await.bytecode);
    VALUE(await.created, FRAME_CREATED);
#else
    OFFSET(await.frame_object, PyGenObject, gi_frame);
    OFFSET(await.bytecode, PyCodeObject, co_code);
    ABSENT(await.created);
#endif
#if SINCE(14)
    PUBLISHED(await.top, _PyInterpreterFrame, stackpointer, interpreter_frame.stackpointer);
    ABSENT(await.depth);
    ABSENT(await.base);
#elif SINCE(11)
    ABSENT(await.top);
    OFFSET(await.depth, _PyInterpreterFrame, stacktop);
    ABSENT(await.base);
#elif SINCE(10)
    ABSENT(await.top);
    OFFSET(await.depth, PyFrameObject, f_stackdepth);
    OFFSET(await.base, PyFrameObject, f_valuestack);
#else
    OFFSET(await.top, PyFrameObject, f_stacktop);
    ABSENT(await.depth);
    ABSENT(await.base);
#endif
#if SINCE(13)
    VALUE(await.delegating, FRAME_SUSPENDED_YIELD_FROM);
#else
    ABSENT(await.delegating);
#endif
    VALUE(await.slot, SINCE(15) ? 2 : 1);
    VALUE(await.wrapped, sizeof(PyObject));
}

/* Modules/_asynciomodule.c declares these structs for itself, so they are counted here in words
 * past the object's header. The end-to-end tests hold them against each interpreter. */
void measure_task(void)
{
#define WORDS(count) (sizeof(PyObject) + (count) * sizeof(void *))
#define BY_VERSION(v8, v9, v10, v11, v13, v14)                                                     \
    (SINCE(14) ? v14 : SINCE(13) ? v13 : SINCE(11) ? v11 : SINCE(10) ? v10 : SINCE(9) ? v9 : v8)
    enum { FUTURE = BY_VERSION(11, 16, 17, 14, 11, 12), WAITER = FUTURE + SINCE(13) };
    VALUE(task.future_size, WORDS(FUTURE));
    VALUE(task.first_callback, WORDS(1));
    VALUE(task.callbacks, WORDS(3));
    VALUE(task.state, WORDS(BY_VERSION(7, 8, 9, 9, 10, 11)));
    VALUE(task.waiter, WORDS(WAITER));
    VALUE(task.coroutine, WORDS(WAITER + 1));
    VALUE(task.name, WORDS(WAITER + 2));
#if SINCE(14)
    VALUE(task.node, WORDS(WAITER + 4));
#else
    ABSENT(task.node);
#endif
    OFFSET(task.outermost_exception_state, PyThreadState, exc_state);
}

void measure_callback(void)
{
    OFFSET(callback.base_type, PyTypeObject, tp_base);
    OFFSET(callback.method_self, PyMethodObject, im_self);
    OFFSET(callback.builtin_self, PyCFunctionObject, m_self);
    OFFSET(callback.globals, PyFunctionObject, func_globals);
    OFFSET(callback.closure, PyFunctionObject, func_closure);
    VALUE(callback.partial_function, WORDS(0)); /* Modules/_functoolsmodule.c */
    VALUE(callback.partial_arguments, WORDS(1));
}

void measure_code(void)
{
    typedef PyCodeObject code;
    PUBLISHED(code.name, code, co_name, code_object.name);
    PUBLISHED(code.filename, code, co_filename, code_object.filename);
    PUBLISHED(code.first_line, code, co_firstlineno, code_object.firstlineno);
#if SINCE(10)
    PUBLISHED(code.line_table, code, co_linetable, code_object.linetable);
#else
    OFFSET(code.line_table, code, co_lnotab);
#endif
    VALUE(code.line_format,
          SINCE(11) ? PP_LINES_LOCATIONS : (SINCE(10) ? PP_LINES_RANGES : PP_LINES_LNOTAB));
#if SINCE(11)
    PUBLISHED(code.size, code, co_code_adaptive, code_object.co_code_adaptive);
    PUBLISHED(code.bytecode, code, co_code_adaptive, code_object.co_code_adaptive);
    PUBLISHED(code.qualified_name, code, co_qualname, code_object.qualname);
    OFFSET(code.first_traceable, code, _co_firsttraceable);
    OFFSET(code.local_count, code, co_nlocalsplus);
    OFFSET(code.stack_size, code, co_stacksize);
#else
    VALUE(code.size, sizeof(code));
    ABSENT(code.bytecode);
    ABSENT(code.qualified_name);
    ABSENT(code.first_traceable);
    ABSENT(code.local_count);
    ABSENT(code.stack_size);
#endif
#if SINCE(12)
    OFFSET(code.version, code, co_version);
    OFFSET(code.frame_words, code, co_framesize);
#else
    ABSENT(code.version);
    ABSENT(code.frame_words);
#endif
#if SINCE(14) && defined(Py_GIL_DISABLED)
    PUBLISHED(code.bytecode_copies, code, co_tlbc, code_object.co_tlbc);
#else
    ABSENT(code.bytecode_copies);
#endif
}

void measure_locals(void)
{
    typedef PyCodeObject code;
    OFFSET(locals.positional_count, code, co_argcount);
    OFFSET(locals.keyword_only_count, code, co_kwonlyargcount);
    OFFSET(locals.flags, code, co_flags);
#if SINCE(11)
    PUBLISHED(locals.names, code, co_localsplusnames, code_object.localsplusnames);
    PUBLISHED(locals.kinds, code, co_localspluskinds, code_object.localspluskinds);
    ABSENT(locals.cell_names);
    ABSENT(locals.free_names);
#else
    OFFSET(locals.names, code, co_varnames);
    ABSENT(locals.kinds);
    OFFSET(locals.cell_names, code, co_cellvars);
    OFFSET(locals.free_names, code, co_freevars);
#endif
}

void measure_values(void)
{
    OFFSET(value.real, PyFloatObject, ob_fval);
    OFFSET(value.cell_contents, PyCellObject, ob_ref);
    OFFSET(value.dict_size, PyDictObject, ma_used);
    PUBLISHED(value.tuple_items, PyTupleObject, ob_item, tuple_object.ob_item);
    PUBLISHED(value.list_items, PyListObject, ob_item, list_object.ob_item);
    OFFSET(value.array_start, PyByteArrayObject, ob_start);
    OFFSET(value.set_size, PySetObject, used);
    OFFSET(value.set_mask, PySetObject, mask);
    OFFSET(value.set_table, PySetObject, table);
}

void measure_type(void)
{
    PUBLISHED(object.type, PyObject, ob_type, pyobject.ob_type);
    PUBLISHED(object.item_count, PyVarObject, ob_size, tuple_object.ob_size);
    PUBLISHED(type.name, PyTypeObject, tp_name, type_object.tp_name);
    PUBLISHED(type.flags, PyTypeObject, tp_flags, type_object.tp_flags);
#if SINCE(15)
    PUBLISHED(type.basic_size, PyTypeObject, tp_basicsize, type_object.tp_basicsize);
    PUBLISHED(type.dict_offset, PyTypeObject, tp_dictoffset, type_object.tp_dictoffset);
    PUBLISHED(type.shared_keys, PyHeapTypeObject, ht_cached_keys, heap_type_object.ht_cached_keys);
#else
    OFFSET(type.basic_size, PyTypeObject, tp_basicsize);
    OFFSET(type.dict_offset, PyTypeObject, tp_dictoffset);
    OFFSET(type.shared_keys, PyHeapTypeObject, ht_cached_keys);
#endif
#if SINCE(11)
    VALUE(type.managed_dict_flag, Py_TPFLAGS_MANAGED_DICT);
#else
    VALUE(type.managed_dict_flag, 0);
#endif
#if SINCE(13)
    VALUE(type.inline_values_flag, Py_TPFLAGS_INLINE_VALUES);
#else
    VALUE(type.inline_values_flag, 0);
#endif
}

/* Where headers give only an accessor, the optimizer reduces a call of it to a constant. */
#define ACCESSED(field, accessor, object) VALUE(field, (char *)accessor(object) - (char *)(object))

void measure_instance(PyObject *object)
{
#if SINCE(13)
    VALUE(instance.dict, MANAGED_DICT_OFFSET);
    ABSENT(instance.values);
    ABSENT(instance.tagged_values);
#elif SINCE(12)
    ACCESSED(instance.dict, _PyObject_DictOrValuesPointer, object);
    ABSENT(instance.values);
    ACCESSED(instance.tagged_values, _PyObject_DictOrValuesPointer, object);
#elif SINCE(11)
    ACCESSED(instance.dict, _PyObject_ManagedDictPointer, object);
    ACCESSED(instance.values, _PyObject_ValuesPointer, object);
    ABSENT(instance.tagged_values);
#else
    ABSENT(instance.dict);
    ABSENT(instance.values);
    ABSENT(instance.tagged_values);
#endif
}

/* A bit field has no offsetof: set it in a constant, and look at the word that holds it. */
#define STATE_BIT(field, member)                                                                   \
    do {                                                                                           \
        static const union {                                                                       \
            __typeof__(((PyASCIIObject *)0)->state) bits;                                          \
            uint32_t word;                                                                         \
        } state = {.bits.member = 1};                                                              \
        VALUE(field, state.word);                                                                  \
    } while (0)

void measure_scalars(void)
{
    PUBLISHED(str.length, PyASCIIObject, length, unicode_object.length);
    PUBLISHED(str.state, PyASCIIObject, state, unicode_object.state);
    PUBLISHED_VALUE(str.ascii_data, sizeof(PyASCIIObject), unicode_object.asciiobject_size);
#if SINCE(15)
    PUBLISHED_VALUE(str.compact_data, sizeof(PyCompactUnicodeObject),
                    unicode_object.compactunicodeobject_size);
#else
    VALUE(str.compact_data, sizeof(PyCompactUnicodeObject));
#endif
    OFFSET(str.hash, PyASCIIObject, hash);
    STATE_BIT(str.width_bit, kind);
    STATE_BIT(str.compact_bit, compact);
    STATE_BIT(str.ascii_bit, ascii);
    VALUE(str.hash_rounds, Py_HASH_ALGORITHM == Py_HASH_SIPHASH24 ? 24 : 13);
    PUBLISHED(bytes.data, PyBytesObject, ob_sval, bytes_object.ob_sval);
#if SINCE(12)
    PUBLISHED(integer.digits, PyLongObject, long_value.ob_digit, long_object.ob_digit);
    PUBLISHED(integer.tag, PyLongObject, long_value.lv_tag, long_object.lv_tag);
#else
    OFFSET(integer.digits, PyLongObject, ob_digit);
    ABSENT(integer.tag);
#endif
}

void measure_dict(void)
{
    PUBLISHED(dict.keys, PyDictObject, ma_keys, dict_object.ma_keys);
    PUBLISHED(dict.values, PyDictObject, ma_values, dict_object.ma_values);
#if SINCE(11)
    ABSENT(keys.slots);
    OFFSET(keys.log2_slots, PyDictKeysObject, dk_log2_size);
    OFFSET(keys.kind, PyDictKeysObject, dk_kind);
    OFFSET(keys.entry_count, PyDictKeysObject, dk_nentries);
    OFFSET(keys.indices, PyDictKeysObject, dk_indices);
    OFFSET(values.items, PyDictValues, values);
#else
    /* Five words, declared in Objects/dict-common.h, which is not installed. */
    VALUE(keys.slots, 1 * sizeof(void *));
    ABSENT(keys.log2_slots);
    ABSENT(keys.kind);
    VALUE(keys.entry_count, 4 * sizeof(void *));
    VALUE(keys.indices, 5 * sizeof(void *));
    VALUE(values.items, 0);
#endif
#if SINCE(13)
    OFFSET(values.valid, PyDictValues, valid);
#else
    ABSENT(values.valid);
#endif
}

/* For offsets/generate: what was measured, and how many fields it must have found. */
void describe(void)
{
    EMIT("ABOUT %c0.%c1 %c2 %c3 %c4", "i"(PY_MAJOR_VERSION), "i"(PY_MINOR_VERSION),
         "i"(PY_MICRO_VERSION), "i"(FREE_THREADED),
         "i"(sizeof(struct pp_layout) / sizeof(int32_t)));
}
