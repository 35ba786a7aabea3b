#include "view/dump/frame.h"

#include "base/containers.h"

void pp_dump_print_frame(const struct pp_console *console, const struct pp_dump_frame *frame,
                         int indent, const char *remark)
{
    FILE *out = console->out;
    fprintf(out, "%*s    ", indent, "");
    pp_console_name(console, PP_INK_STRONG, frame->function);
    if (*frame->file) {
        fputs(" (", out);
        pp_console_name(console, PP_INK_PLAIN, frame->file);
        if (frame->line > 0)
            fprintf(out, ":%d", frame->line);
        fputc(')', out);
    }
    fprintf(out, "%s\n", remark);
    if (frame->source.line) {
        fprintf(out, "%*s        ", indent, "");
        pp_console_name(console, PP_INK_FAINT, frame->source.line);
        if (frame->source.changed)
            pp_console_print(console, PP_INK_WARNING, "  [file changed since the process started]");
        fputc('\n', out);
    }
    PP_EACH (variable, frame->scope ? frame->scope->variables : NULL) {
        pp_console_print(console, PP_INK_FAINT, "%*s          %-6s", indent, "",
                         variable->argument ? "arg" : "local");
        pp_console_name(console, PP_INK_PLAIN, variable->name);
        fputs(" = ", out);
        pp_console_name(console, PP_INK_PLAIN, variable->value);
        fputc('\n', out);
    }
}
