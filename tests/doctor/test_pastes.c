/* Pasted output of bandwidthTest and nvbandwidth: what is read, and what is refused. */
#include "engine/doctor/doctor.h"
#include "engine/import/import.h"
#include "tests/doctor/findings.h"

#define HEADING "Host to Device Bandwidth, 1 Device(s)\nPINNED Memory Transfers\n"
#define COLUMNS "Transfer Size (Bytes) Bandwidth(GB/s)\n"
#define TABLE(rate) HEADING COLUMNS "32000000 " rate "\n"
#define RUNNING "Running host_to_device_memcpy_ce.\n"
#define MATRIX "memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)\n"

struct summary {
    char text[512];
};

/* Each rate as "GPU direction memory GB/s", with "|" between runs and "!LINE" for each remark. */
static struct summary summarise(const struct runs *runs)
{
    struct summary all = {""};
    for (size_t run = 0; run < runs->count; run++) {
        const struct model *model = runs->items[run].model;
        for (size_t i = 0; i < model->result_count; i++) {
            const struct result *result = &model->results[i].result;
            const bool d2d = result->spec.direction == DIRECTION_D2D;
            text_join(
                all.text, sizeof all.text, i == 0 ? " | " : ", ",
                label("%d %s %s%.4g", model->results[i].gpu,
                      direction_title(result->spec.direction),
                      d2d ? "" : label("%s ", NAME_OF(memory_kinds, result->spec.memory)).text,
                      result->gb_per_s)
                    .text);
        }
    }
    for (size_t i = 0; i < runs->remark_count; i++)
        text_join(all.text, sizeof all.text, " ", label("!%d", (int)runs->remarks[i].line).text);
    return all;
}

static const struct fixture {
    const char *file;
    struct link link;
    const char *reads, *problems, *ok, *notes, *says;
} fixtures[] = {
    {"quick.txt",
     {4, 16},
     "0 H2D pinned 24.3, 0 D2H pinned 26.1, 0 D2D 905.2",
     "",
     "healthy",
     "",
     "Gen4 x16"},
    {"quick.txt", {3, 16}, NULL, "", "", "above-link", "fits Gen4 x16"},
    {"pageable.txt",
     {4, 16},
     "0 H2D pageable 11.2, 0 D2H pageable 12.6, 0 D2D 903",
     "",
     "",
     "pageable",
     "--memory=pinned"},
    {"csv.txt",
     {0, 0},
     "0 H2D pinned 52.4, 0 D2H pinned 53.7, 0 D2D 825.1",
     "",
     "healthy",
     "",
     "fits Gen5 x16"},
    {"range.txt",
     {0, 0},
     "0 H2D pinned 9.1, 0 H2D pinned 21.5, 0 H2D pinned 23.4, 0 H2D pinned 24",
     "",
     "healthy",
     "",
     ""},
    {"sdk4.txt",
     {2, 16},
     "0 H2D pinned 5.977, 0 D2H pageable 3.251, 0 D2D 62.91",
     "",
     "healthy",
     "",
     ""},
    {"two-runs.txt",
     {1, 16},
     "0 H2D pageable 1.363, 0 D2H pageable 1.311, 0 D2D 50.33, 0 H2D pinned 3.146",
     "",
     "healthy",
     "pageable",
     ""},
    {"two-runs.txt", {2, 16}, NULL, "below-link", "", "pageable", "fits Gen1 x16 or Gen2 x8."},
    {"bare-table.txt",
     {0, 0},
     "0 H2D pageable 1.363, 0 D2H pageable 1.311, 0 D2D 50.33 !24",
     "",
     "",
     "pageable",
     ""},
    {"quoted.txt",
     {3, 16},
     "0 H2D pinned 1.573, 0 D2H pinned 1.678, 0 D2D 120.6",
     "below-link",
     "",
     "",
     "fits Gen1 x8, Gen2 x4 or Gen3 x2."},
    {"quoted.txt", {0, 0}, NULL, "", "", "below-link", "can do Gen3 x16"},
    {"lopsided.txt",
     {0, 0},
     "0 H2D pageable 1.992, 0 D2H pageable 0.2202, 0 D2D 21.5",
     "asymmetric",
     "",
     "",
     "suspect the driver"},
    {"nvbandwidth.txt",
     {4, 16},
     "0 H2D pinned 24.61, 0 D2H pinned 26.02, 0 H2D pinned 11.3, 0 H2D pinned 23.9, 0 D2D 871.5 "
     "!50",
     "",
     "healthy",
     "",
     ""},
    {"nvbandwidth.json",
     {0, 0},
     "0 H2D pinned 24.61, 0 D2H pinned 26.02, 0 D2D 871.5",
     "",
     "healthy",
     "",
     ""},
    {"one-slow.txt",
     {0, 0},
     "0 H2D pinned 24.61, 1 H2D pinned 24.55, 2 H2D pinned 6.12, 3 H2D pinned 24.7",
     "slower-than-siblings",
     "",
     "",
     "GPU 2"},
    {"one-slow.txt", {4, 16}, NULL, "slower-than-siblings", "", "", "GPU 2"},
};

