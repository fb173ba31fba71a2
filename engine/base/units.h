/* Sizes, durations and rates, as people type and read them.
 *
 * Rates are held as decimal GB/s, which is bytes per nanosecond. An unknown rate is NAN. */
#pragma once

#include "engine/base/fault.h"

enum rate_unit { UNIT_GB, UNIT_GIB, UNIT_MB, UNIT_GBIT, UNIT_COUNT };
extern const struct vocabulary rate_units;

#define SIZE_MAX_BYTES (1024 * KIB * GIB)

/* Each parser leaves its result alone on failure, and says what is allowed. */
bool parse_size(const char *text, uint64_t *size_bytes, struct fault *fault);
bool parse_duration(const char *text, int64_t *duration_ns, struct fault *fault);
bool parse_rate(const char *text, double *gb_per_s, struct fault *fault);
bool parse_rate_unit(const char *text, enum rate_unit *unit, struct fault *fault);
/* The index of a name in a vocabulary, or -1 and a fault that lists the names. */
int parse_choice(const struct vocabulary *vocabulary, const char *text, struct fault *fault);
bool parse_whole(const char *text, int32_t min, int32_t max, int32_t *value, struct fault *fault);
bool parse_percent(const char *text, double *percent, struct fault *fault);
/* Digits with at most one point: no sign, exponent or locale. Returns what follows, or NULL. */
const char *parse_decimal(const char *text, double *value);

/* At least three significant digits and no exponent; "-" if unknown. */
struct label format_number(double value);
/* Exact, and in a form that parse_size reads back: "64 MiB", "32 MB", "1025 B". */
struct label format_size(uint64_t size_bytes);
/* Rounded to a binary unit: "1.53 GiB". */
struct label format_amount(uint64_t bytes);
/* It is changed only at the start, for an output that takes nothing but ASCII. */
extern const char *microseconds_name;
struct label format_duration(double duration_ns);
/* A part of 1 in whole percent, for a sentence. It is never rounded to all or nothing. */
struct label format_share(double share);
/* "4:07" or "1:04:07". */
struct label format_clock(int64_t time_ns);

double rate_in(double gb_per_s, enum rate_unit unit);
struct label format_rate_number(double gb_per_s, enum rate_unit unit);
struct label format_rate(double gb_per_s, enum rate_unit unit);
/* The same, but in a smaller unit of its family where the number would begin with 0.0. */
struct label format_rate_fitted(double gb_per_s, enum rate_unit unit);
/* The same for a link's own counters, whose last digits are noise when it is idle. */
struct label format_traffic(double gb_per_s, enum rate_unit unit);
