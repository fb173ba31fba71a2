/* The host's CPUs and memory, and the kind of machine. */
#include "engine/host/host.h"

#include "engine/os/windows/system.h"

#include <stdlib.h>

#define BIOS_KEY L"HARDWARE\\DESCRIPTION\\System\\BIOS"

static struct label registry_text(const wchar_t *key, const wchar_t *name)
{
    wchar_t value[256] = L"";
    char text[3 * COUNT_OF(value)] = "";
    if (RegGetValueW(HKEY_LOCAL_MACHINE, key, name, RRF_RT_REG_SZ, NULL, value,
                     &(DWORD){sizeof value}) == ERROR_SUCCESS)
        wide_to_utf8(value, text, sizeof text);
    return label("%s", text_trim(text));
}

/* The value is missing until someone has changed the setting, and the default differs by system. */
static enum gpu_scheduling read_gpu_scheduling(void)
{
    DWORD mode = 0;
    RegGetValueW(HKEY_LOCAL_MACHINE, L"SYSTEM\\CurrentControlSet\\Control\\GraphicsDrivers",
                 L"HwSchMode", RRF_RT_REG_DWORD, NULL, &mode, &(DWORD){sizeof mode});
    if (mode == 2)
        return SCHEDULING_HARDWARE;
    return mode == 1 ? SCHEDULING_SOFTWARE : SCHEDULING_UNKNOWN;
}

/* The CPU's flag does not tell, since Windows itself often runs on Hyper-V. */
static bool is_guest(void)
{
    static const char *const names[] = {
        "Virtual Machine",      "VMware", "VirtualBox", "QEMU", "KVM", "Xen", "Amazon EC2",
        "Google Compute Engine"};
    const struct label maker = registry_text(BIOS_KEY, L"SystemManufacturer");
    const struct label product = registry_text(BIOS_KEY, L"SystemProductName");
    bool named = false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        named |= text_after(maker.text, names[i]) || text_after(product.text, names[i]);
    return named && !text_find(product.text, ".metal");
}

static void describe_caches_and_nodes(struct machine_info *machine)
{
    DWORD size_bytes = 0;
    GetLogicalProcessorInformationEx(RelationAll, NULL, &size_bytes);
    char *records = allocate(size_bytes, 1);
    if (!GetLogicalProcessorInformationEx(RelationAll, (void *)records, &size_bytes))
        size_bytes = 0;
    uint64_t level_bytes[4] = {0};
    for (DWORD at = 0; at < size_bytes;) {
        const SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX *record = (const void *)(records + at);
        if (record->Relationship == RelationCache && record->Cache.Level < COUNT_OF(level_bytes))
            level_bytes[record->Cache.Level] += record->Cache.CacheSize;
        if (record->Relationship == RelationNumaNode && record->NumaNode.NodeNumber < NODE_MAX &&
            record->NumaNode.GroupMask.Mask)
            machine->nodes |= BIT(record->NumaNode.NodeNumber);
        at += record->Size;
    }
    free(records);
    machine->cache_bytes = level_bytes[3] ? level_bytes[3] : level_bytes[2];
    if (!machine->cache_bytes)
        machine->cache_bytes = ASSUMED_CACHE_BYTES;
}

static MEMORYSTATUSEX memory_status(void)
{
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    return status;
}

void host_describe(struct machine_info *machine)
{
    text_copy(
        machine->cpu, sizeof machine->cpu,
        registry_text(L"HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0", L"ProcessorNameString")
            .text);
    describe_caches_and_nodes(machine);
    machine->memory_bytes = memory_status().ullTotalPhys;
    machine->virtual_machine = is_guest();
    machine->windows = true;
    machine->gpu_scheduling = read_gpu_scheduling();
}

uint64_t host_free_bytes(void)
{
    const MEMORYSTATUSEX status = memory_status();
    return MIN(status.ullAvailPhys, status.ullAvailPageFile);
}

static double seconds_of(FILETIME time)
{
    return (time.dwHighDateTime * 4294967296.0 + time.dwLowDateTime) / 1e7;
}

/* The kernel's time includes the idle time. */
struct cpu_times host_cpu_times(void)
{
    FILETIME idle;
    FILETIME kernel;
    FILETIME user;
    if (!GetSystemTimes(&idle, &kernel, &user))
        return (struct cpu_times){0, 0};
    const double total_s = seconds_of(kernel) + seconds_of(user);
    return (struct cpu_times){total_s, total_s - seconds_of(idle)};
}
