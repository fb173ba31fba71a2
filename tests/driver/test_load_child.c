/* The built-in load's process, watched through the file that its context leaves. */
#include "cli/options.h"
#include "engine/os/clock.h"
#include "tests/driver/fixture.h"

#include <cuda.h>
#include <glob.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define WAIT_UNTIL(condition)                                                                  \
    for (const int64_t limit_ns = monotonic_ns() + 60 * NS_PER_S; !(condition); usleep(10000)) \
    assert_true(monotonic_ns() < limit_ns)

static void become_bwscope(char *const *arguments)
{
    const char *binary = getenv("BWSCOPE");
    if (binary)
        execv(binary, arguments);
    _exit(127);
}

/* The process with a context that is not `parent`, or 0. */
static pid_t find_child(const char *folder, pid_t parent)
{
    glob_t files;
    pid_t child = 0;
    if (glob(label("%s/0.*", folder).text, 0, NULL, &files) != 0)
        return 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const pid_t pid = (pid_t)strtol(strrchr(files.gl_pathv[i], '.') + 1, NULL, 10);
        child = pid == parent ? child : pid;
    }
    globfree(&files);
    return child;
}

struct family {
    struct label folder;
    pid_t parent, child;
};

static off_t kernels_run(const struct family *family)
{
    struct stat file;
    assert_int_equal(stat(label("%s/0.%d", family->folder.text, family->child).text, &file), 0);
    return file.st_size;
}

static struct family start_family(void)
{
    struct family family = {fixture_folder()};
    steer("FOLDER=%s", family.folder.text);
    /* An orphan then comes to us, and can be waited for. */
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    family.parent = fork();
    assert_true(family.parent >= 0);
    if (family.parent == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        become_bwscope((char *[]){"bwscope", "measure", "--load=compute", "--direction=d2d",
                                  "--size=1M", "--duration=10m", NULL});
    }
    WAIT_UNTIL((family.child = find_child(family.folder.text, family.parent)));
    WAIT_UNTIL(kernels_run(&family) > 0);
    return family;
}

static void kill_parent_and_see_child_go(const struct family *family)
{
    kill(family->parent, SIGKILL);
    assert_int_equal(waitpid(family->parent, NULL, 0), family->parent);
    int status = 0;
    WAIT_UNTIL(waitpid(family->child, &status, WNOHANG) == family->child);
    assert_int_equal(status, 0);
}

static void the_load_dies_with_its_parent(void **state)
{
    const struct family family = start_family();
    kill_parent_and_see_child_go(&family);
}

static bool rests(const struct family *family)
{
    const off_t before = kernels_run(family);
    usleep(500000);
    return kernels_run(family) == before;
}

static void the_load_rests_while_its_parent_is_stopped(void **state)
{
    const struct family family = start_family();
    kill(family.parent, SIGSTOP);
    WAIT_UNTIL(rests(&family));
    const off_t at_rest = kernels_run(&family);
    kill(family.parent, SIGCONT);
    WAIT_UNTIL(kernels_run(&family) > at_rest);
    kill_parent_and_see_child_go(&family);
}

static bool keep_load(struct probed *probed)
{
    return probed->machine->ops->keep_load(probed->machine, load_child_command, LOAD_COMPUTE, 0,
                                           &probed->fault);
}

static void the_load_is_known_as_ours_even_in_a_container(void **state)
{
    for (int offset = 0; offset <= 5000000; offset += 5000000) {
        steer("OTHERS=1 PID_OFFSET=%d FOLDER=%s", offset, fixture_folder().text);
        struct probed *probed = probed_create();
        struct machine *machine = probed->machine;
        struct device *device = probed_open(probed, 0);
        assert_int_equal(machine->ops->read_processes(machine, 0).count, 1);
        WAIT_UNTIL(keep_load(probed) && machine->ops->read_processes(machine, 0).count == 2);
        const struct process_list list = machine->ops->read_processes(machine, 0);
        assert_false(list.items[0].ours);
        assert_true(list.items[1].ours);
        assert_string_equal(list.items[1].name, "bwscope");
        device->ops->close(device);
        probed_destroy(probed);
    }
}

