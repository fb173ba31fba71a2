#include "engine/formats/trace_json.h"

static json_t *naming(const char *what, int process, int thread, const char *name)
{
    return json_pack("{ss ss si si s{ss}}", "ph", "M", "name", what, "pid", process, "tid", thread,
                     "args", "name", name);
}

static struct label name_of(const struct trace *trace, const struct traced_phase *phase,
                            enum track track, const struct step_piece *piece)
{
    if (track == TRACK_KERNELS)
        return label("kernels");
    return track == TRACK_IDLE ? idle_name(trace, phase, piece) : place_name(trace, piece->place);
}

/* Each phase is shown as a process, whose step starts at 0. Times are in microseconds. */
static void add_step(json_t *events, const struct model *model, const struct traced_phase *phase)
{
    const int process = phase->phase.number + 1;
    json_array_append_new(
        events, naming("process_name", process, 0,
                       label("%sone step at %s", model->machine.simulated ? "SIMULATED: " : "",
                             place_name(model->trace, phase->phase.place).text)
                           .text));
    for (int track = 0; track < TRACK_COUNT; track++) {
        json_array_append_new(events, naming("thread_name", process, track + 1,
                                             track_title(model->trace, phase, (enum track)track)));
        for (int i = 0; i < phase->step->counts[track]; i++) {
            const struct step_piece *piece = &phase->step->pieces[track][i];
            json_array_append_new(
                events,
                json_pack("{ss ss ss si si sf sf s{sf}}", "ph", "X", "name",
                          name_of(model->trace, phase, (enum track)track, piece).text, "cat",
                          NAME_OF(tracks, track), "pid", process, "tid", track + 1, "ts",
                          (double)piece->start_ns / 1e3, "dur", (double)piece->length_ns / 1e3,
                          "args", "filled_us", (double)piece->filled_ns / 1e3));
        }
    }
}

json_t *timeline_json(const struct model *model)
{
    json_t *events = json_array();
    for (size_t i = 0; i < PHASE_MAX; i++)
        if (model->trace->phases[i] && model->trace->phases[i]->step)
            add_step(events, model, model->trace->phases[i]);
    return json_pack("{so ss s{ss sb}}", "traceEvents", events, "displayTimeUnit", "ms",
                     "otherData", "command", model->trace->program.command, "simulated",
                     model->machine.simulated);
}
