#include "engine/formats/event_json.h"

#include <math.h>

#define FIELD(name, type, member, ...)                                                       \
    {                                                                                        \
        name, FIELD_##type, offsetof(OWNER, member), sizeof((OWNER *)0)->member, __VA_ARGS__ \
    }
#define NAMED(name, type, member) FIELD(name, type, member, 0)
#define PLAIN(type, member) NAMED(#member, type, member)
#define INT(name, member, min, max) FIELD(name, INT, member, min, max)
#define POSITIVE(member) FIELD(#member, COUNT, member, 1)
#define CHOICE(name, member, vocabulary) FIELD(name, CHOICE, member, .choices = &(vocabulary))
#define NAMES(member, vocabulary) FIELD(#member, SET, member, .choices = &(vocabulary))
#define OBJECT(name, member, table) FIELD(name, OBJECT, member, .fields = (table))
#define ARRAY(name, member, table, count, capacity) \
    FIELD(name, ARRAY, member, 0, capacity, NULL, table, offsetof(OWNER, count))
#define END  \
    {        \
        NULL \
    }

#define OWNER struct machine_info
static const struct field machine_fields[] = {
    PLAIN(BOOL, simulated),
    PLAIN(SIZE, unix_time_s),
    PLAIN(TEXT, driver),
    INT("cuda_version", cuda_version, 0, INT32_MAX),
    PLAIN(TEXT, cpu),
    INT("cpu_count", cpu_count, 0, INT32_MAX),
    PLAIN(SIZE, cache_bytes),
    PLAIN(SIZE, memory_bytes),
    PLAIN(SET, nodes),
    PLAIN(BOOL, can_bind),
    PLAIN(BOOL, virtual_machine),
    PLAIN(BOOL, wsl),
    PLAIN(BOOL, windows),
    CHOICE("gpu_scheduling", gpu_scheduling, gpu_schedulings),
    PLAIN(BOOL, has_telemetry),
    PLAIN(BOOL, has_batch),
    INT("gpu_count", gpu_count, 0, GPU_MAX),
    PLAIN(SET, lost_gpus),
    END,
};
#undef OWNER

#define OWNER struct hop
static const struct field hop_fields[] = {PLAIN(TEXT, pci), PLAIN(LINK, link), END};
#undef OWNER

#define OWNER struct gpu_info
static const struct field gpu_fields[] = {
    PLAIN(TEXT, name),
    PLAIN(TEXT, pci),
    PLAIN(TEXT, uuid),
    CHOICE("attachment", attachment, attachments),
    PLAIN(LINK, card_link),
    PLAIN(LINK, system_link),
    INT("node", node, 0, NODE_MAX - 1),
    PLAIN(SIZE, memory_bytes),
    PLAIN(SIZE, cache_bytes),
    PLAIN(NUMBER, memory_gb_per_s),
    PLAIN(BOOL, confidential),
    PLAIN(SET, peers),
    ARRAY("hops", hops, hop_fields, hop_count, HOP_MAX),
    PLAIN(BOOL, removable),
    PLAIN(TEXT, iommu),
    INT("copy_engines", copy_engines, 0, INT32_MAX),
    END,
};
#undef OWNER

#define OWNER struct settings
static const struct field settings_fields[] = {
    CHOICE("experiment", experiment, experiments),
    NAMES(directions, directions),
    CHOICE("memory", memory, memory_kinds),
    CHOICE("engine", engine, copy_engines),
    POSITIVE(size_bytes),
    NAMED("numa", NODE, node),
    CHOICE("pace", pace, paces),
    CHOICE("load", load, load_kinds),
    INT("load_gpu", load_gpu, 0, GPU_MAX - 1),
    INT("selected_gpu", gpu, 0, GPU_MAX - 1),
    PLAIN(BOOL, together),
    PLAIN(BOOL, paused),
    POSITIVE(from_bytes),
    POSITIVE(to_bytes),
    PLAIN(BOOL, waited),
    PLAIN(BOOL, hot),
    INT("kernel_percent", kernel_percent, KERNEL_PERCENT_MIN, KERNEL_PERCENT_MAX),
    END,
};
#undef OWNER

#define OWNER struct fault
static const struct field fault_fields[] = {CHOICE("fault", kind, fault_kinds), PLAIN(TEXT, cause),
                                            PLAIN(TEXT, next_step), END};
#undef OWNER

#define OWNER struct status
static const struct field status_fields[] = {CHOICE("state", state, gpu_states),
                                             OBJECT(NULL, fault, fault_fields), END};
