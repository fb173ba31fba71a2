/* What trace finds in a program's calls. */
#include "engine/doctor/trace_rules.h"
#include "tests/support/run.h"

/* One site's calls in each tenth of a second, as shares of it where they are times. */
struct habit {
    const char *site;
    enum call_kind kind;
    enum host_memory memory;
    uint64_t count, size_bytes;
    double copying, blocked, waited;
    bool loads; /* it fills new memory for 20 s before the loop begins */
    bool slow;
    bool keeps; /* it fills new memory in the loop */
};

static struct event calls_of(const struct habit *habit, int64_t time_ns, int process)
{
    struct event event = {
        EVENT_CALLS, 0, time_ns,
        .calls = {"",
                  habit->kind,
                  DIRECTION_H2D,
                  habit->memory,
                  process,
                  100 * NS_PER_MS,
                  habit->size_bytes,
                  habit->size_bytes,
                  {habit->count, habit->count * habit->size_bytes, (int64_t)(habit->copying * 1e8),
                   (int64_t)(habit->blocked * 1e8), (int64_t)(habit->waited * 1e8),
                   habit->loads || habit->keeps ? 0 : habit->count,
                   habit->blocked >= habit->copying ? habit->count : 0, habit->slow,
                   habit->slow ? 2 * NS_PER_MS : 0}}};
    text_copy(event.calls.site, sizeof event.calls.site, habit->site);
    return event;
}

/* How the judged program ends; -1 while it runs. */
static struct program ending = {.exit_status = -1};

/* Returns the findings' ids, and then the verdict. */
static const char *judged(const struct habit *habits, size_t count, double busy_percent,
                          int processes)
{
    static struct model model;
    static struct trace_summary summary;
    static struct sentence text;
    struct diagnosis diagnosis = {0};
    model_init(&model, false);
    model_fold(&model, &(struct event){EVENT_GPU, 0, .info = gpu_info_unknown()});
    model_fold(&model,
               &(struct event){EVENT_PROGRAM, -1, 1, .program = {"job", 1, 0, -1, processes}});
    for (int tick = 1; tick <= 250; tick++) {
        struct event reading = {EVENT_TELEMETRY, 0, tick * 100 * NS_PER_MS,
                                .telemetry = telemetry_unknown()};
        reading.telemetry.utilisation_percent = tick > 200 ? busy_percent : 0;
        model_fold(&model, &reading);
        for (size_t i = 0; i < count * (size_t)processes; i++) {
            const struct event event =
                calls_of(&habits[i % count], reading.time_ns, (int)(i / count));
            if (habits[i % count].loads == (tick <= 200))
                model_fold(&model, &event);
        }
    }
    model.trace->program.exit_status = ending.exit_status;
    model.trace->program.troubles = ending.troubles;
    ending = (struct program){.exit_status = -1};
    trace_summarise(&model, &summary);
    trace_judge(&model, &summary, UNIT_GB, &diagnosis);
    text.text[0] = '\0';
    for (size_t i = 0; i < diagnosis.finding_count; i++)
        text_append(text.text, sizeof text.text, "%s ", diagnosis.findings[i].id);
    text_append(text.text, sizeof text.text, "| %s", diagnosis.verdict);
    diagnosis_finish(&diagnosis);
    model_finish(&model);
    return text.text;
}

