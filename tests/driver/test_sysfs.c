/* The sysfs reader, on folders laid out as the kernel's are. */
#include "engine/host/host.h"
#include "engine/host/huge_pages.h"
#include "engine/host/linux/procfs.h"
#include "tests/support/run.h"

#include <limits.h>
#include <unistd.h>

#define assert_link(link, name) assert_string_equal(link_name(link).text, name)

/* The path of this test's root, whose last part is its name in the scratch folder. */
static struct label root;

static int new_root(void **state)
{
    root = label("%s/XXXXXX", scratch_folder());
    procfs_root = root.text;
    return mkdtemp(root.text) ? 0 : -1;
}
#define TREE_TEST(name) cmocka_unit_test_setup(name, new_root)

static void PRINTF_LIKE(3) put(const char *folder, const char *name, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/%s", strrchr(root.text, '/') + 1, folder, name);
    scratch_write(path, text);
}

struct pci_link {
    const char *speed;
    int width;
};
static const struct pci_link gen1x16 = {"2.5", 16}, gen3x16 = {"8.0", 16}, gen4x16 = {"16.0", 16},
                             gen4x8 = {"16.0", 8}, gen5x16 = {"32.0", 16};

struct slot {
    char path[256];
};

static void put_link(const char *folder, const char *which, struct pci_link link)
{
    put(folder, label("%s_link_speed", which).text, "%s GT/s PCIe\n", link.speed);
    put(folder, label("%s_link_width", which).text, "%d\n", link.width);
}

static struct slot add_device(struct slot parent, const char *pci, struct pci_link best,
                              struct pci_link now)
{
    text_append(parent.path, sizeof parent.path, "/%s", pci);
    put_link(parent.path, "max", best);
    put_link(parent.path, "current", now);
    put("sys/bus/pci/devices", ".keep", "\n");
    char target[PATH_MAX];
    snprintf(target, sizeof target, "../../../../%s", parent.path);
    assert_int_equal(symlink(target, label("%s/sys/bus/pci/devices/%s", root.text, pci).text), 0);
    return parent;
}

static const struct slot host_bridge = {"sys/devices/pci0000:00"};

static struct gpu_info describe(const char *pci)
{
    struct gpu_info gpu = gpu_info_unknown();
    text_copy(gpu.pci, sizeof gpu.pci, pci);
    host_describe_gpu(&gpu);
    return gpu;
}

static struct machine_info describe_host(void)
{
    struct machine_info machine = {.simulated = false};
    host_describe(&machine);
    return machine;
}

static void add_cpu(void *set, int cpu)
{
    *(uint64_t *)set |= BIT(cpu);
}

static void two_sockets(void **state)
{
    static const char *const cpus[] = {"0-1,4-5\n", "2-3,6-7\n"};
    put("proc", "cpuinfo", "model\t\t: 85\nmodel name\t: Some CPU @ 2.5GHz\nflags\t\t: fpu sse2\n");
    put("proc", "meminfo", "MemTotal:       67108864 kB\nMemFree:  1 kB\n");
    put("sys/devices/system/cpu", "online", "0-7\n");
    for (int cpu = 0; cpu < 8; cpu++) {
        const struct label cache = label("sys/devices/system/cpu/cpu%d/cache", cpu);
        put(cache.text, "index2/shared_cpu_list", "%d\n", cpu);
        put(cache.text, "index2/size", "1024K\n");
        put(cache.text, "index3/shared_cpu_list", "%s", cpus[cpu / 2 % 2]);
        put(cache.text, "index3/size", "36864K\n");
    }
    put("sys/devices/system/node", "has_cpu", "0-1\n");
    put("sys/devices/system/node", "has_memory", "0-2\n");
    put("sys/devices/system/node", "node1/cpulist", "%s", cpus[1]);

    const struct machine_info machine = describe_host();
    assert_string_equal(machine.cpu, "Some CPU @ 2.5GHz");
    assert_int_equal(machine.cache_bytes, 72 * MIB);
    assert_int_equal(machine.memory_bytes, 64 * GIB);
    assert_int_equal(machine.nodes, BIT(0) | BIT(1));
    assert_false(machine.virtual_machine);
    uint64_t set = 0;
    for_each_in_list(procfs_line("", "/sys/devices/system/node/node1/cpulist").text, add_cpu, &set);
    assert_int_equal(set, 0xcc);
}

