/* The CUDA stand-in's memory, and the copies and kernels that work on it. */
#include "tests/driver/standin/cuda_state.h"

#include <unistd.h>

/* Set in the address of GPU memory, so that the host crashes if it goes there. */
#define ON_GPU BIT(60)
enum { COMPUTE_ROUND_NS = 150 };

/* The allocation that holds a range; NULL for pageable memory. */
static struct object *find_memory(CUdeviceptr address, size_t size_bytes)
{
    for (struct object *memory = objects(); memory; memory = memory->next) {
        if (memory->bytes && address - memory->address < memory->size_bytes) {
            RULE(size_bytes <= memory->size_bytes - (address - memory->address),
                 "a range must end within its allocation");
            return memory;
        }
    }
    return NULL;
}

static unsigned char *owned_bytes(CUdeviceptr address, size_t size_bytes, CUcontext owner)
{
    const struct object *memory = find_memory(address, size_bytes);
    RULE(memory && memory->kind == GPU_MEMORY && memory->context == owner,
         "the address must be GPU memory of the right context");
    return memory->bytes + (address - memory->address);
}

static unsigned char *reachable_bytes(CUdeviceptr address, size_t size_bytes)
{
    const struct object *memory = find_memory(address, size_bytes);
    CUcontext context = current_context();
    RULE(memory && (memory->context == context || bit_has(context->access, memory->context->gpu)),
         "the GPU must be able to reach the memory");
    return memory->bytes + (address - memory->address);
}

static struct object *add_memory(enum object_kind kind, void *bytes, size_t size_bytes)
{
    RULE(bytes && size_bytes, "an allocation must have a size that the test machine can give");
    struct object *memory = object_create(kind);
    memory->bytes = bytes;
    memory->size_bytes = size_bytes;
    memory->address = (uintptr_t)bytes | (kind == GPU_MEMORY ? ON_GPU : 0);
    memory->context->used_bytes += kind == GPU_MEMORY ? size_bytes : 0;
    return memory;
}

static void remove_memory(enum object_kind kind, CUdeviceptr address)
{
    struct object *memory = object_check(find_memory(address, 0), kind);
    RULE(memory->address == address, "the address must be an allocation's first");
    streams_finish(memory->context);
    memory->context->used_bytes -= kind == GPU_MEMORY ? memory->size_bytes : 0;
    if (kind != REGISTERED_MEMORY)
        free(memory->bytes);
    object_destroy(memory);
}

static size_t free_bytes(void)
{
    return (size_t)setting("STANDIN_FREE_MIB", STANDIN_MEMORY_MIB) * MIB -
           current_context()->used_bytes;
}

CUresult fake_MemGetInfo(size_t *available, size_t *total)
{
    CALL();
    *available = free_bytes();
    *total = STANDIN_MEMORY_MIB * MIB;
    return CUDA_SUCCESS;
}

CUresult fake_MemAlloc(CUdeviceptr *address, size_t size_bytes)
{
    CALL();
    if (size_bytes > free_bytes())
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = add_memory(GPU_MEMORY, calloc(size_bytes, 1), size_bytes)->address;
    return CUDA_SUCCESS;
}

CUresult fake_MemFree(CUdeviceptr address)
{
    ENTER();
    remove_memory(GPU_MEMORY, address);
    return injected;
}

CUresult fake_MemHostAlloc(void **pages, size_t size_bytes, unsigned flags)
{
    CALL();
    *pages = calloc(size_bytes, 1);
    add_memory(PINNED_MEMORY, *pages, size_bytes)->flags = flags & CU_MEMHOSTALLOC_DEVICEMAP;
    return CUDA_SUCCESS;
}

CUresult fake_MemFreeHost(void *pages)
{
    ENTER();
    remove_memory(PINNED_MEMORY, (uintptr_t)pages);
    return injected;
}

CUresult fake_MemHostRegister(void *pages, size_t size_bytes, unsigned flags)
{
    CALL();
    RULE(!find_memory((uintptr_t)pages, 0), "the memory must not be locked already");
    add_memory(REGISTERED_MEMORY, pages, size_bytes)->flags = flags & CU_MEMHOSTREGISTER_DEVICEMAP;
    return CUDA_SUCCESS;
}

CUresult fake_MemHostUnregister(void *pages)
{
    ENTER();
    remove_memory(REGISTERED_MEMORY, (uintptr_t)pages);
    return injected;
}

CUresult fake_MemHostGetDevicePointer(CUdeviceptr *address, void *pages, unsigned flags)
{
    CALL();
    const struct object *memory = find_memory((uintptr_t)pages, 0);
    RULE(flags == 0 && memory && memory->flags, "the memory must be locked and mapped");
    *address = (uintptr_t)pages;
    return CUDA_SUCCESS;
}

