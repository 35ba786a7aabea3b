#include "native/unwind.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/containers.h"

enum {
    MAX_COPY = 256 << 10, /* Takes some tens of microseconds, for which the thread stands still. */
    MAX_FRAMES = 8192,
    MAX_FRAME_WITHOUT_RULE = 64 << 10,
    VDSO_EXTENT = 4 * PP_PAGE,
};
/* A library can be unloaded, and another take its place. */
#define LISTING_INTERVAL PP_SECOND
#define MAX_STUDY_TIME (3 * PP_SECOND)

void pp_stack_copy_take(struct pp_stack_copy *copy, const struct pp_memory *memory,
                        uint64_t stack_pointer, uint64_t end)
{
    if (!copy->bytes)
        copy->bytes = pp_alloc(MAX_COPY);
    copy->start = stack_pointer - PP_RED_ZONE;
    copy->size = end > stack_pointer ? MIN(end - copy->start, MAX_COPY) : 0;
    if (copy->size && pp_read(memory, copy->start, copy->bytes, copy->size))
        return;
    struct pp_range pages[MAX_COPY / PP_PAGE];
    for (uint64_t i = 0, address = copy->start; i < PP_COUNT(pages); address += pages[i++].size)
        pages[i] = (struct pp_range){address, PP_PAGE - address % PP_PAGE};
    size_t count = memory->gather(memory->context, pages, PP_COUNT(pages), copy->bytes);
    copy->size = count ? pages[0].size + (count - 1) * PP_PAGE : 0;
}

void pp_stack_copy_free(struct pp_stack_copy *copy)
{
    free(copy->bytes);
}

static uint64_t find_vdso(const struct pp_process *process)
{
    Elf64_auxv_t entries[64] = {0};
    PP_AUTO(pp_drop_fd) int fd = pp_process_open_entry(process, "auxv", O_RDONLY);
    if (read(fd, entries, sizeof entries) > 0)
        for (size_t i = 0; i < PP_COUNT(entries); i++)
            if (entries[i].a_type == AT_SYSINFO_EHDR)
                return entries[i].a_un.a_val;
    return 0;
}

/* The last image that starts at or before the address. */
static struct pp_unwinder_image *image_before(const struct pp_unwinder *unwinder, uint64_t address)
{
    return PP_LAST_UP_TO(unwinder->images, image.head.start, address);
}

void pp_unwinder_free(struct pp_unwinder *unwinder)
{
    PP_EACH (entry, unwinder->images) {
        if (entry->module.library) {
            pp_module_close(unwinder->libraries, &entry->module);
            unwinder->generation++;
        }
        free(entry->image.head.path);
    }
    arrfree(unwinder->images);
}

static void list_images(struct pp_unwinder *unwinder, int64_t now)
{
    unwinder->before_work(unwinder->context, true);
    unwinder->listed_at = now;
    struct pp_error error;
    PP_AUTO(pp_drop_array) struct pp_image *images = NULL;
    if (!pp_images_read(unwinder->process, &images, &error) || !images)
        return;
    uint64_t vdso = find_vdso(unwinder->process);
    if (vdso) {
        ptrdiff_t place = arrlen(images);
        while (place && images[place - 1].head.start > vdso)
            place--;
        struct pp_image image = {{.start = vdso, .path = pp_strdup("linux-vdso.so.1")},
                                 vdso + VDSO_EXTENT};
        arrins(images, place, image);
    }
    struct pp_unwinder_image *listed = NULL;
    PP_EACH (image, images) {
        struct pp_unwinder_image entry = {.image = *image};
        struct pp_unwinder_image *old = image_before(unwinder, image->head.start);
        if (old && old->image.head.start == image->head.start &&
            old->image.head.inode == image->head.inode) {
            entry.module = old->module;
            old->module.library = NULL;
        }
        arrput(listed, entry);
    }
    pp_unwinder_free(unwinder);
    unwinder->images = listed;
}

