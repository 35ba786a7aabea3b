#include "cmd/options/list.h"

#include <ctype.h>
#include <limits.h>

#include "base/containers.h"

static void add_options(const struct argp *argp, int left_out, struct listed_option **list)
{
    for (const struct argp_option *option = argp->options;
         option && (option->name || option->key || option->doc); option++) {
        if (!option->name || (option->flags & left_out))
            continue;
        size_t place = arrlenu(*list);
        while (place && (*list)[place - 1].option->group > option->group)
            place--;
        arrins(*list, place, ((struct listed_option){option, argp}));
    }
    for (const struct argp_child *child = argp->children; child && child->argp; child++)
        add_options(child->argp, left_out, list);
}

struct listed_option *option_list(const struct argp *argp, bool with_hidden)
{
    struct listed_option *list = NULL;
    add_options(argp, with_hidden ? OPTION_DOC : OPTION_DOC | OPTION_HIDDEN, &list);
    return list;
}

bool option_has_letter(const struct argp_option *option)
{
    return option->key > 0 && option->key <= UCHAR_MAX && isprint(option->key);
}

char *option_help(const struct listed_option *listed)
{
    const char *text = listed->option->doc;
    if (!listed->owner->help_filter)
        return pp_strdup(text);
    char *filtered = listed->owner->help_filter(listed->option->key, text, NULL);
    return filtered == text ? pp_strdup(text) : filtered;
}
