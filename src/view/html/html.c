#include "view/html/html.h"

#include <resolv.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/resource.h"
#include "view/html/data.h"

/* What scripts/embed-page makes of assets/: the text before the data, and after it. */
extern const char pp_html_opening[], pp_html_ending[];

/* In base 64 no name can end the element that holds it, whatever it contains. */
static void write_base64(FILE *out, const char *bytes, size_t size)
{
    enum { GROUPS = 1024 };
    char text[4 * GROUPS + 1];
    for (size_t done = 0; done < size; done += 3 * (size_t)GROUPS) {
        b64_ntop((const unsigned char *)bytes + done, MIN(size - done, 3 * (size_t)GROUPS), text,
                 sizeof text);
        fputs(text, out);
    }
}

bool pp_html_write(const struct pp_view *view, FILE *out, struct pp_error *error)
{
    PP_AUTO(pp_drop_memory) char *packed = NULL;
    size_t size;
    FILE *memory = pp_open_memory(&packed, &size);
    struct pp_gzip *gzip = pp_gzip_begin(memory, error);
    if (gzip)
        pp_html_data_write(view, gzip);
    bool compressed = gzip && pp_gzip_end(gzip, error);
    pp_close_memory(memory);
    if (!compressed)
        return false;
    fputs(pp_html_opening, out);
    write_base64(out, packed, size);
    fputs(pp_html_ending, out);
    return true;
}
