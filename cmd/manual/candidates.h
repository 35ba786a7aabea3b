/* The answer to a shell that asks how a command line could go on. */
#pragma once

/* `words` follow "pyprof", and the last is the one being typed. Prints "files", "folders" or
 * "programs" if the shell should list those, or else "words" and a line "WORD<tab>MEANING" for each
 * candidate. The shell drops those that do not fit. After "--option=", they are that option's
 * values. */
void candidates_print(char **words, int count);