#undef OWNER

#define OWNER struct buffers
static const struct field buffers_fields[] = {
    PLAIN(COUNT, host_bytes),
    PLAIN(COUNT, gpu_bytes),
    INT("node", node, 0, NODE_MAX - 1),
    PLAIN(COUNT, setup_ns),
    PLAIN(BOOL, cached),
    PLAIN(SIZE, wanted_host_bytes),
    PLAIN(BOOL, small_pages),
    END,
};
#undef OWNER

#define OWNER struct sample
static const struct field sample_fields[] = {
    CHOICE("direction", direction, directions),
    PLAIN(COUNT, bytes),
    POSITIVE(elapsed_ns),
    PLAIN(NUMBER, cpu_cores),
    PLAIN(SIZE, alone_ns),
    CHOICE("pace", pace, paces),
    END,
};
#undef OWNER

#define OWNER struct telemetry
static const struct field telemetry_fields[] = {
    CHOICE("activity", activity, activities),
    PLAIN(LINK, link),
    PLAIN(NUMBER, to_gpu_gb_per_s),
    PLAIN(NUMBER, from_gpu_gb_per_s),
    PLAIN(NUMBER, replays),
    PLAIN(NUMBER, utilisation_percent),
    PLAIN(NUMBER, core_mhz),
    PLAIN(NUMBER, memory_mhz),
    PLAIN(NUMBER, power_w),
    PLAIN(NUMBER, power_limit_w),
    PLAIN(NUMBER, temperature_c),
    PLAIN(NUMBER, free_bytes),
    PLAIN(SIZE, traffic_ns),
    PLAIN(BOOL, traffic_counted),
    PLAIN(BOOL, has_byte_counter),
    PLAIN(NUMBER, memory_busy_percent),
    PLAIN(NUMBER, host_cpu_percent),
    INT("pstate", pstate, 0, 15),
    PLAIN(BOOL, on_battery),
    PLAIN(NUMBER, link_errors),
    PLAIN(BOOL, throttles_known),
    NAMES(throttles, throttles),
    END,
};
#undef OWNER

#define OWNER struct process
static const struct field process_fields[] = {INT("pid", pid, 0, INT32_MAX), PLAIN(TEXT, name),
                                              PLAIN(BOOL, graphics), PLAIN(BOOL, ours), END};
static const struct field process_use_fields[] = {
    INT("pid", pid, 0, INT32_MAX), PLAIN(NUMBER, use_percent), PLAIN(SIZE, memory_bytes), END};
#undef OWNER

#define OWNER struct process_list
static const struct field process_list_fields[] = {
    NAMED("processes_known", BOOL, known),
    PLAIN(BOOL, from_counters),
    ARRAY("processes", items, process_fields, count, PROCESS_MAX),
    END,
};
static const struct field use_fields[] = {
    ARRAY("processes", items, process_use_fields, count, PROCESS_MAX), END};
#undef OWNER

#define OWNER struct pace_state
static const struct field pace_fields[] = {CHOICE("pace", pace, paces),
                                           CHOICE("reason", reason, pace_reasons),
                                           OBJECT("process", process, process_fields), END};
#undef OWNER

#define OWNER struct condition
static const struct field condition_fields[] = {
    PLAIN(LINK, link),
    PLAIN(LINK, rest_link),
    PLAIN(BOOL, link_confirmed),
    PLAIN(BOOL, link_fell),
    PLAIN(BOOL, width_downgraded),
    PLAIN(BOOL, speed_downgraded),
    PLAIN(NUMBER, quiet_utilisation_percent),
    PLAIN(NUMBER, quiet_traffic_gb_per_s),
    PLAIN(BOOL, busy),
    OBJECT("newcomer", newcomer, process_fields),
    PLAIN(COUNT, readings),
    PLAIN(COUNT, throttled_readings),
    NAMES(throttles, throttles),
    PLAIN(COUNT, replay_rises),
    PLAIN(COUNT, replays),
    INT("pstate", pstate, 0, 15),
    PLAIN(BOOL, on_battery),
    PLAIN(NUMBER, link_errors),
    PLAIN(NUMBER, earlier_link_errors),
    END,
};
#undef OWNER

