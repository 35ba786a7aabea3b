#include <execinfo.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"
#include "native/imports.h"
#include "native/interleave.h"
#include "native/readable_name.h"
#include "native/screening.h"
#include "support/fake_memory.h"
#include "support/unit.h"

static void assert_readable(const char *symbol, const char *expected)
{
    PP_AUTO(pp_drop_memory) char *name = pp_readable_name(symbol);
    assert_string_equal(name, expected);
}

TEST(names_read_as_the_source_spells_them)
{
    assert_readable("deflate", "deflate");
    assert_readable("memcpy@@GLIBC_2.14", "memcpy");
    assert_readable("list_sort.lto_priv.0.cold", "list_sort");
    assert_readable("_ZN6shapes4GridIlE4fillEl", "shapes::Grid<long>::fill");
    assert_readable("_ZN6shapes4GridIlE4fillEl.cold", "shapes::Grid<long>::fill");
    assert_readable("_ZN1r6engine6crunch17h0123456789abcdefE", "r::engine::crunch");
    assert_readable("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar");
    assert_readable("_RNvNtCsFG1234_7mycrate7CFGNode3bar", "mycrate::CFGNode::bar");
    assert_readable("_RINvC1a1bFG0_EuE", "a::b::<for<'a, 'b> fn()>");
    assert_readable("_Zbroken", "_Zbroken");
}

TEST(a_name_that_doubles_with_each_part_stays_mangled)
{
    char symbol[1024] = "_Z1fI1AIiE";
    for (const char *part = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *part; part++)
        sprintf(symbol + strlen(symbol), "S0_IS%c_S%c_E", *part, *part);
    sprintf(symbol + strlen(symbol), "Evv");
    assert_readable(symbol, symbol);
}

TEST(an_address_between_functions_has_no_name)
{
    struct pp_symbol_table table = {0};
    arrput(table.symbols, ((struct pp_symbol){0x100, 0x10, 0}));
    arrput(table.symbols, ((struct pp_symbol){0x200, 0x10, 0}));
    assert_null(pp_symbol_table_find(&table, 0xff));
    assert_ptr_equal(pp_symbol_table_find(&table, 0x10f), table.symbols);
    assert_null(pp_symbol_table_find(&table, 0x110));
    assert_null(pp_symbol_table_find(&table, 0x210));
    pp_symbol_table_free(&table);
}

TEST(builtins_are_found_wherever_their_entries_lie)
{
    enum { CODE = 0x400000, SIZE = 100000, ENTRY = 32 };
    struct fake_memory *fake = fake_memory_new();
    uint64_t data = fake_alloc(fake, SIZE), count = 0;
    for (uint64_t entry = data; entry + ENTRY <= data + SIZE; entry += ENTRY + 8, count++) {
        bool is_getter = count % 7 == 6; /* A PyGetSetDef has a setter, or none, for flags. */
        uint64_t words[] = {CODE + 0x900000 + count, CODE + 16 * count, is_getter ? 0 : 0x82};
        fake_write(fake, entry, words, sizeof words);
    }
    struct pp_method_entry *found = pp_builtins_find(&fake->memory, (struct pp_range){data, SIZE},
                                                     (struct pp_range){CODE, 0x100000});
    for (uint64_t i = 0; i < count; i++)
        assert_int_equal(hmget(found, 16 * i), i % 7 == 6 ? 0 : 0x900000 + i);
    hmfree(found);
    fake_memory_free(fake);
}

static void do_nothing(void *context, bool long_job)
{
    (void)context, (void)long_job;
}

struct self {
    struct pp_process *process;
    struct pp_library **libraries;
    struct pp_unwinder unwinder;
    struct pp_registers registers;
    struct pp_stack_copy copy;
    struct pp_native_stack stack;
    void *expected[64];
    int depth;
};

/* As for a sleeping thread, only two registers are known. */
static __attribute__((noinline)) void copy_caller(struct self *self)
{
    uint64_t values[] = {[PP_STACK_POINTER] = (uint64_t)__builtin_dwarf_cfa(),
                         [PP_PROGRAM_COUNTER] = (uint64_t)__builtin_return_address(0)};
    for (size_t i = 0; i < PP_COUNT(values); i++) {
        self->registers.values[pp_carried_registers[i]] = values[i];
        self->registers.known |= UINT64_C(1) << pp_carried_registers[i];
    }
    pp_stack_copy_take(&self->copy, &self->process->stacks, values[PP_STACK_POINTER], 0);
}

static __attribute__((noinline)) void copy_self(struct self *self)
{
    self->depth = backtrace(self->expected, PP_COUNT(self->expected));
    copy_caller(self);
    assert_true(self->copy.size);
}

static __attribute__((noinline)) void open_self(struct self *self)
{
    struct pp_error error;
    assert_true(pp_imports_load(&error));
    *self = (struct self){.process = pp_process_open(getpid(), &error)};
    self->unwinder =
        (struct pp_unwinder){self->process, "", &self->libraries, .before_work = do_nothing};
    copy_self(self);
    pp_unwind(&self->unwinder, self->registers, &self->copy, pp_now(), &self->stack);
}

