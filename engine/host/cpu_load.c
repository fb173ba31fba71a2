#include "engine/host/cpu_load.h"

#include "engine/host/host.h"

#include <math.h>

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
