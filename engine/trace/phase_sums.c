#include "engine/trace/phase_sums.h"

#include <math.h>
#include <stdlib.h>

enum { WAITS_COMPARED_MIN = 8 };

/* What one window saw of a site. */
struct sighting {
    uint32_t window;
    double count, large_bytes; /* a call that the window cut short counts in part */
    int64_t idle_ns[IDLE_CAUSE_COUNT];
    double missed; /* the calls that are still to be inferred, as a multiple of these */
};

struct kept_share {
    struct share share; /* its idle time includes what was inferred */
    /* One line may make small copies and now and then a large one, so the last window with a large
     * one is kept when a later one has none. */
    struct sighting recent, earlier_large;
    struct waits {
        double count, waited_ns;
    } with_records, without_records; /* its calls, other than large copies */
    int64_t beyond_wait_ns;          /* the observed idle time that followed what its waits cost */
    bool changed, was_sent;
};

void phase_sums_finish(struct phase_sums *sums)
{
    free(sums->shares.items);
}

static struct kept_share *share_of(struct phase_sums *sums, int32_t site)
{
    while (sums->shares.count <= (size_t)site)
        LIST_ADD(sums->shares, (struct kept_share){.changed = false});
    sums->shares.items[site].changed = true;
    return &sums->shares.items[site];
}

static struct sighting *recent_of(const struct phase_sums *sums, struct kept_share *own)
{
    if (own->recent.window == sums->window)
        return &own->recent;
    if (own->recent.large_bytes > 0)
        own->earlier_large = own->recent;
    own->recent = (struct sighting){sums->window};
    return &own->recent;
}

static bool is_large(const struct call *call)
{
    return call->copies_host && call->sums.bytes >= SMALL_COPY_BYTES;
}

/* The observed share of a call's time in a stretch. What it waited before its copy began is left
 * out, since a window may begin with that copy's record. */
static double observed_share(const struct call *call, struct interval stretch,
                             struct intervals observed)
{
    struct interval time = overlap_of(call->time, stretch);
    if (length_of(call->copy) > 0 && call->copy.start_ns < time.end_ns)
        time.start_ns = MAX(time.start_ns, call->copy.start_ns);
    time.end_ns = MAX(time.end_ns, time.start_ns + 1);
    int64_t observed_ns = 0;
    for (size_t i = LIST_BEFORE(observed, time.end_ns);
         i-- > 0 && observed.items[i].end_ns > time.start_ns;)
        observed_ns += length_of(overlap_of(observed.items[i], time));
    /* Only a large copy's cost is spread over its time. */
    if (is_large(call) && length_of(call->copy) > 0)
        return (double)observed_ns / (double)length_of(time);
    return is_large(call) ? observed_ns == length_of(time) : observed_ns > 0;
}

static void add_call(struct phase_sums *sums, const struct call *call, double observed)
{
    struct kept_share *own = share_of(sums, call->site);
    call_sums_add(&own->share.sums, &call->sums);
    struct waits *waits = observed > 0 ? &own->with_records : &own->without_records;
    if (!is_large(call))
        *waits = (struct waits){waits->count + 1, waits->waited_ns + (double)call->sums.waited_ns};
    if (observed == 0)
        return;
    struct sighting *recent = recent_of(sums, own);
    recent->count += observed;
    recent->large_bytes += is_large(call) ? observed * (double)call->sums.bytes : 0;
    own->share.unseen_ns = is_large(call) ? 0 : own->share.unseen_ns;
}

/* Returns whether it is a large copy of which nothing can be inferred. `next_ns` is when the next
 * call of any thread began. */
static bool add_missed_call(struct kept_share *own, const struct call *call, double missed,
                            int64_t next_ns)
{
    struct sighting *large = own->recent.large_bytes > 0 ? &own->recent : &own->earlier_large;
    if (!is_large(call)) {
        if (own->recent.count > 0 && own->recent.large_bytes == 0)
            own->recent.missed += missed / own->recent.count;
    } else if (large->large_bytes > 0) {
        large->missed += missed * (double)call->sums.bytes / large->large_bytes;
    } else if (next_ns >= call->time.end_ns) {
        /* While another thread goes on calling, this one's copy holds nothing up. */
        own->share.unseen_ns += MIN(call->sums.blocked_ns, NEVER - own->share.unseen_ns);
    }
    return is_large(call) && large->large_bytes == 0;
}

