/* A pprof file, gzipped or not, and every view of it. */
#include "base/gzip.h"
#include "profile/load.h"
#include "profile/pprof.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/views.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pp_error error = {0};
    fuzz_views((pp_is_gzip(data, size) ? pp_profile_parse : pp_pprof_read)(data, size, &error),
               &error);
    return 0;
}
