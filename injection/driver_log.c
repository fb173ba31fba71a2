#include "injection/driver_log.h"

#include "injection/deputy.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { LISTENERS_MAX = 1024 };

struct listener {
    void (*hear)(void *data, int level, char *text, size_t length);
    void *data;
};

struct log_message {
    struct log_message *next;
    const struct listener *listener;
    int level;
    size_t length;
    char text[];
};

static _Thread_local bool is_muted;
static _Thread_local struct log_message *kept;

static void keep(const struct listener *listener, int level, const char *text, size_t length)
{
    struct log_message **end = &kept;
    while (*end)
        end = &(*end)->next;
    *end = calloc(1, sizeof **end + length + 1);
    if (!*end)
        return;
    **end = (struct log_message){NULL, listener, level, length};
    memcpy((*end)->text, text, length);
}

static void pass_on(void *data, int level, char *text, size_t length)
{
    const struct listener *listener = data;
    if (is_muted)
        return;
    /* The driver logs a call's result after CUPTI's hooks, so the program's call gets its own. */
    static const char result[] = "Returning ";
    if (!deputy_is_this_thread())
        listener->hear(listener->data, level, text, length);
    else if (length < strlen(result) || memcmp(text, result, strlen(result)) != 0)
        keep(listener, level, text, length);
}

bool driver_log_filter(const struct call_info *info)
{
    static struct listener listeners[LISTENERS_MAX];
    static atomic_size_t count;
    struct listener *given = info->arguments;
    /* The driver must still refuse a null function. */
    if (!given->hear)
        return true;
    const size_t index = count++;
    if (index >= LISTENERS_MAX)
        return false;
    listeners[index] = *given;
    *given = (struct listener){pass_on, &listeners[index]};
    return true;
}

void driver_log_mute(bool mutes)
{
    is_muted = mutes;
}

struct log_message *driver_log_take(void)
{
    struct log_message *messages = kept;
    kept = NULL;
    return messages;
}

void driver_log_deliver(struct log_message *messages)
{
    while (messages) {
        struct log_message *own = messages;
        messages = own->next;
        own->listener->hear(own->listener->data, own->level, own->text, own->length);
        free(own);
    }
}
