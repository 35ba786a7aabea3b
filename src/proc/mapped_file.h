/* The file behind one of a target's mappings. */
#pragma once

#include "proc/maps.h"

/* A read-only descriptor of the very file that is mapped, or -1 if that is out of reach. It never
 * follows a symbolic link out of the target's root, and opens nothing but a regular file. */
int pp_mapped_file_open(const struct pp_process *process, const struct pp_region *mapping);
