#include "engine/host/cpu_load.h"

#include "engine/host/linux/procfs.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define MIN_SPAN_NS (100 * NS_PER_MS)

double cpu_load_read(struct cpu_load *load, const char *root, int64_t now_ns, int64_t own_ns)
{
    /* The columns are user, nice, system, idle, iowait, irq, softirq and steal. */
    enum { IDLE = 3, IOWAIT = 4, COLUMNS = 8 };
    if (load->read_ns && now_ns - load->read_ns < MIN_SPAN_NS)
        return load->percent;
    struct file_line line = procfs_line("cpu ", "%s/proc/stat", root);
    double total_s = 0;
    double others_s = -(double)own_ns / 1e9;
    char *at = line.text;
    for (int column = 0; column < COLUMNS; column++) {
        const double seconds = (double)strtoull(at, &at, 10) / (double)sysconf(_SC_CLK_TCK);
        total_s += seconds;
        others_s += column == IDLE || column == IOWAIT ? 0 : seconds;
    }
    const bool known = load->read_ns && total_s > load->total_s;
    const double percent = 100 * (others_s - load->others_s) / (total_s - load->total_s);
    *load = (struct cpu_load){total_s, others_s, now_ns,
                              known ? round(CLAMP(percent, 0, 100)) : (double)NAN};
    return load->percent;
}