static void add_charge(struct phase_sums *sums, struct site_list *sites,
                       const struct charge *charge)
{
    const int64_t idle_ns = length_of(charge->time);
    sums->whole.idle_ns += idle_ns;
    sums->recent.idle_ns += idle_ns;
    sums->deputy_ns += charge->is_deputys ? idle_ns : 0;
    if (charge->is_deputys || (charge->site == NO_SITE && charge->cause == IDLE_CALL))
        return;
    if (charge->follows_wait && phase_sums_has_calls(sums, charge->wait_site))
        share_of(sums, charge->wait_site)->beyond_wait_ns += idle_ns;
    const int32_t site = charge->site != NO_SITE
                             ? charge->site
                             : site_for(sites, (struct site_key){charge->place, CALL_NONE});
    struct kept_share *own = share_of(sums, site);
    const bool has_calls = sites->items[site].key.kind != CALL_NONE;
    own->share.idle_ns[charge->cause] += idle_ns;
    (has_calls ? &own->recent : recent_of(sums, own))->idle_ns[charge->cause] += idle_ns;
    sums->recent_calls_ns += has_calls ? idle_ns : 0;
}

/* Adds a multiple of a sighting's idle time, and returns how much that was. */
static int64_t repeat(struct kept_share *own, const struct sighting *sighting, double times)
{
    int64_t added_ns = 0;
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        const int64_t idle_ns = (int64_t)(times * (double)sighting->idle_ns[cause]);
        own->share.idle_ns[cause] += idle_ns;
        added_ns += idle_ns;
    }
    own->changed |= added_ns > 0;
    return added_ns;
}

/* `missed_ns` is as long as the time would have been with records, like all else in the sums. */
static void infer(struct phase_sums *sums, const struct site_list *sites, int64_t missed_ns)
{
    double wanted_ns = 0;
    FOR_EACH (const struct kept_share, own, sums->shares.items, sums->shares.count)
        for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
            wanted_ns += own->recent.missed * (double)own->recent.idle_ns[cause] +
                         own->earlier_large.missed * (double)own->earlier_large.idle_ns[cause];
    const double fitting = wanted_ns > (double)missed_ns ? (double)missed_ns / wanted_ns : 1;
    int64_t calls_ns = 0;
    FOR_EACH (struct kept_share, own, sums->shares.items, sums->shares.count) {
        calls_ns += repeat(own, &own->recent, fitting * own->recent.missed);
        calls_ns += repeat(own, &own->earlier_large, fitting * own->earlier_large.missed);
        own->recent.missed = own->earlier_large.missed = 0;
    }
    const double times = (double)MAX(missed_ns - calls_ns, 0) /
                         (double)MAX(sums->recent.time_ns - sums->recent_calls_ns, 1);
    for (size_t site = 0; site < sums->shares.count; site++)
        if (sites->items[site].key.kind == CALL_NONE &&
            sums->shares.items[site].recent.window == sums->window)
            repeat(&sums->shares.items[site], &sums->shares.items[site].recent, times);
    sums->whole.time_ns += missed_ns;
    sums->whole.idle_ns +=
        calls_ns + (int64_t)(times * (double)(sums->recent.idle_ns - sums->recent_calls_ns));
}

