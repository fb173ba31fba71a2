/* Holds cupti_api.h against NVIDIA's own header, where the toolkit has a recent one. */
#include "injection/cupti_api.h"
#include "tests/support/run.h"

#if __has_include(<cupti.h>)
#include <cupti.h>
#endif

#if defined(CUPTI_API_VERSION) && CUPTI_API_VERSION >= 26
#define assert_field(ours, field, theirs, their_field)                    \
    assert_true(offsetof(ours, field) == offsetof(theirs, their_field) && \
                sizeof(((ours *)0)->field) == sizeof(((theirs *)0)->their_field))
#define assert_shared(field, their_field)                                        \
    assert_field(struct copy_record, field, CUpti_ActivityMemcpy6, their_field); \
    assert_field(struct copy_record, field, CUpti_ActivityMemcpyPtoP4, their_field)

static void declarations_agree(void **state)
{
    const int pairs[][2] = {
        {PROFILER_OK, CUPTI_SUCCESS},
        {PROFILER_TAKEN, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED},
        {DOMAIN_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API},
        {CALL_ENTERS, CUPTI_API_ENTER},
        {FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED},
        {RECORD_COPY, CUPTI_ACTIVITY_KIND_MEMCPY},
        {RECORD_MEMSET, CUPTI_ACTIVITY_KIND_MEMSET},
        {RECORD_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL},
        {RECORD_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2},
        {COPY_HOST_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH},
        {COPY_PEER, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP},
        {MEMORY_IS_PAGEABLE, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE},
        {MEMORY_IS_PINNED, CUPTI_ACTIVITY_MEMORY_KIND_PINNED},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        assert_int_equal(pairs[i][0], pairs[i][1]);
    assert_shared(copy_kind, copyKind);
    assert_shared(from_kind, srcKind);
    assert_shared(to_kind, dstKind);
    assert_shared(bytes, bytes);
    assert_shared(start_ns, start);
    assert_shared(end_ns, end);
    assert_shared(device, deviceId);
    assert_shared(context, contextId);
    assert_field(struct copy_record, start_ns, CUpti_ActivityMemset4, start);
    assert_field(struct copy_record, context, CUpti_ActivityMemset4, contextId);
    assert_field(struct copy_record, start_ns, CUpti_ActivityKernel9, start);
    assert_field(struct copy_record, end_ns, CUpti_ActivityKernel9, end);
    assert_field(struct kernel_record, device, CUpti_ActivityKernel9, deviceId);
    assert_field(struct kernel_record, context, CUpti_ActivityKernel9, contextId);
    assert_field(struct call_info, context_id, CUpti_CallbackData, contextUid);
    assert_field(struct copy_record, correlation, CUpti_ActivityMemcpy6, correlationId);
    assert_field(struct copy_record, graph_node, CUpti_ActivityMemcpy6, graphNodeId);
    assert_field(struct copy_record, batch_count, CUpti_ActivityMemcpy6, copyCount);
    assert_field(struct copy_record, peer_correlation, CUpti_ActivityMemcpyPtoP4, correlationId);
    assert_field(struct call_info, moment, CUpti_CallbackData, callbackSite);
    assert_field(struct call_info, arguments, CUpti_CallbackData, functionParams);
    assert_field(struct call_info, result, CUpti_CallbackData, functionReturnValue);
    assert_field(struct call_info, correlation, CUpti_CallbackData, correlationId);
}
#else
static void declarations_agree(void **state)
{
    skip();
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(declarations_agree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