#define OWNER struct copy_spec
static const struct field spec_fields[] = {
    CHOICE("direction", direction, directions),
    CHOICE("memory", memory, memory_kinds),
    CHOICE("engine", engine, copy_engines),
    PLAIN(SIZE, size_bytes),
    NAMED("numa", NODE, node),
    INT("peer", peer, 0, GPU_MAX - 1),
    PLAIN(BOOL, both_ways),
    PLAIN(BOOL, together),
    PLAIN(BOOL, waited),
    PLAIN(BOOL, hot),
    CHOICE("pace", pace, paces),
    CHOICE("load", load, load_kinds),
    END,
};
#undef OWNER

#define OWNER struct result
static const struct field result_fields[] = {
    OBJECT(NULL, spec, spec_fields),
    PLAIN(NUMBER, gb_per_s),
    PLAIN(NUMBER, p5),
    PLAIN(NUMBER, p95),
    PLAIN(SIZE, samples),
    PLAIN(NUMBER, cpu_cores),
    PLAIN(NUMBER, setup_ms_per_gib),
    INT("landed_node", landed_node, 0, NODE_MAX - 1),
    PLAIN(BOOL, cached),
    CHOICE("experiment", experiment, experiments),
    PLAIN(SIZE, bytes),
    PLAIN(NUMBER, peak_gb_per_s),
    PLAIN(BOOL, estimated),
    PLAIN(NUMBER, through_host_gb_per_s),
    PLAIN(BOOL, small_pages),
    END,
};
#undef OWNER

#define OWNER struct slow_run
static const struct field slow_run_fields[] = {CHOICE("direction", direction, directions),
                                               PLAIN(COUNT, copies), PLAIN(COUNT, elapsed_ns),
                                               PLAIN(COUNT, worst_ns), END};
#undef OWNER

#define OWNER struct slow_summary
static const struct field slow_fields[] = {
    NAMED("slow_copies", COUNT, copies),      NAMED("slow_episodes", COUNT, episodes),
    NAMED("slow_every_ns", NUMBER, every_ns), CHOICE("slow_cause", cause, causes),
    NAMED("slow_process", TEXT, process),     END,
};
#undef OWNER

#define OWNER struct stall
static const struct field stall_fields[] = {INT("at_us", at_us, 0, INT32_MAX),
                                            INT("length_us", length_us, 0, INT32_MAX), END};
#undef OWNER

#define OWNER struct sweep
static const struct field sweep_fields[] = {
    CHOICE("direction", direction, directions),
    POSITIVE(elapsed_ns),
    PLAIN(COUNT, tick_bytes),
    POSITIVE(tick_ns),
    ARRAY("stalls", stalls, stall_fields, count, SWEEP_STALLS_MAX),
    END,
};
#undef OWNER

#define OWNER struct stalls
static const struct field stalls_fields[] = {
    CHOICE("direction", direction, directions),
    PLAIN(NUMBER, stalled_percent),
    PLAIN(COUNT, count),
    PLAIN(NUMBER, median_ns),
    PLAIN(NUMBER, worst_ns),
    PLAIN(NUMBER, period_ns),
    PLAIN(TEXT, process),
    CHOICE("pattern", pattern, patterns),
    PLAIN(COUNT, elapsed_ns),
    PLAIN(BOOL, graphics),
    PLAIN(BOOL, likely),
    END,
};
#undef OWNER

#define OWNER struct latency
static const struct field latency_fields[] = {
    OBJECT(NULL, spec, spec_fields),
    PLAIN(COUNT, copies),
    PLAIN(NUMBER, p50_ns),
    PLAIN(NUMBER, p99_ns),
    PLAIN(NUMBER, p999_ns),
    PLAIN(NUMBER, worst_ns),
    INT("first_bin", first_bin, 0, 40 * LATENCY_BINS_PER_DOUBLING),
    PLAIN(COUNTS, bins),
    INT("fine_first", fine_first, 0, 40 * FINE_STEPS_PER_DOUBLING),
    INT("fine_width", fine_width, 0, FINE_STEPS_PER_DOUBLING),
    PLAIN(COUNTS, fine_bins),
    OBJECT(NULL, slow, slow_fields),
    END,
};
#undef OWNER

#define OWNER struct overlap_piece
static const struct field piece_fields[] = {
    PLAIN(COUNT, kernel_start_ns), PLAIN(COUNT, kernel_end_ns), PLAIN(COUNT, copy_start_ns),
    PLAIN(COUNT, copy_end_ns), END};
#undef OWNER

