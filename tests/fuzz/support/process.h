/* A stand-in for /proc/PID. It starts with no `root`, so no path of a target can be opened. */
#pragma once

#include "proc/maps.h"

enum { FUZZ_PID = 1 };

/* Its `maps` lists only fuzz_image. That file, and each one of its thread, is fuzz_file. */
int fuzz_process_directory(void);
struct pp_region fuzz_image(void);

/* Gives it a root with a pod's files, a program in /app and a few links. All are one file, which
 * gets these bytes and is returned. */
int fuzz_process_files(const void *data, size_t size);
