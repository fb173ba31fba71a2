/* An error as a value: what went wrong, and what the user can do about it. */
#pragma once

#include "engine/base/vocabulary.h"

enum fault_kind {
    FAULT_NONE,
    FAULT_INPUT, /* wrong usage, or a file that cannot be read or written */
    FAULT_NO_DRIVER,
    FAULT_OLD_DRIVER,
    FAULT_NO_DEVICE,
    FAULT_UNUSABLE,    /* the device is there but will not work for us */
    FAULT_NEARLY_FULL, /* left alone, for the sake of whoever is using it */
    FAULT_NO_ROOM,     /* these settings need too much memory; others may work */
    FAULT_UNSUPPORTED, /* these settings cannot work here; others may */
    FAULT_CORRUPT,
    FAULT_LOST, /* lasts for the life of the process */
    FAULT_HUNG,
    FAULT_KIND_COUNT
};
extern const struct vocabulary fault_kinds;

struct fault {
    enum fault_kind kind;
    char cause[320];
    char next_step[200]; /* may be empty */
};

extern const struct fault fault_hung, fault_no_thread;

/* Returns false, so that a failing function can end with it. `next_step` may be NULL. */
bool fault_set(struct fault *fault, enum fault_kind kind, const char *next_step, const char *format,
               ...) PRINTF_LIKE(4);
#define fault_input(fault, ...) fault_set(fault, FAULT_INPUT, NULL, __VA_ARGS__)

/* Puts "FILE:LINE: " before the cause, or "FILE: " for line 0. Returns false. */
bool fault_locate(struct fault *fault, const char *file, int64_t line);

/* Whether the fault is a refusal: only the settings are to blame, and the GPU is fine. */
bool fault_is_refusal(const struct fault *fault);
