#include "engine/measure/task.h"

#include "engine/base/random.h"
#include "engine/base/units.h"

enum { CHECK_STRETCHES = 3 };
/* Small, because the CPU reads write-combined memory at tens of MB/s. */
#define CHECK_STRETCH_BYTES (16 * KIB)

/* Chooses what to compare: the copy's first 16 KiB, its last, and a stretch that moves from one
 * check to the next. Small copies, and with `check_all` all but write-combined ones, are compared
 * in whole pieces. Returns the number of stretches. */
static size_t choose_stretches(const struct copy *copy, const struct job *job, uint64_t seed,
                               struct span stretches[static CHECK_STRETCHES])
{
    const uint64_t size = copy->size_bytes;
    const bool whole = (job->check_all && !memory_traits[job->spec.memory].write_combined) ||
                       size <= CHECK_STRETCHES * CHECK_STRETCH_BYTES;
    const uint64_t length = whole ? size : CHECK_STRETCH_BYTES;
    const uint64_t piece = random_next(&seed) % copy->pieces;
    stretches[0] = (struct span){NULL, 0, length};
    stretches[1] = (struct span){NULL, (copy->pieces - 1) * copy->stride + size - length, length};
    stretches[2] = (struct span){
        NULL, piece * copy->stride + random_next(&seed) % (size - length + 1), length};
    return whole && copy->pieces == 1 ? 1 : CHECK_STRETCHES;
}

int64_t check_copy(struct task *task, enum direction direction)
{
    struct device *device = task->device;
    const struct job *job = &task->job;
    const struct copy copy = buffer_set_first_copy(&task->buffer_set, job, direction);
    const uint64_t seed = ++task->checks;
    struct span stretches[CHECK_STRETCHES];
    const size_t count = choose_stretches(&copy, job, seed, stretches);
    for (size_t i = 0; i < count; i++) {
        stretches[i].buffer = copy.from;
        device->ops->fill(device, stretches[i], seed);
        stretches[i].buffer = copy.to;
        device->ops->fill(device, stretches[i], ~seed);
    }
    struct graph *graph =
        engine_traits[copy.engine].replays ? device->ops->record(device, &copy, 1) : NULL;
    const int64_t start_ns = device_now(device);
    if (graph)
        device->ops->replay(device, 0, graph);
    else
        device->ops->copy(device, 0, &copy);
    device->ops->drain(device, 0);
    const int64_t elapsed_ns = device_now(device) - start_ns;
    device->ops->release_graph(device, graph);
    for (size_t i = 0; i < count; i++)
        if (!device->ops->verify(device, stretches[i], seed) && !device_failed(device))
            fault_set(&device->fault, FAULT_CORRUPT,
                      "Do not trust this GPU's results: check its seating, riser and memory.",
                      "a %s %s copy delivered wrong data", format_size(copy.size_bytes).text,
                      direction_title(direction));
    return elapsed_ns;
}
