/* A destination's log, which stays short however long a trouble lasts. It has no lock. */
#pragma once

#include "base/log.h"
#include "upload/reply.h"

struct pp_journal {
    pp_logger *log;
    const char *destination;
    bool troubled; /* A passing failure was logged, and its end was not. */
    struct pp_remark {
        uint32_t gist;
        int64_t quiet_until;
    } remarks[32];
};

void pp_journal_say(const struct pp_journal *journal, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The same, unless a line that differs only in its numbers was logged in the last ten minutes. */
void pp_journal_warn(struct pp_journal *journal, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Logs a refusal once, a passing failure as a warning, and the first success after that. */
void pp_journal_record(struct pp_journal *journal, const struct pp_outcome *outcome);
