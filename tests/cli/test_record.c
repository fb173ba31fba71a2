/* record, and replay with no terminal. */
#include "engine/os/files.h"
#include "tests/support/run.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define RECORD "$BWSCOPE record --demo=gen4 "
/* Leaves a recording with no end running, once it has some samples. */
#define RECORD_IN_BACKGROUND                                                                \
    "rm -f open.jsonl; " RECORD "open.jsonl & until grep -qs '\"d2d\",\"bytes' open.jsonl;" \
    "do kill -0 $! || exit; sleep 0.05; done;"

static void record_good(void)
{
    assert_run(0, "",
               "test -f good || { " RECORD
               "good --duration 1 && cat good | $BWSCOPE replay - >frame; }");
}

static void a_recording_replays_from_a_file_or_a_pipe(void **state)
{
    record_good();
    const char *frame = assert_run(0, "REPLAY", "cat frame").out;
    assert_contains(frame, "SIMULATED");
    assert_contains(frame, "80% of 31.5");
    /* Only a file has a known length, and so a position bar. */
    assert_lacks(frame, "━●");
    assert_contains(assert_run(0, "80% of 31.5", "$BWSCOPE replay good").out, "━● 0:01\n");
    assert_run(0, "", RECORD "- --duration 1 | $BWSCOPE replay - | cmp frame");
    json_t *header = run_json("head -n 1 good");
    assert_int_equal(json_integer_value(json_at(header, "format")), 1);
    assert_string_equal(json_string_value(json_at(header, "settings.memory")), "pinned");
    assert_string_equal(json_string_value(json_at(header, "gpus.0.hops.0.pci")), "0000:00:01.0");
}

static void it_holds_no_name_of_a_host_or_a_user(void **state)
{
    assert_run(0, "",
               "USER=somebody LOGNAME=somebody HOME=/home/somebody " RECORD "own --duration 1");
    assert_run(
        1, "",
        "grep -F -e somebody -e \"\\\"$(uname -n)\\\"\" -e \"\\\"$(id -un)\\\"\" -e \"$PWD\" own");
}

static void a_file_is_replaced_only_when_asked(void **state)
{
    scratch_write("precious", "keep me");
    assert_run(2, "--overwrite", RECORD "precious --duration 1");
    assert_run(2, "precious", "$BWSCOPE measure --demo --record precious");
    assert_run(0, "keep me", "cat precious");
    assert_run(0, "{\"format\":1", RECORD "precious --duration 1 --overwrite && cat precious");
}

static void a_full_disk_is_reported_and_measuring_goes_on(void **state)
{
    assert_run(3, "No space left", RECORD "/dev/full");
    assert_contains(
        assert_run(3, "No space left", "$BWSCOPE measure --demo --record /dev/full").out, "H2D");
    assert_run(3, "could not record to part", "ulimit -f 16; " RECORD "part --duration 5");
    assert_run(0, "% of 31.5", "$BWSCOPE replay part");
}

static void a_closed_pipe_ends_it_quietly(void **state)
{
    assert_string_equal(run_shell("{ " RECORD "-; echo $? >&2; } | head -n 1").err, "0\n");
}

static void it_opens_after_any_signal(void **state)
{
    assert_run(0, "% of 31.5", RECORD_IN_BACKGROUND "kill -9 $!; wait; $BWSCOPE replay open.jsonl");
    assert_run(0, "\"result\"", RECORD_IN_BACKGROUND "kill $!; wait $! && cat open.jsonl");
}

static void a_cut_last_line_is_a_warning(void **state)
{
    record_good();
    assert_contains(assert_run(0, "80% of 31.5", "head -c -9 good >cut; $BWSCOPE replay cut").err,
                    "cut");
}