int32_t phase_sums_add(struct phase_sums *sums, const struct timeline *timeline,
                       struct site_list *sites, struct interval stretch, struct intervals observed,
                       const struct charges *charges)
{
    const size_t first = LIST_BEFORE(timeline->calls, stretch.start_ns);
    const size_t end = LIST_BEFORE(timeline->calls, stretch.end_ns);
    int64_t observed_ns = 0;
    int32_t unseen = NO_SITE;
    if (observed.count && !sums->is_in_window) {
        sums->window++;
        sums->recent = (struct idle_sums){0};
        sums->recent_calls_ns = 0;
    }
    sums->is_in_window =
        observed.count && observed.items[observed.count - 1].end_ns >= stretch.end_ns;
    FOR_EACH (const struct interval, part, observed.items, observed.count) {
        observed_ns += length_of(*part);
        sums->overhead.records += timeline_records(timeline, *part);
    }
    sums->overhead.observed_ns += observed_ns;
    sums->whole.time_ns += observed_ns;
    sums->recent.time_ns += observed_ns;
    for (size_t i = first; i < end; i++)
        add_call(sums, &timeline->calls.items[i],
                 observed_share(&timeline->calls.items[i], stretch, observed));
    FOR_EACH (const struct charge, charge, charges->items, charges->count)
        add_charge(sums, sites, charge);
    const double missed_ns = (double)(length_of(stretch) - observed_ns);
    for (size_t i = first; missed_ns > 0 && i < end; i++) {
        const struct call *call = &timeline->calls.items[i];
        const int64_t next_ns = i + 1 < timeline->calls.count ? call[1].time.start_ns : NEVER;
        const double missed = 1 - observed_share(call, stretch, observed);
        if (missed > 0 && add_missed_call(&sums->shares.items[call->site], call, missed, next_ns))
            unseen = call->site;
    }
    if (sums->recent.time_ns && missed_ns > 0)
        infer(sums, sites, (int64_t)(missed_ns / (1 - overhead_share(&sums->overhead))));
    return unseen;
}

bool phase_sums_has_seen_large(const struct phase_sums *sums, int32_t site)
{
    const struct kept_share *own = &sums->shares.items[site];
    return own->recent.large_bytes > 0 || own->earlier_large.large_bytes > 0;
}

bool phase_sums_has_calls(const struct phase_sums *sums, int32_t site)
{
    return (size_t)site < sums->shares.count && sums->shares.items[site].share.sums.count;
}

/* Records slow each call by the same few microseconds, which a large copy or a loader does not
 * feel. The idle time that they do lengthen is called launching. */
static bool is_launching(const struct share *share, enum idle_cause cause)
{
    return cause == IDLE_CALL ? share->sums.bytes / MAX(share->sums.count, 1) < SMALL_COPY_BYTES
                              : cause != IDLE_STAGING && cause != IDLE_STARVED;
}

static double deputy_share(const struct phase_sums *sums)
{
    return (double)sums->deputy_ns / (double)MAX(sums->overhead.observed_ns, 1);
}

static double launching_share(const struct phase_sums *sums)
{
    int64_t idle_ns = sums->whole.idle_ns;
    FOR_EACH (const struct kept_share, own, sums->shares.items, sums->shares.count)
        for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
            if (!is_launching(&own->share, (enum idle_cause)cause))
                idle_ns -= own->share.idle_ns[cause];
    return MAX((double)idle_ns / (double)MAX(sums->whole.time_ns, 1) - deputy_share(sums), 0);
}

bool phase_sums_feel_records(const struct phase_sums *sums)
{
    return overhead_is_felt(&sums->overhead, launching_share(sums));
}

/* Where the data sets the pace, the thread would have spent a deputy's time waiting for it. */
static bool waits_for_data(const struct phase_sums *sums)
{
    int64_t starved_ns = 0;
    FOR_EACH (const struct kept_share, own, sums->shares.items, sums->shares.count)
        starved_ns += own->share.idle_ns[IDLE_STARVED];
    return (double)starved_ns >= STARVED_SHARE * (double)sums->whole.time_ns;
}

/* Records bring the CPU later to a wait, so that it seems shorter than it is between windows. This
 * is how much more of the observed time it then costs. `real` and `scale` are as for its event. */
static double wait_hidden_ns(const struct phase_sums *sums, const struct kept_share *own,
                             double real, double scale)
{
    if (own->without_records.count < WAITS_COMPARED_MIN || !own->share.idle_ns[IDLE_AFTER_WAIT])
        return 0;
    const double whole_ns =
        own->with_records.count * own->without_records.waited_ns / own->without_records.count;
    const double known_ns = fmax(own->with_records.waited_ns,
                                 real * scale * (double)own->share.idle_ns[IDLE_AFTER_WAIT]);
    const double most_ns = overhead_share_max(&sums->overhead) * (double)sums->overhead.observed_ns;
    return fmin(fdim(whole_ns, known_ns), fmin(most_ns, real * (double)own->beyond_wait_ns));
}

