#include "native/rule.h"

#include <pthread.h>
#include <sys/param.h>

#include "base/containers.h"
#include "native/imports.h"
#include "native/screening.h"

enum {
    MAX_READS = 1 << 20, /* Call frame information is a program, which can loop. */
    MAX_OFFSET = (1 << 23) - 1,
    SYMBOLIC = 0x80, /* In the top byte of a value. No address of a process has that. */
};

struct trial {
    struct pp_snapshot pages;
    int reads;
    uint64_t address;
    unw_dyn_info_t table;
    uint64_t *signing_marks;
    bool refused;
    struct pp_rule rule;
};

static unw_word_t symbol_for(int source)
{
    return (unw_word_t)(SYMBOLIC + source) << 56 | (MAX_OFFSET + 1);
}

static struct pp_term term_for(unw_word_t value)
{
    int source = (int)(value >> 56) - SYMBOLIC;
    if (source < 0 || source >= PP_MAX_REGISTERS + PP_MAX_LOADS ||
        value - symbol_for(source) + MAX_OFFSET > 2 * MAX_OFFSET)
        return (struct pp_term){PP_NO_SOURCE, 0};
    return (struct pp_term){source, (int32_t)(value - symbol_for(source))};
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *argument)
{
    (void)space;
    struct trial *trial = argument;
    struct pp_rule *rule = &trial->rule;
    if (write || ++trial->reads > MAX_READS)
        return -UNW_EINVAL;
    struct pp_term term = term_for(address);
    if (term.source == PP_NO_SOURCE) {
        const uint8_t *word = pp_snapshot_view(&trial->pages, address, sizeof *value);
        *value =
            word ? pp_without_signing_marks(trial->signing_marks, address, pp_u64_at(word, 0)) : 0;
        return word ? 0 : -UNW_EINVAL;
    }
    uint32_t load = 0;
    while (load < rule->load_count && memcmp(&rule->loads[load], &term, sizeof term) != 0)
        load++;
    if (load == PP_MAX_LOADS)
        return -UNW_EINVAL;
    rule->loads[load] = term;
    rule->load_count = MAX(rule->load_count, load + 1);
    *value = symbol_for(PP_MAX_REGISTERS + (int)load);
    return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int write, void *argument)
{
    (void)space;
    const struct trial *trial = argument;
    if (write || number < 0 || number >= PP_MAX_REGISTERS)
        return -UNW_EBADREG;
    *value =
        number == pp_carried_registers[PP_PROGRAM_COUNTER] ? trial->address : symbol_for(number);
    return 0;
}

static bool screen(struct trial *trial, const unw_proc_info_t *procedure)
{
    /* How libunwind's dwarf_cie_info begins, which no installed header declares. */
    const struct {
        struct {
            unw_word_t start, end;
        } programs[2];
        unw_word_t code_alignment, data_alignment, return_register;
    } *info = procedure->unwind_info;
    uint64_t highest = (uint64_t)pp_carried_registers[PP_PROGRAM_COUNTER];
    bool sound = info && info->return_register <= highest;
    for (size_t i = 0; sound && i < PP_COUNT(info->programs); i++) {
        struct pp_range program = {info->programs[i].start,
                                   info->programs[i].end - info->programs[i].start};
        sound = pp_screen_program(&trial->pages, program, highest, &trial->signing_marks);
    }
    return sound;
}

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *procedure,
                          int with_unwind_info, void *argument)
{
    struct trial *trial = argument;
    /* Not UNW_ENOINFO, upon which libunwind would start to guess. */
    if (address != trial->address ||
        pp_libunwind.unw_search_unwind_table(space, address, &trial->table, procedure,
                                             with_unwind_info, trial))
        return -UNW_EINVAL;
    trial->refused |= with_unwind_info && !screen(trial, procedure);
    return trial->refused ? -UNW_EINVAL : 0;
}

static void put_procedure(unw_addr_space_t space, unw_proc_info_t *procedure, void *argument)
{
    (void)space, (void)procedure, (void)argument;
}

static int find_dynamic_list(unw_addr_space_t space, unw_word_t *list, void *argument)
{
    (void)space, (void)list, (void)argument;
    return -UNW_ENOINFO;
}

/* It caches nothing, so that one serves all targets. */
static unw_addr_space_t shared_space;

static void create_space(void)
{
    unw_accessors_t accessors = {find_procedure, put_procedure,   find_dynamic_list,
                                 access_memory,  access_register, .resume = NULL};
    shared_space = pp_libunwind.unw_create_addr_space(&accessors, 0);
    if (shared_space)
        pp_libunwind.unw_set_caching_policy(shared_space, UNW_CACHE_NONE);
}

static bool open_table(struct trial *trial, uint64_t index)
{
    /* Version 1, a 4-byte pointer and count, then pairs of 4-byte offsets: what linkers write. */
    enum { HEADER_SIZE = 12, COUNT = 8 };
    const uint8_t *header = pp_snapshot_view(&trial->pages, index, HEADER_SIZE);
    if (!header || memcmp(header, "\x01\x1b\x03\x3b", 4) != 0)
        return false;
    trial->table = (unw_dyn_info_t){
        .end_ip = UINT64_MAX,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = index,
                  .table_len = (uint32_t)pp_i32_at(header, COUNT),
                  .table_data = index + HEADER_SIZE},
    };
    return true;
}