static void what_cannot_be_read_is_named(void **state)
{
    static const char *const cases[][2] = {
        {"sed '40s/,/,,/' good", "bad:40: the line is damaged"},
        {"sed '40s/,/,,/' good | tr '\\n' '\\r'", "bad:40: the line is damaged"},
        {"sed '1s/\"format\":1/\"format\":2/' good", "this is format 2"},
        {"sed '30s/\"t_ns\":/&-/' good", "bad:30: "},
        {"sed 1d good", "bad:1: this is not a bwscope recording"},
        {"true", "empty"},
        {"gzip <good", "Unpack it if it is compressed"},
        {"cat good good", "a second recording starts here"},
        {"head -c -9 good; cat good", "a second recording starts here"},
        {"head -n 1 good; head -c 2000000 /dev/zero", "bad:2: the line is longer than 1 MiB"},
    };
    record_good();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_run(2, cases[i][1], "{ %s; } >bad; $BWSCOPE replay bad", cases[i][0]);
    assert_run(2, "Unpack it if it is compressed", "gzip <good >bad; $BWSCOPE doctor bad");
    assert_run(2, "a second recording starts here", "cat good good | $BWSCOPE doctor -");
}

static void unknown_fields_and_events_are_ignored(void **state)
{
    static const char *const edits[] = {"s/^{/{\"later\":{\"a\":[1]},/",
                                        "20a{\"event\":\"later\",\"t_ns\":1,\"gpu\":\"all\"}",
                                        "s/$/\\r/;1s/^/\\xef\\xbb\\xbf/;5G"};
    record_good();
    for (size_t i = 0; i < COUNT_OF(edits); i++)
        assert_run(0, "", "sed '%s' good | $BWSCOPE replay - | cmp frame", edits[i]);
}

static void other_line_ends_and_utf16_do_no_harm(void **state)
{
    record_good();
    assert_run(
        0, "",
        "$BWSCOPE replay good >frame; tr '\\n' '\\r' <good >mac; $BWSCOPE replay mac | cmp frame");
    assert_run(0, "",
               "sed 's/$/\\r/' good | iconv -t UTF-16 >wide; $BWSCOPE replay wide | cmp frame");
}

static long peak_kib_of_replay(int seconds)
{
    char command[256];
    snprintf(command, sizeof command,
             "cd %s && ASAN_OPTIONS=quarantine_size_mb=0 exec $BWSCOPE replay long </dev/null "
             ">/dev/null",
             scratch_folder());
    assert_run(0, "", RECORD "long --overwrite --pace gentle --duration %d", seconds);
    const pid_t child = fork();
    if (child == 0)
        _exit(execl("/bin/sh", "sh", "-c", command, NULL));
    int status = -1;
    struct rusage usage;
    assert_int_equal(wait4(child, &status, 0, &usage), child);
    assert_int_equal(status, 0);
    return usage.ru_maxrss;
}

static void a_long_file_takes_the_memory_of_a_short_one(void **state)
{
    /* By then the fine history of five minutes has filled. */
    const long short_kib = peak_kib_of_replay(310);
    assert_in_range(peak_kib_of_replay(1800), 0, short_kib + 2048);
    assert_true(strtol(run_shell("wc -c <long").out, NULL, 10) > 4 * (long)MIB);
}

static void a_run_that_cannot_start_costs_no_file_and_leaves_none(void **state)
{
    static const char *const commands[] = {"record", "measure --record", "host --record",
                                           "--record"};
    scratch_write("precious", "keep me");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_run(2, "no GPU '7'", "$BWSCOPE --demo --gpu 7 --overwrite %s precious", commands[i]);
        assert_run(2, "no GPU '7'", "$BWSCOPE --demo --gpu 7 %s fresh", commands[i]);
        assert_run(0, "keep me", "test ! -e fresh && cat precious");
    }
    assert_run(3, "left alone",
               "$BWSCOPE record precious --overwrite --demo=nearly-full --duration 1");
    assert_run(3, "does not fit", "$BWSCOPE measure --demo --size 900G --record fresh");
    assert_run(3, "does not fit", RECORD "precious --overwrite --size 900G --duration 1");
    assert_run(3, "precious was not written",
               "$BWSCOPE record precious --overwrite --demo=wsl2 --pace watch --duration 5");
    assert_run(3, "traffic counters", "$BWSCOPE record - --demo=wsl2 --pace watch --duration 5");
    assert_run(0, "keep me", "test ! -e fresh && cat precious");
    assert_run(0, "% of 31.5",
               "yes | head -c 1000000 >old; " RECORD
               "old --duration 1 --overwrite && $BWSCOPE replay old");
}

