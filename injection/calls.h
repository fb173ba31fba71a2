/* Records the program's calls that copy, wait, pin memory or launch a graph, on its own threads. */
#pragma once

#include "injection/cupti_api.h"

/* Returns CUPTI's result. */
int calls_subscribe(void);
void calls_unsubscribe(void);
/* Whether it has made a copy whose direction and size only a record can tell. */
bool calls_need_records(void);
