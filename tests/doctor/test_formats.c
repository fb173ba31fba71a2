/* Pasted peer matrices, link lines and simpleStreams, and what launchers and logs put around any.
 */
#include "engine/model/cards.h"
#include "tests/doctor/findings.h"

#define CAT "cd \"$BWSCOPE_SOURCE\"/tests/doctor/pastes; "
#define TABLE(name, size, rate)                                                           \
    "printf 'Device 0: " name "\\nHost to Device Bandwidth, 1 Device(s)\\nPINNED Memory " \
    "Transfers\\nTransfer Size (Bytes) Bandwidth(GB/s)\\n" size " " rate "\\n'"
#define MATRIX(test, cells)                                                                     \
    "printf 'Running " test ".\\nmemcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)\\n0 " cells \
    "\\n'"
#define PEERS(rows)                                                                         \
    "printf 'Running device_to_device_memcpy_read_ce.\\nmemcpy CE GPU(row) -> GPU(column) " \
    "bandwidth (GB/s)\\n0 1 2\\n" rows "\\n'"
#define FAILED_P2P "sed 's/^Test passed/Test failed!/' simple-p2p.txt"
#define BLOCK(address)                     \
    "printf '$ sudo lspci -vv -s " address \
    "\\nLnkCap: Speed 16GT/s, Width x16\\nLnkSta: Speed 16GT/s, Width x16\\n'; "
#define GENERATION "printf 'PCIe Generation\\n Max : 4\\n Current : 1\\n'; "
#define RESTING "echo 'LnkSta: Speed 2.5GT/s (downgraded), Width x16 (ok)'; "

