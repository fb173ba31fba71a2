#include "engine/import/paste.h"

#include "engine/base/units.h"
#include "engine/formats/report.h"
#include "engine/model/cards.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

void paste_remark(struct paste *paste, int64_t line, const char *text)
{
    runs_remark(paste->runs, paste->file, line, text);
}

/* Ends the reading, with the cause that is in `fault`. */
static void paste_fail(struct paste *paste)
{
    fault_locate(paste->fault, paste->file, paste->line);
    paste->failed = true;
}

bool paste_number(const char *word, double *value)
{
    struct label number = label("%s", word);
    char *comma = strchr(number.text, ',');
    /* A comma is a decimal comma unless three digits follow, when it could separate thousands. */
    if (comma && strlen(comma + 1) != 3)
        *comma = '.';
    const char *rest = parse_decimal(number.text, value);
    return rest && !*rest;
}

struct copy_spec paste_spec(enum direction direction)
{
    const struct settings settings = settings_default();
    struct copy_spec spec = copy_spec_from(&settings, direction);
    spec.size_bytes = 0;
    return spec;
}

/* Cuts " (00000000:10:00)" from a name, with the host's name that may follow it. */
static void take_address(char *name, struct gpu_info *gpu)
{
    for (char *open = strstr(name, " ("); open; open = strstr(open + 1, " (")) {
        char *address = open + 2;
        const size_t length = strspn(address, "0123456789abcdefABCDEF:");
        const size_t domain = strcspn(address, ":");
        if (address[length] != ')' || length != domain + strlen(":00:00") || domain < 4)
            continue;
        for (size_t i = 0; i < length; i++)
            address[i] = ascii_lower(address[i]);
        text_format(gpu->pci, sizeof gpu->pci, "%.10s.0", address + domain - 4);
        *open = '\0';
        return;
    }
}

bool paste_name_gpu(struct paste *paste, const char *text)
{
    double number = 0;
    const char *colon = parse_decimal(text, &number);
    if (!colon || *colon != ':' || memchr(text, '.', (size_t)(colon - text)))
        return false;
    if (number >= GPU_MAX) {
        fault_input(paste->fault, "bwscope reads GPUs 0 to %d, and no more", GPU_MAX - 1);
        paste_fail(paste);
        return true;
    }
    const int32_t index = (int32_t)number;
    struct gpu_info *gpu = &paste->gpus[index];
    *gpu = gpu_info_unknown();
    struct label name = label("%s", colon + 1 + strspn(colon + 1, " \""));
    name.text[strcspn(name.text, "\"")] = '\0';
    take_address(name.text, gpu);
    text_copy(gpu->name, sizeof gpu->name, text_trim(name.text));
    gpu->attachment = card_by_name(gpu->name).attachment;
    paste->machine.gpu_count = paste->listing ? paste->machine.gpu_count + 1 : 1;
    paste->last_gpu = index;
    paste->listing = true;
    return true;
}

static bool fits_run(const struct model *model, int32_t gpu, const struct gpu_info *info,
                     const struct copy_spec *spec)
{
    const struct gpu_model *known = model->gpus[gpu];
    return !known || (strcmp(known->info.name, info->name) == 0 &&
                      !model_result(model, gpu, EXPERIMENT_LIVE, spec));
}

static bool start_run(struct paste *paste)
{
    paste->model = runs_add(paste->runs, paste->file, paste->line, paste->fault);
    if (!paste->model)
        return false;
    model_fold(paste->model,
               &(struct event){.type = EVENT_MACHINE, .gpu = -1, .machine = paste->machine});
    model_fold(
        paste->model,
        &(struct event){.type = EVENT_SETTINGS, .gpu = -1, .change = {settings_default(), 0}});
    return true;
}

void paste_add_rate(struct paste *paste, int32_t gpu, int32_t devices, struct copy_spec spec,
                    double gb_per_s)
{
    if (paste->failed)
        return;
    struct gpu_info info = paste->gpus[gpu];
    if (devices > 1)
        text_format(info.name, sizeof info.name, "mean of %d GPUs", devices);
    const bool room =
        ++paste->rate_count <= RESULT_ROOM_MIN ||
        fault_input(paste->fault, "a file may hold %d rates, and no more", RESULT_ROOM_MIN);
    if (!room ||
        !((paste->model && fits_run(paste->model, gpu, &info, &spec)) || start_run(paste))) {
        paste_fail(paste);
        return;
    }
    if (!paste->model->gpus[gpu])
        model_fold(paste->model, &(struct event){.type = EVENT_GPU, .gpu = gpu, .info = info});
    struct result result = result_unknown(EXPERIMENT_LIVE, spec);
    result.gb_per_s = gb_per_s;
    model_fold(paste->model, &(struct event){.type = EVENT_RESULT, .gpu = gpu, .result = result});
}

static void read_report(struct paste *paste, const json_t *report, int64_t line)
{
    struct model *model = runs_add(paste->runs, paste->file, line, paste->fault);
    if (!model || !report_read(report, model, paste->fault))
        paste_fail(paste);
    paste->model = NULL;
}

