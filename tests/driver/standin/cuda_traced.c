/* The functions that the injection library looks up to make a traced program's calls. The stand-in
 * for CUPTI plays the driver's part in those. */
#include "tests/driver/standin/cupti.h"

#include <dlfcn.h>

static int forward(const char *name, uint64_t first, uint64_t second, uint64_t third)
{
    __typeof__(cupti_standin_driver_call) *call = dlsym(RTLD_DEFAULT, "cupti_standin_driver_call");
    return call(name, first, second, third);
}

#define FORWARD(name)                                                                           \
    EXPORTED int traced_##name(uint64_t first, uint64_t second, uint64_t third) __asm__(#name); \
    int traced_##name(uint64_t first, uint64_t second, uint64_t third)                          \
    {                                                                                           \
        return forward(#name, first, second, third);                                            \
    }
FORWARD(cuCtxSetCurrent)
FORWARD(cuCtxPopCurrent_v2)
FORWARD(cuCtxPushCurrent_v2)
FORWARD(cuGraphUpload)
FORWARD(cuThreadExchangeStreamCaptureMode)
FORWARD(cuGraphCreate)
FORWARD(cuGraphInstantiateWithParams)
FORWARD(cuGraphExecKernelNodeSetParams_v2)
