#include "engine/device/cuda/driver.h"

#include "engine/os/library.h"

#include <string.h>

static const char restart[] =
    "Start bwscope again. If it recurs, look for the driver's Xid errors in the system's log.";
static const char update[] = "Update the NVIDIA driver.";
static const char not_the_stub[] =
    "Install the NVIDIA driver, and take the toolkit's stubs folder out of LD_LIBRARY_PATH.";

static const struct diagnosis {
    CUresult result;
    enum fault_kind kind;
    const char *next_step;
} diagnoses[] = {
    {CUDA_ERROR_OUT_OF_MEMORY, FAULT_NO_ROOM, "Choose a smaller size, or free some memory."},
    {CUDA_ERROR_NO_DEVICE, FAULT_NO_DEVICE,
     "Check that nvidia-smi lists a GPU and that CUDA_VISIBLE_DEVICES does not hide it."},
    {CUDA_ERROR_STUB_LIBRARY, FAULT_NO_DRIVER, not_the_stub},
    {CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, FAULT_UNUSABLE,
     "The driver's library and kernel module differ: reboot after a driver update."},
    {CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE, FAULT_UNUSABLE,
     "Take the toolkit's compat folder off the library path, or update the NVIDIA driver."},
    {CUDA_ERROR_SYSTEM_NOT_READY, FAULT_UNUSABLE, "Check that nvidia-fabricmanager is running."},
    {CUDA_ERROR_DEVICE_UNAVAILABLE, FAULT_UNUSABLE,
     "Its compute mode is exclusive or prohibited: see nvidia-smi -q -d COMPUTE."},
    {CUDA_ERROR_NOT_SUPPORTED, FAULT_UNSUPPORTED, "Choose another memory kind or engine."},
    {CUDA_ERROR_NO_BINARY_FOR_GPU, FAULT_UNSUPPORTED,
     "Kernels need a GPU from Maxwell on, and a driver that knows it."},
    {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, FAULT_UNSUPPORTED, update},
    {CUDA_ERROR_ECC_UNCORRECTABLE, FAULT_LOST, "Check the GPU's memory: see nvidia-smi -q -d ECC."},
    {CUDA_ERROR_NVLINK_UNCORRECTABLE, FAULT_LOST, restart},
    {CUDA_ERROR_ILLEGAL_ADDRESS, FAULT_LOST, restart},
    {CUDA_ERROR_LAUNCH_TIMEOUT, FAULT_LOST, restart},
    {CUDA_ERROR_HARDWARE_STACK_ERROR, FAULT_LOST, restart},
    {CUDA_ERROR_ILLEGAL_INSTRUCTION, FAULT_LOST, restart},
    {CUDA_ERROR_MISALIGNED_ADDRESS, FAULT_LOST, restart},
    {CUDA_ERROR_LAUNCH_FAILED, FAULT_LOST, restart},
    {CUDA_ERROR_UNKNOWN, FAULT_LOST, restart},
};

bool driver_check(const struct driver *driver, CUresult result, const char *doing,
                  struct fault *fault)
{
    if (result == CUDA_SUCCESS || fault->kind != FAULT_NONE)
        return result == CUDA_SUCCESS;
    struct diagnosis found = {
        result, FAULT_UNUSABLE,
        "Check the GPU with nvidia-smi, and look for the driver's Xid errors in the system's log."};
    for (size_t i = 0; i < COUNT_OF(diagnoses); i++)
        if (diagnoses[i].result == result)
            found = diagnoses[i];
    const char *reason = NULL;
    if (driver->GetErrorString(result, &reason) != CUDA_SUCCESS || !reason)
        reason = "an error that the driver cannot name";
    return fault_set(fault, found.kind, found.next_step, "could not %s: %s (CUDA error %d)", doing,
                     reason, (int)result);
}

struct entry_points {
    PFN_cuDriverGetVersion_v2020 get_version;
    PFN_cuGetProcAddress_v11030 get_address;
};

static bool look_up(const struct entry_points *entry, const char *name, int version, void *pointer)
{
    void *function = NULL;
    if (entry->get_address(name, &function, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM) !=
        CUDA_SUCCESS)
        function = NULL;
    memcpy(pointer, &function, sizeof function);
    return function != NULL;
}

bool driver_init(struct driver *driver, struct fault *fault)
{
    static const struct symbol symbols[] = {
        {"cuDriverGetVersion", offsetof(struct entry_points, get_version)},
        {"cuGetProcAddress", offsetof(struct entry_points, get_address)},
    };
    static const struct {
        struct symbol symbol;
        int version;
    } functions[] = {
#define X(name, since) {{"cu" #name, offsetof(struct driver, name)}, since},
        DRIVER_FUNCTIONS(X)
#undef X
    };

    struct entry_points entry = {NULL, NULL};
    library_load(cuda_library, symbols, COUNT_OF(symbols), &entry);
    const CUresult answer =
        entry.get_version ? entry.get_version(&driver->version) : CUDA_ERROR_NOT_FOUND;
    if (answer == CUDA_ERROR_STUB_LIBRARY)
        return fault_set(fault, FAULT_NO_DRIVER, not_the_stub,
                         "no NVIDIA driver: %s is the CUDA Toolkit's stub", cuda_library);
    if (answer != CUDA_SUCCESS)
        return fault_set(fault, FAULT_NO_DRIVER,
                         "Install the NVIDIA driver; in a container, pass the GPU in (--gpus all).",
                         "no NVIDIA driver: there is no working %s", cuda_library);
    if (driver->version < OLDEST_CUDA_VERSION || !entry.get_address)
        return fault_set(fault, FAULT_OLD_DRIVER, "Update the NVIDIA driver to 470 or newer.",
                         "the NVIDIA driver is too old: it has CUDA %d.%d, and 11.4 is needed",
                         driver->version / 1000, driver->version % 1000 / 10);
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (!look_up(&entry, functions[i].symbol.name, functions[i].version,
                     (char *)driver + functions[i].symbol.offset))
            return fault_set(fault, FAULT_OLD_DRIVER, update, "the NVIDIA driver lacks %s",
                             functions[i].symbol.name);
    driver->has_graphs = true;
#define X(name, since) driver->has_graphs &= look_up(&entry, "cu" #name, since, &driver->name);
    GRAPH_FUNCTIONS(X)
#undef X
    look_up(&entry, "cuDeviceGetLuid", 10000, &driver->DeviceGetLuid);
    if (driver->version >= 12080)
        look_up(&entry, "cuMemcpyBatchAsync", 12080, &driver->MemcpyBatchAsync);
    if (driver_check(driver, driver->Init(0), "start CUDA", fault))
        return true;
    /* No GPU has been used yet, so none is lost and no setting is to blame. */
    if (fault->kind == FAULT_LOST || fault_is_refusal(fault))
        fault_set(fault, FAULT_UNUSABLE,
                  "Check nvidia-smi. On Linux, check that the nvidia_uvm module is loaded; after a "
                  "suspend, reload it.",
                  "%s", fault->cause);
    return false;
}