static const struct verdict_case {
    const char *paste, *options;
    int status;
    const char *says, *never;
} cases[] = {
    {"cat simple-p2p.txt", "", 0, "to GPU 1: Peer 24.7 GB/s", "PROBLEM"},
    {"cat simple-p2p.txt", "", 0, "its 23.00 GB/s between GPUs are of 2^30 bytes", "Inconclusive"},
    {"sed 's/: Yes/: No/; /^cudaMem/d; s/^Copy.*/Peer to Peer access is not available amongst "
     "GPUs/' simple-p2p.txt",
     "", 0, "cannot reach each other directly", "no results"},
    {FAILED_P2P, "", 1, "Problem. Copied data differs from its source", "Healthy"},
    {FAILED_P2P "; cat p2p-good.txt", "", 1, "NCCL_P2P_DISABLE", "Healthy."},
    {"cat p2p-good.txt; echo 'Verification error @ element 3: val = 0.0, ref = 12.0'", "", 1,
     "[corrupt]", "Healthy."},
    {"cat nvbandwidth.txt; echo ' Invalid value when checking the pattern at 0x1'", "", 1,
     "[corrupt]", "Healthy."},
    {"cat nvbandwidth.txt; echo 'ASSERT in expression a == 0 in f() : m.cpp:1'", "", 3,
     "says that this run failed", "Healthy."},
    {"cat streams.txt; echo 'Result check FAILED.'", "", 3, "says that this run failed",
     "Healthy."},
    {"cat p2p-good.txt; echo 'Test failed!'", "", 3, "says that this run failed", "Healthy."},
    {"echo '0, NVIDIA GB10, 580.1'; grep -A9 'Link Info' smi.txt", "", 0,
     "A GB10 does not copy over that PCIe link", "link-narrow"},
    {"echo 'LnkSta: Speed 8GT/s, Width x2 (downgraded)'", "", 0,
     "x2, narrower than the card [link-narrow]", "link-slow"},
    {"echo 'LnkSta: Speed 2.5GT/s (downgraded), Width x2 (downgraded)'", "", 0, "[link-narrow]",
     "link-slow"},
    {"echo 'LnkSta: Speed 8GT/s (downgraded), Width x16'", "", 0, "[link-slow]", "link-narrow"},
    {"echo 'Process 1 (b): device 0: NVIDIA GB200 (0008:01:00)'; sed '/^Device/d; "
     "s/device_to_device_/multinode_&/' nvbandwidth-peers.txt",
     "", 0, "GPU 1: NVIDIA GB200", "left out"},
    {"printf 'Running all_to_one_write_ce.\\nAll Gpus -> GPU(column) total\\n0 1\\n0 300.00 "
     "310.00\\n'",
     "", 0, "all_to_one_write_ce, at 300.00 to 310.00 GB/s, is not judged", "no results"},
    {"echo 'Running device_to_device_bidirectional_memcpy_read_ce.'; for m in Read1 Read2 Total; "
     "do printf 'memcpy CE GPU(row) <-> GPU(column) %s bandwidth\\n0 1\\n0 N/A 20.00\\n1 20.00 "
     "N/A\\nSUM device_to_device_bidirectional_memcpy_read_ce_%s 40.00\\n' $m $m; done",
     "", 0, "20.0 GB/s each way", "and was not read"},
    {"echo '[a:7] MCW rank 0 bound to socket 0[core 0[hwt 0]]: [B/.]'; cat nvbandwidth.json", "", 0,
     "H2D", "and was not read"},
    {"sed 's/ 3.21/ 1.21/' p2p-slow.txt", "", 1,
     "The slowest pair, from GPU 2 to GPU 1, reaches 1.21", "Healthy"},
    {"cat p2p-slow.txt", "", 1, "Resizable BAR", "slowest pair"},
    {"sed 's/Device 0:.*/Device 0: RTX 4080 Laptop GPU/; s/26\\.1/18.1/' quick.txt", "", 0,
     "Plug the laptop in", "NUMA"},
    {TABLE("A100", "32000000", "22.0") "; " TABLE("A100", "32000000", "26.4"), "", 0,
     "Healthy, but the runs differ by 20%", "Nothing to do"},
    {TABLE("A100", "32000000", "25.0") "; " TABLE("A100", "32000000", "26.4"), "", 0,
     "Healthy. Pinned", "differ"},
    {TABLE("RTX 4090", "32000000", "3.2"), "--link gen3x4", 0,
     "Held back by its link. Copies reach 3.20 GB/s", "Nothing to do"},
    {GENERATION "true", "", 0, "Its width is unknown", "link-narrow"},
    {"printf 'Link Width\\n Max : 16x\\n Current : 2x\\n'", "", 0,
     "2 of the card's 16 lanes [link-narrow]", "link-idle"},
    {"sed 's/:\\s/: Â Â\\xc2\\xa0/' streams.txt", "", 0, "[overlap]", "and was not read"},
    {"tail -n 3 smi-csv.txt | sed 's/, /;/g; s/\\./,/g; s/\\([a-z]\\),/\\1./g'", "", 0,
     "(GPU 1) [link-narrow]", "and was not read"},
    {"tail -n 3 smi-csv.txt | sed 's/, /\",\"/g; s/.*/\"&\"/'", "", 0, "(GPU 1) [link-narrow]",
     "and was not read"},
    {"cat -n smi-csv.txt", "", 0, "(GPU 1) [link-narrow]", "and was not read"},
    {"grep -n '' p2p-good.txt", "", 0, "normal on each of 3 GPUs", "and was not read"},
    {"nl nvbandwidth-peers.txt", "", 0, "to GPU 1, reach 23.1 GB/s one way", "and was not read"},
    {BLOCK("41:00.0") BLOCK("40:03.1") BLOCK("0000:61:00.0"), "--expect-gpus 3", 1, "GPUs found: 2",
     "and was not read"},
    {"printf '# Size Bandwidth (MB/s)\\n131072 900.25\\n'", "", 2, "no other tool's table",
     "give its unit"},
    {"cat p2p-good.txt", "", 0, "Healthy. Copies between GPUs are normal on each of 3 GPUs",
     "peer-slow"},
    {"cat p2p-slow.txt", "", 1, "3.01 GB/s, where copies through the host reach 17.0", "Healthy"},
    {"grep -A4 'Uni.*Enabled' p2p-slow.txt", "--link gen4x16", 1, "[peer-slow]", "Healthy"},
    {"grep -A4 'Uni.*Enabled' p2p-slow.txt", "", 0,
     "3.01 to 3.21 GB/s one way, which fits Gen1 x16", "No problem"},
    {"grep -A4 'Uni.*Disabled' p2p-slow.txt", "", 0, "17.2 GB/s one way", "no-p2p"},
    {"grep -A4 'Bi.*Enabled' p2p-good.txt", "", 0, "23.9 GB/s each way, both ways at once",
     "Healthy"},
    {"sed 's/CAN /CANNOT /' p2p-slow.txt", "", 0, "[no-p2p]", "peer-slow"},
    {"cat p2p-slow.txt p2p-good.txt", "", 1, "[peer-slow]", "Healthy."},
    {"grep -A3 'D.D' p2p-good.txt | tail -n 4", "", 2, "no line says what this matrix measures",
     "Healthy"},
    {"grep -A4 'Uni.*Enabled' p2p-good.txt | head -c -4", "", 2, "does not match its columns",
     "Healthy"},
    {"cat nvbandwidth-peers.txt", "", 0, "to GPU 1, reach 23.1 GB/s one way", "peer-slow"},
    {"sed 's/23.10/13.10/' nvbandwidth-peers.txt", "", 0, "does not match its columns, its sum",
     "13.1"},
    {"cat smi.txt", "", 0, "The link has 4 of the card's 16 lanes [link-narrow]", "PROBLEM"},
    {"cat smi.txt", "", 0, "[link-idle]", "No problem"},
    {"head -n 13 smi.txt", "", 0, "Its width is unknown", "link-narrow"},
    {"cat smi-csv.txt", "", 0, "The link has 4 of the card's 16 lanes (GPU 1) [link-narrow]",
     "PROBLEM"},
    {"cat smi-csv.txt", "", 0, "It reads Gen1 x16", "No problem"},
    {"sed '/^0/d' smi-csv.txt", "", 0, "GPU 1: NVIDIA GeForce RTX 3090", "GPU 0"},
    {"tail -n 3 smi-csv.txt | cut -d, -f4,6", "--expect-gpus 3", 1, "GPUs found: 2", "Healthy"},
    {"cat smi-csv.txt; sed 's/W, 1/W, 4/' smi-csv.txt", "--expect-gpus 3", 1, "GPUs found: 2",
     "link-idle"},
    {"cat smi-csv.txt; for i in $(seq 70); do tail -n 2 smi-csv.txt; done", "", 0, "[link-narrow]",
     "more than 64"},
    {"echo 'nvidia-smi --query-gpu=pcie.link.gen.current,pcie.link.width.current -l 1'; tail -n 3 "
     "smi-csv.txt | cut -d, -f4,6",
     "", 2, "add index to --query-gpu", "Gen1"},
    {"sed '2d; s/=csv/=csv,noheader/' smi-csv.txt", "", 2, "leave out noheader", "Gen1"},
    {"sed -n 2,3p smi-csv.txt | cut -d, -f4,6 | head -c -2", "", 0, "Its width is unknown", "x1"},
    {"sed -n '2p; 3s/, 1,/, [N\\/A],/p' smi-csv.txt", "", 0, "The link reads x16", "Gen1"},
    {"sed -n '2p; 4p' smi-csv.txt; " TABLE("A", "32000000", "6.5"), "", 0, "normal for Gen4 x4",
     "--link"},
    {"head -n 3 smi-csv.txt; cat lspci.txt", "--expect-gpus 2", 1, "GPUs found: 1", "Healthy"},
    {"grep -A9 'Link Info' smi.txt; cat lspci.txt", "", 0, "no PCI address to match it",
     "link-narrow"},
    {"sed -n 2,3p smi-csv.txt | cut -d, -f6; cat quick.txt", "--link gen4x16", 0, "Healthy", "x4"},
    {"sed -n '2s/^/timestamp, /p; 4s|^|2031/04/05 06:07:08.123, |p' smi-csv.txt", "", 0,
     "[link-narrow]", "GPU 0"},
    {"tail -n 3 smi-csv.txt | sed 's/, / /g'", "", 2, "between commas", "Gen1"},
    {"sed -n '2s/^/timestamp, /p; 4s/\\(.*\\), 16/6:07, \\1/p' smi-csv.txt | tr , '\t'", "", 2,
     "does not match nvidia-smi's header", "Gen4"},
    {"sed '$s/, 16$//' smi-csv.txt", "", 0, "does not match nvidia-smi's header", "GPU 1"},
    {"sed '0,/\"status\":/s//& NaN/' nvbandwidth.json", "", 2, "this JSON is damaged",
     "is neither"},
    {"cat lspci.txt", "", 0, "It reads Gen1 x16, and can do Gen4", "link-narrow"},
    {"head -n 3 lspci.txt", "", 2, "not an NVIDIA GPU's", "Gen3"},
    {"grep Lnk lspci.txt", "", 2, "no line says which is a GPU's", "Gen1"},
    {"sed '/Current/s/: 1/: 4/' smi.txt; " TABLE("A", "32000000", "6.5"), "", 0,
     "normal for Gen4 x4", "--link"},
    {TABLE("A", "32000000", "25.0") "; cat lspci.txt", "", 0,
     "Healthy. Pinned copies are normal for Gen4 x16", "above-link"},
    {"cat one-slow.txt; grep -A9 'Link Info' smi.txt", "", 1,
     "nothing says which GPU's rates go with this link", "link-idle"},
    {"cat streams.txt", "", 0, "D2H 26.2 GB/s", "less than they should"},
    {"tail -n 5 streams.txt", "", 0, "overlap as expected", "GB/s"},
    {"sed 's/2.70/2.98/' streams.txt", "", 0, "overlap less than they should", "as expected"},
    {TABLE("A", "32000000", "44.1") "; " TABLE("A", "33554432", "3.1"), "--link gen5x16", 1,
     "[below-link]", "Healthy."},
    {"sed s/PASS/FAIL/ quick.txt", "--link gen4x16", 3, "says that this run failed", "[healthy]"},
    {"cat quick.txt; echo 'Result = FAIL'", "--link gen4x16", 3, "[healthy]", "Healthy."},
    {"cat nvbandwidth-peers.txt; echo '[CUDA_ERROR_UNKNOWN] unknown error in expression f()'", "",
     3, "nvbandwidth says", "Healthy"},
    {MATRIX("host_to_device_memcpy_ce", "25.00 0.00"), "", 1, "moved no data (GPU 1)", "Healthy"},
    {MATRIX("host_to_device_memcpy_ce", "25.00 0.00"), "--expect-gpus 2", 1, "of which 1 failed",
     "Healthy"},
    {MATRIX("host_to_device_memcpy_ce", "25.00 25.00 6.00"), "", 0, "lags behind the others",
     "PROBLEM"},
    {MATRIX("host_to_device_memcpy_sm", "33.00"), "--link gen5x16", 0, "A kernel's copies",
     "below-link"},
    {"cat quick.txt; sed 's/24.3/14.3/' quick.txt", "", 0, "Only H2D is low", "siblings"},
    {"sed 's/^/a1: /' quick.txt; sed 's/24.3/4.3/; s/26.1/4.6/; s/^/a2: /' quick.txt", "", 1,
     "lags behind others of its kind (standard input:", "Healthy."},
    {TABLE("Tesla V100-SXM2-32GB", "32000000", "68.0"), "", 0, "link to the host is NVLink",
     "Gen6"},
    {TABLE("NVIDIA GeForce RTX 4070 Laptop GPU", "32000000", "12.9"), "", 0, "Healthy",
     "below-link"},
    {"sed 's/^Device/Detected platform using encrypted bounce buffers\\n&/; s/24.61/4.61/' "
     "nvbandwidth.txt",
     "--link gen4x16", 0, "[confidential]", "PROBLEM"},
    {"cat bare-table.txt", "", 0, "Inconclusive. The table at line 24", "Measure pinned memory"},
    {"cat bare-table.txt", "--memory pinned --direction h2d --link gen1x16", 0, "Healthy",
     "unattributed"},
    {"echo 'This is no SIMULATED load.'; cat quick.txt", "", 0, "Healthy", "SIMULATED"},
    {"echo 'Waiving device_to_device_memcpy_write_ce.'", "", 2, "waived", "Healthy"},
    {RESTING TABLE("NVIDIA GeForce RTX 4090", "32000000", "24.8"), "--link gen4x16", 0,
     "The link was read at rest", "seated"},
    {RESTING TABLE("NVIDIA GeForce RTX 4090", "32000000", "3.1"), "", 0,
     "slower than the card's best link", "The slot is Gen1"},
    {RESTING TABLE("GeForce 8800 GTX", "32000000", "3.1"), "", 0, "normal for Gen1 x16",
     "link-idle"},
    {RESTING "true", "--link gen4x16", 0, "may have been read at rest", "PROBLEM"},
    {"sed '/ Max  *: 4/s/4/3/; /Device Max/s/3/4/; s/ 4x/ 16x/' smi.txt; " TABLE("A", "32000000",
                                                                                 "12.1"),
     "", 0, "Gen3 x16, the best that this card can do in its slot", "below-link"},
    {PEERS("0 N/A 391.00 0.00\\n1 391.00 N/A 0.00\\n2 0.00 0.00 N/A"), "", 1,
     "Copies between GPUs moved no data", "Healthy"},
    {PEERS("0 0.00 391.00 0.00\\n1 391.00 0.00 0.00\\n2 0.00 0.00 0.00"), "--link gen5x16", 0,
     "as over NVLink", "moved no data"},
    {PEERS("0 N/A 391.00 131.00\\n1 391.00 N/A 131.00\\n2 131.00 131.00 N/A"), "--link gen5x16", 0,
     "131 to 391 GB/s one way. That depends on how they are joined", "Healthy"},
    {PEERS("0 N/A 0.01 0.01\\n1 0.01 N/A 0.01\\n2 0.01 0.01 N/A"), "", 1, "even Gen1 x1",
     "Nothing in that is wrong"},
    {"cat lspci.txt; sed s/2.5GT/16GT/ lspci.txt", "--expect-gpus 2", 1, "GPUs found: 1",
     "link-idle"},
    {"(cat lspci.txt; sed '/NVIDIA/s/^[^ ]*/0f:00.0/' lspci.txt) | sed '/NVIDIA/s/^/Card: /'",
     "--expect-gpus 2", 0, "(GPU 0), but no rate comes with it", "PROBLEM"},
    {TABLE("A", "32000000", "24.8") "; echo 'Segmentation fault (core dumped)'", "--link gen4x16",
     3, "the shell says that this run failed", "Healthy"},
    {"cat quick.txt; echo Killed", "--link gen4x16", 0, "Healthy", "failed"},
    {"cat quick.txt quick.txt", "--link gen4x16", 0, "normal in each of 2 runs", "2 GPUs"},
    {"echo 'Capabilities: <access denied>'", "", 2, "run it with sudo", "Healthy"},
    {"echo 'NVIDIA-SMI has failed to start.'", "", 2, "could not use the driver", "Healthy"},
    {"echo 'Unable to determine the device handle for GPU0'", "", 2, "has lost a GPU", "Healthy"},
};