#define OWNER struct overlap
static const struct field overlap_fields[] = {
    OBJECT(NULL, spec, spec_fields),
    CHOICE("run", row, overlap_rows),
    PLAIN(COUNT, elapsed_ns),
    PLAIN(COUNT, expected_ns),
    ARRAY("streams", pieces, piece_fields, streams, STREAM_MAX),
    END,
};
#undef OWNER

#define OWNER struct host_result
static const struct field host_fields[] = {
    INT("node", node, 0, NODE_MAX - 1),
    INT("threads", threads, 1, INT32_MAX),
    CHOICE("kernel", kernel, host_kernels),
    PLAIN(NUMBER, gb_per_s),
    PLAIN(SIZE, array_bytes),
    END,
};
#undef OWNER

#define OWNER struct program
static const struct field program_fields[] = {
    PLAIN(TEXT, command),
    PLAIN(COUNT, began_ns),
    PLAIN(COUNT, elapsed_ns),
    INT("exit_status", exit_status, 0, 255),
    INT("processes", processes, 0, INT32_MAX),
    PLAIN(COUNT, dropped),
    NAMES(troubles, troubles),
    END,
};
#undef OWNER

#define OWNER struct place_frame
static const struct field place_frame_fields[] = {NAMED("at", TEXT, text), END};
#undef OWNER

#define OWNER struct place
static const struct field place_fields[] = {
    INT("place", number, 0, PLACE_MAX - 1),
    PLAIN(TEXT, name),
    PLAIN(TEXT, folder),
    CHOICE("framework", framework, frameworks),
    PLAIN(BOOL, moves_weights),
    ARRAY("stack", stack, place_frame_fields, depth, PLACE_DEPTH),
    END,
};
#undef OWNER

#define OWNER struct site_key
static const struct field site_key_fields[] = {
    INT("place", place, 0, PLACE_MAX - 1),
    CHOICE("kind", kind, call_kinds),
    CHOICE("direction", direction, directions),
    CHOICE("host_memory", memory, host_memories),
    PLAIN(BOOL, in_graph),
    END,
};
#undef OWNER

/* Release 1.1 also counted a copy's reused addresses as "repeats". */
#define OWNER struct call_sums
static const struct field call_sums_fields[] = {
    PLAIN(SIZE, count),         PLAIN(SIZE, bytes),
    PLAIN(SIZE, copy_ns),       PLAIN(SIZE, blocked_ns),
    PLAIN(SIZE, waited_ns),     NAMED("repeats", SIZE, frees),
    PLAIN(SIZE, repins),        PLAIN(SIZE, blocking),
    PLAIN(SIZE, slow),          NAMED("slow_ns", SIZE, excess_ns),
    PLAIN(SIZE, untimed_bytes), END,
};
#undef OWNER

#define OWNER struct calls
static const struct field calls_fields[] = {
    PLAIN(TEXT, site),
    OBJECT(NULL, key, site_key_fields),
    INT("process", process, 0, TRACED_PROCESS_MAX - 1),
    PLAIN(COUNT, span_ns),
    PLAIN(SIZE, smallest_bytes),
    PLAIN(SIZE, largest_bytes),
    OBJECT(NULL, sums, call_sums_fields),
    END,
};
#undef OWNER

#define OWNER struct phase
static const struct field phase_fields[] = {
    INT("phase", number, 0, PHASE_MAX - 1),
    INT("process", process, 0, TRACED_PROCESS_MAX - 1),
    INT("place", place, 0, PLACE_MAX - 1),
    PLAIN(COUNT, began_ns),
    PLAIN(COUNT, elapsed_ns),
    PLAIN(SIZE, steps),
    PLAIN(SIZE, step_ns),
    PLAIN(COUNT, observed_ns),
    PLAIN(COUNT, idle_ns),
    PLAIN(BOOL, uses_loader),
    INT("workers_percent", workers_percent, 0, 100),
    INT("fetching_percent", fetching_percent, 0, 100),
    PLAIN(SIZE, slowed_ns),
    PLAIN(SIZE, pauses_percent),
    INT("pid", pid, 0, INT32_MAX),
    END,
};
#undef OWNER

#define OWNER struct share
static const struct field share_fields[] = {
    INT("phase", phase, 0, PHASE_MAX - 1),
    OBJECT(NULL, key, site_key_fields),
    OBJECT(NULL, sums, call_sums_fields),
    NAMED("idle_in_call_ns", SIZE, idle_ns[IDLE_CALL]),
    NAMED("idle_staging_ns", SIZE, idle_ns[IDLE_STAGING]),
    NAMED("idle_after_wait_ns", SIZE, idle_ns[IDLE_AFTER_WAIT]),
    NAMED("idle_cpu_ns", SIZE, idle_ns[IDLE_CPU]),
    NAMED("idle_starved_ns", SIZE, idle_ns[IDLE_STARVED]),
    PLAIN(SIZE, unseen_ns),
    END,
};
#undef OWNER

