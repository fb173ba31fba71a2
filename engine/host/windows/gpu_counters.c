/* Who uses a GPU, from the performance counters that Task Manager shows. NVML lists dozens of
 * desktop programs there, and says nothing of what each takes. */
#include "engine/host/gpu_counters.h"

#include "engine/host/host.h"
#include "engine/os/clock.h"
#include "engine/os/library.h"
#include "engine/os/process.h"
#include "engine/os/windows/system.h"

#include <math.h>
#include <pdh.h>
#include <pdhmsg.h>
#include <stdlib.h>
#include <string.h>
#include <tlhelp32.h>

/* A program is listed from when it first takes this much until it ends, or a busier one needs its
 * place. */
#define LISTED_PERCENT 1.0
/* Each reading gathers every engine of every process. */
#define READ_EVERY_NS (350 * NS_PER_MS)

#define PDH_FUNCTIONS(X) \
    X(PdhOpenQueryW)     \
    X(PdhAddEnglishCounterW) X(PdhCollectQueryData) X(PdhGetFormattedCounterArrayW) X(PdhCloseQuery)

struct gpu_counters {
#define X(name) __typeof__(name) *(name);
    PDH_FUNCTIONS(X)
#undef X
    PDH_HQUERY query;
    PDH_HCOUNTER engines;
    struct label luid; /* as it stands in the names of this GPU's engines */
    struct process_list list;
    int64_t read_ns, busy_at[PROCESS_MAX]; /* when each was last at work */
};

/* This also names the processes of other users, such as dwm.exe, which may not be opened. */
struct label host_process_name(int32_t pid)
{
    char name[3 * MAX_PATH] = "";
    PROCESSENTRY32W entry = {.dwSize = sizeof entry};
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
    if (snapshot == INVALID_HANDLE_VALUE)
        return (struct label){""};
    for (BOOL more = Process32FirstW(snapshot, &entry); more;
         more = Process32NextW(snapshot, &entry))
        if (entry.th32ProcessID == (DWORD)pid)
            wide_to_utf8(entry.szExeFile, name, sizeof name);
    CloseHandle(snapshot);
    return label("%s", name);
}

struct gpu_counters *gpu_counters_create(const char *luid)
{
    static const struct symbol symbols[] = {
#define X(name) {#name, offsetof(struct gpu_counters, name)},
        PDH_FUNCTIONS(X)
#undef X
    };
    struct gpu_counters *counters = allocate(1, sizeof *counters);
    uint32_t halves[2];
    memcpy(halves, luid, sizeof halves);
    counters->luid = label("_luid_0x%08x_0x%08x_", halves[1], halves[0]);
    counters->list = (struct process_list){.known = true, .from_counters = true};
    /* A rate needs two collections, so the first is made here. */
    if (library_load("pdh.dll", symbols, COUNT_OF(symbols), counters) &&
        counters->PdhOpenQueryW(NULL, 0, &counters->query) == ERROR_SUCCESS &&
        counters->PdhAddEnglishCounterW(counters->query, L"\\GPU Engine(*)\\Utilization Percentage",
                                        0, &counters->engines) == ERROR_SUCCESS &&
        counters->PdhCollectQueryData(counters->query) == ERROR_SUCCESS)
        return counters;
    gpu_counters_destroy(counters);
    return NULL;
}

void gpu_counters_destroy(struct gpu_counters *counters)
{
    if (counters && counters->query)
        counters->PdhCloseQuery(counters->query);
    free(counters);
}

/* The caller frees them. NULL on failure. */
static PDH_FMT_COUNTERVALUE_ITEM_W *collect(const struct gpu_counters *counters, DWORD *count)
{
    DWORD size_bytes = 0;
    if (counters->PdhCollectQueryData(counters->query) != ERROR_SUCCESS ||
        counters->PdhGetFormattedCounterArrayW(counters->engines, PDH_FMT_DOUBLE, &size_bytes,
                                               count, NULL) != (PDH_STATUS)PDH_MORE_DATA)
        return NULL;
    PDH_FMT_COUNTERVALUE_ITEM_W *items = allocate(size_bytes, 1);
    if (counters->PdhGetFormattedCounterArrayW(counters->engines, PDH_FMT_DOUBLE, &size_bytes,
                                               count, items) == ERROR_SUCCESS)
        return items;
    free(items);
    return NULL;
}

/* A place for a program that has become busy, or NULL if all that are listed are busier. */
static struct process *make_room(struct gpu_counters *counters, double percent)
{
    struct process_list *list = &counters->list;
    if (list->count < PROCESS_MAX)
        return &list->items[list->count++];
    int idlest = 0;
    for (int i = 1; i < list->count; i++)
        if (counters->busy_at[i] != counters->busy_at[idlest]
                ? counters->busy_at[i] < counters->busy_at[idlest]
                : list->items[i].use_percent < list->items[idlest].use_percent)
            idlest = i;
    return list->items[idlest].use_percent >= percent ? NULL : &list->items[idlest];
}

/* An engine's name is like pid_1204_luid_0x00000000_0x0000C3F1_phys_0_eng_0_engtype_3D. A program's
 * use is that of its busiest engine, since they work side by side. */
static void take_engine(struct gpu_counters *counters, const PDH_FMT_COUNTERVALUE_ITEM_W *engine,
                        bool may_add)
{
    char name[256];
    wide_to_utf8(engine->szName, name, sizeof name);
    const int32_t pid =
        text_after(name, "pid_") ? (int32_t)strtol(name + strlen("pid_"), NULL, 10) : 0;
    if (pid <= 0 || pid == process_id() || !text_find(name, counters->luid.text))
        return;
    const DWORD status = engine->FmtValue.CStatus;
    const double percent = status == PDH_CSTATUS_VALID_DATA || status == PDH_CSTATUS_NEW_DATA
                               ? engine->FmtValue.doubleValue
                               : 0;
    struct process *items = counters->list.items;
    const struct process *listed = process_find(&counters->list, pid);
    struct process *process = listed ? &items[listed - items] : NULL;
    if (!process && may_add && percent >= LISTED_PERCENT &&
        (process = make_room(counters, percent))) {
        *process = (struct process){.pid = pid, .graphics = true};
        text_copy(process->name, sizeof process->name, host_process_name(pid).text);
    }
    if (!process || percent < process->use_percent)
        return;
    process->use_percent = percent;
    if (percent < LISTED_PERCENT)
        return;
    counters->busy_at[process - items] = counters->read_ns;
    if (!text_find(name, "engtype_Copy"))
        process->graphics = !text_find(name, "engtype_Cuda") && !text_find(name, "engtype_Compute");
}

struct process_list gpu_counters_read(struct gpu_counters *counters)
{
    struct process_list *list = &counters->list;
    if (monotonic_ns() - counters->read_ns < READ_EVERY_NS)
        return *list;
    counters->read_ns = monotonic_ns();
    DWORD count = 0;
    PDH_FMT_COUNTERVALUE_ITEM_W *engines = collect(counters, &count);
    for (int i = 0; i < list->count; i++)
        list->items[i].use_percent = NAN;
    if (!engines)
        return *list;
    for (DWORD i = 0; i < count; i++)
        take_engine(counters, &engines[i], false);
    /* One that has no engine any more has left the GPU. */
    for (int i = list->count; i-- > 0;) {
        if (isnan(list->items[i].use_percent)) {
            list->items[i] = list->items[--list->count];
            counters->busy_at[i] = counters->busy_at[list->count];
        }
    }
    for (DWORD i = 0; i < count; i++)
        take_engine(counters, &engines[i], true);
    free(engines);
    return *list;
}
