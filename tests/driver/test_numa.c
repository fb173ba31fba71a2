/* Memory policies, against calls that behave as set_mempolicy(2) and get_mempolicy(2) describe. */
#include "engine/host/linux/numa_policy.h"
#include "tests/support/run.h"

#include <linux/mempolicy.h>

/* The kernel's side: a thread's policy, in a cpuset that forbids one node. */
enum { FORBIDDEN_NODE = 5 };
static int mode_now;
static uint64_t nodes_now;

static long set_policy(int mode, const unsigned long *nodes, unsigned long node_count)
{
    uint64_t set = 0;
    for (unsigned long node = 0; node + 1 < node_count; node++)
        set |= nodes[node / 64] & BIT(node % 64);
    if (set == BIT(FORBIDDEN_NODE))
        return -1;
    mode_now = mode;
    nodes_now = set;
    return 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is the system call's
static long get_policy(int *mode, unsigned long *nodes, unsigned long node_count, void *address,
                       unsigned long flags)
{
    assert_int_equal(flags, MPOL_F_NODE | MPOL_F_ADDR);
    *mode = bit_next(nodes_now, 0);
    return address ? 0 : -1;
}

/* As if started under `numactl --interleave=0,1`. */
static struct numa interleaved(void)
{
    struct numa numa = {set_policy, get_policy, true, .first_mode = MPOL_INTERLEAVE,
                        .first_nodes = {0x3}};
    assert_int_equal(sched_getaffinity(0, sizeof numa.allowed, &numa.allowed), 0);
    return numa;
}

static void every_node_can_be_preferred(void **state)
{
    struct numa numa = interleaved();
    for (int node = 0; node < NODE_MAX; node += 9) {
        numa_move_thread(&numa, node);
        assert_int_equal(mode_now, MPOL_PREFERRED);
        assert_int_equal(nodes_now, BIT(node));
        assert_int_equal(numa_node_of(&numa, &numa), node);
    }
    assert_int_equal(numa_node_of(&numa, NULL), NODE_UNKNOWN);
}

static void without_a_node_the_first_policy_returns(void **state)
{
    const struct numa numa = interleaved();
    const int32_t nodes[] = {NODE_UNKNOWN, FORBIDDEN_NODE};
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        numa_move_thread(&numa, 1);
        numa_move_thread(&numa, nodes[i]);
        assert_int_equal(mode_now, MPOL_INTERLEAVE);
        assert_int_equal(nodes_now, 0x3);
    }
}

static void where_policies_are_forbidden_none_is_tried(void **state)
{
    struct numa numa = {.allowed = interleaved().allowed};
    numa_move_thread(&numa, 0);
    assert_int_equal(numa_node_of(&numa, &numa), NODE_UNKNOWN);
}

static void a_cpu_quota_limits_the_threads(void **state)
{
    struct numa numa = {.usable = false};
    for (size_t cpu = 0; cpu < 8; cpu++)
        CPU_SET(cpu, &numa.allowed);
    assert_int_equal(numa_thread_count(&numa, NODE_UNKNOWN), 8);
    numa.cpu_quota = 3;
    assert_int_equal(numa_thread_count(&numa, NODE_UNKNOWN), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_node_can_be_preferred),
        cmocka_unit_test(without_a_node_the_first_policy_returns),
        cmocka_unit_test(where_policies_are_forbidden_none_is_tried),
        cmocka_unit_test(a_cpu_quota_limits_the_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
