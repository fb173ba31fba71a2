/* What the explorer hands on: recordings, results and command lines. */
#include "cli/command_line.h"
#include "cli/options.h"
#include "engine/formats/replay.h"
#include "tests/screen/explorer.h"

#include <fcntl.h>
#include <unistd.h>

static void a_recording_made_with_r_replays_with_pause_speed_and_seeking(void **state)
{
    struct explorer *explorer = explorer_create("workstation");
    explorer_keys(explorer, "r", 15);
    assert_contains(explorer_text(explorer), "● REC");
    explorer_keys(explorer, "m", 15);
    explorer_keys(explorer, "r", 0);
    explorer_destroy(explorer);
    assert_int_equal(run_shell("mv bwscope-*.jsonl made.jsonl").status, 0);

    const int fd = open("made.jsonl", O_RDONLY | O_CLOEXEC);
    explorer = explorer_create_with(&(struct tui_config){
        .engine.settings = settings_default(),
        .source = replay_create(recording_reader_create(fd, "made.jsonl", NULL, 0))});
    const struct model *model = &explorer->app.feed.model;
    explorer_keys(explorer, "", 4);
    assert_contains(explorer_text(explorer), "REPLAY");
    assert_contains(explorer->text, "SIMULATED");
    explorer_keys(explorer, "m Space", 3);
    assert_near(model->now_ns, 4e9, 5);
    explorer_keys(explorer, "m", 0);
    assert_contains(explorer_text(explorer), "cannot be changed");
    explorer_keys(explorer, "Space > >", 1);
    assert_near(model->now_ns, 8e9, 5);
    explorer_keys(explorer, "< < PgDn", 0.5);
    assert_near(model->now_ns, 18.5e9, 5);
    assert_contains(explorer_text(explorer), "m pageable");
    explorer_keys(explorer, "PgUp", 0.5);
    assert_contains(explorer_text(explorer), "m pinned");
    explorer_keys(explorer, "Tab PgDn PgDn PgDn", 1);
    assert_contains(explorer_text(explorer), " END");
    assert_int_equal(explorer->app.settings.gpu, 1);
    explorer_keys(explorer, "PgUp", 0.5);
    assert_lacks(explorer_text(explorer), " END");
    explorer_destroy(explorer);
    close(fd);
}

static void w_writes_results_and_replaces_nothing(void **state)
{
    struct explorer *explorer = explorer_create("workstation");
    explorer_run(explorer, 3);
    explorer_keys(explorer, "w w", 0);
    assert_contains(explorer_text(explorer), "Saved bwscope-");
    assert_string_equal(run_shell("ls bwscope-*.json | wc -l").out, "2\n");
    json_t *report = run_json("cat $(ls bwscope-*.json | head -1)");
    assert_true(json_is_true(json_at(report, "simulated")));
    assert_near(json_number_value(json_at(report, "results.0.gb_per_s")), 25.2, 3);
    explorer_destroy(explorer);
}

static void r_and_w_say_when_they_cannot_write(void **state)
{
    struct explorer *explorer = explorer_create("workstation");
    run_shell("mkdir gone");
    assert_true(chdir("gone") == 0 && rmdir("../gone") == 0);
    explorer_keys(explorer, "w", 0);
    assert_contains(explorer_text(explorer), "No such file");
    explorer_keys(explorer, "r", 0);
    assert_contains(explorer_text(explorer), "No such file");
    assert_lacks(explorer->text, "REC");
    explorer_destroy(explorer);
}

static void check_command_line(const struct app *app, bool headless)
{
    static struct options options;
    struct command_line line = command_line_for(app, headless);
    char *words[COMMAND_MAX_WORDS + 1] = {NULL};
    for (size_t i = 0; i < line.count; i++)
        words[i] = line.words[i];
    struct fault fault = {FAULT_NONE};
    if (!options_parse(&options, (int)line.count, words, &fault))
        fail_msg("%s: %s", line.text, fault.cause);
    const struct settings *read = &options.engine.settings;
    if (!headless || app->settings.experiment == EXPERIMENT_LIVE)
        assert_true(read->size_bytes == app->settings.size_bytes &&
                    read->memory == app->settings.memory && read->engine == app->settings.engine &&
                    read->directions == app->settings.directions &&
                    read->node == app->settings.node && read->load == app->settings.load &&
                    read->pace == app->settings.pace);
}

static void c_shows_command_lines_that_the_parser_takes(void **state)
{
    static const char keys[] = "mdelpnax][+-ut1234567";
    struct explorer *explorer = explorer_create("two-sockets");
    explorer_keys(explorer, "m - c", 1);
    assert_contains(explorer_text(explorer),
                    "bwscope measure --demo=two-sockets --memory=pageable --size=32MiB");
    explorer_keys(explorer, "s 1 0 0 1 Enter", 0);
    unsigned seed = 1;
    for (int i = 0; i < 2000; i++) {
        explorer_keys(explorer, label("%c", keys[(size_t)rand_r(&seed) % strlen(keys)]).text, 0);
        check_command_line(&explorer->app, false);
        check_command_line(&explorer->app, true);
    }
    explorer_destroy(explorer);
}

static void c_overrides_what_the_config_file_would_change(void **state)
{
    struct defaults configured = {settings_default(), UNIT_MB};
    configured.settings.size_bytes = GIB;
    configured.settings.together = true;
    struct explorer *explorer = explorer_create_with(&(struct tui_config){
        .engine.settings = settings_default(), .scenario = "gen4", .configured = &configured});
    assert_string_equal(command_line_for(&explorer->app, true).text,
                        "bwscope measure --demo=gen4 --size=64MiB --together=no --units=GB");
    explorer->app.configured.no_config = true;
    assert_contains(command_line_for(&explorer->app, false).text, " --no-config");
    explorer_destroy(explorer);
}

static void a_replay_says_what_it_does_not_hold(void **state)
{
    assert_run(0, "", "\"$BWSCOPE\" record --demo=gen4 --duration 2 live.jsonl");
    const int fd = open(label("%s/live.jsonl", scratch_folder()).text, O_RDONLY | O_CLOEXEC);
    struct explorer *explorer = explorer_create_with(&(struct tui_config){
        .engine.settings = settings_default(),
        .source = replay_create(recording_reader_create(fd, "live.jsonl", NULL, 0))});
    explorer_run(explorer, 0.5);
    for (int view = 2; view <= 5; view++) {
        explorer_keys(explorer, label("%d", view).text, 0.1);
        assert_contains(explorer_text(explorer), "not recorded so far");
    }
    explorer_destroy(explorer);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recording_made_with_r_replays_with_pause_speed_and_seeking),
        cmocka_unit_test(w_writes_results_and_replaces_nothing),
        cmocka_unit_test(r_and_w_say_when_they_cannot_write),
        cmocka_unit_test(c_shows_command_lines_that_the_parser_takes),
        cmocka_unit_test(c_overrides_what_the_config_file_would_change),
        cmocka_unit_test(a_replay_says_what_it_does_not_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
