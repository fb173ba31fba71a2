/* simpleP2P, which copies a buffer back and forth between two GPUs, and then checks what each reads
 * from the other's memory. */
#include "engine/base/units.h"
#include "engine/import/paste.h"

#include <math.h>
#include <string.h>

/* Reads the number in "GPU1", and returns what follows it; or NULL. */
static const char *gpu_at(const char *text, int32_t *gpu)
{
    double number = 0;
    const char *digits = text ? text_after(text, "GPU") : NULL;
    const char *rest = digits ? parse_decimal(digits, &number) : NULL;
    *gpu = (int32_t)CLAMP(number, 0, GPU_MAX - 1);
    return number < GPU_MAX ? rest : NULL;
}

/* "NAME (GPU0) -> NAME (GPU1) : Yes" */
static void read_access(struct paste *paste, const char *text)
{
    int32_t ends[2] = {0, 0};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        const char *open = strstr(text, " (GPU");
        const char *rest = open ? gpu_at(open + 2, &ends[i]) : NULL;
        if (!rest)
            return;
        paste_name_gpu(paste, label("%d: %.*s", ends[i], (int)(open - text), text).text);
        text = rest + strspn(rest, ") ->:");
    }
    if (text_after(text, "No"))
        paste->unreachable[ends[0]] |= BIT(ends[1]);
}

/* "GPU0 and GPU1: 24.51GB/s" */
static void read_rate(struct paste *paste, const char *text)
{
    struct grid *grid = &paste->p2p.grid;
    int32_t ends[2] = {0, 0};
    double printed = NAN;
    text = gpu_at(text, &ends[0]);
    text = text ? gpu_at(text_after(text, "and "), &ends[1]) : NULL;
    text = text ? text + strspn(text, ": ") : "";
    const size_t digits = strspn(text, "0123456789.,");
    if (!text_after(text + digits + (text[digits] == ' '), "GB/s") || ends[0] == ends[1] ||
        !paste_number(label("%.*s", (int)digits, text).text, &printed)) {
        paste_remark(paste, paste->line, "this is not two GPUs and a rate, and was not read");
        return;
    }
    const double scale = (double)GIB / 1e9;
    struct copy_spec spec = paste_spec(DIRECTION_PEER);
    spec.size_bytes = 64 * MIB;
    grid->row_count = grid->column_count = 2;
    for (int i = 0; i < 2; i++) {
        grid->rows[i] = grid->columns[i] = ends[i];
        grid->cells[i][0] = grid->cells[i][1] = printed;
    }
    paste_add_peers(paste, grid, spec, ROUTE_WRITE, scale);
    grid_clear(grid);
    paste_remark(paste, paste->line,
                 "its %.2f GB/s between GPUs are of 2^30 bytes, and are read as %.2f", printed,
                 scale * printed);
}

static bool read_line(struct paste *paste, const char *line)
{
    const char *access = text_after(line, "Peer access from ");
    const char *rate = text_after(line, "cudaMemcpyPeer / cudaMemcpy between ");
    const bool starts = text_find(line, "simpleP2P") && text_find(line, "Starting");
    const bool mismatch = text_after(line, "Verification error @ element");
    const bool failed = paste->in_simple_p2p && text_after(line, "Test failed");
    if (starts) {
        paste->model = paste->peer_tables ? NULL : paste->model;
        paste->run_has_ended = true;
        memset(paste->unreachable, 0, sizeof paste->unreachable);
    }
    paste->in_simple_p2p |=
        starts || access || rate || mismatch || text_after(line, "Copy data back to host from GPU");
    if (access)
        read_access(paste, access);
    if (rate)
        read_rate(paste, rate);
    if (mismatch || failed)
        paste_run_corrupt(paste, "simpleP2P", true);
    if (text_after(line, "CUDA error at ") && text_find(line, "simpleP2P"))
        paste_run_failed(paste, "simpleP2P");
    if (text_after(line, "Peer to Peer access is not available"))
        paste_list_unjudged(paste, paste->line,
                            "simpleP2P copied nothing, since the GPUs cannot reach each other "
                            "directly; that is usual for GeForce cards");
    paste->in_simple_p2p &= !failed && !text_after(line, "Test passed");
    return access || rate || mismatch || failed;
}

const struct paste_format simple_p2p_format = {read_line, NULL};
