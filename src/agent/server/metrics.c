#include "agent/server/metrics.h"

#include <inttypes.h>
#include <stddef.h>
#include <string.h>

#include "base/clock.h"
#include "base/resource.h"
#include "base/text.h"

#define TARGET_THROTTLED "target_throttled_seconds_total"

/* Prometheus's conventions put a metric's kind and unit into its name. */
static void declare(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP pyprof_%s %s\n# TYPE pyprof_%s %s\n", name, help, name,
            strstr(name, "_total") ? "counter" : "gauge");
}

static void put(FILE *out, const char *name, const char *labels, int64_t value)
{
    fprintf(out, "pyprof_%s%s ", name, labels);
    if (strstr(name, "_seconds"))
        fprintf(out, "%" PRId64 ".%09" PRId64 "\n", value / PP_SECOND, value % PP_SECOND);
    else
        fprintf(out, "%" PRId64 "\n", value);
}

static void single(FILE *out, const char *name, const char *help, int64_t value)
{
    declare(out, name, help);
    put(out, name, "", value);
}

static void by_type(FILE *out, const char *name, const char *help, int64_t cpu, int64_t wall)
{
    declare(out, name, help);
    put(out, name, "{type=\"cpu\"}", cpu);
    put(out, name, "{type=\"wall\"}", wall);
}

static char *quoted(const char *text)
{
    PP_AUTO(pp_drop_memory) char *printable = pp_text_scrub(text);
    char *result = pp_alloc(2 * strlen(printable) + 1), *end = result;
    for (const char *c = printable; *c; *end++ = *c++)
        if (*c == '"' || *c == '\\')
            *end++ = '\\';
    return result;
}

static void put_throttled(void *out, const char *path, const char *container, int64_t throttled)
{
    PP_AUTO(pp_drop_memory) char *group = quoted(path);
    PP_AUTO(pp_drop_memory) char *name = quoted(container);
    PP_AUTO(pp_drop_memory)
    char *labels = pp_format("{cgroup=\"%s\",container_id=\"%s\"}", group, name);
    put(out, TARGET_THROTTLED, labels, throttled);
}

static void write_sampling(struct pp_recorder *recorder, FILE *out)
{
    const struct pp_recorder_totals *totals = &recorder->totals;
    single(out, "targets", "Python processes being profiled.", pp_recorder_targets(recorder));
    single(out, "attaches_total", "Times that a process was attached to.", totals->processes);
    single(out, "samples_total", "Samples, over all threads.", totals->samples);
    single(out, "busy_ticks_total", "Ticks that found a thread running.", totals->busy_ticks);
    single(out, "late_ticks_total", "Ticks that waited for a core, which biases them.",
           totals->late_ticks);
    by_type(out, "profiled_seconds_total", "Time in profiles.", totals->cpu, totals->wall);
    by_type(out, "unreadable_seconds_total", "Time in profiles that is [unreadable].",
            totals->unreadable_cpu, totals->unreadable_wall);

    declare(out, TARGET_THROTTLED, "Time for which a CPU limit throttled a target's cgroup.");
    pp_cgroups_each_total(recorder->cgroups, put_throttled, out);
    int64_t own = pp_cgroups_own_total(recorder->cgroups);
    if (own >= 0)
        single(out, "own_throttled_seconds_total",
               "Time for which a CPU limit throttled pyprof's cgroup.", own);
}

static void write_destinations(const struct pp_metric_sources *sources, FILE *out)
{
    static const struct {
        const char *name, *help;
        size_t offset;
    } COLUMNS[] = {
        {"uploads_total", "Profiles delivered.", offsetof(struct pp_upload_counts, uploads)},
        {"upload_failures_total", "Attempts that failed.",
         offsetof(struct pp_upload_counts, failures)},
        {"upload_drops_total", "Profiles given up.", offsetof(struct pp_upload_counts, drops)},
        {"uploads_queued", "Profiles that wait.", offsetof(struct pp_upload_counts, queued)},
        {"uploads_queued_bytes", "The size of the profiles that wait.",
         offsetof(struct pp_upload_counts, queued_bytes)},
    };
    struct pp_upload_counts counts[PP_MAX_DESTINATIONS + 1];
    size_t count = sources->uploader ? pp_uploader_counts(sources->uploader, counts) : 0;
    const struct pp_archive *archive = sources->archive;
    if (archive) {
        counts[count++] = (struct pp_upload_counts){.destination = "output-dir",
                                                    .uploads = archive->written,
                                                    .failures = archive->failed,
                                                    .drops = archive->failed};
        single(out, "rotated_files_total", "Files deleted to stay within --output-size.",
               archive->deleted);
    }
    for (size_t column = 0; count && column < PP_COUNT(COLUMNS); column++) {
        declare(out, COLUMNS[column].name, COLUMNS[column].help);
        for (size_t i = 0; i < count; i++) {
            PP_AUTO(pp_drop_memory)
            char *labels = pp_format("{destination=\"%s\"}", counts[i].destination);
            put(out, COLUMNS[column].name, labels,
                *(const int64_t *)((const char *)&counts[i] + COLUMNS[column].offset));
        }
    }
}

void pp_metrics_write(const struct pp_metric_sources *sources, FILE *out)
{
    write_sampling(sources->recorder, out);
    write_destinations(sources, out);
}
