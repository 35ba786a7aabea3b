/* A file behind the memory interface, with offsets for addresses. Reading rather than mapping it
 * keeps it out of our resident memory, and turns a truncation into a failed read, not SIGBUS. */
#pragma once

#include "proc/memory.h"

/* The descriptor stays the caller's. */
struct pp_memory pp_file_memory(int fd);
