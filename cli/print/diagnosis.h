/* Doctor's findings, in each format. */
#pragma once

#include "cli/options.h"
#include "engine/doctor/diagnosis_json.h"
#include "engine/import/import.h"

/* All that there is to print. */
struct doctor_output {
    const struct options *options;
    const struct named_model *sources;
    size_t count;
    const struct runs *runs;
    struct diagnosis diagnosis;
};

/* As a table or as markdown. */
void print_diagnosis_text(const struct doctor_output *output);
/* One finding, as the table has it. */
void print_plain_finding(const struct finding *finding);
/* As CSV, JSON or Prometheus gauges. */
void print_diagnosis_data(const struct doctor_output *output);
