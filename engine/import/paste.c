#include "engine/import/paste.h"

#include "engine/base/units.h"
#include "engine/formats/report.h"
#include "engine/import/paste_text.h"
#include "engine/model/cards.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

void paste_remark(struct paste *paste, int64_t line, const char *format, ...)
{
    struct sentence remark;
    FORMAT_INTO(remark.text, sizeof remark.text, format);
    runs_remark(paste->runs, paste->file, line, remark.text);
}

void paste_remark_unattributed(struct paste *paste, int64_t line, const char *reason)
{
    paste_remark(paste, line, "unattributed table, not read: %s", reason);
    paste->unread_line = paste->unread_line ? paste->unread_line : line;
}

void paste_fail(struct paste *paste)
{
    fault_locate(paste->fault, paste->file, paste->line);
    paste->failed = true;
}

struct copy_spec paste_spec(enum direction direction)
{
    const struct settings settings = settings_default();
    struct copy_spec spec = copy_spec_from(&settings, direction);
    spec.size_bytes = 0;
    return spec;
}

const char *paste_address(const char *text, struct gpu_info *gpu)
{
    const size_t length = strspn(text, "0123456789abcdefABCDEF:");
    const size_t tail = strlen("00:00");
    if (length < tail || text[length - 3] != ':' ||
        (length > tail && (length < tail + 5 || text[length - tail - 1] != ':')))
        return NULL;
    const bool has_function = text[length] == '.' && isdigit((unsigned char)text[length + 1]);
    text_format(gpu->pci, sizeof gpu->pci, "%.4s:%.5s.%c",
                length > tail ? text + length - tail - 5 : "0000", text + length - tail,
                has_function ? text[length + 1] : '0');
    for (char *at = gpu->pci; *at; at++)
        *at = ascii_lower(*at);
    return text + length + (has_function ? 2 : 0);
}

/* Cuts " (00000000:10:00)" from a name, with the host's name that may follow it. */
static void take_address(char *name, struct gpu_info *gpu)
{
    for (char *open = strstr(name, " ("); open; open = strstr(open + 1, " (")) {
        if (paste_address(open + 2, gpu)) {
            *open = '\0';
            return;
        }
    }
}

void paste_name_host(struct paste *paste, const char *host)
{
    paste->origin = label("%zu %.40s", paste->first_run, host);
    paste->host = label("%s", host);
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
    gpu->confidential = paste->confidential;
    paste->machine.simulated |= strstr(gpu->name, " (SIMULATED)") != NULL;
    paste->machine.gpu_count = paste->listed_line && paste->lines_read - paste->listed_line <= 1
                                   ? paste->machine.gpu_count + 1
                                   : 1;
    paste->last_gpu = index;
    paste->listed_line = paste->lines_read;
    return true;
}

static void read_report(struct paste *paste, const json_t *report, int64_t line)
{
    struct model *model = runs_add(paste->runs, paste->file, line, paste->fault);
    if (!model || !report_read(report, model, paste->fault))
        paste_fail(paste);
    else if (json_is_object(json_object_get(report, "trace")))
        paste->runs->items[paste->runs->count - 1].trace =
            json_deep_copy(json_object_get(report, "trace"));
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
    } else if (!paste->after_damaged_json) {
        paste_remark(paste, paste->line,
                     "this JSON is neither a bwscope report nor nvbandwidth's, and was not read");
    }
}

/* jansson builds a whole document in memory, at 200 bytes or more for each object and 40 for each
 * number, and a line takes as much. No report within the limit on a file's size comes near these
 * counts. */
static bool has_too_many_values(const char *text)
{
    enum { CONTAINERS_MAX = 200000, SEPARATORS_MAX = 2000000 };
    size_t containers = 0;
    size_t separators = 0;
    for (; *text; text++) {
        containers += *text == '{' || *text == '[';
        separators += *text == ',' || *text == '\n';
    }
    return containers > CONTAINERS_MAX || separators > SEPARATORS_MAX;
}

/* Reads the JSON object that starts at `text`, and returns where it ends or goes wrong. */
static const char *read_json(struct paste *paste, const char *text, const char *end)
{
    json_error_t error;
    json_t *document = json_loadb(text, (size_t)(end - text), JSON_DISABLE_EOF_CHECK, &error);
    if (document) {
        read_document(paste, document);
    } else {
        paste_remark(paste, paste->line + MAX(error.line, 1) - 1,
                     "this JSON is damaged (%s), and was not read", error.text);
        paste->after_damaged_json = true;
    }
    json_decref(document);
    return text + CLAMP(error.position, 1, end - text);
}

/* The length of the characters outside ASCII at `at`, unless they are part of a word. Forums leave
 * such signs where there were spaces, most often "Â". */
static size_t stray_bytes(const char *line, size_t at, size_t length)
{
    size_t end = at;
    while (end < length && (unsigned char)line[end] >= 0x80)
        end++;
    const bool in_word = (at > 0 && isalpha((unsigned char)line[at - 1])) ||
                         (end < length && isalpha((unsigned char)line[end]));
    return in_word || (at == 0 && end == length) ? 0 : end - at;
}