static const struct pp_module *module_at(struct pp_unwinder *unwinder, uint64_t address)
{
    struct pp_unwinder_image *entry = image_before(unwinder, address);
    if (!entry || address >= entry->image.end)
        return NULL;
    struct pp_module *module = &entry->module;
    if (!module->library) {
        if (!pp_module_open(unwinder->libraries, unwinder->process, &entry->image.head, module))
            return NULL;
        module->library->is_interpreter |= !strcmp(module->head.path, unwinder->interpreter_path);
    }
    struct pp_range code = module->library->code;
    return address - module->bias - code.address < code.size ? module : NULL;
}

static uint64_t *carried(struct pp_registers *registers, int which)
{
    return &registers->values[pp_carried_registers[which]];
}

static bool knows(const struct pp_registers *registers, int which)
{
    return registers->known >> pp_carried_registers[which] & 1;
}

static void assume_frame_pointer(struct pp_registers *registers, uint64_t distance)
{
    *carried(registers, PP_FRAME_POINTER) = *carried(registers, PP_STACK_POINTER) + distance;
    registers->known |= UINT64_C(1) << pp_carried_registers[PP_FRAME_POINTER];
}

/* The kernel does not tell a sleeping thread's link register either. */
static bool lacks_return_address(const struct pp_rule *rule, const struct pp_registers *registers)
{
    return rule->kind == PP_RULE_CALLED && !knows(registers, PP_SPARE_REGISTER) &&
           rule->caller[PP_PROGRAM_COUNTER].source == pp_carried_registers[PP_SPARE_REGISTER];
}

/* After a step that gave only a lower bound for the stack pointer: the rule says how far above it
 * the function saved its frame record. Returns whether the rule can be used. */
static bool recover_stack_pointer(const struct pp_rule *rule, struct pp_registers *registers)
{
    if (rule->kind != PP_RULE_CALLED)
        return rule->kind == PP_RULE_OUTERMOST;
    int load = rule->caller[PP_FRAME_POINTER].source - PP_MAX_REGISTERS;
    if (load < 0 || load >= (int)rule->load_count)
        return false;
    struct pp_term record = rule->loads[load];
    if (record.source != pp_carried_registers[PP_STACK_POINTER])
        return record.source == pp_carried_registers[PP_FRAME_POINTER];
    uint64_t found = *carried(registers, PP_FRAME_POINTER) - (uint64_t)(int64_t)record.offset;
    if (found - *carried(registers, PP_STACK_POINTER) >= MAX_FRAME_WITHOUT_RULE)
        return false;
    *carried(registers, PP_STACK_POINTER) = found;
    return true;
}

/* For a step that rests on a guess, and so must lead to just after a call. */
static bool step_with_care(struct pp_unwinder *unwinder, const struct pp_rule *rule,
                           const struct pp_stack_copy *copy, struct pp_registers *registers)
{
    return *carried(registers, PP_FRAME_POINTER) - *carried(registers, PP_STACK_POINTER) <
               MAX_FRAME_WITHOUT_RULE &&
           pp_rule_apply(rule, copy, registers) &&
           pp_follows_call(&unwinder->process->heap, *carried(registers, PP_PROGRAM_COUNTER));
}

static bool step_by_frame_record(struct pp_unwinder *unwinder, const struct pp_stack_copy *copy,
                                 struct pp_registers *registers)
{
    /* A sleeper in a function that has no frame is at the start of its caller's. */
    if (!PP_RECORD_ENDS_FRAME && !knows(registers, PP_FRAME_POINTER))
        assume_frame_pointer(registers, 0);
    struct pp_rule record = pp_rule_of_frame_record();
    return step_with_care(unwinder, &record, copy, registers);
}

