/* The real CUDA machine on the stand-in libraries, in this process and in those that it starts.
 * standin/standin.h lists what steers them. */
#pragma once

#include "engine/device/device.h"
#include "tests/driver/standin/standin.h"
#include "tests/support/run.h"

#define STANDIN_TEST(name) cmocka_unit_test_setup(name, fixture_setup)
int fixture_setup(void **state);

/* Replaces all steering by a list such as "GPUS=2 MIG=1", without the STANDIN_ prefix. */
void steer(const char *format, ...) PRINTF_LIKE(1);
/* A new, empty folder for STANDIN_FOLDER. */
struct label fixture_folder(void);
struct standin_counts fixture_counts(void);

struct probed {
    struct machine *machine;
    struct inventory inventory;
    bool found;
    struct fault fault;
};

struct probed *probed_create(void);
/* Also checks that all was given back to the driver. */
void probed_destroy(struct probed *probed);
/* These two must work. */
struct device *probed_open(struct probed *probed, int gpu);
struct buffer *must_allocate(struct device *device, struct buffer_spec spec);

struct buffer_spec on_host(enum memory_kind memory, uint64_t size_bytes);
struct buffer_spec on_gpu(int gpu, uint64_t size_bytes);
/* Whether a span of `from` arrives in a poisoned `to`, at the same offset. */
bool copy_arrives(struct device *device, struct buffer *to, struct span from,
                  enum copy_engine engine);