static void close_self(struct self *self)
{
    pp_unwinder_free(&self->unwinder);
    assert_int_equal(arrlen(self->libraries), 0);
    arrfree(self->libraries);
    arrfree(self->stack.frames);
    pp_stack_copy_free(&self->copy);
    pp_process_close(self->process);
}

TEST(unwinding_agrees_with_the_c_library)
{
    struct self self;
    open_self(&self);
    assert_true(self.stack.complete);
    ptrdiff_t count = arrlen(self.stack.frames);
    assert_in_range(count, 5, self.depth);
    for (ptrdiff_t i = 1; i < count; i++) {
        const struct pp_native_frame *frame = &self.stack.frames[count - i];
        assert_int_equal(frame->module->bias + frame->address + 1,
                         (uint64_t)self.expected[self.depth - i]);
    }
    const struct pp_native_frame *caller = &self.stack.frames[1];
    PP_AUTO(pp_drop_memory)
    char *name = pp_module_name(caller->module, caller->address, caller->function);
    assert_string_equal(name, "open_self");
    close_self(&self);
}

TEST(a_scrambled_stack_ends_the_unwinding_and_no_more)
{
    struct self self;
    open_self(&self);
    uint64_t used = arrlast(self.stack.frames).stack_pointer - self.copy.start;
    unsigned seed = 1;
    int incomplete = 0;
    for (int round = 0; round < 2000; round++) {
        uint8_t *to = self.copy.bytes + 8 * (size_t)random_below(&seed, used / 8);
        memmove(to, self.copy.bytes + 8 * (size_t)random_below(&seed, used / 8), 8);
        pp_unwind(&self.unwinder, self.registers, &self.copy, pp_now(), &self.stack);
        assert_true(arrlen(self.stack.frames) >= 1);
        incomplete += !self.stack.complete;
    }
    assert_true(incomplete);
    close_self(&self);
}

/* Our own memory, with a byte in some reads spoilt. */
static size_t gather_badly(void *context, const struct pp_range *ranges, size_t count, void *into)
{
    static unsigned seed = 2;
    const struct pp_memory *memory = context;
    size_t copied = memory->gather(memory->context, ranges, count, into);
    for (uint64_t i = 0; copied && i < ranges->size / 64; i++)
        ((uint8_t *)into)[random_below(&seed, ranges->size)] = random_below(&seed, 256);
    return copied;
}

TEST(spoilt_call_frame_information_does_no_harm)
{
    struct self self;
    open_self(&self);
    const struct pp_module *module = self.stack.frames[0].module;
    struct pp_memory spoilt = {gather_badly, &self.process->heap};
    struct pp_range code = module->library->code, function;
    int kinds[PP_RULE_OUTERMOST + 1] = {0};
    unsigned seed = 3;
    for (int round = 0; round < 3000; round++) {
        struct pp_rule rule =
            pp_rule_find(&spoilt, module->bias + module->library->frame_index,
                         module->bias + code.address + random_below(&seed, code.size), &function);
        struct pp_registers registers = self.registers;
        pp_rule_apply(&rule, &self.copy, &registers);
        kinds[rule.kind]++;
    }
    assert_true(kinds[PP_RULE_NONE] && kinds[PP_RULE_CALLED]);
    close_self(&self);
}

/* Each of these has the mark's value in its operands. */
static const char *const CALL_FRAME_INSTRUCTIONS[] = {"\x02\x2d",
                                                      "\x03\x2d\x2d",
                                                      "\x04\x2d\x2d\x2d\x2d",
                                                      "\x0c\x2d\xad\x2d",
                                                      "\x0e\x2d",
                                                      "\x9d\x2d",
                                                      "\x0f\x02\x2d\x2d",
                                                      "\x10\x2d\x01\x2d",
                                                      "\x6d",
                                                      "\xed",
                                                      "\x0a"};

TEST(signing_marks_are_hidden_and_operands_are_not)
{
    enum { SIZE = 512, LONGEST = 8 };
    unsigned seed = 4;
    for (int round = 0; round < 100; round++) {
        char program[SIZE] = "", expected[SIZE] = "";
        size_t size = 0;
        while (size < SIZE - LONGEST) {
            const char *next =
                CALL_FRAME_INSTRUCTIONS[random_below(&seed, PP_COUNT(CALL_FRAME_INSTRUCTIONS))];
            sprintf(expected + size, "%s", next);
            size += (size_t)sprintf(program + size, "%s", next);
            if (random_below(&seed, 2))
                program[size++] = 0x2d;
        }
        struct fake_memory *fake = fake_memory_new();
        uint64_t start = fake_alloc(fake, PP_PAGE);
        fake_write(fake, start, program, SIZE);
        struct pp_snapshot pages = {.memory = &fake->memory};
        PP_AUTO(pp_drop_array)
        uint64_t *marks = NULL;
        assert_true(pp_screen_program(&pages, (struct pp_range){start, size}, 16, &marks));
        for (ptrdiff_t at = 0; at < SIZE; at += 8)
            assert_int_equal(pp_without_signing_marks(marks, start + at, pp_u64_at(program, at)),
                             pp_u64_at(expected, at));
        pp_snapshot_free(&pages);
        fake_memory_free(fake);
    }
}

