/* The names that the `threading` module gives to threads. */
#pragma once

#include "python/runtime.h"

enum { PP_THREAD_NAME_SIZE = 256 };

/* Remembers where one interpreter keeps `threading._active`. */
struct pp_thread_names;

struct pp_thread_names *pp_thread_names_new(const struct pp_runtime *runtime, uint64_t interpreter);
void pp_thread_names_free(struct pp_thread_names *names);

/* False if `threading` is not imported or does not know the thread. Takes a handful of small
 * reads however many threads and modules there are, since the sampler calls it within a tick. */
bool pp_thread_name(struct pp_thread_names *names, uint64_t pthread,
                    char name[PP_THREAD_NAME_SIZE]);

/* For many threads, reading all names at once is cheaper. It goes through at most `most`
 * entries. */
void pp_thread_names_read_all(struct pp_thread_names *names, size_t most);
/* One of those names until they are forgotten, or NULL. */
const char *pp_thread_name_read_ahead(struct pp_thread_names *names, uint64_t pthread);
void pp_thread_names_forget(struct pp_thread_names *names);