static void each_habit_gets_its_finding_and_loading_gets_none(void **state)
{
    static const struct {
        struct habit habit;
        double busy_percent;
        const char *says;
    } cases[] = {
        {{"a.py:1", CALL_COPY, HOST_MEMORY_PAGEABLE, 2, 64 * MIB, 0.1, 0.1, .keeps = true},
         70,
         "pageable-copies | Pageable copies take 10% of the loop, at a.py:1."},
        {{"a.py:1", CALL_COPY, HOST_MEMORY_PAGEABLE, 2, 64 * MIB, 0.3, 0.3},
         70,
         "pageable-copies | Pageable copies take 30% of the loop, at a.py:1."},
        {{"a.py:1", CALL_COPY, HOST_MEMORY_PAGEABLE, 1600, KIB, 0.02, 0.25},
         70,
         "small-copies | Many small copies take 25% of the loop, at a.py:1."},
        {{"a.py:1", CALL_COPY, HOST_MEMORY_PINNED, 9, 64 * MIB, 0.1, 0.1},
         90,
         "blocking-copies | Pinned copies that their caller waits for take 10% of the loop, at "
         "a.py:1."},
        {{"a.py:1", CALL_PIN, HOST_MEMORY_NONE, 3, 64 * MIB, 0, 0.4},
         50,
         "repinning | Calls that pin and free memory again and again take 40% of the loop, at "
         "a.py:1."},
        {{"a.py:1", CALL_COPY, HOST_MEMORY_PINNED, 60, 64 * MIB, 0.4, 0.01},
         99,
         "heavy-copies | Large copies that are well made take 40% of the loop, at a.py:1."},
        {{"a.py:1", CALL_COPY, HOST_MEMORY_PINNED, 3, 64 * MIB, 0.06, 0.01, .slow = true},
         99,
         "slow-copies | Copies that are now and then far slower than usual add 2% of the loop, at "
         "a.py:1."},
        {{"a.py:1", CALL_COPY, HOST_MEMORY_PINNED, 3, 64 * MIB, 0.04, 0.001},
         98,
         "copies-fine | Copies are not what holds it back: they take at most 4.1% of the loop."},
        {{"a.py:1", CALL_COPY, HOST_MEMORY_PINNED, 3, 64 * MIB, 0.04, 0.001},
         60,
         "copies-fine | Copies are not what holds it back: they take at most 4.1% of the loop. But "
         "the GPU sits idle 40% of the time."},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        const struct habit habits[] = {
            {"load.py:9", CALL_COPY, HOST_MEMORY_PAGEABLE, 10, 64 * MIB, 0.9, 0.9, .loads = true},
            {"a.py:7", CALL_COPY, HOST_MEMORY_PAGEABLE, 3, 4, 0.0001, 0.001, 0.5},
            cases[i / 2].habit,
        };
        assert_string_equal(
            judged(habits, COUNT_OF(habits), cases[i / 2].busy_percent, 1 + (int)(i % 2)),
            cases[i / 2].says);
    }
}

static void a_program_that_is_still_loading_is_not_called_fine(void **state)
{
    const struct habit loading = {"load.py:1", CALL_COPY, HOST_MEMORY_PAGEABLE, 1, 8 * MIB,
                                  0.02,        0.02,      .loads = true};
    assert_contains(judged(&loading, 1, 0, 1), "| There is no steady loop yet.");
    assert_lacks(judged(&loading, 1, 0, 1), "copies-fine");
}

static void a_program_that_died_or_was_not_seen_is_not_called_fine(void **state)
{
    const struct habit good = {"a.py:1", CALL_COPY, HOST_MEMORY_PINNED, 3, 64 * MIB, 0.04, 0.001};
    const struct habit pins = {"a.py:1", CALL_PIN, HOST_MEMORY_NONE, 1, MIB, .loads = true};
    ending.exit_status = 0;
    assert_contains(judged(&good, 1, 99, 1), "copies-fine |");
    ending.exit_status = 1;
    assert_memory_equal(judged(&good, 1, 99, 1), "| The program did not end well", 30);
    ending = (struct program){.troubles = BIT(TROUBLE_STEPPED_ASIDE)};
    assert_memory_equal(judged(&good, 1, 99, 1), "copies-unseen |", 15);
    ending.exit_status = 0;
    assert_memory_equal(judged(&pins, 1, 99, 1), "copies-unseen |", 15);
}

static void more_sites_than_fit_still_count(void **state)
{
    static struct habit habits[SITE_MAX + 100];
    static struct label names[COUNT_OF(habits)];
    for (size_t i = 0; i < COUNT_OF(habits); i++) {
        names[i] = label("f%zu", i);
        habits[i] =
            (struct habit){names[i].text, CALL_COPY, HOST_MEMORY_PINNED, 1, 8, 0.00001, 0.0002};
    }
    assert_contains(judged(habits, COUNT_OF(habits), 50, 1),
                    "small-copies | Many small copies take 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_habit_gets_its_finding_and_loading_gets_none),
        cmocka_unit_test(a_program_that_is_still_loading_is_not_called_fine),
        cmocka_unit_test(a_program_that_died_or_was_not_seen_is_not_called_fine),
        cmocka_unit_test(more_sites_than_fit_still_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
