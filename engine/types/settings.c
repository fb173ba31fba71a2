#include "engine/types/settings.h"

static const struct term direction_terms[DIRECTION_COUNT] = {
    [DIRECTION_H2D] = {"h2d", "host → GPU"},  [DIRECTION_D2H] = {"d2h", "GPU → host"},
    [DIRECTION_D2D] = {"d2d", "within GPU"},  [DIRECTION_BOTH] = {"both", "both ways"},
    [DIRECTION_PEER] = {"peer", "GPU → GPU"},
};
const struct vocabulary directions = VOCABULARY(direction_terms);

static const struct term memory_terms[MEMORY_COUNT] = {
    [MEMORY_PINNED] = {"pinned", "page-locked by the driver"},
    [MEMORY_PAGEABLE] = {"pageable", "ordinary memory, staged by the driver"},
    [MEMORY_WRITE_COMBINED] = {"write-combined", "pinned, and not cached by the CPU"},
    [MEMORY_REGISTERED] = {"registered", "ordinary memory, page-locked afterwards"},
    [MEMORY_STAGED] = {"staged", "ordinary memory, staged by a pool of threads"},
    [MEMORY_HUGE_PAGES] = {"huge-pages", "huge pages, page-locked afterwards: quick to set up"},
};
const struct vocabulary memory_kinds = VOCABULARY(memory_terms);

const struct memory_traits memory_traits[MEMORY_COUNT] = {
    [MEMORY_PINNED] = {.locked = true, .from_driver = true, .call = "cudaMallocHost"},
    [MEMORY_PAGEABLE] = {.call = "malloc"},
    [MEMORY_WRITE_COMBINED] = {.locked = true,
                               .from_driver = true,
                               .write_combined = true,
                               .call = "cudaHostAlloc"},
    [MEMORY_REGISTERED] = {.locked = true, .call = "cudaHostRegister"},
    [MEMORY_STAGED] = {.staged = true, .call = "malloc + threads"},
    [MEMORY_HUGE_PAGES] = {.locked = true, .huge = true, .call = "madvise + cudaHostRegister"},
};

static const struct term engine_terms[ENGINE_COUNT] = {
    [ENGINE_DMA] = {"dma", "the driver's copy call"},
    [ENGINE_KERNEL] = {"kernel", "a copy kernel"},
    [ENGINE_BATCH] = {"batch", "up to 1024 scattered pieces in one call"},
    [ENGINE_GRAPH] = {"graph", "a run of copies replayed as one CUDA graph"},
};
const struct vocabulary copy_engines = VOCABULARY(engine_terms);

const struct engine_traits engine_traits[ENGINE_COUNT] = {
    [ENGINE_DMA] = {.call = "cudaMemcpyAsync"},
    [ENGINE_KERNEL] = {"a kernel cannot reach %s memory, which is not page-locked",
                       .is_kernel = true, .call = "a kernel"},
    [ENGINE_BATCH] = {"a batch of %s memory would be staged piece by piece, not batched",
                      .batches = true, .call = "cudaMemcpyBatchAsync"},
    [ENGINE_GRAPH] = {"a graph replays only copies that need no CPU, and those of %s memory do",
                      .replays = true, .call = "cudaGraphLaunch"},
};

static const struct term load_terms[LOAD_COUNT] = {
    [LOAD_NONE] = {"none", "no load"},
    [LOAD_COMPUTE] = {"compute", "arithmetic kernels"},
    [LOAD_VRAM] = {"vram", "a copy kernel in GPU memory"},
    [LOAD_H2D] = {"h2d", "copies to the GPU"},
    [LOAD_D2H] = {"d2h", "copies from the GPU"},
    [LOAD_HOST] = {"host", "CPU memory traffic on every core"},
    [LOAD_DESKTOP] = {"desktop", "upload and blend 4K frames 60 times a second"},
    [LOAD_GAME] = {"game", "a kernel of 12 ms, 60 times a second"},
};
const struct vocabulary load_kinds = VOCABULARY(load_terms);

static const struct term pace_terms[PACE_COUNT] = {
    [PACE_FULL] = {"full", "copy all the time"},
    [PACE_GENTLE] = {"gentle", "short bursts that other programs barely feel"},
    [PACE_WATCH] = {"watch", "no copies; show the link's own traffic"},
    [PACE_AUTO] = {"auto", "full, but gentle while another program needs the GPU"},
};
const struct vocabulary paces = VOCABULARY(pace_terms);