#define OWNER struct step_piece
static const struct field step_piece_fields[] = {
    PLAIN(COUNT, start_ns),
    PLAIN(COUNT, length_ns),
    PLAIN(COUNT, filled_ns),
    INT("place", place, 0, PLACE_MAX - 1),
    CHOICE("cause", cause, idle_causes),
    END,
};
#undef OWNER

#define OWNER struct step_part
static const struct field step_fields[] = {
    INT("phase", phase, 0, PHASE_MAX - 1),
    PLAIN(COUNT, began_ns),
    PLAIN(COUNT, elapsed_ns),
    CHOICE("track", track, tracks),
    ARRAY("pieces", pieces, step_piece_fields, count, EVENT_PIECES_MAX),
    END,
};
#undef OWNER

#define OWNER struct progress
static const struct field progress_fields[] = {
    INT("pass", pass, 0, INT32_MAX), INT("step", stage, 0, INT32_MAX),
    INT("steps", stages, 0, INT32_MAX), PLAIN(BOOL, done), END};
#undef OWNER

#define OWNER struct tick
static const struct field tick_fields[] = {PLAIN(COUNT, dropped), PLAIN(BOOL, gap), END};
#undef OWNER

#define OWNER struct event
static const struct field envelope_fields[] = {NAMED("t_ns", COUNT, time_ns),
                                               INT("gpu", gpu, 0, GPU_MAX - 1), END};
#undef OWNER

static const struct field no_fields[] = {END};

static const struct field *const bodies[EVENT_TYPE_COUNT] = {
    [EVENT_MACHINE] = machine_fields,
    [EVENT_GPU] = gpu_fields,
    [EVENT_SETTINGS] = settings_fields,
    [EVENT_STATUS] = status_fields,
    [EVENT_NOTICE] = fault_fields,
    [EVENT_BUFFERS] = buffers_fields,
    [EVENT_SAMPLE] = sample_fields,
    [EVENT_PACE] = pace_fields,
    [EVENT_TELEMETRY] = telemetry_fields,
    [EVENT_PROCESSES] = process_list_fields,
    [EVENT_USE] = use_fields,
    [EVENT_CONDITION] = condition_fields,
    [EVENT_RESULT] = result_fields,
    [EVENT_LATENCY] = latency_fields,
    [EVENT_SLOW] = slow_run_fields,
    [EVENT_SWEEP] = sweep_fields,
    [EVENT_STALLS] = stalls_fields,
    [EVENT_OVERLAP] = overlap_fields,
    [EVENT_HOST] = host_fields,
    [EVENT_PROGRAM] = program_fields,
    [EVENT_PLACE] = place_fields,
    [EVENT_CALLS] = calls_fields,
    [EVENT_PHASE] = phase_fields,
    [EVENT_SHARE] = share_fields,
    [EVENT_STEP] = step_fields,
    [EVENT_PROGRESS] = progress_fields,
    [EVENT_TICK] = tick_fields,
    [EVENT_STATE] = no_fields,
};

static const struct term type_terms[EVENT_TYPE_COUNT] = {
    [EVENT_MACHINE] = {"machine"},     [EVENT_GPU] = {"gpu"},
    [EVENT_SETTINGS] = {"settings"},   [EVENT_STATUS] = {"status"},
    [EVENT_NOTICE] = {"notice"},       [EVENT_BUFFERS] = {"buffers"},
    [EVENT_SAMPLE] = {"sample"},       [EVENT_TELEMETRY] = {"telemetry"},
    [EVENT_PROCESSES] = {"processes"}, [EVENT_CONDITION] = {"condition"},
    [EVENT_RESULT] = {"result"},       [EVENT_LATENCY] = {"latency"},
    [EVENT_OVERLAP] = {"overlap"},     [EVENT_HOST] = {"host"},
    [EVENT_PROGRESS] = {"progress"},   [EVENT_TICK] = {"tick"},
    [EVENT_STATE] = {"state"},         [EVENT_USE] = {"use"},
    [EVENT_PROGRAM] = {"program"},     [EVENT_CALLS] = {"calls"},
    [EVENT_SLOW] = {"slow"},           [EVENT_SWEEP] = {"sweep"},
    [EVENT_STALLS] = {"stalls"},       [EVENT_PACE] = {"pace"},
    [EVENT_PLACE] = {"place"},         [EVENT_PHASE] = {"phase"},
    [EVENT_SHARE] = {"share"},         [EVENT_STEP] = {"step"},
};
const struct vocabulary event_types = VOCABULARY(type_terms);

