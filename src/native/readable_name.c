/* A name of a hundred bytes can keep libiberty's demanglers busy for years. */
#include "native/readable_name.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/resource.h"

enum { MAX_NAME = 4096 }; /* The demanglers recurse, and use stack in proportion. */
#define MAX_CPU_TIME (20 * PP_MILLISECOND)

typedef int demangler(const char *symbol, int options, demangle_callbackref append, void *name);

struct demangling {
    char text[MAX_NAME + 1];
    size_t length;
    bool too_long;
};

static __thread sigjmp_buf way_out;
static __thread volatile sig_atomic_t may_leave;

static void give_up(int signal)
{
    (void)signal;
    if (may_leave)
        siglongjmp(way_out, 1);
}

/* Each back reference can double a name, and the time. */
static void append(const char *text, size_t length, void *argument)
{
    struct demangling *name = argument;
    name->too_long |= length > MAX_NAME - name->length;
    for (size_t i = 0; i < length; i++) {
        if (!name->too_long)
            name->text[name->length++] = text[i];
        else if (text[i] & 0x80) /* Rust's demangler has yet to free such a piece. */
            return;
    }
    if (name->too_long)
        give_up(0);
}

static bool demangle(demangler *run, const char *symbol, struct demangling *name)
{
    name->length = name->too_long = 0;
    if (sigsetjmp(way_out, false)) {
        may_leave = false;
        return false;
    }
    may_leave = true;
    const bool understood = run(symbol, DMGL_NO_OPTS, append, name);
    may_leave = false;
    name->text[name->length] = '\0';
    return understood && name->length && !name->too_long;
}

/* It can search a doubling name without printing any of it. It takes no lock and allocates nothing,
 * so a signal may cut it short. */
static bool demangle_cplusplus(const char *symbol, struct demangling *name)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM};
    event._sigev_un._tid = gettid();
    timer_t timer;
    if (sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = give_up}, NULL) ||
        timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer))
        return false;
    sigset_t alarm, before;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGVTALRM);
    pthread_sigmask(SIG_UNBLOCK, &alarm, &before);
    const struct timespec limit = {.tv_nsec = MAX_CPU_TIME};
    const bool understood = !timer_settime(timer, 0, &(struct itimerspec){limit, limit}, NULL) &&
                            demangle(cplus_demangle_v3_callback, symbol, name);
    timer_delete(timer);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return understood;
}

/* It counts through a binder's lifetimes even where it prints none, and FGzzzzzzzz_ has trillions.
 * The same letters can be part of a hash or a name, so a first try has another letter for the G,
 * which only a binder minds. */
static bool demangle_rust(const char *symbol, struct demangling *name)
{
    static const char DIGITS[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    PP_AUTO(pp_drop_memory) char *trial = pp_strdup(symbol);
    for (char *at = trial + 1; (at = strchr(at, 'G')); at++)
        if (strchr("FD", at[-1]) && strspn(at + 1, DIGITS) > 2)
            *at = 'H';
    return demangle(rust_demangle_callback, trial, name) &&
           demangle(rust_demangle_callback, symbol, name);
}

char *pp_readable_name(const char *symbol)
{
    char raw[MAX_NAME + 1];
    snprintf(raw, sizeof raw, "%s", symbol);
    struct demangling name;
    /* Rust's older names are valid C++ ones, with a hash that only its own demangler drops. */
    const bool may_be_mangled = raw[0] == '_' && raw[1] && strchr("RZG", raw[1]);
    if (may_be_mangled && (demangle_rust(raw, &name) || demangle_cplusplus(raw, &name)))
        return pp_strdup(name.text);
    static const char *const SUFFIXES[] = {"@",          ".cold",     ".part", ".isra",
                                           ".constprop", ".lto_priv", ".llvm", ".localalias"};
    for (size_t i = 0; i < PP_COUNT(SUFFIXES); i++) {
        char *suffix = strstr(raw, SUFFIXES[i]);
        if (suffix && suffix != raw)
            *suffix = '\0';
    }
    return pp_strdup(raw);
}
