/* Plays JAX's plugin for a test in Python, which says when each upload happens. */
#include "tests/driver/standin/cupti.h"

#include <pthread.h>

EXPORTED int plugin_hand_over(const void *array);
EXPORTED void plugin_upload(const void *staged, uint64_t bytes);
EXPORTED void plugin_download(uint64_t bytes);

enum { TO_HOST = 2, PINNED = 2 };

struct upload {
    const void *staged;
    uint64_t bytes;
};

/* These return a value of their own, so that no call becomes a jump and leaves the stack. */
int plugin_hand_over(const void *array)
{
    cupti_standin_ask_about(array);
    return 0;
}

static void *upload(void *data)
{
    const struct upload *own = data;
    cupti_standin_upload_from(own->staged, own->bytes);
    return NULL;
}

void plugin_upload(const void *staged, uint64_t bytes)
{
    pthread_t thread;
    pthread_create(&thread, NULL, upload, &(struct upload){staged, bytes});
    pthread_join(thread, NULL);
}

static void *download(void *bytes)
{
    cupti_standin_copy(TO_HOST, PINNED, *(const uint64_t *)bytes, 1, 1000);
    return NULL;
}

void plugin_download(uint64_t bytes)
{
    pthread_t thread;
    pthread_create(&thread, NULL, download, &bytes);
    pthread_join(thread, NULL);
}
