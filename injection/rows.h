/* Adds CUPTI's records up by site, until they have been sent. One thread at a time uses it. */
#pragma once

#include "injection/cupti_api.h"
#include "injection/wire.h"

void rows_prepare(void);
/* `copies` is how many the record stands for. False if there is no room for another row. */
bool rows_add_copy(const struct copy_record *record, uint64_t copies);
void rows_add_pins_and_waits(void);
/* Fills a message with rows that have something to tell. Returns whether more are left. */
bool rows_fill(struct wire_message *message);
/* Clears the rows of the last message, once it has been sent. */
void rows_forget_sent(void);