static void an_arm_host(void **state)
{
    put("proc", "cpuinfo",
        "processor\t: 0\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\nCPU part\t: 0xd4f\n");
    put("sys/kernel/mm/transparent_hugepage", "hpage_pmd_size", "536870912\n");
    put("sys/class/dmi/id", "sys_vendor", "Supermicro\n");
    assert_string_equal(describe_host().cpu, "Arm Neoverse-V2");
    assert_false(describe_host().virtual_machine);
    assert_int_equal(huge_page_bytes(), 512 * MIB);
    put("sys/class/dmi/id", "sys_vendor", "QEMU\n");
    assert_true(describe_host().virtual_machine);
}

static void eight_gpus_behind_two_switches(void **state)
{
    for (int node = 0; node < 2; node++) {
        /* The second uplink trained at half its width, and both are idle. */
        const struct pci_link uplink = {"2.5", node ? 8 : 16};
        const struct label root_port = label("0000:00:0%d.0", node);
        const struct slot port = add_device(host_bridge, root_port.text, gen5x16, uplink);
        const struct slot inlet =
            add_device(port, label("0000:%d1:00.0", node).text, gen4x16, uplink);
        for (int i = 0; i < 4; i++) {
            const struct label sink = label("0000:%d2:0%d.0", node, i);
            const struct label pci = label("0000:%d%d:00.0", node, 3 + i);
            const struct slot slot = add_device(inlet, sink.text, gen4x16, gen1x16);
            put(add_device(slot, pci.text, gen5x16, gen1x16).path, "numa_node", "%d\n", node);

            const struct gpu_info gpu = describe(pci.text);
            assert_int_equal(gpu.node, node);
            assert_link(gpu.card_link, "Gen5 x16");
            assert_int_equal(gpu.hop_count, 2);
            assert_string_equal(gpu.hops[0].pci, sink.text);
            assert_link(gpu.hops[0].link, "Gen4 x16");
            assert_string_equal(gpu.hops[1].pci, root_port.text);
            assert_link(gpu.hops[1].link, node ? "Gen4 x8" : "Gen4 x16");
            assert_link(host_current_link(pci.text), "Gen1 x16");
        }
    }
}

static void two_gpus_splitting_sixteen_lanes(void **state)
{
    for (int i = 0; i < 2; i++) {
        const struct label pci = label("0000:0%d:00.0", 1 + i);
        const struct label port = label("0000:00:01.%d", i);
        add_device(add_device(host_bridge, port.text, gen4x8, gen4x8), pci.text, gen4x16, gen4x8);
        const struct gpu_info gpu = describe(pci.text);
        assert_link(gpu.card_link, "Gen4 x16");
        assert_int_equal(gpu.hop_count, 1);
        assert_string_equal(gpu.hops[0].pci, port.text);
        assert_link(gpu.hops[0].link, "Gen4 x8");
    }
}

static void a_virtual_machine(void **state)
{
    put("proc", "cpuinfo", "flags\t\t: fpu hypervisor sse2\n");
    put(add_device(host_bridge, "0000:00:06.0", gen3x16, gen3x16).path, "numa_node", "-1\n");
    const struct gpu_info gpu = describe("0000:00:06.0");
    assert_int_equal(gpu.node, NODE_UNKNOWN);
    assert_int_equal(gpu.hop_count, 0);
    assert_link(gpu.card_link, "Gen3 x16");
    assert_true(describe_host().virtual_machine);
    assert_false(describe_host().wsl);
    put("proc", "sys/kernel/osrelease", "5.15.90.1-microsoft-standard-WSL2\n");
    assert_true(describe_host().wsl);
}

static void a_gpu_that_fell_off_the_bus(void **state)
{
    add_device(host_bridge, "0000:01:00.0", gen4x16, (struct pci_link){"Unknown", 63});
    assert_false(link_known(host_current_link("0000:01:00.0")));
}

static void nothing_mounted(void **state)
{
    assert_false(link_known(describe("0000:01:00.0").card_link));
    assert_true(describe_host().cache_bytes > 0);
    assert_int_equal(host_free_bytes(), UINT64_MAX);
    assert_int_equal(cgroup_cpu_quota(), 0);
    assert_string_equal(host_process_name(1).text, "");
}

static void put_mib(const char *folder, const char *name, unsigned long long mib)
{
    put(folder, name, "%llu\n", mib << 20U);
}