static void each_kind_is_read_and_judged(void **state)
{
    for (const struct fixture *it = fixtures; it < fixtures + COUNT_OF(fixtures); it++) {
        char *text = source_text(label("tests/doctor/pastes/%s", it->file).text);
        struct runs runs = runs_of(text);
        if (it->reads)
            assert_string_equal(summarise(&runs).text, it->reads);
        struct diagnosis diagnosis = judged(runs.items[0].model, (struct expectations){it->link});
        assert_string_equal(finding_ids(&diagnosis, SEVERITY_PROBLEM).text, it->problems);
        assert_string_equal(finding_ids(&diagnosis, SEVERITY_OK).text, it->ok);
        assert_string_equal(finding_ids(&diagnosis, SEVERITY_NOTE).text, it->notes);
        char said[1024];
        text_format(said, sizeof said, "%s %s %s", diagnosis.verdict, diagnosis.findings->evidence,
                    diagnosis.findings->advice);
        assert_contains(said, it->says);
        diagnosis_finish(&diagnosis);
        runs_finish(&runs);
        free(text);
    }
}

static void pasting_changes_no_rate(void **state)
{
    static const char *const manglings[] = {
        "expand",
        "sed 's/^[ \t]*//'",
        "sed 's/^/> > /'",
        "sed 's/^/- /'",
        "sed 's/$/\r/'",
        "sed 's/.*/\033[1;32m&\033[0m/'",
        "sed G",
        "grep .",
        "sed '/Starting\\|Running on\\|Version\\|PASS\\|^SUM/d'",
        "printf %s \"$(cat)\"",
        "(printf '\\357\\273\\277'; cat)",
        "sed 's/$/\r/' | iconv -t UTF-16",
        "(echo 'I get 3 GB/s:'; echo '```text'; echo '$ ./test'; cat; echo '```'; echo '2 cards.')",
    };
    for (const struct fixture *it = fixtures; it < fixtures + COUNT_OF(fixtures); it++) {
        for (size_t i = 0; it->reads && i < COUNT_OF(manglings); i++) {
            assert_int_equal(
                run_shell("cat \"$BWSCOPE_SOURCE/tests/doctor/pastes/%s\" | %s > mangled", it->file,
                          manglings[i])
                    .status,
                0);
            char path[1024];
            text_format(path, sizeof path, "%s/mangled", scratch_folder());
            struct runs runs = {0};
            struct fault fault = {FAULT_NONE};
            assert_true(import_file(&runs, path, "mangled", &fault));
            const struct summary read = summarise(&runs);
            /* A remark's line moves, but the remark stays. */
            if (strncmp(read.text, it->reads, strcspn(it->reads, "!") + 1) != 0)
                fail_msg("%s through %s: %s", it->file, manglings[i], read.text);
            runs_finish(&runs);
        }
    }
}