static bool passes_screening(const char *program)
{
    struct fake_memory *fake = fake_memory_new();
    struct pp_range range = {fake_alloc(fake, PP_PAGE), strlen(program)};
    fake_write(fake, range.address, program, range.size);
    struct pp_snapshot pages = {.memory = &fake->memory};
    PP_AUTO(pp_drop_array) uint64_t *marks = NULL;
    bool passes = pp_screen_program(&pages, range, 16, &marks);
    pp_snapshot_free(&pages);
    fake_memory_free(fake);
    return passes;
}

TEST(a_register_that_does_not_exist_is_kept_from_libunwind)
{
    assert_true(passes_screening("\x0e\x10\x09\x03\x10"));
    assert_false(passes_screening("\x0e\x10\x09\x03\x11"));
    assert_false(passes_screening("\x09\x03\x80\x80\x80\x01"));
    assert_false(passes_screening("\x09\x03\x80\x80\x80\x80\x80\x80\x01"));
    assert_false(
        passes_screening("\x14\x09\x03\x7f")); /* Hidden in operands that it does not know. */
}

/* Frames, outermost first: in libc `c`; in the interpreter `E` for the eval loop, `p` for plumbing,
 * `?` for nameless and `b` for a builtin; `x` in an extension. Pieces show as digits. */
static void assert_interleaved(const char *frames, bool complete, int piece_count,
                               const char *expected)
{
    struct pp_library libc = {.is_libc = true}, python = {.is_interpreter = true}, other = {0};
    const struct pp_module modules[] = {
        {.library = &libc}, {.library = &python}, {.library = &other}};
    struct pp_native_stack stack = {.complete = complete};
    size_t count = strlen(frames);
    for (size_t i = count; i--;) {
        char kind = frames[i];
        const char *roles = "x?bpE", *role = strchr(roles, kind);
        struct pp_native_frame frame = {&modules[kind == 'c' ? 0 : 1 + (kind == 'x')],
                                        .role = role ? role - roles : PP_ROLE_NAMED};
        arrput(stack.frames, frame);
    }
    PP_AUTO(pp_drop_array) struct pp_piece *pieces = NULL;
    for (int i = 0; i < piece_count; i++)
        arrput(pieces, (struct pp_piece){0});
    PP_AUTO(pp_drop_array) struct pp_strand *strands = NULL;
    pp_interleave(&stack, pieces, false, &strands);
    char text[64] = "", *next = text;
    PP_EACH (strand, strands)
        *next++ = strand->kind == PP_STRAND_GAP     ? '~'
                  : strand->kind == PP_STRAND_PIECE ? '1' + strand->index
                                                    : frames[count - 1 - strand->index];
    assert_string_equal(text, expected);
    arrfree(stack.frames);
}

TEST(each_eval_loop_gives_way_to_its_piece)
{
    assert_interleaved("?ccppEpb?pEp?", true, 2, "1b2");
    assert_interleaved("?ccppEpb?c", true, 1, "1b?c");
    assert_interleaved("ccxxpEpx", true, 1, "xx1x");
    assert_interleaved("ccxxc", true, 0, "xxc");
    assert_interleaved("?ccpEpxpE", true, 1, "1x");     /* A loop that is only starting. */
    assert_interleaved("?cpEpEpEpxpEb", true, 1, "1b"); /* A greenlet. */
}

TEST(no_piece_is_lost_with_native_frames)
{
    assert_interleaved("xpEb", false, 3, "12~x3b");
    assert_interleaved("x", false, 2, "12~x");
    assert_interleaved("?", false, 2, "12");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_read_as_the_source_spells_them),
        cmocka_unit_test(a_name_that_doubles_with_each_part_stays_mangled),
        cmocka_unit_test(an_address_between_functions_has_no_name),
        cmocka_unit_test(builtins_are_found_wherever_their_entries_lie),
        cmocka_unit_test(unwinding_agrees_with_the_c_library),
        cmocka_unit_test(a_scrambled_stack_ends_the_unwinding_and_no_more),
        cmocka_unit_test(spoilt_call_frame_information_does_no_harm),
        cmocka_unit_test(signing_marks_are_hidden_and_operands_are_not),
        cmocka_unit_test(a_register_that_does_not_exist_is_kept_from_libunwind),
        cmocka_unit_test(each_eval_loop_gives_way_to_its_piece),
        cmocka_unit_test(no_piece_is_lost_with_native_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
