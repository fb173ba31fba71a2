#include "engine/measure/load.h"

#include <math.h>

/* Short enough for a GPU that drives a display to stay smooth. */
#define KERNEL_NS NS_PER_MS
enum { CALLS_PER_BATCH = 8, FIRST_ROUNDS = 256 };

static const struct recipe {
    enum direction direction;
    enum copy_engine engine;
    uint64_t size_bytes;
} recipes[LOAD_COUNT] = {
    [LOAD_VRAM] = {DIRECTION_D2D, ENGINE_KERNEL, 256 * MIB},
    [LOAD_H2D] = {DIRECTION_H2D, ENGINE_DMA, 64 * MIB},
    [LOAD_D2H] = {DIRECTION_D2H, ENGINE_DMA, 64 * MIB},
    [LOAD_DESKTOP] = {DIRECTION_H2D, ENGINE_DMA, DESKTOP_FRAME_BYTES},
};

bool load_init(struct load *load, enum load_kind kind, struct machine *machine,
               const struct inventory *inventory, int gpu, bool force, struct fault *fault)
{
    const struct recipe *recipe = &recipes[kind];
    *load = (struct load){
        .kind = kind, .machine = machine, .inventory = inventory, .rounds = FIRST_ROUNDS};
    load->task.buffer_set.host_budget = load->host.budget = &load->host_budget;
    load->task.job = (struct job){
        .spec = {.engine = recipe->engine,
                 .size_bytes = recipe->size_bytes,
                 .peer = -1,
                 .hot = true},
        .directions = BIT(recipe->direction) | (kind == LOAD_DESKTOP ? BIT(DIRECTION_D2D) : 0),
        .node = NODE_UNKNOWN,
        .samples = UINT32_MAX,
        .force = force,
        .kernels = BIT(HOST_TRIAD),
    };
    if (kind == LOAD_HOST)
        return true;
    struct device *device = budget_open_gpu(machine, &inventory->gpus[gpu], gpu, force, fault);
    load->task.device = device;
    if (!device)
        return false;
    if (recipe->size_bytes)
        buffer_set_prepare(&load->task.buffer_set, device, inventory, &load->task.job);
    *fault = device->fault;
    return !device_failed(device);
}

/* One batch is queued while the one before it runs, so the GPU never rests. */
static void run_batch(struct load *load)
{
    struct device *device = load->task.device;
    for (int i = 0; i < CALLS_PER_BATCH; i++) {
        if (load->kind == LOAD_COMPUTE)
            device->ops->compute(device, 0, load->rounds);
        else
            task_copy(&load->task, 0, recipes[load->kind].direction);
    }
    const unsigned batch = load->batches++;
    device->ops->timestamp(device, 0, (int)(batch % 3));
    device->ops->submit(device, 0);
    if (batch < 2)
        return;
    device->ops->await(device, (int)((batch - 1) % 3));
    const int64_t elapsed_ns =
        device->ops->between_ns(device, (int)((batch - 2) % 3), (int)((batch - 1) % 3));
    /* Steer the kernel's length towards 1 ms in small moves, since each change shows only two
     * batches later. */
    const double factor = (double)(CALLS_PER_BATCH * KERNEL_NS) / fmax((double)elapsed_ns, 1);
    load->rounds = (uint32_t)CLAMP(load->rounds * pow(factor, 0.3), 16, 1e6);
}

static int64_t draw_frame(struct load *load)
{
    struct device *device = load->task.device;
    struct buffer *const *buffers = load->task.buffer_set.buffers;
    if (load->kind == LOAD_GAME) {
        device->ops->hold(device, 0, GAME_HOLD_NS);
    } else {
        task_copy(&load->task, 0, DIRECTION_H2D);
        device->ops->blend(device, 0, buffers[BUFFER_SECOND], buffers[BUFFER_FIRST],
                           DESKTOP_FRAME_BYTES / 4);
    }
    device->ops->timestamp(device, 0, 0);
    device->ops->await(device, 0);
    /* Frames keep to a fixed beat. A late one starts at once, and missed ones are not made up. */
    load->next_frame_ns =
        MAX(load->next_frame_ns + LOAD_FRAME_NS, device_now(device) - LOAD_FRAME_NS);
    return MAX(load->next_frame_ns, STEP_AGAIN);
}

int64_t load_step(struct load *load, struct fault *fault)
{
    if (load->kind == LOAD_HOST)
        return host_meter_step(&load->host, load->machine, &load->inventory->machine, &load->task,
                               fault);
    int64_t next_ns = STEP_AGAIN;
    if (load->kind == LOAD_DESKTOP || load->kind == LOAD_GAME)
        next_ns = draw_frame(load);
    else
        run_batch(load);
    *fault = load->task.device->fault;
    return device_failed(load->task.device) ? STEP_DONE : next_ns;
}

void load_finish(struct load *load)
{
    struct device *device = load->task.device;
    host_meter_finish(&load->host, load->machine);
    if (!device)
        return;
    buffer_set_release(&load->task.buffer_set, device);
    device->ops->close(device);
}
