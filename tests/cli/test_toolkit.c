/* Which CUDA Toolkit the build takes. */
#include "tests/support/run.h"

#define FIND "PATH=$PWD/bin:$PATH python3 $BWSCOPE_SOURCE/scripts/toolkit.py find"

/* An nvcc that is first on PATH and keeps its headers under targets/, as conda's does. */
static void put_nvcc(int version)
{
    scratch_write("bin/nvcc", "#!/bin/sh\n"
                              "echo \"#\\$ _HERE_=$PWD/bin\" >&2\n"
                              "echo \"#\\$ INCLUDES=\\\"-I$PWD/targets/include\\\"\" >&2\n");
    scratch_write("targets/include/cuda.h", label("#define CUDA_VERSION %d\n", version).text);
    assert_run(0, "", "chmod +x bin/nvcc");
}

static void an_old_one_is_passed_over_for_the_next(void **state)
{
    put_nvcc(11050);
    const struct outcome outcome = assert_run(0, "/nvcc\n", FIND);
    assert_contains(outcome.err, "it is CUDA 11.5, and 12.0 or newer is needed");
    assert_lacks(outcome.out, scratch_folder());
}

static void one_without_nvrtc_is_passed_over(void **state)
{
    put_nvcc(99000);
    assert_contains(assert_run(0, "/nvcc\n", FIND).err, "its toolkit has no libnvrtc.so.99");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_old_one_is_passed_over_for_the_next),
        cmocka_unit_test(one_without_nvrtc_is_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
