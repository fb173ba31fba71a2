#include "engine/types/trace.h"

static const struct term kind_terms[CALL_KIND_COUNT] = {{"copy"}, {"pin"}, {"wait"}};
const struct vocabulary call_kinds = VOCABULARY(kind_terms);

static const struct term memory_terms[HOST_MEMORY_COUNT] = {{"none"}, {"pinned"}, {"pageable"}};
const struct vocabulary host_memories = VOCABULARY(memory_terms);

static const struct term trouble_terms[TROUBLE_COUNT] = {
    [TROUBLE_NO_CUPTI] =
        {"no-cupti",
         "A process was not traced, because CUPTI was not found. Install the CUDA Toolkit's CUPTI "
         "or the nvidia-cuda-cupti package, or set BWSCOPE_CUPTI to the path of libcupti.so."},
    [TROUBLE_OTHER_PROFILER] = {"other-profiler",
                                "A process was not traced, because another profiler has its CUPTI, "
                                "which serves only one. Run it without that profiler."},
    [TROUBLE_CUPTI_REFUSED] =
        {"cupti-refused",
         "A process was not traced, because its CUPTI would not start. It may be too new for the "
         "driver or too old for the GPU; BWSCOPE_CUPTI chooses another."},
    [TROUBLE_NO_RECORDS] = {"no-records",
                            "Some calls to copy got no record from CUPTI, and may be missing. A "
                            "profiler in the program, such as torch.profiler, may have taken CUPTI "
                            "over, or it may be too old for the GPU."},
    [TROUBLE_UNKNOWN_PYTHON] = {"unknown-python",
                                "Lines cannot be read from this Python, so its sites are native "
                                "functions. Lines need Python 3.8 to 3.14, with the GIL."},
    [TROUBLE_GRAPHS] = {"graphs",
                        "The program ran CUDA graphs. Any copies inside them are not counted."},
    [TROUBLE_VARIABLE_SET] =
        {"variable-set", "Nothing was traced, because CUDA_INJECTION64_PATH is already set, as by "
                         "another profiler. Unset it, or run bwscope outside that profiler."},
    [TROUBLE_NO_CHANNEL] =
        {"no-channel",
         "Nothing was traced, because the system refused a socket or a file in memory."},
    [TROUBLE_CUT_SHORT] = {"cut-short", "A process gave no last report, as after os._exit or a "
                                        "signal. Its last tenth of a second may be missing."},
    [TROUBLE_BAD_REPORTS] = {"bad-reports", "Some reports made no sense, and were left out."},
    [TROUBLE_STEPPED_ASIDE] =
        {"stepped-aside",
         "The program started a profiler of its own, and CUPTI serves only one. So bwscope stepped "
         "aside, and sees none of that process's later copies."},
};
const struct vocabulary troubles = VOCABULARY(trouble_terms);