static void nothing_is_silently_misread(void **state)
{
    static const char *const cases[][2] = {
        {TABLE("12.1") "\n32000000 3.3\n", "0 H2D pinned 12.1 !6"},
        {TABLE("12.1") "\n64000000 3.3\n", "0 H2D pinned 12.1 !6"},
        {"Quick Mode\n" TABLE("12.1") "64000000 3.3\n", "0 H2D pinned 12.1 !6"},
        {TABLE("12.1") "and later\n64000000 3.3\n", "0 H2D pinned 12.1 !6"},
        {TABLE("12.1") TABLE("3.3"), "0 H2D pinned 12.1 | 0 H2D pinned 3.3"},
        {"Device 0: A\n" TABLE("12.1") "Device 1: A\n" TABLE("3.3"),
         "0 H2D pinned 12.1, 1 H2D pinned 3.3"},
        {TABLE("12,1"), "0 H2D pinned 12.1"},
        {TABLE("12,100"), "!4"},
        {TABLE("inf"), "!4"},
        {TABLE("-3.0"), "!4"},
        {TABLE("0.0"), "0 H2D pinned 0"},
        {HEADING COLUMNS "32000000 1", "!4"},
        {HEADING "32000000 12.1\n", "!3"},
        {HEADING "Transfer Size (Bytes) Bandwidth(Gb/s)\n32000000 96.0\n", "!3"},
        {HEADING "and the other way:\n" COLUMNS "32000000 12.1\n", "!4"},
        {"Host to Device Bandwidth, 1 Device(s)\n" COLUMNS "32000000 12.1\n", "!2"},
        {HEADING "Write-Combined Memory Writes are Enabled " COLUMNS "32000000 12.1\n",
         "0 H2D write-combined 12.1"},
        {"Host to Device Bandwidth, 4 Device(s)\nPINNED Memory Transfers\n" COLUMNS
         "32000000 100.0\n",
         "0 H2D pinned 25 !4"},
        {TABLE("12.1") "Result = FAIL\n", "0 H2D pinned 12.1 !5"},
        {"bandwidthTest-D2H-Paged, Bandwidth = 1000.0 MB/s, Time = 0.032 s, Size = 33554432 bytes, "
         "NumDevsUsed = 1\n",
         "0 D2H pageable 1.049"},
        {"bandwidthTest-H2D-Pinned, Bandwidth = 12.0 GB/s, Time = 0.003 s, Size = 320", "!1"},
        {"Running benchmark device_to_host_memcpy_ce.\n" MATRIX "0 1 2\n0 N/A 12.10 0.00\n",
         "1 D2H pinned 12.1, 2 D2H pinned 0"},
        {RUNNING MATRIX "2 3\n0 12.10 12.20\n", "2 H2D pinned 12.1, 3 H2D pinned 12.2"},
        {MATRIX "0\n0 12.10\nSUM device_to_host_memcpy_ce 12.10\n", "0 D2H pinned 12.1"},
        {MATRIX "0\n0 12.10\n", "!3"},
        {RUNNING MATRIX "0\n0 12.10\n" MATRIX "0\n0 3.30\n", "0 H2D pinned 12.1 !7"},
        {RUNNING MATRIX "0\n0 12.10\nSUM device_to_host_memcpy_ce 12.10\n", "!4"},
        {RUNNING MATRIX "0 1\n0 12.10\n", "!4"},
        {RUNNING MATRIX "0 12.10\nSUM host_to_device_memcpy_ce 24.20\n", "!3"},
        {RUNNING MATRIX "0\n0 1", "!4"},
        {"Running device_to_device_memcpy_read_ce.\n" MATRIX "0 1\n0 N/A 250.00\n1 250.00 N/A\n",
         "!4"},
        {"\n{\"nvbandwidth\": {\n\"testcases\": [", "!3"},
        {"{\"other\": 1}\n", "!1"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct runs runs = {0};
        struct fault fault = {FAULT_NONE};
        const bool read = import_bytes(&runs, cases[i][0], strlen(cases[i][0]), "paste", &fault);
        if (strcmp(summarise(&runs).text, cases[i][1]) != 0)
            fail_msg("case %zu reads as: %s", i, summarise(&runs).text);
        assert_int_equal(read, cases[i][1][0] >= '0');
        if (!read)
            assert_contains(fault.next_step, "bandwidthTest, nvbandwidth");
        runs_finish(&runs);
    }
}

static void expect_refusal(const char *head, const char *line, int times, const char *cause)
{
    char *text = NULL;
    size_t size_bytes = 0;
    FILE *file = open_memstream(&text, &size_bytes);
    fputs(head, file);
    for (int i = 1; i <= times; i++)
        fprintf(file, line, i);
    fclose(file);
    struct runs runs = {0};
    struct fault fault = {FAULT_NONE};
    assert_false(import_bytes(&runs, text, size_bytes, "paste", &fault));
    assert_contains(fault.cause, cause);
    assert_true(runs.remark_count <= REMARK_MAX + 1);
    runs_finish(&runs);
    free(text);
}

static void limits_are_refused_by_name(void **state)
{
    expect_refusal("", "Device %d: A\n", GPU_MAX, "paste:64: bwscope reads GPUs 0 to 63");
    expect_refusal(HEADING COLUMNS, "%d 1.0\n", RESULT_ROOM_MIN + 1, "8192 rates");
    expect_refusal("", TABLE("1.0"), RUN_MAX + 1, label("%d runs", RUN_MAX).text);
    expect_refusal("", COLUMNS, 10 * REMARK_MAX, "no results");
    expect_refusal("", "{\n", 100000, "no results");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_is_read_and_judged),
        cmocka_unit_test(pasting_changes_no_rate),
        cmocka_unit_test(nothing_is_silently_misread),
        cmocka_unit_test(limits_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
