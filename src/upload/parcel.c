#include "upload/parcel.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { HEADING_BYTES = sizeof "pyprof-spool 1 01234567\n" - 1 };

/* Files are not synced, so after a power cut the checksum is what tells a whole one. */
static char *heading_for(struct pp_bytes bytes)
{
    const Bytef *content = (const Bytef *)bytes.data + HEADING_BYTES;
    return pp_format("pyprof-spool %d %08lx\n", PP_PARCEL_VERSION,
                     crc32_z(0, content, bytes.size - HEADING_BYTES));
}

struct pp_bytes pp_parcel_pack(const struct pp_parcel *parcel)
{
    const char *address = pp_json_line(parcel->address);
    struct pp_bytes bytes = {.size = HEADING_BYTES + strlen(address) + 1 + parcel->size};
    bytes.data = pp_alloc(bytes.size);
    char *line_end = stpcpy(bytes.data + HEADING_BYTES, address);
    *line_end = '\n';
    memcpy(line_end + 1, parcel->pprof, parcel->size);
    PP_AUTO(pp_drop_memory) char *heading = heading_for(bytes);
    memcpy(bytes.data, heading, HEADING_BYTES);
    return bytes;
}

bool pp_parcel_unpack(struct pp_bytes bytes, struct pp_parcel *parcel)
{
    if (bytes.size <= HEADING_BYTES)
        return false;
    PP_AUTO(pp_drop_memory) char *heading = heading_for(bytes);
    const char *address = bytes.data + HEADING_BYTES, *end = bytes.data + bytes.size;
    const char *line_end = memchr(address, '\n', end - address);
    if (memcmp(bytes.data, heading, HEADING_BYTES) || !line_end)
        return false;
    *parcel = (struct pp_parcel){pp_json_parse(address, line_end - address), line_end + 1,
                                 end - line_end - 1};
    return parcel->address;
}
