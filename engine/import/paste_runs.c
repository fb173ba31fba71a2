/* Puts a paste's rates into runs. */
#include "engine/import/paste.h"

#include <math.h>
#include <string.h>

static bool start_run(struct paste *paste)
{
    paste->model = runs_add(paste->runs, paste->file, paste->line, paste->fault);
    if (!paste->model) {
        paste_fail(paste);
        return false;
    }
    paste->runs->items[paste->runs->count - 1].origin = paste->origin;
    paste->runs->items[paste->runs->count - 1].host = paste->host;
    paste->peer_tables = 0;
    memset(paste->large_tables, 0, sizeof paste->large_tables);
    model_fold(paste->model,
               &(struct event){.type = EVENT_MACHINE, .gpu = -1, .machine = paste->machine});
    model_fold(
        paste->model,
        &(struct event){.type = EVENT_SETTINGS, .gpu = -1, .change = {settings_default(), 0}});
    return true;
}

static struct model *run_with(struct paste *paste, int32_t gpu, const struct gpu_info *info)
{
    const struct gpu_model *known = paste->model ? paste->model->gpus[gpu] : NULL;
    const bool fits = paste->model && paste->model->driver_fault.kind == FAULT_NONE &&
                      (!known || (strcmp(known->info.name, info->name) == 0 &&
                                  strcmp(known->info.pci, info->pci) == 0));
    if (paste->failed || (!fits && !start_run(paste)))
        return NULL;
    if (!paste->model->gpus[gpu])
        model_fold(paste->model, &(struct event){.type = EVENT_GPU, .gpu = gpu, .info = *info});
    return paste->model;
}

struct model *paste_run_with(struct paste *paste, int32_t gpu)
{
    return run_with(paste, gpu, &paste->gpus[gpu]);
}

static void put_result(struct paste *paste, int32_t gpu, const struct result *result)
{
    paste->run_has_ended = false;
    model_fold(paste->model, &(struct event){.type = EVENT_RESULT, .gpu = gpu, .result = *result});
    if (!paste->model->results_overflowed)
        return;
    fault_input(paste->fault, "a run may hold %zu rates, and no more",
                model_result_room(paste->model));
    paste_fail(paste);
}

/* Where the number of the table that gave such copies is kept, or NULL unless they are plain large
 * ones. Two tables of those are two runs even if their sizes differ, or the faster would hide the
 * slower. */
static uint32_t *large_table_of(struct paste *paste, int32_t gpu, const struct copy_spec *spec)
{
    const bool plain = spec->engine == ENGINE_DMA && !spec->both_ways && !spec->together;
    return plain && spec_touches_host(spec) && size_is_large(spec->size_bytes)
               ? &paste->large_tables[gpu][spec->direction][spec->memory]
               : NULL;
}

/* What bandwidthTest --device=all measured. It keeps the cards' name if they all have one. */
static struct gpu_info mean_of(const struct paste *paste, int32_t devices)
{
    struct gpu_info info = gpu_info_unknown();
    bool alike = devices <= GPU_MAX && paste->gpus[0].name[0];
    for (int i = 1; alike && i < devices; i++)
        alike = strcmp(paste->gpus[i].name, paste->gpus[0].name) == 0;
    text_format(info.name, sizeof info.name, "mean of %d GPUs%s%s", devices, alike ? ", each " : "",
                alike ? gpu_short_name(&paste->gpus[0]) : "");
    return info;
}

void paste_add_rate(struct paste *paste, int32_t gpu, int32_t devices, struct copy_spec spec,
                    double gb_per_s)
{
    const struct gpu_info info = devices > 1 ? mean_of(paste, devices) : paste->gpus[gpu];
    uint32_t *table = large_table_of(paste, gpu, &spec);
    if (paste->model && ((table && *table && *table != paste->table_number) ||
                         model_result(paste->model, gpu, EXPERIMENT_LIVE, &spec)))
        paste->model = NULL;
    if (!run_with(paste, gpu, &info))
        return;
    if (table)
        *table = paste->table_number;
    struct result result = result_unknown(EXPERIMENT_LIVE, spec);
    result.gb_per_s = gb_per_s;
    put_result(paste, gpu, &result);
}

