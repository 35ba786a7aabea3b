#include "upload/journal.h"

#include <ctype.h>
#include <stdarg.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/resource.h"

#define REMINDER_INTERVAL (600 * PP_SECOND)

enum { LINE_BYTES = 1024 };

#define FORMAT_LINE(line, format)                                                                  \
    char line[LINE_BYTES];                                                                         \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf(line, sizeof line, format, arguments);                                               \
    va_end(arguments)

void pp_journal_say(const struct pp_journal *journal, const char *format, ...)
{
    FORMAT_LINE(text, format);
    pp_log(journal->log, "%s: %s", journal->destination, text);
}

/* Servers put times, sizes and, between braces, the series into their reasons. */
static uint32_t gist_of(int status, const char *text)
{
    uint32_t gist = status;
    bool in_braces = false;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        in_braces = *at == '{' || (in_braces && *at != '}');
        if (!in_braces && isalpha(*at))
            gist = crc32(gist, at, 1);
    }
    return gist;
}

/* With every place taken, nothing is news until one of them expires. */
static bool is_news(struct pp_journal *journal, uint32_t gist, int64_t quiet_for)
{
    int64_t now = pp_now();
    struct pp_remark *vacant = NULL;
    for (size_t i = 0; i < PP_COUNT(journal->remarks); i++) {
        struct pp_remark *remark = &journal->remarks[i];
        if (remark->quiet_until <= now)
            vacant = remark;
        else if (remark->gist == gist)
            return false;
    }
    if (vacant)
        *vacant = (struct pp_remark){gist, now + quiet_for};
    return vacant;
}

void pp_journal_warn(struct pp_journal *journal, const char *format, ...)
{
    FORMAT_LINE(text, format);
    if (is_news(journal, gist_of(0, text), REMINDER_INTERVAL))
        pp_journal_say(journal, "%s", text);
}

void pp_journal_record(struct pp_journal *journal, const struct pp_outcome *outcome)
{
    const int64_t day = 86400 * PP_SECOND;
    uint32_t gist = gist_of(outcome->status, outcome->reason);
    if (outcome->verdict == PP_ACCEPTED) {
        if (journal->troubled)
            pp_journal_say(journal, "working again");
        journal->troubled = false;
    } else if (outcome->verdict == PP_REFUSED) {
        if (is_news(journal, gist, day))
            pp_journal_say(journal, "upload failed: %s", outcome->reason);
    } else if (is_news(journal, gist, REMINDER_INTERVAL)) {
        pp_journal_say(journal, "will try again: %s", outcome->reason);
        journal->troubled = true;
    }
}
