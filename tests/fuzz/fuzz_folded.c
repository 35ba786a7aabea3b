/* Folded stacks in any encoding, and every view of them. */
#include "profile/load.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/views.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pp_error error = {0};
    fuzz_views(pp_profile_parse(data, size, &error), &error);
    return 0;
}