/* Copies a line with its spaces collapsed, and without trailing Markdown marks such as ` and *. */
static void tidy(const char *from, size_t length, char line[static PASTE_LINE_MAX])
{
    size_t used = 0;
    for (size_t i = 0; i < length; i++) {
        const size_t stray =
            i > 0 && (unsigned char)from[i - 1] >= 0x80 ? 0 : stray_bytes(from, i, length);
        i += stray ? stray - 1 : 0;
        if (!stray && !isspace((unsigned char)from[i]))
            line[used++] = from[i];
        else if (used > 0 && line[used - 1] != ' ')
            line[used++] = ' ';
    }
    while (used > 0 && strchr(" `*|\\", line[used - 1]))
        used--;
    line[used] = '\0';
}

static const struct paste_format *const paste_formats[] = {
#define X(name) &name##_format,
    PASTE_FORMATS(X)
#undef X
};

/* What a shell prints when a signal has ended a program. */
static bool tells_of_crash(const char *line)
{
    static const char *const words[] = {"Segmentation fault", "Bus error", "Aborted", "Killed"};
    bool crash = text_find(line, "(core dumped)") != NULL;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        crash |= text_same(line, words[i]);
    return crash;
}

/* The last words of NVIDIA's samples, as they have been worded over the years. */
static bool tells_of_failure(const char *line)
{
    return text_same(line, "FAILED") || text_same(line, "Test failed") ||
           text_same(line, "Test failed!") ||
           (text_after(line, "&&&& ") && text_find(line, "FAILED")) ||
           (text_find(line, "test results...") && text_find(line, "FAILED"));
}

static void note_unlinked_card(struct paste *paste, const char *line)
{
    const char *name = strstr(line, "NVIDIA ");
    if (!name)
        return;
    const char *model = name + strlen("NVIDIA ");
    const struct label card = label("NVIDIA %.*s", (int)strcspn(model, " ,;()"), model);
    if (card_by_name(card.text).attachment != ATTACHED_PCIE)
        paste->unlinked_card = card;
}

static void read_line(struct paste *paste, const char *line)
{
    const char *device = text_after(line, "device ");
    const char *driver = text_after(line, "Driver Version: ");
    const char *cuda = text_after(line, "CUDA Driver Version: ");
    bool taken = false;
    paste->lines_read++;
    for (size_t i = 0; i < COUNT_OF(paste_formats); i++) {
        taken |= paste_formats[i]->read_line(paste, taken ? "-" : line);
        paste->untidied = taken ? "" : paste->untidied;
    }
    if (paste->model && !paste->run_has_ended && tells_of_crash(line))
        paste_run_failed(paste, "the shell");
    if (paste->model && !taken && tells_of_failure(line))
        paste_run_failed(paste, "the test");
    note_unlinked_card(paste, line);
    if (device)
        paste_name_gpu(paste, device);
    if (driver)
        text_copy(paste->machine.driver, sizeof paste->machine.driver, driver);
    if (cuda)
        text_to_int(cuda, 0, INT32_MAX, &paste->machine.cuda_version);
}

static void read_lines(struct paste *paste, const struct paste_stream *stream)
{
    const char *end = stream->text + strlen(stream->text);
    const char *json_end = stream->text;
    const int64_t *number = stream->lines;
    for (const char *at = stream->text; at < end && !paste->failed; at++) {
        const size_t length = strcspn(at, "\n");
        char line[PASTE_LINE_MAX];
        paste->line = *number++;
        paste->line_is_cut = at + length == end;
        if (at >= json_end && *at == '{') {
            json_end = read_json(paste, at, end);
        } else if (at >= json_end) {
            tidy(at, MIN(length, sizeof line - 1), line);
            paste->untidied = length < sizeof line ? at : "";
            if (line[0])
                read_line(paste, length < sizeof line ? line : "-");
            paste->after_blank = !line[0];
        }
        at += length;
    }
}

/* `context` is the file's paste, which is cleared for each writer from its member `line` on. */
static bool read_stream(void *context, const struct paste_stream *stream)
{
    struct paste *paste = context;
    memset(&paste->line, 0, sizeof *paste - offsetof(struct paste, line));
    paste->first_run = paste->runs->count;
    paste_name_host(paste, "");
    paste->smi.reading.info = paste->lspci.reading.info = gpu_info_unknown();
    for (int i = 0; i < GPU_MAX; i++)
        paste->gpus[i] = gpu_info_unknown();
    read_lines(paste, stream);
    for (size_t i = 0; i < COUNT_OF(paste_formats); i++)
        if (paste_formats[i]->finish)
            paste_formats[i]->finish(paste);
    paste_attach_links(paste);
    for (size_t i = paste->first_run; i < paste->runs->count; i++) {
        struct run *run = &paste->runs->items[i];
        run->prefix = stream->prefix;
        run->unread_line = paste->unread_line;
    }
    return !paste->failed;
}

bool paste_read(char *text, const char *file, struct runs *runs, struct fault *fault)
{
    if (has_too_many_values(text)) {
        fault_input(fault,
                    "it holds far more lines or values than any report or tool's output does");
        return fault_locate(fault, file, 0);
    }
    struct paste *paste = allocate(1, sizeof *paste);
    paste->runs = runs;
    paste->file = file;
    paste->fault = fault;
    paste_text_split(text, read_stream, paste);
    const bool read = !paste->failed;
    free(paste);
    return read;
}
