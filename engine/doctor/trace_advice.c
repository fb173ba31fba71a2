/* What to do about each flaw, in each framework. */
#include "engine/doctor/trace_gain.h"

enum topic {
    PIN_UPLOAD,
    PIN_DOWNLOAD,
    JOIN,
    OVERLAP,
    REUSE,
    READ_LATER,
    UPLOAD_LATER,
    WAIT_LATER,
    TOPIC_COUNT
};

/* A framework without its own words gets the first, which names none. */
// NOLINTBEGIN(bugprone-suspicious-missing-comma): long sentences are split over lines.
static const char *const advice[TOPIC_COUNT][FRAMEWORK_COUNT] = {
    [PIN_UPLOAD] = {"Keep that data in a pinned buffer that is made once, and copy from there.",
                    [FRAMEWORK_PYTORCH] =
                        "Keep that tensor in pinned memory: make it once with pin_memory=True or "
                        ".pin_memory(), and copy it with non_blocking=True.",
                    [FRAMEWORK_JAX] = "Keep that data in pinned memory: put it once on a sharding "
                                      "with memory_kind=\"pinned_host\", "
                                      "and jax.device_put it from there.",
                    [FRAMEWORK_CUPY] = "Make that array with cupyx.empty_pinned, and copy it with "
                                       ".set() into a GPU array that you reuse.",
                    [FRAMEWORK_NUMBA] =
                        "Make that array once with numba.cuda.pinned_array, and copy from there.",
                    [FRAMEWORK_C] = "Allocate that buffer once with cudaMallocHost, reuse it, and "
                                    "copy with cudaMemcpyAsync."},
    [PIN_DOWNLOAD] =
        {"Copy the result into a pinned buffer that is made once.",
         [FRAMEWORK_PYTORCH] =
             "Make a tensor once with pin_memory=True, and copy the result into it with .copy_().",
         [FRAMEWORK_JAX] =
             "Have jax.device_put move the result to a sharding with memory_kind=\"pinned_host\".",
         [FRAMEWORK_CUPY] =
             "Make an array once with cupyx.empty_pinned, and pass it as out= to .get().",
         [FRAMEWORK_NUMBA] =
             "Make an array once with numba.cuda.pinned_array, and pass it to .copy_to_host().",
         [FRAMEWORK_C] = "Allocate that buffer once with cudaMallocHost, reuse it, and copy with "
                         "cudaMemcpyAsync."},
    [JOIN] = {"Pack them into one buffer and copy that, or keep the data on the GPU.",
              [FRAMEWORK_PYTORCH] =
                  "Join them: stack the tensors and copy once, or keep them on the "
                  "GPU. Call .item() or .cpu() only every so many steps.",
              [FRAMEWORK_JAX] =
                  "Join them: stack the arrays and move them once, or keep the loop inside "
                  "jax.jit. Read a value, such as the loss, only every so many steps.",
              [FRAMEWORK_CUPY] =
                  "Join them: stack the arrays and copy once, or keep them as CuPy arrays."},
    [OVERLAP] =
        {"Copy on a second stream while kernels run, and wait only when the data is needed.",
         [FRAMEWORK_PYTORCH] = "Copy with non_blocking=True on a second torch.cuda.Stream, while "
                               "the GPU works on other data.",
         [FRAMEWORK_JAX] = "Start the next transfer before you use this step's result, so that it "
                           "runs beside the kernels.",
         [FRAMEWORK_CUPY] = "Copy on a second cupy.cuda.Stream, while the GPU works on other data.",
         [FRAMEWORK_NUMBA] =
             "Pass a second numba.cuda.stream() to the copy, while the GPU works on other data.",
         [FRAMEWORK_C] = "Copy with cudaMemcpyAsync on a second stream while kernels run, and wait "
                         "only when the data is needed."},
    [REUSE] = {"Pin one buffer before the loop, and reuse it."},
    [READ_LATER] = {"If the next step does not need that value, keep it on the GPU and read it "
                    "only every so many steps.",
                    [FRAMEWORK_PYTORCH] =
                        "If the next step does not need that value, keep it as a tensor, and call "
                        ".item() or .cpu() only every so many steps.",
                    [FRAMEWORK_CUPY] =
                        "If the next step does not need that value, keep it as a CuPy array, and "
                        "call .item() or .get() only every so many steps."},
    [UPLOAD_LATER] =
        {"Copy from pinned memory without waiting, or keep that data on the GPU.",
         [FRAMEWORK_PYTORCH] =
             "Copy it from pinned memory with non_blocking=True, or make it on the GPU."},
    [WAIT_LATER] = {"Wait there only when the CPU needs a result, so that it prepares the next "
                    "step while the GPU works."},
};
// NOLINTEND(bugprone-suspicious-missing-comma)

static enum topic topic_of(enum flaw flaw, const struct site_key *key)
{
    const bool uploads = key->direction == DIRECTION_H2D;
    switch (flaw) {
    case FLAW_PAGEABLE: return uploads ? PIN_UPLOAD : PIN_DOWNLOAD;
    case FLAW_SMALL: return JOIN;
    case FLAW_REPINNING: return REUSE;
    case FLAW_WAITS:
        if (key->kind == CALL_WAIT)
            return WAIT_LATER;
        return uploads ? UPLOAD_LATER : READ_LATER;
    default: return OVERLAP;
    }
}

struct sentence flaw_advice(const struct model *model, const struct traced_phase *phase,
                            const struct share *share, enum flaw flaw)
{
    const struct place *place = trace_place(model->trace, share->key.place);
    const enum topic topic = topic_of(flaw, &share->key);
    const bool in_pytorch = place->framework == FRAMEWORK_PYTORCH;
    const char *text =
        advice[topic][advice[topic][place->framework] ? place->framework : FRAMEWORK_UNKNOWN];
    struct sentence said = {""};
    if (flaw == FLAW_SLOW)
        text = "Run bwscope latency with that --memory, --size and --direction, to see what they "
               "coincide with.";
    else if (flaw == FLAW_HEAVY && share->key.in_graph)
        text = "Take the copy out of the graph. Keep that data on the GPU, or copy less of it.";
    else if (flaw == FLAW_HEAVY)
        text_copy(said.text, sizeof said.text,
                  "Copy fewer bytes: a smaller type, or data that stays on the GPU.");
    else if (topic == PIN_UPLOAD && in_pytorch && place->moves_weights)
        text = "Pin the weights once with .pin_memory(), before they are offloaded, or keep them "
               "on the GPU.";
    else if (topic == PIN_UPLOAD && share_is_loaders(model, phase, share))
        return sentence(
            "Give the DataLoader %spin_memory=True, and copy with non_blocking=True. Data "
            "from elsewhere needs a tensor that is made once with pin_memory=True.",
            phase->phase.fetching_percent ? "some num_workers and " : "");
    text_join(said.text, sizeof said.text, " Or: ", text);
    return said;
}
