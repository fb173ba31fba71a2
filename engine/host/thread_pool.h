/* A team of threads on one NUMA node that all run the same function. One thread owns a team. */
#pragma once

#include "engine/host/numa.h"

struct team;

/* It has fewer members than asked for if threads run out, and is NULL if there is none. With
 * `pinned`, each member keeps to one CPU. */
struct team *team_create(const struct numa *numa, int32_t node, int size, bool pinned);
void team_destroy(struct team *team);
int team_size(const struct team *team);
/* The CPU time that the members have used. */
int64_t team_cpu_ns(const struct team *team);
/* Returns when every member has finished. */
void team_run(struct team *team, void (*work)(void *context, int member), void *context);
