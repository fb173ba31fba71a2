#include "engine/device/sim/programs.h"

#include <math.h>

/* A real OpenGL frame takes the GPU twice: briefly to clear the screen, and a time slice later to
 * draw. */
#define CLEAR_NS (430 * NS_PER_US)
#define DRAW_AFTER_NS (2430 * NS_PER_US)
#define LINK_SLICE_NS (1050 * NS_PER_US)
#define DESKTOP_HOLD_NS (670 * NS_PER_US)
/* However much a scenario asks for, a little time is left for others. */
#define MAX_SHARE 0.95

/* A resource is taken for `length_ns` of every `period_ns`, starting at `offset_ns`. */
struct beat {
    int64_t period_ns, offset_ns, length_ns;
};
enum { BEATS_PER_PROGRAM = 2 };

int programs_on(const struct world *world, int gpu,
                struct scenario_process programs[static PROCESS_MAX])
{
    int count = 0;
    if (world->load != LOAD_NONE && world->load != LOAD_HOST && world->load_gpu == gpu &&
        world->now_ns >= world->load_works_ns)
        programs[count++] = (struct scenario_process){
            "bwscope-load",
            gpu,
            world->load,
            .pid = LOAD_PID,
            .memory_bytes = 400 * MIB,
            .frame_rate = 60,
            .upload_gb_per_s =
                world->load == LOAD_DESKTOP ? (double)DESKTOP_FRAME_BYTES / LOAD_FRAME_NS : 0};
    for (int i = 0; i < world->scenario.process_count; i++) {
        const struct scenario_process *program = &world->scenario.processes[i];
        if (program->gpu == gpu && world->now_ns >= program->from_ns &&
            world->now_ns < program->until_ns)
            programs[count++] = *program;
    }
    return count;
}

bool programs_load_host(const struct world *world, int64_t time_ns)
{
    bool loaded = world->load == LOAD_HOST && time_ns >= world->load_works_ns;
    for (int i = 0; i < world->scenario.process_count; i++) {
        const struct scenario_process *program = &world->scenario.processes[i];
        loaded |=
            program->load == LOAD_HOST && time_ns >= program->from_ns &&
            time_ns < program->until_ns &&
            (!program->burst_every_ns || time_ns % program->burst_every_ns < program->burst_ns);
    }
    return loaded;
}

uint64_t programs_loads(const struct world *world, int gpu)
{
    struct scenario_process programs[PROCESS_MAX];
    uint64_t loads = 0;
    for (int i = programs_on(world, gpu, programs); i-- > 0;)
        loads |= BIT(programs[i].load);
    return (loads & ~(BIT(LOAD_NONE) | BIT(LOAD_HOST))) |
           (programs_load_host(world, world->now_ns) ? BIT(LOAD_HOST) : 0);
}

static int beats_of(const struct world *world, const struct scenario_process *program,
                    enum resource resource, struct beat beats[static BEATS_PER_PROGRAM])
{
    const int64_t frame_ns = llround(1e9 / program->frame_rate);
    if (resource == RESOURCE_CORES) {
        const int64_t hold_ns = MIN(program->frame_ns               ? program->frame_ns
                                    : program->load == LOAD_GAME    ? GAME_HOLD_NS
                                    : program->load == LOAD_DESKTOP ? DESKTOP_HOLD_NS
                                                                    : 0,
                                    (int64_t)(MAX_SHARE * (double)frame_ns));
        const bool clears = hold_ns > 2 * CLEAR_NS && hold_ns + DRAW_AFTER_NS < frame_ns;
        beats[0] = (struct beat){frame_ns, DRAW_AFTER_NS, hold_ns - (clears ? CLEAR_NS : 0)};
        beats[1] = (struct beat){frame_ns, 0, CLEAR_NS};
        return hold_ns ? 1 + clears : 0;
    }
    if (resource != RESOURCE_PEER &&
        program->load == (resource == RESOURCE_UP ? LOAD_H2D : LOAD_D2H)) {
        beats[0] = (struct beat){2 * LINK_SLICE_NS, 0, LINK_SLICE_NS};
        return 1;
    }
    const double gb_per_s = program->upload_gb_per_s;
    if (resource != RESOURCE_UP || gb_per_s <= 0)
        return 0;
    const int64_t period_ns = program->burst_every_ns ? program->burst_every_ns : frame_ns;
    const double share = gb_per_s / world_idle_link_gb_per_s(world, program->gpu, resource);
    beats[0] = (struct beat){period_ns, 0, (int64_t)(fmin(share, MAX_SHARE) * (double)period_ns)};
    return 1;
}

