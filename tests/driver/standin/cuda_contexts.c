/* The CUDA stand-in's devices and their primary contexts. */
#include "tests/driver/standin/cuda_state.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Handles differ from indices, so that one passed for the other is caught. */
enum { FIRST_HANDLE = 100 };

static struct CUctx_st contexts[STANDIN_GPU_MAX];
static _Thread_local CUcontext current;

static int gpu_count(void)
{
    const char *visible = getenv("STANDIN_VISIBLE");
    return visible ? (int)strlen(visible) : (int)setting("STANDIN_GPUS", 1);
}

static int gpu_of(CUdevice device)
{
    RULE(device >= FIRST_HANDLE && device < FIRST_HANDLE + gpu_count(),
         "a device must come from cuDeviceGet");
    return device - FIRST_HANDLE;
}

static int card_of(CUdevice device)
{
    const char *visible = getenv("STANDIN_VISIBLE");
    return visible ? visible[gpu_of(device)] - '0' : gpu_of(device);
}

CUcontext current_context(void)
{
    RULE(current && current->retains > 0, "a live context must be current");
    return current;
}

int current_gpu(void)
{
    return current ? current->gpu : -1;
}

int context_retains(void)
{
    int retains = 0;
    for (int gpu = 0; gpu < STANDIN_GPU_MAX; gpu++)
        retains += contexts[gpu].retains;
    return retains;
}

CUresult fake_GetErrorString(CUresult error, const char **text)
{
    switch (error) {
    case CUDA_ERROR_OUT_OF_MEMORY: *text = "out of memory"; break;
    case CUDA_ERROR_NO_DEVICE: *text = "no CUDA-capable device is detected"; break;
    case CUDA_ERROR_ECC_UNCORRECTABLE: *text = "uncorrectable ECC error encountered"; break;
    case CUDA_ERROR_UNKNOWN: *text = "unknown error"; break;
    default: *text = NULL; return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult fake_Init(unsigned flags)
{
    CALL();
    RULE(flags == 0, "the flags must be 0");
    return gpu_count() > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult fake_DeviceGetCount(int *count)
{
    CALL();
    *count = gpu_count();
    return CUDA_SUCCESS;
}

CUresult fake_DeviceGet(CUdevice *device, int index)
{
    CALL();
    RULE(index >= 0 && index < gpu_count(), "the GPU must exist");
    *device = FIRST_HANDLE + index;
    return CUDA_SUCCESS;
}

CUresult fake_DeviceGetName(char *name, int capacity, CUdevice device)
{
    CALL();
    const char *model = getenv("STANDIN_NAME");
    snprintf(name, (size_t)capacity, "NVIDIA %s %d", model ? model : "Stand-in", card_of(device));
    return CUDA_SUCCESS;
}

CUresult fake_DeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    CALL();
    for (int i = 0; i < 15; i++)
        uuid->bytes[i] = (char)(0xa0 + i);
    uuid->bytes[15] = (char)card_of(device);
    return CUDA_SUCCESS;
}

/* Only Windows has these. */
CUresult fake_DeviceGetLuid(char *luid, unsigned *node_mask, CUdevice device)
{
    CALL();
    memcpy(luid, (const uint32_t[]){0xc3f0 + card_of(device), 1}, 8);
    *node_mask = 1;
    return CUDA_SUCCESS;
}

/* In a domain that no real machine's sysfs has. */
CUresult fake_DeviceGetPCIBusId(char *id, int capacity, CUdevice device)
{
    CALL();
    snprintf(id, (size_t)capacity, "FAFE:%02X:00.0", 0xa0 + card_of(device));
    return CUDA_SUCCESS;
}

CUresult fake_DeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice device)
{
    CALL();
    gpu_of(device);
    switch (which) {
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: *value = 1 << 20; break;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: *value = 7000000; break;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: *value = 256; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 4; break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: *value = 1024; break;
    case CU_DEVICE_ATTRIBUTE_INTEGRATED: *value = setting_is("STANDIN_NAME", "GB10"); break;
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT: *value = (int)setting("STANDIN_ENGINES", 2); break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE: *value = (int)setting("STANDIN_MODE", 0); break;
    default: *value = 0;
    }
    return CUDA_SUCCESS;
}

CUresult fake_DeviceTotalMem(size_t *bytes, CUdevice device)
{
    CALL();
    gpu_of(device);
    *bytes = STANDIN_MEMORY_MIB * MIB;
    return CUDA_SUCCESS;
}

CUresult fake_DeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer)
{
    CALL();
    *can = gpu_of(device) != gpu_of(peer) && setting("STANDIN_PEERS", 8) > 0;
    return CUDA_SUCCESS;
}

static int announce(int card)
{
    const char *folder = getenv("STANDIN_FOLDER");
    if (!folder)
        return -1;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d.%d", folder, card, getpid());
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

CUresult fake_DevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    CALL();
    const long long mode = setting("STANDIN_MODE", CU_COMPUTEMODE_DEFAULT);
    if (mode != CU_COMPUTEMODE_DEFAULT)
        return mode == CU_COMPUTEMODE_PROHIBITED ? CUDA_ERROR_UNKNOWN : CUDA_ERROR_INVALID_DEVICE;
    *context = &contexts[gpu_of(device)];
    if ((*context)->retains == 0)
        **context = (struct CUctx_st){.gpu = gpu_of(device), .file = announce(card_of(device))};
    (*context)->retains++;
    return CUDA_SUCCESS;
}

CUresult fake_DevicePrimaryCtxRelease(CUdevice device)
{
    ENTER();
    CUcontext context = &contexts[gpu_of(device)];
    RULE(context->retains > 0, "the context must have been retained");
    if (--context->retains > 0)
        return injected;
    for (const struct object *object = objects(); object; object = object->next)
        RULE(object->context != context, "a context's objects must be given back before it is");
    if (context->file >= 0)
        close(context->file);
    return injected;
}

CUresult fake_CtxSetCurrent(CUcontext context)
{
    ENTER();
    RULE(!context || context->retains > 0, "the context must be live");
    current = context;
    return injected;
}

CUresult fake_CtxSetLimit(CUlimit limit, size_t value)
{
    CALL();
    current_context();
    return CUDA_SUCCESS;
}

CUresult fake_CtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    CALL();
    CUcontext context = current_context();
    RULE(flags == 0 && peer != context && peer->retains > 0, "the peer must be another, and live");
    const long long max = setting("STANDIN_PEERS", 8);
    if (bit_has(context->access, peer->gpu))
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    if (bit_count(context->access) >= max)
        return max ? CUDA_ERROR_TOO_MANY_PEERS : CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    context->access |= BIT(peer->gpu);
    return CUDA_SUCCESS;
}

CUresult fake_CtxDisablePeerAccess(CUcontext peer)
{
    ENTER();
    CUcontext context = current_context();
    RULE(bit_has(context->access, peer->gpu), "access must have been enabled");
    context->access &= ~BIT(peer->gpu);
    return injected;
}

/* The injection library looks these up by their symbols. */
EXPORTED __typeof__(fake_DeviceGet) exported_device __asm__("cuDeviceGet")
    __attribute__((alias("fake_DeviceGet")));
EXPORTED __typeof__(fake_DeviceGetUuid) exported_uuid __asm__("cuDeviceGetUuid_v2")
    __attribute__((alias("fake_DeviceGetUuid")));
