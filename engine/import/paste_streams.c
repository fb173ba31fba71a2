/* simpleStreams, which times a D2H copy and a kernel in milliseconds: alone, one after the other,
 * and split over streams. */
#include "engine/base/units.h"
#include "engine/import/paste.h"

#include <math.h>
#include <string.h>

/* The sample fixes its size before it scales the array down for a small GPU, so any other
 * array_size does not tell how much was copied. */
#define UNSCALED_ARRAY_SIZE "16777216"

/* The time after a name such as "memcopy:", which has two decimals; or 0. */
static double time_ms_after(const char *line, const char *name)
{
    const char *rest = text_after(line, name);
    struct label word;
    double time_ms = 0;
    paste_next_word(rest ? rest + strspn(rest, " ") : "", &word);
    const char *point = strpbrk(word.text, ".,");
    return point && strlen(point) == 3 && paste_number(word.text, &time_ms) && time_ms < 1e9
               ? time_ms
               : 0;
}

static struct copy_spec spec_of(const struct streams_run *run)
{
    struct copy_spec spec = paste_spec(DIRECTION_D2H);
    spec.size_bytes = run->size_bytes;
    spec.memory = run->registered ? MEMORY_REGISTERED : MEMORY_PINNED;
    return spec;
}

static void read_copy(struct paste *paste, double copy_ms)
{
    struct streams_run *run = &paste->streams;
    run->copy_ms = copy_ms;
    run->kernel_ms = run->sequence_ms = 0;
    paste->table_number++;
    if (copy_ms == 0)
        paste_remark(paste, paste->line, "this is not a time with two decimals, and was not read");
    else if (run->size_bytes == 0)
        paste_remark(paste, paste->line,
                     "no line says how much simpleStreams allocated, so this gives no rate");
    else
        paste_add_rate(paste, paste->last_gpu, 1, spec_of(run),
                       (double)run->size_bytes / (copy_ms * 1e6));
}

static void read_overlap(struct paste *paste, int32_t streams, double streams_ms)
{
    const struct streams_run *run = &paste->streams;
    if (run->copy_ms == 0 || run->kernel_ms == 0 || run->sequence_ms == 0 || streams_ms == 0 ||
        bit_count((uint64_t)streams) != 1) {
        paste_remark(paste, paste->line,
                     "one of simpleStreams's four times is missing, so its overlap was not read");
        return;
    }
    if (paste->model && paste->model->gpus[paste->last_gpu] &&
        paste->model->gpus[paste->last_gpu]->overlap[OVERLAP_COPY].streams)
        paste->model = NULL;
    struct model *model = paste_run_with(paste, paste->last_gpu);
    const int64_t copy_ns = llround(run->copy_ms * 1e6);
    const int64_t kernel_ns = llround(run->kernel_ms * 1e6);
    const struct overlap rows[] = {
        {spec_of(run), OVERLAP_COPY, copy_ns, copy_ns, 1},
        {spec_of(run), OVERLAP_KERNEL, kernel_ns, kernel_ns, 1},
        {spec_of(run), OVERLAP_SEQUENCE, llround(run->sequence_ms * 1e6), copy_ns + kernel_ns, 1},
        {spec_of(run), (enum overlap_row)(OVERLAP_SEQUENCE + bit_next((uint64_t)streams, 0)),
         llround(streams_ms * 1e6), overlap_expected_ns(copy_ns, kernel_ns, streams), streams},
    };
    for (size_t i = 0; model && i < COUNT_OF(rows); i++)
        model_fold(model, &(struct event){
                              .type = EVENT_OVERLAP, .gpu = paste->last_gpu, .overlap = rows[i]});
}

static void read_setup(struct paste *paste, const char *line)
{
    struct streams_run *run = &paste->streams;
    const char *amount = text_find(line, "() allocating ");
    const char *device = text_after(line, "Device: <");
    double mib = 0;
    const char *unit = amount ? parse_decimal(amount + strlen("() allocating "), &mib) : NULL;
    if (unit && text_after(unit, "Mbytes") && mib >= 1 && mib < 1e6)
        run->size_bytes = (uint64_t)(mib * MIB);
    if (text_same(line, "array_size = " UNSCALED_ARRAY_SIZE))
        run->size_bytes = 64 * MIB;
    run->registered |= text_after(line, "cudaHostRegister() registering") != NULL;
    if (device && text_find(device, "> canMapHostMemory"))
        paste_name_gpu(paste, label("0: %.*s", (int)strcspn(device, ">"), device).text);
    if ((text_after(line, "CUDA error at ") && text_find(line, "simpleStreams")) ||
        text_after(line, "Result check FAILED"))
        paste_run_failed(paste, "simpleStreams");
}

static bool read_line(struct paste *paste, const char *line)
{
    struct streams_run *run = &paste->streams;
    struct label word;
    const char *rest = paste_next_word(line, &word);
    int32_t streams = 0;
    if (text_after(line, "memcopy:")) {
        read_copy(paste, time_ms_after(line, "memcopy:"));
    } else if (run->copy_ms > 0 && text_after(line, "kernel:")) {
        run->kernel_ms = time_ms_after(line, "kernel:");
    } else if (text_after(line, "non-streamed:")) {
        run->sequence_ms = time_ms_after(line, "non-streamed:");
    } else if (text_after(rest, "streams:") && text_to_int(word.text, 2, STREAM_MAX, &streams)) {
        read_overlap(paste, streams, time_ms_after(rest, "streams:"));
        *run = (struct streams_run){0};
    } else {
        read_setup(paste, line);
        return false;
    }
    return true;
}

const struct paste_format streams_format = {read_line, NULL};
