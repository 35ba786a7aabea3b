/* A stand-in for /proc/PID. It has no `root`, so no path that a target names can be opened. */
#pragma once

#include "proc/maps.h"

enum { FUZZ_PID = 1 };

/* Its `maps` lists only fuzz_image. That file, and each one of its thread, is fuzz_file. */
int fuzz_process_directory(void);
struct pp_region fuzz_image(void);