static bool step(struct pp_unwinder *unwinder, const struct pp_rule *rule,
                 const struct pp_stack_copy *copy, struct pp_registers *registers)
{
    if (rule->kind == PP_RULE_NONE)
        return step_by_frame_record(unwinder, copy, registers);
    if (pp_rule_apply(rule, copy, registers))
        return true;
    /* The kernel does not tell a sleeping thread's frame pointer. */
    if (rule->caller[PP_STACK_POINTER].source != pp_carried_registers[PP_FRAME_POINTER] ||
        knows(registers, PP_FRAME_POINTER))
        return false;
    assume_frame_pointer(registers, rule->frame_pointer_distance);
    return step_with_care(unwinder, rule, copy, registers);
}

/* Each of thousands of frames can be made to take many milliseconds. The next walk goes further. */
static bool has_studied_enough(int64_t *deadline)
{
    const int64_t used = pp_clock(CLOCK_THREAD_CPUTIME_ID);
    if (!*deadline)
        *deadline = used + MAX_STUDY_TIME;
    return used > *deadline;
}

/* Returns whether every frame lay in a library. */
static bool walk(struct pp_unwinder *unwinder, struct pp_registers registers,
                 const struct pp_stack_copy *copy, struct pp_native_stack *stack)
{
    static const struct pp_rule no_rule = {.kind = PP_RULE_NONE};
    bool all_known = true, made_call = false, lost_stack_pointer = false;
    int64_t study_deadline = 0;
    PP_CLEAR(stack->frames);
    stack->complete = false;
    while (arrlen(stack->frames) < MAX_FRAMES) {
        uint64_t address = *carried(&registers, PP_PROGRAM_COUNTER) - made_call;
        struct pp_native_frame frame = {.module = module_at(unwinder, address),
                                        .role = PP_ROLE_NAMELESS};
        const struct pp_rule *rule = &no_rule;
        if (frame.module) {
            frame.address = address - frame.module->bias;
            const struct pp_site *site = pp_library_site(frame.module->library, frame.address);
            if (!site) {
                unwinder->before_work(unwinder->context, !frame.module->library->has_read_names);
                if (has_studied_enough(&study_deadline))
                    break;
                site = pp_module_study(frame.module, frame.address);
            }
            frame.function = site->function;
            frame.role = site->role;
            rule = &site->rule;
        }
        if ((lost_stack_pointer && !recover_stack_pointer(rule, &registers)) ||
            lacks_return_address(rule, &registers))
            rule = &no_rule;
        frame.stack_pointer = *carried(&registers, PP_STACK_POINTER);
        frame.lacks_rule = rule->kind == PP_RULE_NONE;
        lost_stack_pointer = frame.lacks_rule && !PP_RECORD_ENDS_FRAME;
        all_known &= frame.module != NULL;
        arrput(stack->frames, frame);
        stack->complete = rule->kind == PP_RULE_OUTERMOST;
        made_call = rule->kind != PP_RULE_SIGNALLED;
        if (stack->complete || !step(unwinder, rule, copy, &registers) ||
            !*carried(&registers, PP_PROGRAM_COUNTER) ||
            (made_call && *carried(&registers, PP_STACK_POINTER) < frame.stack_pointer))
            break;
    }
    return all_known;
}

void pp_unwind(struct pp_unwinder *unwinder, struct pp_registers registers,
               const struct pp_stack_copy *copy, int64_t now, struct pp_native_stack *stack)
{
    if (!unwinder->listed_at || now - unwinder->listed_at >= LISTING_INTERVAL)
        list_images(unwinder, now);
    if (walk(unwinder, registers, copy, stack) || now - unwinder->listed_at <= unwinder->patience)
        return;
    /* A new library, or else generated code, for which we ask ever less often. */
    list_images(unwinder, now);
    bool helped = walk(unwinder, registers, copy, stack);
    unwinder->patience =
        helped ? 0 : MIN(2 * unwinder->patience + PP_MILLISECOND, LISTING_INTERVAL);
}
