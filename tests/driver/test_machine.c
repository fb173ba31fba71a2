/* Finding and describing GPUs, and reading their telemetry. */
#include "engine/device/cuda/sensors.h"
#include "engine/device/host_machine.h"
#include "engine/host/linux/procfs.h"
#include "engine/measure/budget.h"
#include "tests/driver/fixture.h"

#include <cuda.h>
#include <unistd.h>

static void check_not_found(enum fault_kind kind, const char *cause, const char *next_step)
{
    struct probed *probed = probed_create();
    assert_false(probed->found);
    assert_int_equal(probed->fault.kind, kind);
    assert_contains(probed->fault.cause, cause);
    assert_contains(probed->fault.next_step, next_step);
    assert_int_equal(probed->inventory.machine.gpu_count, 0);
    assert_true(probed->inventory.machine.cpu_count > 0);
    probed_destroy(probed);
}

static struct telemetry reading(struct probed *probed, int gpu)
{
    return probed->machine->ops->read_telemetry(probed->machine, gpu, true);
}

static struct process_list others(struct probed *probed, int gpu)
{
    return probed->machine->ops->read_processes(probed->machine, gpu);
}

static void a_gpu_is_described(void **state)
{
    steer("GPUS=2");
    struct probed *probed = probed_create();
    const struct gpu_info *gpu = &probed->inventory.gpus[1];
    assert_true(probed->found && probed->inventory.machine.has_telemetry);
    assert_string_equal(probed->inventory.machine.driver, "580.00.01");
    assert_string_equal(gpu->name, "NVIDIA Stand-in 1");
    assert_string_equal(gpu->uuid, "GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadae01");
    assert_string_equal(gpu->pci, "fafe:a1:00.0");
    assert_string_equal(link_name(gpu->system_link).text, "Gen4 x16");
    assert_int_equal(gpu->memory_bytes, 8 * GIB);
    assert_near(gpu->memory_gb_per_s, 448, 0.01);
    assert_int_equal(gpu->peers, BIT(0));
    probed_destroy(probed);
}

static void readings_come_in_our_units(void **state)
{
    struct probed *probed = probed_create();
    const struct telemetry now = reading(probed, 0);
    assert_near(now.power_w, 120.5, 0.01);
    assert_near(now.power_limit_w, 300, 0.01);
    assert_near(now.core_mhz, 1800, 0);
    assert_near(now.memory_mhz, 7000, 0);
    assert_near(now.to_gpu_gb_per_s, 0.002, 0.01);
    assert_near(now.from_gpu_gb_per_s, 0.001, 0.01);
    assert_near(now.free_bytes, 8.0 * GIB, 0);
    assert_true(now.throttles_known);
    assert_int_equal(now.throttles, 0);
    probed_destroy(probed);
}

