#include "engine/device/host_machine.h"

#include "engine/host/host.h"
#include "engine/host/stream_bench.h"
#include "engine/os/clock.h"

#include <math.h>
#include <stdlib.h>

#define MIN_SPAN_NS (100 * NS_PER_MS)

double cpu_load_read(struct cpu_load *load, int64_t now_ns, int64_t own_ns)
{
    if (load->read_ns && now_ns - load->read_ns < MIN_SPAN_NS)
        return load->percent;
    const struct cpu_times times = host_cpu_times();
    const double total_s = times.total_s;
    const double others_s = times.busy_s - (double)own_ns / 1e9;
    const bool known = load->read_ns && total_s > load->total_s;
    const double percent = 100 * (others_s - load->others_s) / (total_s - load->total_s);
    *load = (struct cpu_load){total_s, others_s, now_ns,
                              known ? round(CLAMP(percent, 0, 100)) : (double)NAN};
    return load->percent;
}

static struct host_machine *self(struct machine *machine)
{
    return (struct host_machine *)machine;
}

static int64_t now_ns(struct machine *machine)
{
    return monotonic_ns() - self(machine)->start_ns;
}

static uint64_t free_bytes(struct machine *machine)
{
    (void)machine;
    return host_free_bytes();
}

static double host_cpu_percent(struct machine *machine)
{
    return cpu_load_read(&self(machine)->cpu_load, monotonic_ns(), process_cpu_ns());
}

static struct host_bench *bench_create(struct machine *machine, int32_t node, int32_t threads,
                                       uint64_t array_bytes, struct fault *fault)
{
    return stream_bench_create(self(machine)->numa, node, threads, array_bytes, fault);
}

static int64_t bench_run(struct machine *machine, struct host_bench *bench, enum host_kernel kernel)
{
    (void)machine;
    return stream_bench_run(bench, kernel);
}

static void bench_destroy(struct machine *machine, struct host_bench *bench)
{
    (void)machine;
    stream_bench_destroy(bench);
}

static bool keep_load(struct machine *machine, load_command *command, enum load_kind kind, int gpu,
                      struct fault *fault)
{
    return load_child_keep(&self(machine)->load, command, kind, gpu, fault);
}

void host_machine_init(struct host_machine *host)
{
    host->ops = (struct machine_ops){.now_ns = now_ns,
                                     .host_free_bytes = free_bytes,
                                     .host_cpu_percent = host_cpu_percent,
                                     .bench_create = bench_create,
                                     .bench_run = bench_run,
                                     .bench_destroy = bench_destroy,
                                     .keep_load = keep_load};
    host->base.ops = &host->ops;
    host->start_ns = monotonic_ns();
    host->numa = numa_create();
}

void host_machine_finish(struct host_machine *host)
{
    load_child_finish(&host->load);
    free(host->numa);
}
