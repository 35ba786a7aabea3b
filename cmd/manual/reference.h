/* Every command and option, from the tables that --help prints. */
#pragma once

void reference_print_man(void);
void reference_print_markdown(void);