static void each_way_of_having_no_gpu_says_what_to_do(void **state)
{
    steer("VERSION=11020");
    check_not_found(FAULT_OLD_DRIVER, "CUDA 11.2", "470");
    steer("MISSING=cuMemAlloc");
    check_not_found(FAULT_OLD_DRIVER, "cuMemAlloc", "Update");
    steer("GPUS=0");
    check_not_found(FAULT_NO_DEVICE, "no CUDA-capable device", "CUDA_VISIBLE_DEVICES");
    steer("GPUS=%d", GPU_MAX + 1);
    check_not_found(FAULT_UNUSABLE, "at most 64", "CUDA_VISIBLE_DEVICES");
    steer("FAIL=cuDriverGetVersion ERROR=%d", CUDA_ERROR_STUB_LIBRARY);
    check_not_found(FAULT_NO_DRIVER, "stub", "LD_LIBRARY_PATH");
    steer("FAIL=cuInit ERROR=%d", CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
    check_not_found(FAULT_UNUSABLE, "error 803", "reboot");
    steer("FAIL=cuInit");
    check_not_found(FAULT_UNUSABLE, "unknown error", "nvidia_uvm");
}

static void check_closed(const char *cause)
{
    struct probed *probed = probed_create();
    assert_null(probed->machine->ops->open(probed->machine, 0, &probed->fault));
    assert_int_equal(probed->fault.kind, FAULT_UNUSABLE);
    assert_contains(probed->fault.cause, cause);
    assert_contains(probed->fault.next_step, "nvidia-smi");
    probed_destroy(probed);
}

static void a_closed_gpu_says_why(void **state)
{
    steer("MODE=%d", CU_COMPUTEMODE_EXCLUSIVE_PROCESS);
    check_closed("exclusive");
    steer("MODE=%d", CU_COMPUTEMODE_PROHIBITED);
    check_closed("prohibited");
    steer("FAIL=cuDevicePrimaryCtxRetain ERROR=%d", CUDA_ERROR_OUT_OF_MEMORY);
    check_closed("out of memory");
}

static void reordered_and_hidden_gpus_keep_their_sensors(void **state)
{
    steer("GPUS=4 VISIBLE=31");
    struct probed *probed = probed_create();
    assert_int_equal(probed->inventory.machine.gpu_count, 2);
    assert_near(reading(probed, 0).temperature_c, 43, 0);
    assert_near(reading(probed, 1).temperature_c, 41, 0);
    probed_destroy(probed);
}

static void a_mig_slice_reads_its_own_memory_and_its_cards_link(void **state)
{
    steer("MIG=1 FREE_MIB=2048");
    struct probed *probed = probed_create();
    const struct telemetry now = reading(probed, 0);
    assert_contains(probed->inventory.gpus[0].uuid, "MIG-");
    assert_true(isnan(probed->inventory.gpus[0].memory_gb_per_s));
    assert_string_equal(link_name(now.link).text, "Gen4 x16");
    assert_near(now.free_bytes, 2.0 * GIB, 0);
    assert_true(isnan(now.utilisation_percent));
    assert_true(others(probed, 0).known);
    probed_destroy(probed);
}

static void check_unknown(struct telemetry now, struct process_list list)
{
    const double values[] = {
        now.to_gpu_gb_per_s, now.from_gpu_gb_per_s, now.replays, now.utilisation_percent,
        now.core_mhz,        now.memory_mhz,        now.power_w, now.power_limit_w,
        now.temperature_c,   now.free_bytes};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_true(isnan(values[i]));
    assert_false(link_known(now.link) || now.throttles_known || list.known);
}

static void what_nvml_will_not_say_is_unknown(void **state)
{
    for (int starts = 0; starts <= 1; starts++) {
        steer("NVML=%s", starts ? "mute" : "off");
        struct probed *probed = probed_create();
        assert_true(probed->found);
        assert_int_equal(probed->inventory.machine.has_telemetry, starts);
        check_unknown(reading(probed, 0), others(probed, 0));
        probed_destroy(probed);
    }
}

static void what_nvml_has_no_symbol_for_is_unknown(void **state)
{
    struct nvml_api whole;
    assert_true(sensors_init(&whole));
    const struct nvml_api bare = {.DeviceGetHandleByUUID = whole.DeviceGetHandleByUUID};
    struct gpu_info gpu = {.uuid = "GPU-a0a1a2a3-a4a5-a6a7-a8a9-aaabacadae00"};
    const struct sensors sensors = sensors_describe_gpu(&bare, &gpu);
    assert_non_null(sensors.card);
    check_unknown(sensors_read(&bare, sensors, true), sensors_list(&bare, sensors));
}

static void the_replay_counter_keeps_all_its_bits(void **state)
{
    steer("REPLAYS=4294967295");
    struct probed *probed = probed_create();
    assert_near(reading(probed, 0).replays, UINT32_MAX, 0);
    assert_near(reading(probed, 0).replays, 0, 0);
    probed_destroy(probed);
}

static void we_are_not_among_the_others_even_in_a_container(void **state)
{
    for (int offset = 0; offset <= 5000000; offset += 5000000) {
        steer("GPUS=2 OTHERS=2 PID_OFFSET=%d FOLDER=%s", offset, fixture_folder().text);
        struct probed *probed = probed_create();
        struct device *device = probed_open(probed, 0);
        /* This puts us on a GPU that we never opened. */
        struct buffer *on_peer = must_allocate(device, on_gpu(1, KIB));
        for (int gpu = 0; gpu < 2; gpu++) {
            const struct process_list list = others(probed, gpu);
            assert_true(list.known);
            assert_int_equal(list.count, 2);
            assert_null(process_find(&list, getpid() + offset));
        }
        device->ops->release(device, on_peer);
        device->ops->close(device);
        probed_destroy(probed);
    }
}

static void a_crowd_of_processes_fills_the_list(void **state)
{
    steer("OTHERS=500");
    struct probed *probed = probed_create();
    assert_true(others(probed, 0).known);
    assert_int_equal(others(probed, 0).count, PROCESS_MAX);
    probed_destroy(probed);
}

static void threads_that_help_each_other_leave_no_element_out(void **state)
{
    /* Shares of less than a chunk, and of several with a part of one over. */
    static const uint64_t sizes_bytes[] = {100 * KIB, 17 * MIB + 8};
    struct probed *probed = probed_create();
    struct machine *machine = probed->machine;
    for (int32_t threads = 1; threads <= 5; threads += 2) {
        for (size_t i = 0; i < COUNT_OF(sizes_bytes); i++) {
            struct host_bench *bench = machine->ops->bench_create(machine, NODE_UNKNOWN, threads,
                                                                  sizes_bytes[i], &probed->fault);
            assert_non_null(bench);
            for (int pass = 0; pass < 2 * HOST_KERNEL_COUNT; pass++)
                assert_true(machine->ops->bench_run(machine, bench, (enum host_kernel)(pass / 2)) >
                            1);
            machine->ops->bench_destroy(machine, bench);
        }
    }
    probed_destroy(probed);
}

static struct traffic counted_traffic(struct probed *probed, bool closely)
{
    struct traffic traffic;
    do {
        traffic = probed->machine->ops->count_traffic(probed->machine, 0, closely);
    } while (traffic.is_count == closely && !traffic.span_ns);
    return traffic;
}

static void traffic_is_counted_by_what_the_card_has(void **state)
{
    steer("COUNTER=gpm");
    struct probed *probed = probed_create();
    assert_false(counted_traffic(probed, true).is_count);
    struct traffic traffic = counted_traffic(probed, false);
    assert_near(traffic.to_gpu_bytes / (double)traffic.span_ns, 2.097, 0.1);
    assert_near(traffic.from_gpu_bytes / (double)traffic.span_ns, 0.1049, 0.1);
    assert_near(traffic.memory_busy_percent, 40, 0.1);
    probed_destroy(probed);

    steer("COUNTER=bytes");
    probed = probed_create();
    traffic = counted_traffic(probed, true);
    assert_true(traffic.to_gpu_bytes == 1e6 && traffic.from_gpu_bytes == 1e3);
    assert_true(isnan(traffic.memory_busy_percent));
    probed_destroy(probed);

    steer("COUNTER=none");
    probed = probed_create();
    assert_false(counted_traffic(probed, true).is_count);
    probed_destroy(probed);
}

static void use_is_known_from_the_second_reading(void **state)
{
    steer("OTHERS=2");
    struct probed *probed = probed_create();
    assert_true(isnan(others(probed, 0).items[0].use_percent));
    const struct process_list list = others(probed, 0);
    assert_true(list.items[0].use_percent == 32 && list.items[1].use_percent == 0);
    probed_destroy(probed);
}

static void the_hosts_load_leaves_out_our_own_time(void **state)
{
    struct cpu_load load = {0};
    procfs_root = scratch_folder();
    scratch_write("proc/stat", "cpu  100 0 100 1000 0 0 0 0 0 0\n");
    assert_true(isnan(cpu_load_read(&load, NS_PER_S, 0)));
    scratch_write("proc/stat", "cpu  350 0 150 1080 20 0 0 0 0 0\n");
    assert_near(cpu_load_read(&load, 2 * NS_PER_S, NS_PER_S), 50, 0.1);
    procfs_root = "";
}

static void the_power_state_and_a_lost_card_are_read(void **state)
{
    steer("GPUS=2 PSTATE=8 LOST=1");
    struct probed *probed = probed_create();
    assert_int_equal(reading(probed, 0).pstate, 8);
    assert_false(reading(probed, 0).lost);
    assert_true(reading(probed, 1).lost);
    assert_int_equal(reading(probed, 1).pstate, -1);
    probed_destroy(probed);
}

static void an_integrated_gpu_is_budgeted_from_the_hosts_memory(void **state)
{
    steer("NAME=GB10 FREE_MIB=1");
    struct probed *probed = probed_create();
    const double told_bytes = reading(probed, 0).free_bytes;
    assert_near(told_bytes, MIB, 0);
    assert_true(budget_free_bytes(probed->machine, &probed->inventory.gpus[0], told_bytes) >
                16 * MIB);
    probed_destroy(probed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STANDIN_TEST(a_gpu_is_described),
        STANDIN_TEST(readings_come_in_our_units),
        STANDIN_TEST(each_way_of_having_no_gpu_says_what_to_do),
        STANDIN_TEST(a_closed_gpu_says_why),
        STANDIN_TEST(reordered_and_hidden_gpus_keep_their_sensors),
        STANDIN_TEST(a_mig_slice_reads_its_own_memory_and_its_cards_link),
        STANDIN_TEST(what_nvml_will_not_say_is_unknown),
        STANDIN_TEST(what_nvml_has_no_symbol_for_is_unknown),
        STANDIN_TEST(the_replay_counter_keeps_all_its_bits),
        STANDIN_TEST(we_are_not_among_the_others_even_in_a_container),
        STANDIN_TEST(a_crowd_of_processes_fills_the_list),
        STANDIN_TEST(threads_that_help_each_other_leave_no_element_out),
        STANDIN_TEST(traffic_is_counted_by_what_the_card_has),
        STANDIN_TEST(use_is_known_from_the_second_reading),
        STANDIN_TEST(the_hosts_load_leaves_out_our_own_time),
        STANDIN_TEST(the_power_state_and_a_lost_card_are_read),
        STANDIN_TEST(an_integrated_gpu_is_budgeted_from_the_hosts_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
