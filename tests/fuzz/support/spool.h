/* Fills a spool folder, and reads it as a new run would. */
#pragma once

/* Each line is an entry: a byte for its kind and its slot, one for its size, and then its name, up
 * to any slash. The text is taken apart. */
void fuzz_spool(char *text);
