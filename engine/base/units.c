#include "engine/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct term unit_terms[UNIT_COUNT] = {
    [UNIT_GB] = {"GB", "10^9 bytes a second"},
    [UNIT_GIB] = {"GiB", "2^30 bytes a second"},
    [UNIT_MB] = {"MB", "10^6 bytes a second"},
    [UNIT_GBIT] = {"Gb", "10^9 bits a second"},
};
const struct vocabulary rate_units = VOCABULARY(unit_terms);

struct scale {
    const char *name;
    double factor;
};

/* Largest first, so that the first to divide a size gives its shortest spelling. */
static const struct scale size_scales[] = {
    {"TiB", 0x1p40}, {"TB", 1e12}, {"GiB", 0x1p30}, {"GB", 1e9},   {"MiB", 0x1p20}, {"MB", 1e6},
    {"KiB", 1024},   {"KB", 1e3},  {"B", 1},        {"T", 0x1p40}, {"G", 0x1p30},   {"M", 0x1p20},
    {"K", 1024},     {"bytes", 1}, {"byte", 1},     {"", 1},       {NULL, 0},
};

static const struct scale duration_scales[] = {
    {"us", 1e3}, {"ms", 1e6},   {"s", 1e9},    {"", 1e9},
    {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {NULL, 0},
};

static const struct scale rate_prefixes[] = {
    {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"K", 1e3},
    {"M", 1e6},     {"G", 1e9},     {"T", 1e12},    {NULL, 0},
};

const char *parse_decimal(const char *text, double *value)
{
    static const char digits[] = "0123456789";
    text += strspn(text, " \t");
    const size_t whole = strspn(text, digits);
    const size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, digits) : 0;
    const size_t length = whole + (fraction ? fraction + 1 : 0);
    if (length == 0 || length > 40)
        return NULL;
    *value = strtod(label("%.*s", (int)length, text).text, NULL);
    return text + length + strspn(text + length, " \t");
}

/* The number times its unit, or NAN. */
static double parse_scaled(const char *text, const struct scale *scales)
{
    double number = 0;
    const char *rest = parse_decimal(text, &number);
    if (!rest)
        return NAN;
    struct label unit = label("%s", rest);
    for (; scales->name; scales++)
        if (text_same(text_trim(unit.text), scales->name))
            return number * scales->factor;
    return NAN;
}

bool parse_size(const char *text, uint64_t *size_bytes, struct fault *fault)
{
    const double bytes = parse_scaled(text, size_scales);
    if (!(bytes >= 1 && bytes <= (double)SIZE_MAX_BYTES))
        return fault_input(fault,
                           "'%.40s' is not a size from 1 byte to 1024T, such as 4096, 64M, 1.5G "
                           "or 32MB",
                           text);
    *size_bytes = (uint64_t)llround(bytes);
    return true;
}

bool parse_duration(const char *text, int64_t *duration_ns, struct fault *fault)
{
    const double year_ns = 8760 * 3600e9;
    const double ns = parse_scaled(text, duration_scales);
    if (!(ns >= 1 && ns <= year_ns))
        return fault_input(
            fault, "'%.40s' is not a duration above 0 and up to 8760h, such as 500ms, 10s or 5m",
            text);
    *duration_ns = llround(ns);
    return true;
}

/* How many bytes a unit such as "B/s", "bps" or "bit/s" stands for, or NAN. Case matters only for
 * the b. */
static double bytes_per_unit(const char *unit)
{
    static const char *const endings[] = {"", "/s", "ps", "/sec", "s/s", "s/sec"};
    const char *bytes = text_after(unit, "byte");
    const char *bits = text_after(unit, "bit");
    const char *rest = bytes ? bytes : bits ? bits : text_after(unit, "b");
    for (size_t i = 0; rest && i < COUNT_OF(endings); i++)
        if (text_same(rest, endings[i]))
            return bytes || (!bits && unit[0] == 'B') ? 1 : 0.125;
    return NAN;
}

bool parse_rate(const char *text, double *gb_per_s, struct fault *fault)
{
    double number = 0;
    const char *rest = parse_decimal(text, &number);
    struct label unit = label("%s", rest ? rest : "");
    for (const struct scale *prefix = rate_prefixes; prefix->name; prefix++) {
        const char *after = text_after(text_trim(unit.text), prefix->name);
        if (!after || !(number * bytes_per_unit(after) > 0))
            continue;
        if (islower((unsigned char)unit.text[0]) && after[0] == 'b' && !text_after(after, "bit") &&
            !text_after(after, "byte"))
            return fault_input(fault, "'%.40s' could be bits or bytes: write GB/s or Gb/s", text);
        *gb_per_s = number * prefix->factor * bytes_per_unit(after) / 1e9;
        return true;
    }
    return fault_input(
        fault, "'%.40s' is not a rate with a unit, such as 24GB/s, 18Gb/s or 1475MB/s", text);
}