static const struct term experiment_terms[EXPERIMENT_COUNT] = {
    [EXPERIMENT_LIVE] = {"live", NULL},       [EXPERIMENT_SIZES] = {"sizes", NULL},
    [EXPERIMENT_LATENCY] = {"latency", NULL}, [EXPERIMENT_OVERLAP] = {"overlap", NULL},
    [EXPERIMENT_HOST] = {"host", NULL},       [EXPERIMENT_PEERS] = {"peers", NULL},
    [EXPERIMENT_DOCTOR] = {"doctor", NULL},   [EXPERIMENT_STALLS] = {"stalls", NULL},
    [EXPERIMENT_RANKING] = {"ranking", NULL}, [EXPERIMENT_TRACE] = {"trace", NULL},
};
const struct vocabulary experiments = VOCABULARY(experiment_terms);

struct settings settings_default(void)
{
    return (struct settings){
        .directions = DIRECTIONS_ALL,
        .size_bytes = 64 * MIB,
        .node = NODE_NEAR,
        .from_bytes = KIB,
        .to_bytes = 256 * MIB,
        .kernel_percent = 80,
    };
}

bool settings_check(const struct settings *settings, struct fault *fault)
{
    const struct memory_traits *memory = &memory_traits[settings->memory];
    const char *needs_locked = engine_traits[settings->engine].needs_locked;
    if (needs_locked && !memory->locked)
        return fault_set(fault, FAULT_INPUT,
                         "Use page-locked memory, such as pinned, or the dma engine.", needs_locked,
                         NAME_OF(memory_kinds, settings->memory));
    if (memory->staged && bit_has(settings->directions, DIRECTION_BOTH))
        return fault_set(fault, FAULT_INPUT, "Choose another direction or memory kind.",
                         "the staging threads move data one way at a time, not both ways at once");
    if (settings->from_bytes > settings->to_bytes)
        return fault_input(fault, "--from is larger than --to");
    return true;
}

bool settings_copy_alike(const struct settings *a, const struct settings *b)
{
    return a->directions == b->directions && a->memory == b->memory && a->engine == b->engine &&
           a->size_bytes == b->size_bytes && a->node == b->node && a->pace == b->pace &&
           a->together == b->together;
}

bool load_bears_on(const struct settings *settings, int gpu)
{
    return settings->load == LOAD_HOST ||
           (settings->load != LOAD_NONE && settings->load_gpu == gpu);
}

uint64_t settings_directions(const struct settings *settings)
{
    if (settings->pace == PACE_WATCH)
        return DIRECTIONS_HOST;
    const bool both = bit_has(settings->directions, DIRECTION_BOTH);
    return both ? DIRECTIONS_HOST | BIT(DIRECTION_BOTH) : settings->directions & DIRECTIONS_ALL;
}

const char *direction_title(enum direction direction)
{
    static const char *const titles[DIRECTION_COUNT] = {"H2D", "D2H", "D2D", "Sum", "Peer"};
    return titles[direction];
}

struct label directions_name(uint64_t set)
{
    if (set == DIRECTIONS_ALL)
        return label("all");
    struct label name = {""};
    FOR_EACH_BIT (direction, set & (BIT(DIRECTION_COUNT) - 1))
        text_join(name.text, sizeof name.text, ",", NAME_OF(directions, direction));
    return name;
}

bool directions_parse(const char *text, uint64_t *set, struct fault *fault)
{
    uint64_t read = 0;
    bool known = true;
    struct label item;
    for (const char *list = text; known && text_next_item(&list, &item);) {
        const int found = vocabulary_find(&directions, item.text);
        if (text_same(item.text, "all"))
            read |= DIRECTIONS_ALL;
        else if (found >= 0 && found < LIVE_DIRECTION_COUNT)
            read |= BIT(found);
        else
            known = false;
    }
    if (!known || (bit_has(read, DIRECTION_BOTH) && bit_count(read) > 1))
        return fault_input(fault, "'%.40s' is not all, both, or a list of h2d, d2h and d2d", text);
    *set = read;
    return true;
}

struct label node_name(int32_t node)
{
    switch (node) {
    case NODE_NEAR: return label("near");
    case NODE_FAR: return label("far");
    case NODE_OFF: return label("off");
    case NODE_UNKNOWN: return label("-");
    default: return label("%d", node);
    }
}

bool node_parse(const char *text, int32_t *node, struct fault *fault)
{
    for (int32_t named = NODE_OFF; named <= NODE_NEAR; named++) {
        if (text_same(text, node_name(named).text)) {
            *node = named;
            return true;
        }
    }
    return text_to_int(text, 0, NODE_MAX - 1, node) ||
           fault_input(fault, "'%.40s' is not near, far, off or a node from 0 to %d", text,
                       NODE_MAX - 1);
}
