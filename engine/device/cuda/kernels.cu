/* Every kernel strides by its grid, so any launch shape gives the right result. NVRTC compiles this
 * file, and provides CUDA's types without any header. It must keep to what Maxwell can do. */

static __device__ size_t thread_index()
{
    return (size_t)blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ size_t thread_count()
{
    return (size_t)gridDim.x * blockDim.x;
}

/* For addresses that are equal modulo 16. Single bytes go before and after the aligned middle. */
extern "C" __global__ void copy_16(char *__restrict__ to, const char *__restrict__ from,
                                   size_t size)
{
    const size_t head = min((16 - (size_t)to % 16) % 16, size);
    const size_t count = (size - head) / 16;
    const size_t tail = head + count * 16;
    uint4 *const to_vectors = (uint4 *)(to + head);
    const uint4 *const from_vectors = (const uint4 *)(from + head);
    const size_t me = thread_index();
    for (size_t i = me; i < count; i += thread_count())
        to_vectors[i] = from_vectors[i];
    if (me < head)
        to[me] = from[me];
    if (tail + me < size)
        to[tail + me] = from[tail + me];
}

extern "C" __global__ void copy_1(char *__restrict__ to, const char *__restrict__ from, size_t size)
{
    for (size_t i = thread_index(); i < size; i += thread_count())
        to[i] = from[i];
}

/* The result is stored only if asked for, which keeps the compiler from dropping the work. */
extern "C" __global__ void compute(float *result, unsigned rounds)
{
    float value = (float)threadIdx.x;
    for (unsigned round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < 16; i++)
            value = fmaf(value, 0.999F, 0.5F);
    }
    if (result)
        result[thread_index()] = value;
}

static __device__ unsigned char mix(unsigned under, unsigned over, unsigned alpha)
{
    return (unsigned char)((over * alpha + under * (255 - alpha)) / 255);
}

extern "C" __global__ void blend(uchar4 *screen, const uchar4 *frame, size_t pixels)
{
    for (size_t i = thread_index(); i < pixels; i += thread_count()) {
        const uchar4 under = screen[i];
        const uchar4 over = frame[i];
        screen[i] = make_uchar4(mix(under.x, over.x, over.w), mix(under.y, over.y, over.w),
                                mix(under.z, over.z, over.w), 255);
    }
}

static __device__ unsigned long long gpu_time_ns()
{
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

extern "C" __global__ void hold(unsigned long long duration_ns)
{
    const unsigned long long start_ns = gpu_time_ns();
    while (gpu_time_ns() - start_ns < duration_ns)
        continue;
}