/* The prologue has pushed registers below the frame record, and then made room for locals. */
static uint32_t frame_pointer_distance(unw_cursor_t *caller, const struct pp_memory *memory,
                                       struct pp_range function)
{
    int32_t lowest = 0;
    for (int number = 0; number <= UNW_REG_LAST; number++) {
        unw_save_loc_t place;
        if (pp_libunwind.unw_get_save_loc(caller, number, &place) || place.type != UNW_SLT_MEMORY)
            continue;
        struct pp_term term = term_for(place.u.addr);
        if (term.source == pp_carried_registers[PP_FRAME_POINTER])
            lowest = MIN(lowest, term.offset);
    }
    return pp_size_of_locals(memory, function) - (uint32_t)lowest;
}

static void try_step(struct trial *trial, struct pp_range *function)
{
    struct pp_rule *rule = &trial->rule;
    unw_proc_info_t procedure = {0};
    unw_cursor_t cursor;
    if (find_procedure(shared_space, trial->address, &procedure, false, trial) ||
        pp_libunwind.unw_init_remote(&cursor, shared_space, trial))
        return;
    *function = (struct pp_range){procedure.start_ip, procedure.end_ip - procedure.start_ip};
    int status = pp_libunwind.unw_step(&cursor);
    if (trial->refused) /* On arm64, libunwind has guessed. */
        return;
    if (status <= 0) {
        rule->kind = status ? PP_RULE_NONE : PP_RULE_OUTERMOST;
        return;
    }
    for (int i = 0; i < PP_CARRIED; i++) {
        unw_word_t value;
        int number = i == PP_PROGRAM_COUNTER ? UNW_REG_IP : pp_carried_registers[i];
        rule->caller[i] = term_for(pp_libunwind.unw_get_reg(&cursor, number, &value) ? 0 : value);
    }
    struct pp_term stack = rule->caller[PP_STACK_POINTER], code = rule->caller[PP_PROGRAM_COUNTER];
    if (stack.source == PP_NO_SOURCE || code.source == PP_NO_SOURCE)
        return;
    /* A link register is spent once it has been returned to. */
    if (!memcmp(&rule->caller[PP_SPARE_REGISTER], &code, sizeof code))
        rule->caller[PP_SPARE_REGISTER].source = PP_NO_SOURCE;
    /* Only the kernel saves both side by side. A call leaves its address on the caller's stack. */
    bool signalled = stack.source >= PP_MAX_REGISTERS && code.source >= PP_MAX_REGISTERS &&
                     rule->loads[code.source - PP_MAX_REGISTERS].source < PP_MAX_REGISTERS;
    rule->kind = signalled ? PP_RULE_SIGNALLED : PP_RULE_CALLED;
    if (stack.source == pp_carried_registers[PP_FRAME_POINTER])
        rule->frame_pointer_distance =
            frame_pointer_distance(&cursor, trial->pages.memory, *function);
}

struct pp_rule pp_rule_find(const struct pp_memory *memory, uint64_t index, uint64_t address,
                            struct pp_range *function)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_space);
    struct trial trial = {.pages.memory = memory, .address = address};
    if (shared_space && open_table(&trial, index))
        try_step(&trial, function);
    pp_snapshot_free(&trial.pages);
    arrfree(trial.signing_marks);
    return trial.rule;
}

struct pp_rule pp_rule_of_frame_record(void)
{
    int frame_pointer = pp_carried_registers[PP_FRAME_POINTER];
    return (struct pp_rule){
        .kind = PP_RULE_CALLED,
        .load_count = 2,
        .loads = {{frame_pointer, 0}, {frame_pointer, sizeof(uint64_t)}},
        .caller = {[PP_STACK_POINTER] = {frame_pointer, PP_FRAME_RECORD_SIZE},
                   [PP_PROGRAM_COUNTER] = {PP_MAX_REGISTERS + 1, 0},
                   [PP_FRAME_POINTER] = {PP_MAX_REGISTERS, 0},
                   [PP_SPARE_REGISTER] = {PP_NO_SOURCE, 0}},
    };
}

struct sources {
    const struct pp_registers *registers;
    uint64_t loaded[PP_MAX_LOADS];
    uint64_t known;
};

static bool evaluate(const struct sources *sources, struct pp_term term, uint64_t *value)
{
    if (term.source == PP_NO_SOURCE || !(sources->known >> term.source & 1))
        return false;
    *value = term.source < PP_MAX_REGISTERS ? sources->registers->values[term.source]
                                            : sources->loaded[term.source - PP_MAX_REGISTERS];
    *value += (uint64_t)(int64_t)term.offset;
    return true;
}

bool pp_rule_apply(const struct pp_rule *rule, const struct pp_stack_copy *stack,
                   struct pp_registers *registers)
{
    struct sources sources = {.registers = registers, .known = registers->known};
    for (uint32_t i = 0; i < rule->load_count; i++) {
        uint64_t address;
        if (evaluate(&sources, rule->loads[i], &address) &&
            pp_stack_copy_word(stack, address, &sources.loaded[i]))
            sources.known |= UINT64_C(1) << (PP_MAX_REGISTERS + i);
    }
    uint64_t values[PP_CARRIED] = {0}, known = 0;
    for (int i = 0; i < PP_CARRIED; i++) {
        if (evaluate(&sources, rule->caller[i], &values[i]))
            known |= UINT64_C(1) << pp_carried_registers[i];
        else if (i <= PP_PROGRAM_COUNTER)
            return false;
    }
    values[PP_PROGRAM_COUNTER] = pp_without_signature(values[PP_PROGRAM_COUNTER]);
    for (int i = 0; i < PP_CARRIED; i++)
        registers->values[pp_carried_registers[i]] = values[i];
    registers->known = known;
    return true;
}
