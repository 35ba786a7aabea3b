#include "agent/publisher.h"

#include <regex.h>

#include "base/clock.h"
#include "base/containers.h"

struct pp_offer {
    struct pp_publisher *publisher;
    struct pp_container container;
    uint64_t id;
    struct pp_span *order;
};

struct named_series {
    struct pp_series series;
    struct pp_series_label *labels;
    char *service;
};

char *pp_workload_name(const char *host)
{
    /* A Deployment's hash, a generated ending, or a StatefulSet's or a CronJob's number.
     * Kubernetes generates from these letters, so as to spell no words. */
#define GENERATED "[bcdfghjklmnpqrstvwxz24-9]"
    regex_t suffix;
    regmatch_t match;
    if (regcomp(&suffix, "((-" GENERATED "{6,10}|-[0-9]+)?-" GENERATED "{5}|-[0-9]+)$",
                REG_EXTENDED))
        return pp_strdup(host);
    bool found = !regexec(&suffix, host, 1, &match, 0) && match.rm_so;
    regfree(&suffix);
    return found ? pp_format("%.*s", (int)match.rm_so, host) : pp_strdup(host);
}

/* Cloud Profiler merges all that has one service, so only replicas may get the same. Where it is
 * not known whose replica a container is, its id keeps it apart. */
static char *service_of(const struct pp_container *container)
{
    const struct pp_pod *pod = &container->pod;
    PP_AUTO(pp_drop_memory) char *workload = pp_workload_name(pod->host_is_node ? "" : pod->host);
    bool placed = *pod->namespace && *workload && *pod->container;
    const char *parts[] = {pod->namespace, strcmp(pod->host, container->name) ? workload : "",
                           pod->container, placed ? "" : container->name};
    char *service = pp_strdup("");
    for (size_t i = 0; i < PP_COUNT(parts); i++)
        pp_append(&service, "%s%s", *service && *parts[i] ? "." : "", parts[i]);
    return service;
}

static struct named_series name_series(const struct pp_publisher *publisher,
                                       const struct pp_container *container)
{
    struct named_series named = {.series = publisher->series};
    if (*container->pod.host)
        arrput(named.labels, ((struct pp_series_label){"hostname", container->pod.host}));
    for (size_t i = 0; i < publisher->series.label_count; i++)
        arrput(named.labels, publisher->series.labels[i]);
    if (*container->name) /* Last, so that no --label can merge two containers. */
        arrput(named.labels, ((struct pp_series_label){PP_CONTAINER_LABEL, container->name}));
    named.series.labels = named.labels;
    named.series.label_count = arrlenu(named.labels);
    named.service = service_of(container);
    if (!named.series.service)
        named.series.service = *named.service ? named.service : publisher->fallback;
    return named;
}

static void drop_named_series(struct named_series *named)
{
    arrfree(named->labels);
    free(named->service);
}

void pp_publisher_submit(struct pp_publisher *publisher, const struct pp_portion *portion)
{
    PP_AUTO(drop_named_series)
    struct named_series named = name_series(publisher, &portion->container);
    pp_uploader_submit(publisher->uploader, &named.series, portion->profile);
}

static void offer(struct pp_publisher *publisher, const struct pp_container *container)
{
    PP_EACH (known, publisher->offers)
        if (!strcmp((*known)->container.name, container->name))
            return;
    PP_AUTO(drop_named_series) struct named_series named = name_series(publisher, container);
    struct pp_offer *made = pp_alloc(sizeof *made);
    *made = (struct pp_offer){.publisher = publisher,
                              .container = *container,
                              .id = pp_uploader_offer(publisher->uploader, &named.series)};
    arrput(publisher->offers, made);
}

void pp_publisher_update_offers(struct pp_publisher *publisher)
{
    PP_AUTO(pp_drop_array)
    struct pp_container *present = pp_cgroups_containers(publisher->recorder->cgroups);
    for (ptrdiff_t i = arrlen(publisher->offers); i--;) {
        struct pp_offer *known = publisher->offers[i];
        bool stays = known->order; /* What it has recorded is still wanted. */
        PP_EACH (container, present)
            stays |= !strcmp(container->name, known->container.name);
        if (!stays) {
            pp_uploader_withdraw(publisher->uploader, known->id);
            free(known);
            arrdelswap(publisher->offers, i);
        }
    }
    PP_EACH (container, present)
        offer(publisher, container);
}

static void fill_order(void *context, const struct pp_span *span)
{
    struct pp_offer *ordered = context;
    const struct pp_profile *profile = NULL;
    PP_EACH (portion, span->portions)
        if (!strcmp(portion->container.name, ordered->container.name))
            profile = portion->profile;
    ordered->order = NULL;
    pp_uploader_fill_order(ordered->publisher->uploader, ordered->id, profile);
}

void pp_publisher_take_orders(struct pp_publisher *publisher)
{
    struct pp_error error;
    for (struct pp_order order; pp_uploader_take_order(publisher->uploader, &order);) {
        PP_EACH (known, publisher->offers) {
            if ((*known)->id != order.offer)
                continue;
            (*known)->order = pp_recorder_begin(publisher->recorder, pp_now() + order.duration,
                                                fill_order, *known, &error);
            if (!(*known)->order)
                pp_uploader_fill_order(publisher->uploader, order.offer, NULL);
        }
    }
}

void pp_publisher_drop(struct pp_publisher *publisher)
{
    PP_EACH (known, publisher->offers)
        free(*known);
    arrfree(publisher->offers);
}