static void cgroup_v2_limits_count_at_every_level(void **state)
{
    put("proc", "meminfo", "MemAvailable:   8388608 kB\n");
    put("proc", "self/cgroup", "0::/job/step\n");
    put("sys/fs/cgroup/job/step", "memory.max", "max\n");
    put("sys/fs/cgroup/job/step", "cpu.max", "max 100000\n");
    assert_int_equal(host_free_bytes(), 8 * GIB);
    assert_int_equal(cgroup_cpu_quota(), 0);

    const char *job = "sys/fs/cgroup/job";
    put_mib(job, "memory.max", 1000);
    put_mib(job, "memory.current", 300);
    put(job, "memory.stat", "active_file 5\ninactive_file 104857600\n");
    put(job, "cpu.max", "250000 100000\n");
    assert_int_equal(host_free_bytes(), 800 * MIB);
    assert_int_equal(cgroup_cpu_quota(), 2);
    put_mib(job, "memory.high", 100);
    assert_int_equal(host_free_bytes(), 0);
}

static void check_cgroup_v1(const char *visible_path)
{
    const struct label memory = label("sys/fs/cgroup/memory%s", visible_path);
    const struct label cpu = label("sys/fs/cgroup/cpu%s", visible_path);
    put("proc", "meminfo", "MemAvailable:   8388608 kB\n");
    put("proc", "self/cgroup", "5:cpuset:/other\n4:memory:/job\n3:cpu,cpuacct:/job\n0::/other\n");
    put(memory.text, "memory.limit_in_bytes", "9223372036854771712\n");
    put(cpu.text, "cpu.cfs_quota_us", "-1\n");
    put(cpu.text, "cpu.cfs_period_us", "100000\n");
    assert_int_equal(host_free_bytes(), 8 * GIB);
    assert_int_equal(cgroup_cpu_quota(), 0);

    put_mib(memory.text, "memory.limit_in_bytes", 1000);
    put_mib(memory.text, "memory.usage_in_bytes", 300);
    put(memory.text, "memory.stat", "inactive_file 5\ntotal_inactive_file 104857600\n");
    put(cpu.text, "cpu.cfs_quota_us", "50000\n");
    assert_int_equal(host_free_bytes(), 800 * MIB);
    assert_int_equal(cgroup_cpu_quota(), 1);
}

static void cgroup_v1_limits_of_a_batch_job(void **state)
{
    check_cgroup_v1("/job");
}

static void cgroup_v1_limits_of_a_container(void **state)
{
    check_cgroup_v1("");
}

static void a_process_name_cannot_reach_the_terminal(void **state)
{
    put("proc", "12/comm", "py\033[2Jthon\n");
    assert_string_equal(host_process_name(12).text, "py?[2Jthon");
}

static void a_dock_with_an_iommu_and_link_errors(void **state)
{
    const struct slot port = add_device(host_bridge, "0000:00:07.0", gen4x8, gen4x8);
    const struct slot card = add_device(port, "0000:05:00.0", gen4x16, gen4x8);
    struct gpu_info gpu = describe("0000:05:00.0");
    assert_false(gpu.removable);
    assert_true(isnan(host_link_errors(&gpu)));
    put(card.path, "removable", "removable\n");
    put(card.path, "iommu_group/type", "DMA-FQ\n");
    put(card.path, "aer_dev_correctable", "RxErr 2\nBadTLP 1\nTOTAL_ERR_COR 3\n");
    put(port.path, "aer_dev_correctable", "RxErr 40\nTOTAL_ERR_COR 40\n");
    gpu = describe("0000:05:00.0");
    assert_true(gpu.removable);
    assert_string_equal(gpu.iommu, "DMA-FQ");
    assert_near(host_link_errors(&gpu), 43, 0);
}

static void refused_huge_pages_are_seen(void **state)
{
    assert_false(huge_pages_were_refused((void *)0x400000));
    put("proc/self", "smaps",
        "200000-400000 rw-p\nAnonHugePages: 2048 kB\n400000-c00000 rw-p\nSize: 8192 "
        "kB\nAnonHugePages: 2048 kB\n");
    assert_false(huge_pages_were_refused((void *)0x200000));
    assert_true(huge_pages_were_refused((void *)0x400000));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(two_sockets),
        TREE_TEST(an_arm_host),
        TREE_TEST(eight_gpus_behind_two_switches),
        TREE_TEST(two_gpus_splitting_sixteen_lanes),
        TREE_TEST(a_virtual_machine),
        TREE_TEST(a_gpu_that_fell_off_the_bus),
        TREE_TEST(nothing_mounted),
        TREE_TEST(cgroup_v2_limits_count_at_every_level),
        TREE_TEST(cgroup_v1_limits_of_a_batch_job),
        TREE_TEST(cgroup_v1_limits_of_a_container),
        TREE_TEST(a_process_name_cannot_reach_the_terminal),
        TREE_TEST(a_dock_with_an_iommu_and_link_errors),
        TREE_TEST(refused_huge_pages_are_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
