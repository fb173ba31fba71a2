/* A stand-in for pdh.dll with the GPU Engine counters, which Wine lacks. On the first stand-in GPU,
 * dwm.exe has 3D and Copy engines, and a crowd of other programs is idle.
 *
 *   STANDIN_DWM=PID      dwm.exe's id. It takes 30% of 3D and 20% of Copy, and 90% of another GPU.
 *   STANDIN_CUDA=PID     a program that takes 50% of the Cuda engine
 *   STANDIN_CROWD=N      what each of 40 others takes, in percent (0) */
#include "tests/driver/standin/standin.h"

#include <stdio.h>
#include <windows.h>

#define PdhOpenQueryW declared_open
#define PdhAddEnglishCounterW declared_add
#define PdhCollectQueryData declared_collect
#define PdhGetFormattedCounterArrayW declared_get
#define PdhCloseQuery declared_close
#include <pdh.h>
#include <pdhmsg.h>
#undef PdhOpenQueryW
#undef PdhAddEnglishCounterW
#undef PdhCollectQueryData
#undef PdhGetFormattedCounterArrayW
#undef PdhCloseQuery

enum { CROWD = 40, ENGINES = CROWD + 5, NAME_LENGTH = 96 };
static int collections;

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): these are Windows'
// own
EXPORTED PDH_STATUS PdhOpenQueryW(LPCWSTR source, DWORD_PTR data, PDH_HQUERY *query)
{
    *query = &collections;
    return ERROR_SUCCESS;
}

EXPORTED PDH_STATUS PdhAddEnglishCounterW(PDH_HQUERY query, LPCWSTR path, DWORD_PTR data,
                                          PDH_HCOUNTER *counter)
{
    *counter = query;
    return wcscmp(path, L"\\GPU Engine(*)\\Utilization Percentage") == 0
               ? ERROR_SUCCESS
               : (PDH_STATUS)PDH_CSTATUS_NO_OBJECT;
}

EXPORTED PDH_STATUS PdhCollectQueryData(PDH_HQUERY query)
{
    collections++;
    return ERROR_SUCCESS;
}

EXPORTED PDH_STATUS PdhCloseQuery(PDH_HQUERY query)
{
    return ERROR_SUCCESS;
}

EXPORTED PDH_STATUS PdhGetFormattedCounterArrayW(PDH_HCOUNTER counter, DWORD format,
                                                 DWORD *size_bytes, DWORD *count,
                                                 PDH_FMT_COUNTERVALUE_ITEM_W *items)
{
    const DWORD needed = ENGINES * (sizeof *items + NAME_LENGTH * sizeof(wchar_t));
    const bool fits = *size_bytes >= needed;
    *size_bytes = needed;
    *count = ENGINES;
    if (!fits)
        return (PDH_STATUS)PDH_MORE_DATA;
    const int dwm = (int)setting("STANDIN_DWM", 0);
    const struct engine {
        int pid, gpu;
        const char *type;
        double percent;
    } named[ENGINES - CROWD] = {{dwm, 0, "Copy", 20},
                                {dwm, 0, "3D", 30},
                                {dwm, 1, "3D", 90},
                                {(int)setting("STANDIN_CUDA", 0), 0, "Cuda", 50},
                                {(int)GetCurrentProcessId(), 0, "Copy", 99}};
    for (int i = 0; i < ENGINES; i++) {
        const struct engine engine =
            i < CROWD ? (struct engine){70000 + 4 * i, 0, "3D", (double)setting("STANDIN_CROWD", 0)}
                      : named[i - CROWD];
        char name[NAME_LENGTH];
        snprintf(name, sizeof name, "pid_%d_luid_0x00000001_0x%08X_phys_0_eng_%d_engtype_%s",
                 engine.pid, 0xc3f0 + engine.gpu, i % 8, engine.type);
        items[i].szName = (wchar_t *)(items + ENGINES) + i * NAME_LENGTH;
        mbstowcs(items[i].szName, name, NAME_LENGTH);
        items[i].FmtValue.CStatus = collections > 1 && format & PDH_FMT_DOUBLE
                                        ? PDH_CSTATUS_VALID_DATA
                                        : PDH_CSTATUS_INVALID_DATA;
        items[i].FmtValue.doubleValue = engine.percent;
    }
    return ERROR_SUCCESS;
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