/* The part of the hidden waits that the CPU's idle time has room for, and the part of that idle
 * time which remains. */
struct moved {
    double waits, cpu;
};

static struct moved move_to_waits(const struct phase_sums *sums, double real, double scale)
{
    double hidden_ns = 0;
    double cpu_ns = 0;
    FOR_EACH (const struct kept_share, own, sums->shares.items, sums->shares.count) {
        hidden_ns += wait_hidden_ns(sums, own, real, scale);
        cpu_ns += real * scale * (double)own->share.idle_ns[IDLE_CPU];
    }
    if (hidden_ns == 0)
        return (struct moved){0, 1};
    return hidden_ns < cpu_ns ? (struct moved){1, 1 - hidden_ns / cpu_ns}
                              : (struct moved){cpu_ns / hidden_ns, 0};
}

int phase_sums_send(struct phase_sums *sums, const struct site_list *sites, struct event phase)
{
    const int64_t observed_ns = sums->overhead.observed_ns;
    /* What records and deputies added is idle time that the program does not really have. */
    const double launching = launching_share(sums);
    const double added = MIN(overhead_share(&sums->overhead), launching);
    const double deputies = waits_for_data(sums) ? 0 : deputy_share(sums);
    const double real = added > 0 ? 1 - added / launching : 1;
    /* Events give idle time as a part of the observed time. */
    const double scale = (double)observed_ns / (double)MAX(sums->whole.time_ns, 1);
    const int64_t added_ns = MIN((int64_t)((added + deputies) * (double)observed_ns), observed_ns);
    const bool is_scaled = added_ns || observed_ns != sums->whole.time_ns;
    const struct moved moved = move_to_waits(sums, real, scale);
    int sent = 1;
    phase.phase.observed_ns = observed_ns - added_ns;
    phase.phase.idle_ns = CLAMP((int64_t)(scale * (double)sums->whole.idle_ns) - added_ns, 0,
                                phase.phase.observed_ns);
    const double with_records_ns = (double)phase.phase.step_ns / (1 - added);
    const int64_t deputy_ns = (int64_t)(with_records_ns * deputies);
    phase.phase.slowed_ns = (int64_t)(with_records_ns * added) + deputy_ns;
    if (phase.phase.step_ns)
        phase.phase.step_ns = MAX(phase.phase.step_ns - deputy_ns, 1);
    sites->sink(sites->context, &phase);
    for (size_t site = 0; site < sums->shares.count; site++) {
        struct kept_share *own = &sums->shares.items[site];
        const struct site_key *key = &sites->items[site].key;
        const int64_t idle_ns = share_idle_ns(&own->share);
        /* A line without calls is worth telling of only if the GPU waits for it. */
        own->was_sent |=
            own->changed && (key->kind != CALL_NONE || idle_ns > sums->whole.time_ns / 200);
        if (!own->was_sent || !(own->changed || (idle_ns && (is_scaled || sums->was_scaled))))
            continue;
        own->changed = false;
        struct event event = {EVENT_SHARE, phase.gpu, .share = own->share};
        event.share.phase = phase.phase.number;
        event.share.key = *key;
        for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++)
            event.share.idle_ns[cause] =
                (int64_t)((is_launching(&own->share, (enum idle_cause)cause) ? real : 1) * scale *
                          (double)own->share.idle_ns[cause]);
        int64_t *idle = event.share.idle_ns;
        idle[IDLE_CPU] = (int64_t)(moved.cpu * (double)idle[IDLE_CPU]);
        idle[IDLE_AFTER_WAIT] += (int64_t)(moved.waits * wait_hidden_ns(sums, own, real, scale));
        sites->sink(sites->context, &event);
        sent++;
    }
    sums->was_scaled = is_scaled;
    return sent;
}
