/* Runs a fuzz target once on each file that is named, within limits of time and memory. */
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/resource.h"
#include "tests/fuzz/support/fuzz.h"

enum { MAX_CPU_SECONDS = 60, MAX_RESIDENT_KB = 1 << 20 };

int main(int count, char **arguments)
{
    REQUIRE(count > 1 && !setrlimit(RLIMIT_CPU, &(struct rlimit){MAX_CPU_SECONDS, RLIM_INFINITY}));
    for (int i = 1; i < count; i++) {
        PP_AUTO(pp_drop_file) FILE *file = fopen(arguments[i], "re");
        struct stat status;
        REQUIRE(file && !fstat(fileno(file), &status));
        PP_AUTO(pp_drop_memory) uint8_t *data = malloc(status.st_size);
        REQUIRE(fread(data, 1, status.st_size, file) == (size_t)status.st_size);
        fprintf(stderr, "# %s\n", arguments[i]);
        LLVMFuzzerTestOneInput(data, status.st_size);
        struct rusage usage;
        REQUIRE(!getrusage(RUSAGE_SELF, &usage) && usage.ru_maxrss < MAX_RESIDENT_KB);
    }
    return 0;
}
