/* p2pBandwidthLatencyTest's matrices. A row's GPU writes to, or reads from, a column's. The
 * diagonal is a copy within one GPU, counted twice, and a two-way cell is the sum of both ways. */
#include "engine/base/units.h"
#include "engine/import/paste.h"

#include <math.h>
#include <string.h>

static void add_diagonal(struct paste *paste, const struct grid *grid)
{
    const struct copy_spec spec = paste_spec(DIRECTION_D2D);
    for (int row = 0; row < grid->row_count && paste->model; row++)
        for (int column = 0; column < grid->column_count && paste->model; column++)
            if (grid->rows[row] == grid->columns[column] && grid->cells[row][column] > 0 &&
                !model_result(paste->model, grid->rows[row], EXPERIMENT_LIVE, &spec))
                paste_add_rate(paste, grid->rows[row], 1, spec, grid->cells[row][column] / 2);
}

static void close_matrix(struct paste *paste)
{
    struct p2p_matrix *matrix = &paste->p2p;
    const struct grid *grid = &matrix->grid;
    struct copy_spec spec = paste_spec(DIRECTION_PEER);
    spec.both_ways = matrix->both_ways;
    if (grid->line && matrix->kind == P2P_UNTITLED) {
        paste_remark(paste, grid->line,
                     "unattributed table, not read: no line says what this matrix measures");
    } else if (grid->line && !grid_is_whole(grid, NAN)) {
        paste_remark(paste, grid->line,
                     "this matrix has a row that does not match its columns, and was not read");
    } else if (grid->line) {
        paste_add_peers(paste, grid, spec, matrix->route, matrix->both_ways ? 0.5 : 1);
        if (!matrix->both_ways)
            add_diagonal(paste, grid);
    }
    matrix->kind = P2P_NONE;
    grid_clear(&matrix->grid);
}

static bool read_title(struct paste *paste, const char *line)
{
    struct p2p_matrix *matrix = &paste->p2p;
    const bool rates =
        (text_after(line, "Unidirectional P2P=") || text_after(line, "Bidirectional P2P=")) &&
        text_find(line, "Matrix (GB/s)");
    const bool latency = text_after(line, "P2P=") && text_find(line, "Latency");
    if (!rates && !latency && !text_after(line, "P2P Connectivity Matrix"))
        return false;
    close_matrix(paste);
    matrix->kind = rates ? P2P_RATES : latency ? P2P_LATENCY : P2P_ACCESS;
    matrix->both_ways = text_after(line, "Bi") != NULL;
    matrix->route = text_find(line, "=Disabled") ? ROUTE_THROUGH_HOST
                    : text_find(line, "Reads")   ? ROUTE_READ
                                                 : ROUTE_WRITE;
    return true;
}

/* A row of the connectivity matrix has a 0 for each GPU that its own cannot reach. */
static void read_access_row(struct paste *paste, const char *line)
{
    struct label word;
    int32_t from = 0;
    line = paste_next_word(line, &word);
    const bool numbered = text_to_int(word.text, 0, GPU_MAX - 1, &from);
    for (int to = 0; numbered && *line && to < GPU_MAX; to++) {
        line = paste_next_word(line, &word);
        paste->unreachable[from] |= strcmp(word.text, "0") == 0 ? BIT(to) : 0;
    }
}

/* "Device=0 CANNOT Access Peer Device=1" and "Device: 0, NAME, pciBusID: 2, ..." */
static void read_device(struct paste *paste, const char *line)
{
    double from = 0;
    double to = 0;
    const char *pair = text_after(line, "Device=");
    const char *named = text_after(line, "Device: ");
    const char *rest = pair || named ? parse_decimal(pair ? pair : named, &from) : NULL;
    const char *other = rest && pair ? text_after(rest, "CANNOT Access Peer Device=") : NULL;
    const char *bus = rest && named && *rest == ',' ? text_find(rest + 1, ", pciBusID") : NULL;
    if (other && parse_decimal(other, &to) && from < GPU_MAX && to < GPU_MAX)
        paste->unreachable[(int)from] |= BIT((int)to);
    if (bus)
        paste_name_gpu(paste, label("%.0f:%.*s", from, (int)(bus - rest - 1), rest + 1).text);
}

/* A forum may drop or double the backslash of "D\D". */
static const char *after_corner(const char *line)
{
    const char *rest = line[0] == 'D' ? line + 1 + strspn(line + 1, "\\") : "";
    return text_after(rest, "D ");
}

static bool read_line(struct paste *paste, const char *line)
{
    struct p2p_matrix *matrix = &paste->p2p;
    const char *header = after_corner(line);
    const bool row =
        line[0] >= '0' && line[0] <= '9' && line[strspn(line, "0123456789., ")] == '\0';
    if (read_title(paste, line))
        return true;
    if (header && (matrix->kind == P2P_NONE || matrix->grid.line)) {
        close_matrix(paste);
        matrix->kind = P2P_UNTITLED;
    }
    const bool keeps_cells = matrix->kind == P2P_RATES || matrix->kind == P2P_UNTITLED;
    if (header && keeps_cells)
        grid_read_header(&matrix->grid, header);
    else if (line[0] >= '0' && line[0] <= '9' && keeps_cells &&
             (row || matrix->grid.row_count < matrix->grid.column_count))
        grid_read_row(&matrix->grid, line, paste->line);
    else if (row && matrix->kind == P2P_ACCESS)
        read_access_row(paste, line);
    else if (!header && !(matrix->kind == P2P_LATENCY &&
                          (row || text_after(line, "GPU 0") || text_after(line, "CPU 0"))))
        close_matrix(paste);
    if (matrix->kind != P2P_NONE)
        return true;
    if (text_after(line, "[P2P (Peer-to-Peer)")) {
        paste->model = paste->peer_tables ? NULL : paste->model;
        memset(paste->unreachable, 0, sizeof paste->unreachable);
    }
    if (text_after(line, "Cuda failure ") && text_find(line, "p2pBandwidthLatencyTest"))
        paste_run_failed(paste, "p2pBandwidthLatencyTest");
    read_device(paste, line);
    return false;
}

const struct paste_format p2p_format = {read_line, close_matrix};