bool parse_rate_unit(const char *text, enum rate_unit *unit, struct fault *fault)
{
    struct label name;
    text_copy(name.text, sizeof name.text, text);
    name.text[strcspn(name.text, "/")] = '\0';
    const char *per = strchr(text, '/');
    const int found =
        strcmp(name.text, "Gb") == 0 ? UNIT_GBIT : vocabulary_find(&rate_units, name.text);
    const bool bits = found != UNIT_GBIT && isupper((unsigned char)name.text[0]) &&
                      name.text[strlen(name.text) - 1] == 'b';
    if (found < 0 || bits || (per && !text_same(per, "/s")))
        return fault_input(fault, "'%.40s' is not one of %s", text,
                           vocabulary_list(&rate_units).text);
    *unit = (enum rate_unit)found;
    return true;
}

int parse_choice(const struct vocabulary *vocabulary, const char *text, struct fault *fault)
{
    const int found = vocabulary_find(vocabulary, text);
    if (found < 0)
        fault_input(fault, "'%.40s' is not one of %s", text, vocabulary_list(vocabulary).text);
    return found;
}

bool parse_whole(const char *text, int32_t min, int32_t max, int32_t *value, struct fault *fault)
{
    return text_to_int(text, min, max, value) ||
           fault_input(fault, "'%.40s' is not a whole number from %d to %d", text, min, max);
}

bool parse_percent(const char *text, double *percent, struct fault *fault)
{
    static const struct scale scales[] = {{"%", 1}, {"", 1}, {NULL, 0}};
    const double value = parse_scaled(text, scales);
    if (!(value <= 100))
        return fault_input(fault, "'%.40s' is not a percentage from 0 to 100, such as 5%%", text);
    *percent = value;
    return true;
}

struct label format_number(double value)
{
    if (!isfinite(value))
        return label("-");
    if (value == 0)
        return label("0");
    /* The factor 1.0005 makes 99.96 print as 100 rather than 100.0. */
    const double whole_digits = floor(log10(fabs(value) * 1.0005)) + 1;
    return label("%.*f", (int)CLAMP(3 - whole_digits, 0, 9), value);
}

struct label format_size(uint64_t size_bytes)
{
    const struct scale *scale = size_scales;
    while (size_bytes % (uint64_t)scale->factor != 0 || (size_bytes == 0 && scale->factor > 1))
        scale++;
    if (size_bytes >= GIB && size_bytes % (GIB / 2) == 0 && size_bytes % GIB != 0)
        return label("%" PRIu64 ".5 GiB", size_bytes / GIB);
    return label("%" PRIu64 " %s", size_bytes / (uint64_t)scale->factor, scale->name);
}

struct label format_amount(uint64_t bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT_OF(names); unit++)
        value /= 1024;
    if (value == floor(value))
        return label("%.0f %s", value, names[unit]);
    return label("%s %s", format_number(value).text, names[unit]);
}

const char *microseconds_name = "µs";

struct label format_duration(double duration_ns)
{
    const char *const names[] = {"ns", microseconds_name, "ms", "s"};
    if (!isfinite(duration_ns))
        return label("-");
    size_t unit = 0;
    for (; duration_ns >= 999.5 && unit + 1 < COUNT_OF(names); unit++)
        duration_ns /= 1000;
    return label("%s %s", format_number(duration_ns).text, names[unit]);
}

struct label format_share(double share)
{
    if (share > 0 && share <= 0.005)
        return label("under 1%%");
    return share >= 0.995 && share < 1 ? label("over 99%%") : label("%.0f%%", 100 * share);
}

struct label format_clock(int64_t time_ns)
{
    const int seconds = (int)(time_ns / NS_PER_S);
    if (seconds < 3600)
        return label("%d:%02d", seconds / 60, seconds % 60);
    return label("%d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

double rate_in(double gb_per_s, enum rate_unit unit)
{
    static const double per_gb[UNIT_COUNT] = {
        [UNIT_GB] = 1, [UNIT_GIB] = 1e9 / 0x1p30, [UNIT_MB] = 1000, [UNIT_GBIT] = 8};
    return gb_per_s * per_gb[unit];
}

struct label format_rate_number(double gb_per_s, enum rate_unit unit)
{
    return format_number(rate_in(gb_per_s, unit));
}

struct label format_rate_fitted(double gb_per_s, enum rate_unit unit)
{
    static const char *const smaller[UNIT_COUNT][4] = {[UNIT_GB] = {"MB", "kB", "B"},
                                                       [UNIT_GIB] = {"MiB", "KiB", "B"},
                                                       [UNIT_MB] = {"kB", "B"},
                                                       [UNIT_GBIT] = {"Mb", "kb", "b"}};
    const char *name = NAME_OF(rate_units, unit);
    double value = rate_in(gb_per_s, unit);
    for (const char *const *next = smaller[unit]; *next && value > 0 && value < 0.1; next++) {
        name = *next;
        value *= unit == UNIT_GIB ? 1024 : 1000;
    }
    return label("%s %s/s", format_number(value).text, name);
}

struct label format_traffic(double gb_per_s, enum rate_unit unit)
{
    return isnan(gb_per_s)   ? label("unknown")
           : gb_per_s < 0.01 ? label("under 10 MB/s")
                             : format_rate(gb_per_s, unit);
}

struct label format_rate(double gb_per_s, enum rate_unit unit)
{
    return label("%s %s/s", format_rate_number(gb_per_s, unit).text, NAME_OF(rate_units, unit));
}