static struct event event_unknown(enum event_type type)
{
    const struct settings settings = settings_default();
    struct copy_spec spec = copy_spec_from(&settings, DIRECTION_H2D);
    spec.size_bytes = 0;
    struct event event = {.type = type, .gpu = -1, .latency = {.copies = 0}};
    switch (type) {
    case EVENT_GPU: event.info = gpu_info_unknown(); break;
    case EVENT_SETTINGS: event.change.settings = settings; break;
    case EVENT_BUFFERS: event.buffers.node = NODE_UNKNOWN; break;
    case EVENT_SAMPLE: event.sample = (struct sample){.cpu_cores = NAN, .pace = PACE_AUTO}; break;
    case EVENT_TELEMETRY: event.telemetry = telemetry_unknown(); break;
    case EVENT_USE:
        for (int i = 0; i < PROCESS_MAX; i++)
            event.processes.items[i] = (struct process){.use_percent = NAN};
        break;
    case EVENT_CONDITION: event.condition = condition_unknown(); break;
    case EVENT_RESULT: event.result = result_unknown(EXPERIMENT_LIVE, spec); break;
    case EVENT_LATENCY:
        event.latency = (struct latency){spec, 0, NAN, NAN, NAN, NAN, .slow.every_ns = NAN};
        break;
    case EVENT_STALLS: event.stalls = stalls_unknown(DIRECTION_H2D); break;
    case EVENT_PROGRAM: event.program.exit_status = -1; break;
    case EVENT_CALLS: event.calls.key.place = -1; break;
    case EVENT_OVERLAP: event.overlap.spec = spec; break;
    case EVENT_HOST: event.host = (struct host_result){NODE_UNKNOWN, 1, HOST_COPY, NAN}; break;
    default: break;
    }
    return event;
}

/* An event's body is a member of a union, so every type of body starts at this offset. */
#define BODY_OFFSET offsetof(struct event, machine)

void copy_spec_write_fields(const struct copy_spec *spec, json_t *object)
{
    fields_write(spec_fields, spec, object);
}

void event_write_fields(const struct event *event, json_t *object)
{
    fields_write(bodies[event->type], (const char *)event + BODY_OFFSET, object);
}

bool event_read_fields(enum event_type type, const json_t *object, struct event *event,
                       struct fault *fault)
{
    *event = event_unknown(type);
    return fields_read(bodies[type], object, (char *)event + BODY_OFFSET, fault) &&
           fields_read(envelope_fields, object, event, fault);
}

struct label event_unknown_setting(const json_t *object)
{
    static const struct {
        const char *key;
        const struct vocabulary *known;
    } growing[] = {{"memory", &memory_kinds},
                   {"engine", &copy_engines},
                   {"load", &load_kinds},
                   {"experiment", &experiments}};
    for (size_t i = 0; i < COUNT_OF(growing); i++) {
        const char *name = json_string_value(json_object_get(object, growing[i].key));
        if (name && vocabulary_find(growing[i].known, name) < 0)
            return label("%s '%.32s'", growing[i].key, name);
    }
    return (struct label){""};
}

json_t *event_to_json(const struct event *event)
{
    json_t *object = json_pack("{ss}", "event", NAME_OF(event_types, event->type));
    fields_write(envelope_fields, event, object);
    event_write_fields(event, object);
    /* Null fields are dropped to keep recordings small: most lines have one, and a missing field
     * reads the same as a null one. */
    const char *key = NULL;
    json_t *value = NULL;
    void *spare = NULL;
    json_object_foreach_safe(object, spare, key, value)
    {
        if (json_is_null(value))
            json_object_del(object, key);
    }
    return object;
}

bool event_from_json(const json_t *object, struct event *event, struct fault *fault)
{
    const char *name = json_string_value(json_object_get(object, "event"));
    if (!name)
        return fault_input(fault, "expected an object with an \"event\" name");
    const int type = vocabulary_find(&event_types, name);
    if (type >= 0)
        return event_read_fields((enum event_type)type, object, event, fault);
    *event = (struct event){.type = EVENT_TYPE_COUNT, .gpu = -1};
    return true;
}
