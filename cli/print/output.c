#include "cli/print/output.h"

#include "engine/formats/fields.h"
#include "engine/os/files.h"

#include <string.h>

void print_fault(const struct fault *fault)
{
    fflush(stdout);
    fprintf(stderr, "bwscope: %s\n%s%s", fault->cause, fault->next_step,
            fault->next_step[0] ? "\n" : "");
}

void print_warning(const char *format, ...)
{
    char text[768];
    FORMAT_INTO(text, sizeof text, format);
    fflush(stdout);
    fprintf(stderr, "bwscope: %s\n", text);
}

int print_width(int most)
{
    enum { LEAST = 40 };
    const int columns = file_columns(STANDARD_OUTPUT);
    return columns ? CLAMP(columns, LEAST, most) : most;
}

void print_wrapped(const char *text, int indent, int most_columns)
{
    const int width = print_width(most_columns);
    for (bool first = true; first || *text; first = false) {
        const size_t bytes = text_line_bytes(text, width - indent);
        printf("%*s%.*s\n", first ? 0 : indent, "", (int)bytes, text);
        text += bytes + strspn(text + bytes, " ");
    }
}

void print_heading(const struct model *model)
{
    if (model->machine.simulated)
        puts("SIMULATED: these figures come from a model, not from a GPU.");
    FOR_EACH_BIT (index, model->gpu_set)
        printf("GPU %d: %s, %s\n", index, model->gpus[index]->info.name,
               gpu_attachment_name(model->gpus[index]).text);
    putchar('\n');
}

void print_remark(const struct model *model, int gpu, const char *clause)
{
    putchar('\n');
    const struct label place =
        bit_count(model->gpu_set) > 1 ? label("GPU %d: ", gpu) : label("%s", "");
    print_wrapped(sentence("%s%s.", place.text, clause).text, 0, 100);
}

void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_STYLE);
    putchar('\n');
}