static void neither_the_demo_nor_a_long_wait_replaces_a_file(void **state)
{
    scratch_write("precious", "keep me");
    scratch_write("broken/libcuda.so.1", "");
    assert_contains(
        assert_run(0, "SIMULATED", "LD_LIBRARY_PATH=broken $BWSCOPE --record precious --overwrite")
            .err,
        "Nothing is recorded");
    assert_run(3, "precious was not written",
               "$BWSCOPE record precious --overwrite --demo=wsl2 --pace watch --duration 2000");
    assert_run(0, "keep me", "cat precious");
}

static void a_second_writer_is_refused(void **state)
{
    assert_run(2, "open.jsonl: another program is recording to it",
               RECORD_IN_BACKGROUND RECORD
               "open.jsonl --overwrite --duration 1; status=$?; kill $!; wait; exit $status");
    assert_run(0, "% of 31.5", "$BWSCOPE replay open.jsonl");
}

/* Each command is blocked by a pipe that nobody reads. The limit on the wait for its end only turns
 * a hang into a failed test. */
static void sigterm_ends_it_whatever_it_waits_for(void **state)
{
    static const char *const commands[] = {
        "record unopened --demo",
        "measure --demo=unopened",
        "load h2d --demo=unopened",
        "record full --demo --duration 1h",
        "record - --demo --duration 1h >full",
        "record - --demo >full 2>&1",
        "measure --demo --format json >full",
    };
    assert_run(0, "", "mkfifo unopened full");
    const int full = open(label("%s/full", scratch_folder()).text, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    while (write(full, "....", 4) > 0)
        continue;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const int status = run_shell("timeout -k 30 0.7 $BWSCOPE %s", commands[i]).status;
        if (status != 124)
            fail_msg("%s: status %d", commands[i], status);
    }
    close(full);
}

static void a_slow_reader_gets_all_of_a_simulated_run(void **state)
{
    assert_run(0, "",
               RECORD "whole --duration 20 && mkfifo late && { " RECORD "late --duration 20 & } && "
                      "{ sleep 1; cat; } <late | cmp whole && wait $!");
}

static void a_long_path_leaves_room_for_the_cause(void **state)
{
    static const char *const cases[][2] = {
        {"replay $p/x", "/x: No such file"},
        {"record --demo $p/no/x", "/no/x: No such file"},
        {"--demo=$p/x", "/x' is neither a built-in scenario nor a file"},
        {"--demo --theme $p/x", "/x' is not a file"},
        {"--demo $p/x.ini", "/x.ini, with no space"},
        {"compare $p/empty $p/empty", "/empty: there are no results"},
    };
    for (int length = 100; length <= 250; length += 150) {
        assert_run(0, "", "p=%0*d/%0*d; mkdir -p $p; : >$p/empty", length, 0, length - 99, 0);
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            assert_run(2, cases[i][1], "p=%0*d/%0*d; $BWSCOPE %s", length, 0, length - 99, 0,
                       cases[i][0]);
        assert_contains(run_shell("p=%0*d/%0*d; $BWSCOPE measure --demo --format json >$p/good;"
                                  "$BWSCOPE doctor $p/good $p/empty",
                                  length, 0, length - 99, 0)
                            .out,
                        "/empty: it could not");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recording_replays_from_a_file_or_a_pipe),
        cmocka_unit_test(it_holds_no_name_of_a_host_or_a_user),
        cmocka_unit_test(a_file_is_replaced_only_when_asked),
        cmocka_unit_test(a_full_disk_is_reported_and_measuring_goes_on),
        cmocka_unit_test(a_closed_pipe_ends_it_quietly),
        cmocka_unit_test(it_opens_after_any_signal),
        cmocka_unit_test(a_cut_last_line_is_a_warning),
        cmocka_unit_test(what_cannot_be_read_is_named),
        cmocka_unit_test(unknown_fields_and_events_are_ignored),
        cmocka_unit_test(other_line_ends_and_utf16_do_no_harm),
        cmocka_unit_test(a_long_file_takes_the_memory_of_a_short_one),
        cmocka_unit_test(a_run_that_cannot_start_costs_no_file_and_leaves_none),
        cmocka_unit_test(neither_the_demo_nor_a_long_wait_replaces_a_file),
        cmocka_unit_test(a_second_writer_is_refused),
        cmocka_unit_test(sigterm_ends_it_whatever_it_waits_for),
        cmocka_unit_test(a_slow_reader_gets_all_of_a_simulated_run),
        cmocka_unit_test(a_long_path_leaves_room_for_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