static void each_paste_gets_its_verdict(void **state)
{
    int wrong = 0;
    for (const struct verdict_case *it = cases; it < cases + COUNT_OF(cases); it++) {
        const struct outcome outcome =
            run_shell("(" CAT "%s) | \"$BWSCOPE\" doctor - %s >said 2>&1; status=$?; tr -s ' \n' ' "
                      "' <said; exit $status",
                      it->paste, it->options);
        if (outcome.status != it->status || !strstr(outcome.out, it->says) ||
            strstr(outcome.out, it->never)) {
            print_error("%s %s: exit %d: %s\n", it->paste, it->options, outcome.status,
                        outcome.out);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

/* The JSON without the lines that name a file, a line or a place. */
#define FINDINGS \
    " | \"$BWSCOPE\" doctor - --format json 2>/dev/null | grep -v '\"line\"\\|\"file\"'"

static void what_is_put_around_the_lines_changes_nothing(void **state)
{
    static const char *const files[] = {"p2p-slow.txt",     "nvbandwidth-peers.txt",
                                        "smi.txt",          "lspci.txt",
                                        "streams.txt",      "one-slow.txt",
                                        "quick.txt",        "csv.txt",
                                        "nvbandwidth.json", "smi-csv.txt"};
    static const char *const manglings[] = {
        "sed 's/^/ 0: /'",
        "sed 's/^/gpu-07.example: /' | sed 'a other: starting up'",
        "sed 's/^/[1,0]<stdout>:/'",
        "sed 's/^/job-1  | 2031-04-05T06:07:08.123456789Z /'",
        "sed 's/^/[2031-04-05 06:07:08,123] [INFO] /'",
        "sed 's/^/Apr  5 06:07:08 host check[412]: /'",
        "sed 's/^/> /; s/$/\r/' | expand",
        "sed 's/^[ \t]*//; s/D[^2]D/DD/; G'",
    };
    for (size_t file = 0; file < COUNT_OF(files); file++) {
        assert_run(0, "", "(" CAT "cat %s)" FINDINGS " >plain", files[file]);
        for (size_t i = 0; i < COUNT_OF(manglings); i++) {
            const struct outcome outcome = run_shell(
                "(" CAT "cat %s) | %s" FINDINGS " | diff plain -", files[file], manglings[i]);
            if (outcome.status != 0)
                fail_msg("%s through %s: %s", files[file], manglings[i], outcome.out);
        }
    }
}

static void a_table_with_tabs_reads_as_one_with_commas(void **state)
{
    static const char *const tables[] = {
        "cat smi-csv.txt",
        "cat smi-csv.txt lspci.txt",
        "tail -n 3 smi-csv.txt | cut -d, -f4,6",
        "sed -n '2s/^/timestamp, /p; 3,4s|^|2031/04/05 06:07:08.123, |p' smi-csv.txt",
        "sed -n '2s/^/timestamp, /p; 3,4s|^|2031-04-05 06:07:08, |p' smi-csv.txt",
        "sed -n '2s/^/timestamp, /p; 3,4s|^|4/5/2031 6:07, |p' smi-csv.txt",
        "sed -n '2s/^/timestamp, /p; 3,4s|^|2031-04-05 06:07:08 AM, |p' smi-csv.txt",
        ("sed -n '2s/^/timestamp, pci.bus_id, /p; "
         "3,4s|^.|2031-04-05 06:07:08, 00000000:0&:00.0, &|p' smi-csv.txt"),
    };
    static const char *const savings[] = {
        "sed 's/, /\t/g'",
        "sed 's/, /\t /g; s/\\([0-9]\\)\\.\\([0-9][0-9]\\)/\\1,\\2/; s/$/\r/' | iconv -t UTF-16",
        "sed 's/, /,\t/g'",
    };
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        assert_run(0, "link-idle", "(" CAT "%s)" FINDINGS " | tee plain", tables[table]);
        for (size_t i = 0; i < COUNT_OF(savings); i++)
            assert_run(0, "", "(" CAT "%s) | %s" FINDINGS " | diff plain -", tables[table],
                       savings[i]);
    }
}

static void every_kind_of_line_end_keeps_the_line_numbers(void **state)
{
    static const char *const ends[] = {"cat", "tr '\\n' '\\r'", "sed 's/$/\r/'", "sed 's/$/\r\r/'"};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        assert_run(0, "The table at line 24",
                   "(" CAT "cat bare-table.txt) | %s | \"$BWSCOPE\" doctor -", ends[i]);
}

static void interleaved_hosts_are_told_apart(void **state)
{
    run_shell("(" CAT "sed 's/^/good: /' quick.txt) >a; (" CAT
              "sed 's/24.3/4.3/; s/26.1/4.6/; s/^/bad: /' quick.txt) >b; paste -d '\\n' a b >both");
    assert_contains(assert_run(1, "", "\"$BWSCOPE\" doctor both").out, "[bad]).");
}

static void cards_of_every_family_are_known(void **state)
{
    static const char *const cards[][2] = {
        {"GeForce 8800 GTX", "Gen1 x16"},
        {"Tesla C1060", "Gen2 x16"},
        {"Tesla M2090", "Gen2 x16"},
        {"Tesla K20c", "Gen2 x16"},
        {"Tesla K80", "Gen3 x16"},
        {"GeForce GTX 750 Ti", "Gen3 x16"},
        {"Tesla M60", "Gen3 x16"},
        {"Quadro P4000", "Gen3 x16"},
        {"NVIDIA P104-100", "Gen3 x16"},
        {"Tesla V100-PCIE-32GB", "Gen3 x16"},
        {"TITAN V", "Gen3 x16"},
        {"Quadro RTX 6000", "Gen3 x16"},
        {"NVIDIA A30", "Gen4 x16"},
        {"NVIDIA A10G", "Gen4 x16"},
        {"NVIDIA A2", "Gen4 x8"},
        {"NVIDIA L4", "Gen4 x16"},
        {"NVIDIA L40S", "Gen4 x16"},
        {"NVIDIA RTX 6000 Ada Generation", "Gen4 x16"},
        {"NVIDIA RTX 2000 Ada Generation", "Gen4 x8"},
        {"NVIDIA GeForce RTX 4090 D", "Gen4 x16"},
        {"NVIDIA H20", "Gen5 x16"},
        {"NVIDIA B200", "Gen5 x16"},
        {"NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", "Gen5 x16"},
        {"NVIDIA GeForce RTX 5060 Ti", "Gen5 x8"},
        {"Something new", "unknown"},
    };
    for (size_t i = 0; i < COUNT_OF(cards); i++) {
        const struct card card = card_by_name(cards[i][0]);
        assert_string_equal(label("%s %s", cards[i][0], link_name(card.link).text).text,
                            label("%s %s", cards[i][0], cards[i][1]).text);
        assert_false(card.laptop);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_paste_gets_its_verdict),
        cmocka_unit_test(what_is_put_around_the_lines_changes_nothing),
        cmocka_unit_test(a_table_with_tabs_reads_as_one_with_commas),
        cmocka_unit_test(every_kind_of_line_end_keeps_the_line_numbers),
        cmocka_unit_test(interleaved_hosts_are_told_apart),
        cmocka_unit_test(cards_of_every_family_are_known),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