static void read_document(struct paste *paste, const json_t *document)
{
    const json_t *sources = json_object_get(document, "sources");
    if (json_is_object(json_object_get(document, "nvbandwidth"))) {
        nvbandwidth_read_json(paste, json_object_get(document, "nvbandwidth"));
    } else if (json_object_get(document, "format") && json_is_array(sources)) {
        for (size_t i = 0; i < json_array_size(sources) && !paste->failed; i++)
            read_report(paste, json_array_get(sources, i), 0);
    } else if (json_object_get(document, "format") && json_object_get(document, "gpus")) {
        read_report(paste, document, paste->line);
    } else {
        paste_remark(paste, paste->line,
                     "this JSON is neither a bwscope report nor nvbandwidth's, and was not read");
    }
}

/* jansson builds a whole document in memory, at 200 bytes or more for each object and 40 for each
 * number. No report within the limit on a file's size comes near these counts. */
static bool has_too_many_values(const char *text)
{
    enum { CONTAINERS_MAX = 200000, COMMAS_MAX = 2000000 };
    size_t containers = 0;
    size_t commas = 0;
    for (; *text; text++) {
        containers += *text == '{' || *text == '[';
        commas += *text == ',';
    }
    return containers > CONTAINERS_MAX || commas > COMMAS_MAX;
}

/* Reads the JSON object that starts at `text`, and returns where it ends or goes wrong. */
static const char *read_json(struct paste *paste, const char *text, const char *end)
{
    json_error_t error;
    json_t *document = json_loadb(text, (size_t)(end - text), JSON_DISABLE_EOF_CHECK, &error);
    if (document) {
        read_document(paste, document);
    } else {
        char remark[256];
        text_format(remark, sizeof remark, "this JSON is damaged (%s), and was not read",
                    error.text);
        paste_remark(paste, paste->line + MAX(error.line, 1) - 1, remark);
    }
    json_decref(document);
    return text + CLAMP(error.position, 1, end - text);
}

/* Drops the colour codes that a terminal's log keeps. */
static void uncolour(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        const char *end =
            from[0] == '\033' && from[1] == '[' ? from + 2 + strspn(from + 2, "0123456789;") : NULL;
        if (end && (*end == 'm' || *end == 'K'))
            from = end;
        else
            *to++ = *from;
    }
    *to = '\0';
}

/* Replaces the quote and list marks at the start of each line with spaces, so offsets do not
 * move. */
static void unquote(char *text)
{
    for (char *at = text; *at; at += *at == '\n') {
        for (; *at && strchr(" \t>|`#*-+", *at); at++) {
            if (strchr("-+", *at) && isdigit((unsigned char)at[1]))
                break;
            *at = ' ';
        }
        at += strcspn(at, "\n");
    }
}

/* Copies a line with its spaces collapsed, and without trailing Markdown marks such as ` and *. */
static void tidy(const char *from, size_t length, char line[static PASTE_LINE_MAX])
{
    size_t used = 0;
    for (size_t i = 0; i < length; i++) {
        if (!isspace((unsigned char)from[i]))
            line[used++] = from[i];
        else if (used > 0 && line[used - 1] != ' ')
            line[used++] = ' ';
    }
    while (used > 0 && strchr(" `*|\\", line[used - 1]))
        used--;
    line[used] = '\0';
}

static void read_line(struct paste *paste, const char *line)
{
    const char *device = text_after(line, "device ");
    const char *driver = text_after(line, "Driver Version: ");
    const char *cuda = text_after(line, "CUDA Driver Version: ");
    /* Both tools' readers are called for every line, because a line that a reader does not
     * recognise ends the table that it was reading. */
    const bool taken = nvbandwidth_read_line(paste, line);
    bandwidthtest_read_line(paste, taken ? "-" : line);
    if (!device || !paste_name_gpu(paste, device))
        paste->listing = false;
    if (driver)
        text_copy(paste->machine.driver, sizeof paste->machine.driver, driver);
    if (cuda)
        text_to_int(cuda, 0, INT32_MAX, &paste->machine.cuda_version);
}

static void read_lines(struct paste *paste, const char *text)
{
    const char *end = text + strlen(text);
    const char *json_end = text;
    for (const char *at = text; at < end && !paste->failed; at++) {
        const size_t length = strcspn(at, "\n");
        const char *start = at + strspn(at, " ");
        char line[PASTE_LINE_MAX];
        paste->line++;
        paste->line_is_cut = at + length == end;
        if (start >= json_end && *start == '{') {
            json_end = read_json(paste, start, end);
        } else if (start >= json_end) {
            tidy(at, MIN(length, sizeof line - 1), line);
            if (line[0])
                read_line(paste, length < sizeof line ? line : "-");
            paste->after_blank = !line[0];
        }
        at += length;
    }
}

bool paste_read(char *text, const char *file, struct runs *runs, struct fault *fault)
{
    if (has_too_many_values(text)) {
        fault_input(fault, "it holds far more values than any report or tool's output does");
        return fault_locate(fault, file, 0);
    }
    struct paste *paste = allocate(1, sizeof *paste);
    paste->runs = runs;
    paste->file = file;
    paste->fault = fault;
    paste->machine.simulated = strstr(text, "SIMULATED") != NULL;
    for (int i = 0; i < GPU_MAX; i++)
        paste->gpus[i] = gpu_info_unknown();
    uncolour(text);
    unquote(text);
    read_lines(paste, text);
    nvbandwidth_finish(paste);
    const bool read = !paste->failed;
    free(paste);
    return read;
}
