/* The commands, and the formats that they write. */
#include "cli/options.h"

static const struct term format_terms[FORMAT_COUNT] = {
    [FORMAT_TABLE] = {"table", "for people"},
    [FORMAT_CSV] = {"csv", "a row for each result"},
    [FORMAT_JSON] = {"json", "one object"},
    [FORMAT_MARKDOWN] = {"markdown", "doctor: for a forum"},
    [FORMAT_PROMETHEUS] = {"prometheus", "measure and doctor: for a textfile collector"},
};
const struct vocabulary formats = VOCABULARY(format_terms);

#define USUAL (BIT(FORMAT_TABLE) | BIT(FORMAT_CSV) | BIT(FORMAT_JSON))

const struct command commands[COMMAND_COUNT] = {
    [COMMAND_EXPLORE] = {NULL, "", 0, 0, 0, "the live explorer", command_explore},
    [COMMAND_MEASURE] = {"measure", "", 0, 0, USUAL | BIT(FORMAT_PROMETHEUS),
                         "measure, print and exit", command_measure},
    [COMMAND_SIZES] = {"sizes", "", 0, 0, USUAL, "rate against size", command_experiment,
                       EXPERIMENT_SIZES, "results", print_sizes},
    [COMMAND_LATENCY] = {"latency", "", 0, 0, USUAL, "the time of single copies, and its tail",
                         command_experiment, EXPERIMENT_LATENCY, "latency", print_latency},
    [COMMAND_STALLS] = {"stalls", "", 0, 0, USUAL, "when other programs hold copies up, to 0.1 ms",
                        command_experiment, EXPERIMENT_STALLS, "stalls", print_stalls},
    [COMMAND_OVERLAP] = {"overlap", "", 0, 0, USUAL, "copies beside kernels, over 1 to 8 streams",
                         command_experiment, EXPERIMENT_OVERLAP, "overlap", print_overlap},
    [COMMAND_HOST] = {"host", "", 0, 0, USUAL, "host memory's bandwidth, node by node",
                      command_experiment, EXPERIMENT_HOST, "host", print_host},
    [COMMAND_PEERS] = {"peers", "", 0, 0, USUAL, "GPU to GPU, shared lanes and the PCIe tree",
                       command_experiment, EXPERIMENT_PEERS, "results", print_peers},
    [COMMAND_DOCTOR] = {"doctor", "[FILE...]", 0, ARGUMENT_MAX, BIT(FORMAT_COUNT) - 1,
                        "judge this machine, or saved or pasted results", command_doctor},
    [COMMAND_COMPARE] = {"compare", "A B", 2, 2, USUAL, "what differs between two results",
                         command_compare},
    [COMMAND_TRACE] = {"trace", "PROGRAM...", 0, 0, USUAL,
                       "run a program, and show why its GPU waits", command_trace},
    [COMMAND_LOAD] = {"load", "KIND", 1, 1, 0, "put load on a GPU", command_load},
    [COMMAND_RECORD] = {"record", "FILE", 1, 1, 0, "record without a screen; - is standard output",
                        command_record},
    [COMMAND_REPLAY] = {"replay", "FILE", 0, 1, 0,
                        "the explorer on a recording; - is standard input", command_replay},
    [COMMAND_EVENTS] = {"events", "FILE", 1, 1, USUAL, "what happened in a recording, and why",
                        command_events},
    [COMMAND_BANDWIDTHTEST] = {"bandwidthTest", "...", 0, 0, 0,
                               "the flags and output of NVIDIA's bandwidthTest", NULL},
};
