/* Stands between the driver's log and the program's listeners, so that they hear what they would
 * without a deputy. */
#pragma once

#include "injection/cupti_api.h"

struct log_message;

/* Takes the entry of cuLogsRegisterCallback. False if the listener is left as it is. */
bool driver_log_filter(const struct call_info *info);
/* The driver logs a cancelled call as an error, so the calling thread's messages are dropped. */
void driver_log_mute(bool mutes);
/* A listener may need a lock that the program's thread holds, such as Python's. So a deputy's
 * messages are kept. It takes them after each call, and its thread delivers and frees them. */
struct log_message *driver_log_take(void);
void driver_log_deliver(struct log_message *messages);