/* Load that runs flat out keeps its resource busy all the time. */
static bool runs_flat_out(const struct scenario_process *program, enum resource resource)
{
    return resource == RESOURCE_CORES
               ? program->load == LOAD_COMPUTE || program->load == LOAD_VRAM
               : program->load == (resource == RESOURCE_UP ? LOAD_H2D : LOAD_D2H);
}

double program_share(const struct world *world, const struct scenario_process *program,
                     enum resource resource)
{
    struct beat beats[BEATS_PER_PROGRAM];
    double share = runs_flat_out(program, resource);
    for (int i = beats_of(world, program, resource, beats); i-- > 0;)
        share += (double)beats[i].length_ns / (double)beats[i].period_ns;
    return fmin(share, 1);
}

/* How much of the time from 0 until `time_ns` a beat has taken. */
static int64_t taken_ns(const struct beat *beat, int64_t time_ns)
{
    const int64_t since_ns = time_ns + beat->period_ns - beat->offset_ns % beat->period_ns;
    return since_ns / beat->period_ns * beat->length_ns +
           MIN(since_ns % beat->period_ns, beat->length_ns);
}

int64_t programs_delay(const struct world *world, int gpu, enum resource resource, int64_t start_ns,
                       int64_t work_ns)
{
    struct scenario_process programs[PROCESS_MAX];
    struct beat beats[PROCESS_MAX * BEATS_PER_PROGRAM];
    int count = 0;
    for (int i = programs_on(world, gpu, programs); i-- > 0;)
        count += beats_of(world, &programs[i], resource, beats + count);
    /* Waiting moves the end on, perhaps into further beats. Programs that together want more than
     * all of the time would move it for ever, so there is a limit. */
    const int64_t latest_ns =
        start_ns + MIN(100 * MIN(work_ns, NEVER / 100) + 10 * NS_PER_S, NEVER);
    for (int64_t end_ns = start_ns + work_ns;;) {
        int64_t later_ns = start_ns + work_ns;
        int64_t free_ns = end_ns;
        FOR_EACH (const struct beat, beat, beats, count) {
            const int64_t into_ns =
                (end_ns - 1 + beat->period_ns - beat->offset_ns % beat->period_ns) %
                beat->period_ns;
            free_ns = MAX(free_ns, end_ns - 1 + beat->length_ns - into_ns);
        }
        for (const struct beat *beat = beats; beat < beats + count && later_ns < latest_ns; beat++)
            later_ns += taken_ns(beat, free_ns) - taken_ns(beat, start_ns);
        if (later_ns <= end_ns || later_ns >= latest_ns)
            return MIN(MAX(later_ns, end_ns), latest_ns);
        end_ns = later_ns;
    }
}

double programs_bytes(const struct world *world, int gpu, enum resource resource, int64_t from_ns,
                      int64_t to_ns)
{
    struct scenario_process programs[PROCESS_MAX];
    struct beat beats[BEATS_PER_PROGRAM];
    int64_t busy_ns = 0;
    for (int i = programs_on(world, gpu, programs); i-- > 0;) {
        if (runs_flat_out(&programs[i], resource))
            busy_ns += to_ns - from_ns;
        else if (beats_of(world, &programs[i], resource, beats))
            busy_ns += taken_ns(beats, to_ns) - taken_ns(beats, from_ns);
    }
    return (double)MIN(busy_ns, to_ns - from_ns) * world_idle_link_gb_per_s(world, gpu, resource);
}
