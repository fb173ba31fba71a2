/* bwscope load: the built-in load, by hand or as the child of another bwscope. */
#include "engine/measure/load.h"
#include "cli/options.h"
#include "cli/print/output.h"
#include "cli/stop.h"
#include "cli/watchdog.h"
#include "engine/base/units.h"
#include "engine/device/machine.h"
#include "engine/device/selection.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* The parent speaks ten times a second, so after this long it has been stopped. */
#define PARENT_SILENT_NS (400 * NS_PER_MS)

/* Waits while the parent is stopped. False when it has gone. */
static bool parent_is_there(int64_t *heard_ns)
{
    for (;;) {
        const bool silent = monotonic_ns() - *heard_ns > PARENT_SILENT_NS;
        char beats[256];
        if (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, silent ? -1 : 0) > 0) {
            *heard_ns = monotonic_ns();
            return read(STDIN_FILENO, beats, sizeof beats) > 0;
        }
        if (!silent)
            return true;
    }
}

static void wait_until(struct machine *machine, int64_t time_ns, int64_t began_ns, bool paced)
{
    if (machine_has_virtual_clock(machine))
        machine->ops->set_clock(machine, time_ns);
    const int64_t left_ns = time_ns - (monotonic_ns() - began_ns);
    if (paced && left_ns > 0)
        nanosleep(&(struct timespec){left_ns / NS_PER_S, left_ns % NS_PER_S}, NULL);
}

static void work(const struct options *options, struct load *load, struct watchdog *watchdog,
                 struct fault *fault)
{
    struct machine *machine = load->machine;
    const int64_t duration_ns = options->engine.duration_ns;
    const int64_t end_ns = duration_ns ? machine_now(machine) + duration_ns : NEVER;
    const int64_t began_ns = monotonic_ns() - machine_now(machine);
    int64_t heard_ns = monotonic_ns();
    while (machine_now(machine) < end_ns) {
        watchdog_feed(watchdog, true);
        const bool goes_on =
            options->tethered ? parent_is_there(&heard_ns) : !watchdog_stop_was_asked(watchdog);
        watchdog_feed(watchdog, false);
        if (!goes_on)
            return;
        const int64_t next_ns = load_step(load, fault);
        if (next_ns == STEP_DONE)
            return;
        wait_until(machine, MAX(next_ns, machine_now(machine)), began_ns,
                   !options->demo || !duration_ns);
    }
}

static void run(const struct options *options, enum load_kind kind, struct machine *machine,
                struct watchdog *watchdog, struct fault *fault)
{
    struct inventory *inventory = allocate(1, sizeof *inventory);
    uint64_t gpus = 1;
    const bool found = machine->ops->probe(machine, inventory, fault);
    if (kind == LOAD_HOST)
        fault->kind = FAULT_NONE;
    else if (found &&
             select_gpus(inventory, options->engine.gpus ? options->engine.gpus : "0", &gpus,
                         fault) &&
             bit_count(gpus) > 1)
        fault_input(fault, "--gpu: a load runs on one GPU; start one for each");

    struct load load = {.machine = machine};
    const int gpu = bit_next(gpus, 0);
    if (fault->kind == FAULT_NONE &&
        load_init(&load, kind, machine, inventory, gpu, options->engine.force, fault)) {
        if (!options->tethered)
            print_warning("%s%s load on %s; Ctrl-C stops it", options->demo ? "SIMULATED " : "",
                          NAME_OF(load_kinds, kind),
                          kind == LOAD_HOST ? "every core" : label("GPU %d", gpu).text);
        work(options, &load, watchdog, fault);
    }
    load_finish(&load);
    free(inventory);
}

int command_load(const struct options *options)
{
    const struct vocabulary real_loads = {load_kinds.terms + 1, load_kinds.count - 1};
    struct fault fault = {FAULT_NONE};
    const int kind = 1 + parse_choice(&real_loads, options->arguments[0], &fault);
    prctl(PR_SET_NAME, "bwscope-load");
    struct machine *machine = kind > 0 ? machine_create(options->demo, &fault) : NULL;
    if (!options->tethered)
        stop_catch_signals();
    if (machine) {
        struct watchdog watchdog;
        watchdog_init(&watchdog, options->tethered);
        run(options, (enum load_kind)kind, machine, &watchdog, &fault);
        machine->ops->destroy(machine);
        watchdog_finish(&watchdog);
    }
    if (fault.kind != FAULT_NONE)
        print_fault(&fault);
    return (int)exit_status_of(&fault);
}
