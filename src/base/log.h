/* Library code never prints. What it has to say while it runs goes to its caller's logger. */
#pragma once

typedef void pp_logger(const char *line);

void pp_log(pp_logger *logger, const char *format, ...) __attribute__((format(printf, 2, 3)));
