/* What engine/os/ and engine/host/ promise on every system. */
#include "engine/formats/text_file.h"
#include "engine/host/host.h"
#include "engine/host/stream_bench.h"
#include "engine/os/clock.h"
#include "engine/os/process.h"
#include "engine/os/thread.h"
#include "engine/os/unicode.h"
#include "tests/support/run.h"

#include <errno.h>

static void wait_for_it(void *wakeup)
{
    wakeup_wait(wakeup, NEVER);
}

static void a_thread_waits_until_it_is_woken(void **state)
{
    struct wakeup *wakeup = wakeup_create();
    const int64_t began_ns = monotonic_ns();
    wakeup_wait(wakeup, 3 * NS_PER_MS);
    assert_true(monotonic_ns() - began_ns >= 2 * NS_PER_MS);
    struct thread *thread = thread_start(wait_for_it, wakeup);
    wakeup_signal(wakeup);
    assert_true(thread_join(thread, NEVER));
    wakeup_signal(wakeup);
    wakeup_wait(wakeup, NEVER);
    wakeup_destroy(wakeup);
}

/* A load would otherwise draw its frames back to back after one that was late. */
static void an_earlier_timeout_does_not_end_a_wait(void **state)
{
    struct wakeup *wakeup = wakeup_create();
    for (int64_t earlier_ns = 0; earlier_ns <= NS_PER_MS; earlier_ns += NS_PER_MS) {
        if (earlier_ns)
            wakeup_signal(wakeup);
        wakeup_wait(wakeup, earlier_ns);
        sleep_ns(5 * NS_PER_MS);
        const int64_t began_ns = monotonic_ns();
        wakeup_wait(wakeup, 20 * NS_PER_MS);
        assert_true(monotonic_ns() - began_ns >= 19 * NS_PER_MS);
    }
    wakeup_destroy(wakeup);
}

static void a_thread_that_does_not_end_is_given_up(void **state)
{
    static struct wakeup *never;
    static struct thread *stuck;
    never = wakeup_create();
    stuck = thread_start(wait_for_it, never);
    assert_false(thread_join(stuck, NS_PER_MS));
}

static void strike_name(void *wanted, const char *name)
{
    if (strcmp(name, wanted) == 0)
        *(char *)wanted = '\0';
}

static void a_file_in_any_script_is_kept_locked_and_read_back(void **state)
{
    const struct label name = label("пример-例-%d.txt", process_id());
    const int fd = file_create(name.text, false).fd;
    assert_int_equal(file_write(fd, "a\n\x1a-", 4), 4);
    assert_true(file_try_lock(fd));
    assert_true(file_create(name.text, false).fd < 0 && errno == EEXIST);
    const struct output again = file_create(name.text, true);
    assert_true(again.replaces && !file_try_lock(again.fd));
    struct label listed = name;
    folder_list(".", strike_name, listed.text);
    assert_string_equal(listed.text, "");

    const int in = file_open(name.text);
    char bytes[8] = "";
    assert_int_equal(file_size(in), 4);
    file_seek(in, 1);
    assert_true(file_await_input(in, 0));
    assert_int_equal(file_read(in, bytes, sizeof bytes), 3);
    assert_string_equal(bytes, "\n\x1a-");
    assert_true(file_empty(fd) && file_size(in) == 0 && !file_is_terminal(in));
    assert_true(file_close(fd) && file_close(again.fd) && file_close(in));
    path_remove(name.text);
    assert_false(path_exists(name.text));
}

static void utf16_is_read_in_both_orders(void **state)
{
    static const char *const texts[] = {"\xff\xfe\xb5\0=\xd8\x80\xde",
                                        "\xfe\xff\0\xb5\xd8=\xde\x80"};
    struct fault fault;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        char *text = text_decode(texts[i], 8, &fault);
        assert_string_equal(text, "µ🚀");
        free(text);
        assert_null(text_decode(texts[i], 7, &fault));
    }
    assert_true(character_fills_one_cell('a'));
    assert_false(character_fills_one_cell(U'例') || character_fills_one_cell(0x301));
}

static void the_host_is_described_and_its_memory_can_be_timed(void **state)
{
    struct machine_info machine = {.cpu = ""};
    host_describe(&machine);
    assert_true(machine.cpu[0] && machine.cache_bytes >= 256 * KIB);
    assert_in_range(host_free_bytes(), MIB, machine.memory_bytes);
    assert_true(host_process_name(process_id()).text[0]);
    struct numa *numa = numa_create();
    struct fault fault;
    struct host_bench *bench = stream_bench_create(numa, NODE_UNKNOWN, 0, 4 * MIB, &fault);
    assert_int_equal(bench->threads, numa_thread_count(numa, NODE_UNKNOWN));
    for (int pass = 0; pass < 2 * HOST_KERNEL_COUNT; pass++)
        assert_true(stream_bench_run(bench, (enum host_kernel)(pass / 2)) > 0);
    stream_bench_destroy(bench);
    free(numa);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_waits_until_it_is_woken),
        cmocka_unit_test(an_earlier_timeout_does_not_end_a_wait),
        cmocka_unit_test(a_thread_that_does_not_end_is_given_up),
        cmocka_unit_test(a_file_in_any_script_is_kept_locked_and_read_back),
        cmocka_unit_test(utf16_is_read_in_both_orders),
        cmocka_unit_test(the_host_is_described_and_its_memory_can_be_timed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