/* A killed process stays in NVML's list for a moment, as it does here until it is waited for. */
static void a_load_that_was_replaced_before_it_was_listed_is_still_ours(void **state)
{
    const struct label folder = fixture_folder();
    steer("FOLDER=%s", folder.text);
    struct probed *probed = probed_create();
    struct machine *machine = probed->machine;
    pid_t first = 0;
    WAIT_UNTIL(keep_load(probed) && (first = find_child(folder.text, getpid())));
    assert_true(machine->ops->keep_load(machine, load_child_command, LOAD_H2D, 0, &probed->fault));
    const struct process_list list = machine->ops->read_processes(machine, 0);
    const struct process *replaced = process_find(&list, first);
    assert_true(replaced && replaced->ours);
    probed_destroy(probed);
}

static void a_load_and_the_one_that_it_replaced_are_both_ours_in_a_container(void **state)
{
    const struct label folder = fixture_folder();
    steer("PID_OFFSET=5000000 FOLDER=%s", folder.text);
    struct probed *probed = probed_create();
    struct machine *machine = probed->machine;
    struct device *device = probed_open(probed, 0);
    WAIT_UNTIL(keep_load(probed) && find_child(folder.text, getpid()));
    assert_true(machine->ops->keep_load(machine, load_child_command, LOAD_H2D, 0, &probed->fault));
    /* The first is listed alone, until it is waited for. */
    assert_true(machine->ops->read_processes(machine, 0).items[0].ours);
    WAIT_UNTIL(machine->ops->read_processes(machine, 0).count == 2);
    const struct process_list list = machine->ops->read_processes(machine, 0);
    assert_true(list.items[0].ours && list.items[1].ours);
    device->ops->close(device);
    probed_destroy(probed);
}

static void no_program_is_taken_for_the_host_load_in_a_container(void **state)
{
    steer("PID_OFFSET=5000000 FOLDER=%s", fixture_folder().text);
    struct probed *probed = probed_create();
    struct machine *machine = probed->machine;
    struct device *device = probed_open(probed, 0);
    assert_true(machine->ops->keep_load(machine, load_child_command, LOAD_HOST, 0, &probed->fault));
    steer("OTHERS=1");
    const struct process_list list = machine->ops->read_processes(machine, 0);
    assert_int_equal(list.count, 1);
    assert_false(list.items[0].ours);
    device->ops->close(device);
    probed_destroy(probed);
}

static void a_load_that_cannot_start_says_why(void **state)
{
    steer("MODE=%d", CU_COMPUTEMODE_EXCLUSIVE_PROCESS);
    struct probed *probed = probed_create();
    WAIT_UNTIL(!keep_load(probed));
    assert_true(fault_is_refusal(&probed->fault));
    assert_contains(probed->fault.cause, "the compute load stopped");
    assert_contains(probed->fault.cause, "exclusive");
    probed_destroy(probed);
}

#define STUCK "FAIL=cuLaunchKernel ERROR=-1"

static void a_load_that_is_stuck_in_the_driver_can_be_stopped(void **state)
{
    steer(STUCK);
    assert_run(0, "",
               "\"$BWSCOPE\" load compute 2>said & until grep -qs Ctrl-C said; do sleep 0.05; done;"
               "kill $!; wait $!");
    assert_run(0, "", "echo | \"$BWSCOPE\" load compute --tethered");
}

static void a_load_that_is_stuck_in_the_driver_is_reported_hung(void **state)
{
    steer(STUCK);
    assert_run(3, "has not returned", "\"$BWSCOPE\" load compute");
}

int main(int count, char **arguments)
{
    /* A machine in this process starts this program again as its load. */
    if (count > 1)
        become_bwscope(arguments);
    const struct CMUnitTest tests[] = {
        STANDIN_TEST(the_load_dies_with_its_parent),
        STANDIN_TEST(the_load_rests_while_its_parent_is_stopped),
        STANDIN_TEST(the_load_is_known_as_ours_even_in_a_container),
        STANDIN_TEST(a_load_that_was_replaced_before_it_was_listed_is_still_ours),
        STANDIN_TEST(a_load_and_the_one_that_it_replaced_are_both_ours_in_a_container),
        STANDIN_TEST(no_program_is_taken_for_the_host_load_in_a_container),
        STANDIN_TEST(a_load_that_cannot_start_says_why),
        STANDIN_TEST(a_load_that_is_stuck_in_the_driver_can_be_stopped),
        STANDIN_TEST(a_load_that_is_stuck_in_the_driver_is_reported_hung),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
