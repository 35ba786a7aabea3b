/* Which of a process's files hold an interpreter, and where its variables are. */
#pragma once

#include "proc/elf_image.h"
#include "proc/maps.h"

/* One copy of an interpreter, which need not be running. An address that is not known is 0. */
struct pp_python_symbols {
    const struct pp_image *image;
    struct pp_elf_image elf;
    const char *other_implementation; /* Its name, if this is not CPython. */
    uint64_t runtime, version, code_type, hash_secret;
};

/* Set the first two fields and zero the rest. */
struct pp_python_search {
    const struct pp_process *process;
    const struct pp_image *images;

    size_t step, files_opened;
    struct pp_elf_image host; /* The program, once it has proved to be no interpreter itself. */
};

/* Yields the likeliest copies first, so that the usual search looks at one or two files. */
bool pp_python_search_next(struct pp_python_search *search, struct pp_python_symbols *found);