/* `earlier` is the set of routes for which such copies have been read already. */
static void add_peer(struct paste *paste, int32_t from, struct copy_spec spec, enum route route,
                     uint64_t earlier, double gb_per_s)
{
    struct model *model = paste_run_with(paste, from);
    if (!model)
        return;
    const struct result *known = model_result(model, from, EXPERIMENT_LIVE, &spec);
    struct result result = known ? *known : result_unknown(EXPERIMENT_LIVE, spec);
    if (known && route == ROUTE_THROUGH_HOST) {
        result.through_host_gb_per_s = gb_per_s;
    } else if (known && earlier == BIT(ROUTE_THROUGH_HOST)) {
        result.through_host_gb_per_s = result.gb_per_s;
        result.gb_per_s = gb_per_s;
    } else {
        result.gb_per_s = fmin(result.gb_per_s, gb_per_s);
    }
    if (route != ROUTE_THROUGH_HOST && !bit_has(paste->unreachable[from], spec.peer))
        model->gpus[from]->info.peers |= BIT(spec.peer);
    put_result(paste, from, &result);
}

void paste_add_peers(struct paste *paste, const struct grid *grid, struct copy_spec spec,
                     enum route route, double scale)
{
    /* Each kind of copy has a bit for each route. A matrix that comes again starts a new run. */
    const int shift = ROUTE_COUNT * (2 * (spec.engine != ENGINE_DMA) + spec.both_ways);
    if (bit_has(paste->peer_tables, shift + (int)route))
        paste->model = NULL;
    if (!paste_run_with(paste, grid->rows[0]))
        return;
    const uint64_t earlier = paste->peer_tables >> (unsigned)shift & (BIT(ROUTE_COUNT) - 1);
    for (int row = 0; row < grid->row_count; row++) {
        for (int column = 0; column < grid->column_count; column++) {
            const int32_t ends[] = {grid->rows[row], grid->columns[column]};
            spec.peer = ends[route != ROUTE_READ];
            if (ends[0] != ends[1] && !isnan(grid->cells[row][column]))
                add_peer(paste, ends[route == ROUTE_READ], spec, route, earlier,
                         scale * grid->cells[row][column]);
        }
    }
    paste->peer_tables |= BIT(shift + (int)route);
    if (grid->row_count < grid->column_count)
        paste_remark(paste, grid->line, "this matrix has only %d of its %d rows", grid->row_count,
                     grid->column_count);
}

/* Returns whether the fault is news. Wrong data outweighs a failure that was told before. */
static bool mark_run(struct paste *paste, const struct fault *fault)
{
    const enum fault_kind told = paste->model ? paste->model->driver_fault.kind : FAULT_NONE;
    const bool starts = told == FAULT_NONE && (!paste->model || paste->run_has_ended);
    if ((told != FAULT_NONE && (told == FAULT_CORRUPT || fault->kind != FAULT_CORRUPT)) ||
        paste->failed || (starts && !start_run(paste)))
        return false;
    model_fold(paste->model, &(struct event){EVENT_STATUS, -1, .status = {GPU_FAILED, *fault}});
    return true;
}

void paste_run_failed(struct paste *paste, const char *tool)
{
    struct fault fault;
    fault_set(&fault, FAULT_UNUSABLE, NULL, "%s says that this run failed", tool);
    if (mark_run(paste, &fault))
        paste_remark(paste, paste->line, "%s", fault.cause);
}

void paste_run_corrupt(struct paste *paste, const char *tool, bool between_gpus)
{
    struct fault fault;
    fault_set(&fault, FAULT_CORRUPT,
              between_gpus
                  ? "Use no direct copies (NCCL_P2P_DISABLE=1) until this passes. Update the "
                    "driver, boot with iommu=pt, and turn off ACS."
                  : NULL,
              "%s's test failed, since %s wrong data", tool,
              between_gpus ? "one GPU gave another" : "a copy gave");
    mark_run(paste, &fault);
}

void paste_list_unjudged(struct paste *paste, int64_t line, const char *text)
{
    paste_remark(paste, line, "%s", text);
    if (paste_run_with(paste, 0))
        paste->runs->items[paste->runs->count - 1].has_unjudged = true;
}