CUresult fake_MemsetD8Async(CUdeviceptr address, unsigned char value, size_t count, CUstream stream)
{
    CALL();
    stream_finish(stream);
    memset(owned_bytes(address, count, current_context()), value, count);
    return CUDA_SUCCESS;
}

static CUresult submit_copy(void *to, const void *from, size_t size_bytes, const char *direction,
                            CUstream stream)
{
    stream_submit(stream,
                  (struct work){to, from, size_bytes, setting_is("STANDIN_CORRUPT", direction),
                                .within_gpu = strcmp(direction, "d2d") == 0});
    return CUDA_SUCCESS;
}

CUresult fake_MemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size_bytes, CUstream stream)
{
    CALL();
    submit_copy(owned_bytes(to, size_bytes, current_context()), from, size_bytes, "h2d", stream);
    if (!find_memory((uintptr_t)from, size_bytes))
        stream_finish(stream);
    return CUDA_SUCCESS;
}

CUresult fake_MemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size_bytes, CUstream stream)
{
    CALL();
    submit_copy(to, owned_bytes(from, size_bytes, current_context()), size_bytes, "d2h", stream);
    if (!find_memory((uintptr_t)to, size_bytes))
        stream_finish(stream);
    return CUDA_SUCCESS;
}

CUresult fake_MemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                              CUcontext from_context, size_t size_bytes, CUstream stream)
{
    CALL();
    return submit_copy(owned_bytes(to, size_bytes, to_context),
                       owned_bytes(from, size_bytes, from_context), size_bytes, "d2d", stream);
}

static CUresult copy_directly(CUdeviceptr to, CUdeviceptr from, size_t size_bytes, CUstream stream)
{
    RULE(to + size_bytes <= from || from + size_bytes <= to, "a copy's ranges must not overlap");
    const char *to_gpu = from & ON_GPU ? "d2d" : "h2d";
    return submit_copy(reachable_bytes(to, size_bytes), reachable_bytes(from, size_bytes),
                       size_bytes, to & ON_GPU ? to_gpu : "d2h", stream);
}

CUresult fake_MemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size_bytes, CUstream stream)
{
    CALL();
    return copy_directly(to, from, size_bytes, stream);
}

CUresult fake_MemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count,
                               struct batch_attributes *attributes, size_t *first_pieces,
                               size_t attribute_count, size_t *failed_piece, CUstream stream)
{
    CALL();
    RULE(stream, "a batch cannot go to the legacy stream");
    RULE(attribute_count >= 1 && attribute_count <= count && first_pieces[0] == 0 &&
             attributes[0].source_access_order != 0,
         "every piece must have an access order");
    for (size_t i = 0; i < count; i++)
        copy_directly(to[i], from[i], sizes[i], stream);
    return CUDA_SUCCESS;
}

CUresult fake_ModuleLoadData(CUmodule *module, const void *image)
{
    CALL();
    RULE(strstr(image, "\n.version 6.0\n.target sm_50\n"),
         "the image must suit any driver and card");
    *module = (CUmodule)object_create(MODULE);
    return CUDA_SUCCESS;
}

CUresult fake_ModuleUnload(CUmodule module)
{
    ENTER();
    object_destroy(object_check(module, MODULE));
    return injected;
}

/* A function's handle is its name, which bwscope keeps for good. */
CUresult fake_ModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    CALL();
    object_check(module, MODULE);
    *function = (CUfunction)name;
    return CUDA_SUCCESS;
}

CUresult fake_LaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                           unsigned block_x, unsigned block_y, unsigned block_z,
                           unsigned shared_bytes, CUstream stream, void **arguments, void **extra)
{
    CALL();
    RULE(grid_x >= 1 && grid_x <= INT32_MAX && block_x >= 1 && block_x <= 1024,
         "the launch shape must be within the limits");
    const char *name = (const char *)function;
    const int file = current_context()->file;
    RULE(file < 0 || write(file, ".", 1) == 1, "STANDIN_FOLDER must have room");
    if (strcmp(name, "hold") == 0) {
        stream_submit(stream, (struct work){.busy_ns = *(int64_t *)arguments[0]});
        return CUDA_SUCCESS;
    }
    if (strcmp(name, "compute") == 0) {
        const int64_t rounds = *(unsigned *)arguments[1];
        stream_submit(stream, (struct work){.busy_ns = rounds * COMPUTE_ROUND_NS});
        return CUDA_SUCCESS;
    }
    const CUdeviceptr to = *(CUdeviceptr *)arguments[0];
    const CUdeviceptr from = *(CUdeviceptr *)arguments[1];
    const size_t count = *(size_t *)arguments[2];
    RULE(strcmp(name, "copy_16") != 0 || (to - from) % 16 == 0, "vectors must be aligned alike");
    /* Blending passes for a copy of its pixels. */
    return copy_directly(to, from, strcmp(name, "blend") == 0 ? 4 * count : count, stream);
}
