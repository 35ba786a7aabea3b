/* Where one build of CPython keeps what pyprof reads. Readers ask whether a field is present,
 * never which version they face. offsets/ measures the values from real headers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Offsets are bytes from the start of the struct that the group names. 0 is a valid one. */
enum { PP_ABSENT = INT32_MIN };

/* No field of an object, a frame or a thread state ends beyond this, whatever a target claims. */
enum { PP_MAX_HEADER = 512 };

static inline bool pp_has(int32_t field)
{
    return field != PP_ABSENT;
}

enum pp_line_format {
    PP_LINES_LNOTAB,    /* 3.8, 3.9 */
    PP_LINES_RANGES,    /* 3.10 */
    PP_LINES_LOCATIONS, /* 3.11 on */
};

struct pp_layout {
    struct {
        int32_t finalizing, first_interpreter;
        int32_t gil; /* The struct itself, where all interpreters share one (up to 3.11). */
        int32_t gc;  /* The struct itself (3.8). */
    } runtime;
    struct {
        int32_t next, id, first_thread, modules;
        int32_t gil; /* A pointer (3.12 on). */
        int32_t gc;  /* The struct itself (3.9 on). */
    } interpreter;
    struct {
        int32_t size, last_holder, locked, switch_number;
        int32_t enabled; /* Free-threaded builds. */
    } gil;
    struct {
        int32_t collecting;
        int32_t count1, count2; /* Absent where the counts do not reveal the generation. */
        int32_t frame;          /* The frame that started the collection (3.15). */
    } gc;
    struct {
        int32_t size; /* As far as the last field of this group; the struct may go on. */
        int32_t next, interpreter, id, dict, pthread;
        int32_t native_id;
        int32_t frame;  /* Points at the innermost frame, or is absent and `cframe` leads to it. */
        int32_t cframe; /* 3.11, 3.12 */
        int32_t chunk, stack_top;
        int32_t exception_state; /* exc_info, which chains the running generators. */
        int32_t attached;        /* `state`, an int that is 1 while it runs Python (3.13 on). */
    } thread;
    struct {
        int32_t frame;
    } cframe;
    struct {
        int32_t previous, size, top, data;
    } chunk;
    struct {
        int32_t previous;
    } exception_state;
    struct {
        int32_t locals; /* localsplus, and so the size of the fixed part. */
        int32_t previous, code, globals;
        int32_t instruction_pointer; /* prev_instr or instr_ptr (3.11 on). */
        int32_t instruction_index;   /* f_lasti, an int (up to 3.10). */
        int32_t instruction_unit;    /* No offset: the bytes in one step of f_lasti. */
        int32_t owner;               /* A byte: 0 thread, 1 generator, 3 and up an entry frame. */
        int32_t is_entry;            /* A byte (3.11). */
        int32_t bytecode_copy;       /* tlbc_index, an int (3.14t on). */
        int32_t tag_mask;            /* No offset: the tag bits of a reference, or 0. */
    } frame;
    struct {
        int32_t frame; /* The struct itself, gi_iframe (3.11 on). */
        int32_t state; /* gi_frame_state, a signed byte. */
        int32_t exception_state;
        int32_t running; /* No offset: the value of `state` while it executes. */
    } generator;
    struct { /* What a suspended generator or coroutine awaits: it is on its frame's value stack. */
        int32_t frame_object; /* gi_frame, a pointer that is null once it is done (up to 3.10). */
        int32_t top;          /* In the frame: a pointer just past the stack's last value, */
        int32_t depth;        /* or an int that counts values, */
        int32_t base;         /* from where this points, or else from the locals. */
        int32_t slot;         /* No offset: which value it is, counted down from the top. */
        int32_t bytecode;     /* co_code (up to 3.10). */
        int32_t created, delegating; /* No offsets: values of the generator's `state`. */
        int32_t wrapped;             /* The generator in an asend object or a like wrapper. */
    } await;
    struct { /* The C classes of _asyncio. */
        int32_t future_size, first_callback, callbacks, state;
        int32_t waiter, coroutine, name;
        int32_t node;                      /* Its links in a list of tasks (3.14 on). */
        int32_t outermost_exception_state; /* The struct itself, in a thread state. */
    } task;
    struct {
        int32_t base_type;
        int32_t method_self, builtin_self, globals, closure;
        int32_t partial_function, partial_arguments;
    } callback;
    struct {
        int32_t size; /* Of the fixed part. */
        int32_t name, qualified_name, filename, first_line, line_table;
        int32_t bytecode;        /* co_code_adaptive (3.11 on). */
        int32_t bytecode_copies; /* co_tlbc (3.14t on). */
        int32_t first_traceable, version;
        int32_t frame_words;             /* co_framesize (3.12 on). */
        int32_t local_count, stack_size; /* co_nlocalsplus and co_stacksize (3.11 on). */
        enum pp_line_format line_format;
    } code;
    struct { /* In a code object too. */
        int32_t positional_count, keyword_only_count, flags;
        int32_t names;                  /* co_localsplusnames, or up to 3.10 co_varnames. */
        int32_t kinds;                  /* co_localspluskinds (3.11 on). */
        int32_t cell_names, free_names; /* Up to 3.10, where their slots follow the others. */
    } locals;
    struct { /* Each in an object of the type that it names. */
        int32_t real, cell_contents, dict_size;
        int32_t tuple_items; /* The array itself, */
        int32_t list_items;  /* and a pointer to one. */
        int32_t array_start; /* Of a bytearray. */
        int32_t set_size, set_mask, set_table;
    } value;
    struct {
        int32_t type, item_count; /* ob_type, ob_size */
    } object;
    struct {
        int32_t name, flags, basic_size, dict_offset;
        int32_t shared_keys; /* ht_cached_keys */
        /* No offsets: bits of `flags`, or 0. */
        int32_t managed_dict_flag, inline_values_flag;
    } type;
    struct { /* Negative offsets, in an instance of a type with a managed dict. */
        int32_t dict;
        int32_t values;        /* 3.11 */
        int32_t tagged_values; /* The same word as `dict`, one short of its values if odd (3.12). */
    } instance;
    struct {
        int32_t length, hash, state;
        int32_t ascii_data;
        int32_t compact_data; /* Also where a string that is not compact points at its data. */
        /* No offsets: bits of `state`. The width takes three, from this one up. */
        int32_t width_bit, compact_bit, ascii_bit;
        int32_t hash_rounds; /* No offset: 13 or 24, the default variant of SipHash. */
    } str;
    struct {
        int32_t data;
    } bytes;
    struct {
        int32_t digits;
        int32_t tag; /* The sign and the digit count, in place of ob_size (3.12 on). */
    } integer;
    struct {
        int32_t keys, values;
    } dict;
    struct {
        int32_t slots;            /* A word (up to 3.10). */
        int32_t log2_slots, kind; /* Bytes (3.11 on). */
        int32_t entry_count, indices;
    } keys;
    struct {
        int32_t items;
        int32_t valid; /* A byte (3.13 on). */
    } values;
};
