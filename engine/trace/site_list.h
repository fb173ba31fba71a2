/* One process's sites on one GPU, with the sums that have not been sent yet. */
#pragma once

#include "engine/trace/timeline.h"
#include "engine/types/event.h"

enum { INSTRUCTIONS = 1024 };

struct site_list {
    struct live_site {
        struct site_key key;
        struct call_sums unsent;
        uint64_t smallest_bytes, largest_bytes;
        /* The running median of the time a byte takes, for copies of about this size. */
        double usual_ns_per_byte;
        uint64_t usual_bytes, usual_copies;
    } * items;
    size_t count;
    int32_t last_at[PLACE_MAX]; /* the site last found at each place, as a first guess */
    /* The sites that copy between host and GPU, by their instructions; and those that upload much
     * from pageable memory, by their lines. */
    struct copying {
        struct instruction instruction;
        int32_t site;
    } copying[INSTRUCTIONS], uploading[INSTRUCTIONS];
    int64_t sent_ns;
    event_sink *sink;
    void *context;
};

/* Finds or adds a site. */
int32_t site_for(struct site_list *sites, struct site_key key);
/* Fills in how long a copy took and held its caller up, and whether it was slow. Without a record,
 * it is taken to be as fast as the site's others. */
void site_time_copy(struct site_list *sites, struct call *call);
void site_add_call(struct site_list *sites, const struct call *call,
                   struct instruction instruction);
/* As struct idle_state needs it. */
int32_t site_at_instruction(const void *sites, struct instruction instruction);
/* Sends an EVENT_CALLS for each site with new calls, and returns how many. `blank` has the GPU and
 * the process. */
int site_list_send(struct site_list *sites, const struct event *blank, int64_t now_ns);
