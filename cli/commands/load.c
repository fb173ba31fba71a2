/* bwscope load: the built-in load, by hand or as the child of another bwscope.
 *
 * The load runs as an actor, so that this thread can end it, or report it hung, while it is stuck
 * in the driver. */
#include "engine/measure/load.h"
#include "cli/options.h"
#include "cli/print/output.h"
#include "engine/device/machine.h"
#include "engine/device/selection.h"
#include "engine/measure/actor.h"
#include "engine/os/clock.h"
#include "engine/os/files.h"
#include "engine/os/process.h"
#include "engine/os/stop.h"

#include <stdlib.h>

#define LOOK_EVERY_NS (20 * NS_PER_MS)

struct loader {
    struct actor actor;
    const struct options *options;
    enum load_kind kind;
    atomic_bool resting; /* the parent is stopped */
    atomic_bool ended;
    /* Only the actor's thread may touch the fields below, until it has been joined. */
    struct inventory inventory;
    struct load load;
    struct fault fault;
    int64_t end_ns; /* 0 until the load has started */
};

size_t load_child_command(enum load_kind kind, int gpu,
                          struct label words[static LOAD_COMMAND_MAX_WORDS])
{
    size_t count = 0;
    words[count++] = label("bwscope");
    words[count++] = label("%s", commands[COMMAND_LOAD].name);
    words[count++] = label("%s", NAME_OF(load_kinds, kind));
    words[count++] = label("--gpu=%d", gpu);
    words[count++] = label("--tethered");
    return count;
}

static bool start(struct loader *loader)
{
    const struct options *options = loader->options;
    struct machine *machine = loader->actor.machine;
    struct fault *fault = &loader->fault;
    const bool on_host = loader->kind == LOAD_HOST;
    uint64_t gpus = 1;
    const bool found = machine->ops->probe(machine, &loader->inventory, fault);
    if (on_host)
        fault->kind = FAULT_NONE;
    else if (found &&
             select_gpus(&loader->inventory, options->engine.gpus ? options->engine.gpus : "0",
                         &gpus, fault) &&
             bit_count(gpus) > 1)
        fault_input(fault, "--gpu: a load runs on one GPU; start one for each");

    const int gpu = bit_next(gpus, 0);
    if (fault->kind != FAULT_NONE ||
        !load_init(&loader->load, loader->kind, machine, &loader->inventory, gpu,
                   options->engine.force, fault))
        return false;
    if (!options->tethered)
        print_warning("%s%s load on %s; Ctrl-C stops it", options->demo ? "SIMULATED " : "",
                      NAME_OF(load_kinds, loader->kind),
                      on_host ? "every core" : label("GPU %d", gpu).text);
    const int64_t duration_ns = options->engine.duration_ns;
    loader->end_ns = duration_ns ? machine_now(machine) + duration_ns : NEVER;
    loader->actor.timeout_ns = on_host ? NEVER : STEP_TIMEOUT_NS;
    return true;
}

static int64_t step(void *context)
{
    struct loader *loader = context;
    if (loader->ended || loader->resting)
        return NEVER;
    const bool goes_on =
        (loader->end_ns || start(loader)) && machine_now(loader->actor.machine) < loader->end_ns;
    const int64_t next_ns = goes_on ? load_step(&loader->load, &loader->fault) : STEP_DONE;
    loader->ended = next_ns == STEP_DONE;
    return loader->ended ? NEVER : next_ns;
}

static void finish(void *context)
{
    load_finish(&((struct loader *)context)->load);
}

/* Waits up to LOOK_EVERY_NS for a heartbeat byte from the parent, and pauses the load once none has
 * come for HEARTBEAT_SILENCE_NS. Returns false when the parent has exited. */
static bool hear_parent(struct loader *loader, int64_t *heard_ns)
{
    char beats[256];
    if (file_await_input(STANDARD_INPUT, LOOK_EVERY_NS)) {
        *heard_ns = monotonic_ns();
        if (file_read(STANDARD_INPUT, beats, sizeof beats) <= 0)
            return false;
    }
    const bool silent = monotonic_ns() - *heard_ns > HEARTBEAT_SILENCE_NS;
    if (atomic_exchange(&loader->resting, silent) && !silent)
        actor_wake(&loader->actor);
    return true;
}

/* False if the load hangs. */
static bool supervise(struct loader *loader)
{
    const struct options *options = loader->options;
    struct actor *actor = &loader->actor;
    const bool is_virtual = machine_has_virtual_clock(actor->machine);
    const int64_t began_ns = monotonic_ns();
    struct heartbeat heartbeat = {0};
    for (int64_t heard_ns = began_ns; !loader->ended && !stop_was_asked();) {
        /* A simulation with a --duration runs as fast as it can, not in real time. */
        if (is_virtual &&
            (options->engine.duration_ns || actor_due_ns(actor) <= monotonic_ns() - began_ns))
            actor_step_at(actor, actor_due_ns(actor));
        else if (!options->tethered)
            sleep_ns(LOOK_EVERY_NS);
        else if (!hear_parent(loader, &heard_ns))
            break;
        const int64_t now_ns = machine_now(actor->machine);
        heartbeat_beat(&heartbeat, now_ns);
        if (actor_is_hung(actor, now_ns, heartbeat.resumed_ns))
            return false;
    }
    return true;
}

static int report(const struct options *options, const struct fault *fault)
{
    if (fault->kind != FAULT_NONE && options->tethered)
        fprintf(stderr, "%s\n", fault->cause);
    else if (fault->kind != FAULT_NONE)
        print_fault(fault);
    return (int)exit_status_of(fault);
}

int command_load(const struct options *options)
{
    _Static_assert(LOAD_NONE == 0, "the loads that can be named follow it");
    const struct vocabulary real_loads = {load_kinds.terms + 1, load_kinds.count - 1};
    struct fault fault = {FAULT_NONE};
    const int kind = 1 + parse_choice(&real_loads, options->arguments[0], &fault);
    struct machine *machine = kind > 0 ? machine_create(options->demo, &fault) : NULL;
    if (!machine)
        return report(options, &fault);
    process_set_name("bwscope-load");
    stop_catch_signals();

    struct loader *loader = allocate(1, sizeof *loader);
    loader->options = options;
    loader->kind = (enum load_kind)kind;
    actor_init(&loader->actor, machine, step, loader);
    loader->actor.finish = finish;
    loader->actor.timeout_ns = PROBE_TIMEOUT_NS;
    if (!actor_start(&loader->actor))
        loader->fault = fault_no_thread;
    else if (!supervise(loader))
        process_end(report(options, &fault_hung));
    actor_ask_to_stop(&loader->actor);
    if (!actor_join(&loader->actor, monotonic_ns() + STOP_TIMEOUT_NS))
        process_end(loader->ended ? report(options, &loader->fault) : EXIT_DONE);
    fault = loader->fault;
    wakeup_destroy(loader->actor.wakeup);
    machine->ops->destroy(machine);
    free(loader);
    return report(options, &fault);
}
