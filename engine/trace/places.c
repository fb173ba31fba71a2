#include "engine/trace/places.h"

#include "engine/trace/loan.h"
#include "engine/trace/stack.h"

#include <stdlib.h>
#include <string.h>

/* A sample of a hand-over tells of a copy that is prepared within this time. */
#define HANDED_WITHIN_NS (5 * NS_PER_MS)
/* A line waits for a copy about this long, and while its bytes are staged at such a rate. */
#define WAITS_AT_LEAST_NS (200 * NS_PER_US)
#define STAGING_GB_PER_S 10
enum { SIZE_CLASSES = 64, SAMPLE_PLACES = 4096, GLIMPSES = 1024 };
enum { SAMPLED_THREADS = 16, TORN_IN_A_ROW_MAX = 6 };

struct places {
    struct place_list *list;
    struct stack_reader stacks;
    bool runs_python;
    char folder[WIRE_PATH_BYTES];
    struct known_stack {
        struct origin origin;
        bool is_frameworks;   /* it is that of a framework's own thread */
        struct origin handed; /* of the uploads that it hands over to such a thread */
    } known[WIRE_CALL_STACKS];
    struct cached_place {
        uint64_t hash;
        int32_t place;
    } sampled[SAMPLE_PLACES], glimpsed[SAMPLE_PLACES];
    /* The lines that were waiting for the last copies, by those copies' correlations. */
    struct glimpse {
        uint32_t correlation;
        int32_t place, awaited_at;
    } glimpses[GLIMPSES];
    struct sampled_thread {
        uint32_t thread;
        uint64_t root; /* stands for the function that its stacks begin with */
        int32_t place; /* of its last whole sample */
        int torn;      /* samples since then */
    } threads[SAMPLED_THREADS];
    size_t thread_count;
    /* Such a thread copies for a line of Python that is on no stack by then. These are the last
     * sample of a thread at work, and the last ones that asked for an upload and for a download. */
    struct kept_sample {
        struct wire_stack stack;
        uint64_t time_ns;
        int32_t place;
    } last_sample, hand_overs[2];
    struct loan loans[WIRE_D2H + 1][SIZE_CLASSES];
};

struct places *places_create(struct place_list *list, const struct wire_tables *tables,
                             bool runs_python, const char *folder)
{
    struct places *places = allocate(1, sizeof *places);
    places->list = list;
    places->stacks.tables = tables;
    places->runs_python = runs_python;
    text_copy(places->folder, sizeof places->folder, folder);
    return places;
}

void places_destroy(struct places *places)
{
    stack_reader_finish(&places->stacks);
    free(places);
}

static bool are_alike(const struct place *a, const struct place *b)
{
    bool alike = a->depth == b->depth && a->framework == b->framework &&
                 a->moves_weights == b->moves_weights && strcmp(a->name, b->name) == 0 &&
                 strcmp(a->folder, b->folder) == 0;
    for (int i = 0; alike && i < a->depth; i++)
        alike = strcmp(a->stack[i].text, b->stack[i].text) == 0;
    return alike;
}

int32_t place_list_add(struct place_list *list, struct place place)
{
    place.number = (int32_t)list->count + 1;
    APPEND(list->items, list->count, place);
    list->sink(list->context, &(struct event){EVENT_PLACE, -1, .place = place});
    return place.number;
}

/* It takes the place of the one with that number, or is a new one if that is 0. */
static int32_t publish(const struct places *places, struct draft *draft, int32_t number)
{
    for (int i = 0; i < draft->place.depth && draft->frames[i]; i++) {
        const char *path = draft->frames[i]->file->path;
        char full[WIRE_PATH_BYTES + sizeof places->folder];
        struct place_frame *frame = &draft->place.stack[i];
        text_format(full, sizeof full, "%s/%s", path[0] == '/' ? "" : places->folder, path);
        if (draft->frames[i]->file->code.role != CODE_GENERATED)
            code_file_read_line(full, draft->frames[i]->at.line, frame->source,
                                sizeof frame->source);
    }
    if (!number)
        return place_list_add(places->list, draft->place);
    draft->place.number = number;
    places->list->items[number - 1] = draft->place;
    places->list->sink(places->list->context,
                       &(struct event){EVENT_PLACE, -1, .place = draft->place});
    return number;
}

static int32_t add_place(const struct places *places, struct draft *draft, size_t limit)
{
    return places->list->count + 1 < limit ? publish(places, draft, 0) : PLACE_UNKNOWN;
}

/* A loan that turns out wrong renames its place, so nothing else may have that. */
static bool may_be_renamed(const struct places *places, int32_t place)
{
    for (int direction = 0; direction <= WIRE_D2H; direction++)
        FOR_EACH (const struct loan, loan, places->loans[direction], SIZE_CLASSES)
            if (loan->place == place && !loan->is_settled)
                return true;
    return false;
}

static int32_t find_place(const struct places *places, struct draft *draft, size_t limit)
{
    for (size_t i = 0; i < places->list->count; i++)
        if (are_alike(&places->list->items[i], &draft->place) &&
            !may_be_renamed(places, places->list->items[i].number))
            return places->list->items[i].number;
    return add_place(places, draft, limit);
}

static int32_t place_of_sample(struct places *places, const struct stack *stack)
{
    const struct frame *own = &stack->frames[stack_own_frame(stack)];
    const uint64_t hash = hash_with(own->file->hash, own->at.line) | 1U;
    const size_t slot = (hash >> 1U) % SAMPLE_PLACES;
    if (places->sampled[slot].hash != hash) {
        struct draft draft;
        draft_python(stack, false, &draft);
        places->sampled[slot].hash = hash;
        places->sampled[slot].place = find_place(places, &draft, PLACE_MAX / 2);
    }
    return places->sampled[slot].place;
}

static struct sampled_thread *sampled_thread(struct places *places, uint32_t thread)
{
    FOR_EACH (struct sampled_thread, known, places->threads, SAMPLED_THREADS)
        if (known->thread == thread)
            return known;
    struct sampled_thread *oldest = &places->threads[places->thread_count++ % SAMPLED_THREADS];
    *oldest = (struct sampled_thread){thread};
    return oldest;
}

/* A thread runs on while its frames are read, so a sample may end before it reaches the user's
 * line. It then begins with another function than the rest. */
static bool is_torn(const struct sampled_thread *thread, const struct stack *stack)
{
    return thread->place && thread->root != stack_root(stack);
}

/* A torn sample counts for the last whole one. */
static int32_t place_of_thread(struct places *places, uint32_t thread, const struct stack *stack)
{
    struct sampled_thread *own = sampled_thread(places, thread);
    if (!is_torn(own, stack) || ++own->torn > TORN_IN_A_ROW_MAX)
        *own = (struct sampled_thread){thread, stack_root(stack), place_of_sample(places, stack)};
    return own->place;
}

static struct origin origin_of_sample(struct places *places, const struct wire_span *span)
{
    struct stack stack;
    struct kept_sample sample = {.time_ns = span->start_ns};
    memcpy(&sample.stack, &places->stacks.tables->stacks[span->stack], sizeof sample.stack);
    stack_read(&places->stacks, &sample.stack, &stack);
    if (!stack.depth)
        return (struct origin){0};
    struct origin origin = stack_origin(&stack);
    origin.place = sample.place = place_of_thread(places, span->thread, &stack);
    origin.waits = stack.frames[0].file->code.waits;
    for (int i = 0; i < stack.depth; i++) {
        origin.in_loader |= stack.frames[i].file->code.is_loader;
        origin.fetches |= stack.frames[i].file->code.fetches;
    }
    const enum wire_direction direction = stack_hand_over(&stack);
    origin.awaits_download = direction == WIRE_D2H;
    if (is_torn(sampled_thread(places, span->thread), &stack))
        return origin;
    if (direction != WIRE_UNSTATED)
        memcpy(&places->hand_overs[direction == WIRE_D2H], &sample, sizeof sample);
    /* Of the threads at one moment, the first is the one that began to use CUDA. */
    if (!origin.waits && sample.time_ns != places->last_sample.time_ns)
        memcpy(&places->last_sample, &sample, sizeof sample);
    return origin;
}

static void draft_for_jax(const struct stack *stack, struct draft *draft)
{
    draft_python(stack, false, draft);
    draft->place.framework = FRAMEWORK_JAX;
}

static bool is_lent_to(const struct places *places, const struct loan *loan,
                       const struct draft *draft)
{
    return loan->place && are_alike(&places->list->items[loan->place - 1], &draft->place);
}

/* A hand-over that the library saw needs no vote, and its stack tells one loop from another. */
static struct origin origin_of_hand_over(struct places *places, const struct wire_span *span)
{
    const size_t index = span->hand_over % WIRE_CALL_STACKS;
    struct origin *origin = &places->known[index].handed;
    if (origin->path)
        return *origin;
    struct stack stack;
    stack_read(&places->stacks, &places->stacks.tables->stacks[index], &stack);
    if (!stack.depth)
        return *origin;
    struct draft draft;
    draft_for_jax(&stack, &draft);
    /* Uploads that were guessed to be this line's make one site with these. */
    FOR_EACH (struct loan, loan, places->loans[WIRE_H2D], SIZE_CLASSES)
        loan->is_settled |= is_lent_to(places, loan, &draft);
    *origin = (struct origin){.place = find_place(places, &draft, PLACE_MAX),
                              .path = stack_origin(&stack).path,
                              .depth = stack.depth};
    return *origin;
}

/* A scalar goes to the first thread at work, which waits for it inside a jitted call. */
static bool awaits_copy(const struct stack *stack, enum wire_direction direction)
{
    return direction == WIRE_D2H ? stack_hand_over(stack) == WIRE_D2H
                                 : stack->depth && !stack->frames[0].file->code.waits;
}

void places_add_glimpse(struct places *places, const struct wire_span *span)
{
    struct glimpse *glimpse = &places->glimpses[span->correlation % GLIMPSES];
    if (glimpse->place && glimpse->correlation == span->correlation)
        return;
    struct stack stack;
    stack_read(&places->stacks, &places->stacks.tables->stacks[span->stack], &stack);
    if (!awaits_copy(&stack, span->direction) ||
        is_torn(sampled_thread(places, span->thread), &stack))
        return;
    const uint64_t hash = stack_origin(&stack).instruction.line;
    struct cached_place *cached = &places->glimpsed[(hash >> 1U) % SAMPLE_PLACES];
    if (cached->hash != hash) {
        struct draft draft;
        draft_for_jax(&stack, &draft);
        *cached = (struct cached_place){hash, find_place(places, &draft, PLACE_MAX)};
    }
    *glimpse = (struct glimpse){span->correlation, cached->place,
                                span->direction == WIRE_D2H ? place_of_sample(places, &stack) : 0};
}

static int32_t lend_place(struct places *places, const struct wire_span *span,
                          const struct origin *own)
{
    const int size_class = span->bytes >= SMALL_COPY_BYTES ? __builtin_clzll(span->bytes) : 0;
    struct loan *loan = &places->loans[span->direction][size_class];
    const struct kept_sample *hand_over = &places->hand_overs[span->direction == WIRE_D2H];
    const bool is_seen = hand_over->time_ns &&
                         hand_over->time_ns + span->cpu_ns + HANDED_WITHIN_NS >= span->start_ns;
    const struct kept_sample *sample = is_seen ? hand_over : &places->last_sample;
    const uint64_t waits_ns =
        MIN(WAITS_AT_LEAST_NS + span->bytes / STAGING_GB_PER_S, (uint64_t)HANDED_WITHIN_NS);
    const bool is_news = sample->time_ns != loan->asked_ns &&
                         (is_seen || sample->time_ns + waits_ns >= span->start_ns);
    const struct testimony copy = {is_seen, places->last_sample.place, span->bytes,
                                   hand_over->time_ns == places->last_sample.time_ns};
    loan->asked_ns = sample->time_ns;
    if ((loan->place && !is_news) || !loan_asks(loan, copy))
        return loan->place;
    struct stack stack;
    struct draft draft;
    stack_read(&places->stacks, &sample->stack, &stack);
    if (!stack.depth)
        return own->place;
    draft_for_jax(&stack, &draft);
    const enum loan_change change = loan_vote(loan, copy, is_lent_to(places, loan, &draft));
    if (change == LOAN_MOVES)
        loan->place = find_place(places, &draft, PLACE_MAX);
    else if (!loan->place)
        loan->place = add_place(places, &draft, PLACE_MAX);
    else if (change == LOAN_WAS_WRONG)
        publish(places, &draft, loan->place);
    return loan->place;
}

struct origin places_origin(struct places *places, const struct wire_span *span)
{
    if (span->kind == WIRE_SAMPLE)
        return origin_of_sample(places, span);
    struct known_stack *known = &places->known[span->stack % WIRE_CALL_STACKS];
    if (!known->origin.path) {
        struct stack stack;
        struct draft draft;
        stack_read(&places->stacks, &places->stacks.tables->stacks[span->stack % WIRE_CALL_STACKS],
                   &stack);
        known->origin = stack_origin(&stack);
        if (!stack.depth)
            return (struct origin){.path = known->origin.path};
        const bool is_python = stack.frames[0].at.language == WIRE_PYTHON;
        if (is_python)
            draft_python(&stack, true, &draft);
        else
            draft_native(&stack, places->runs_python, &draft);
        known->origin.place = find_place(places, &draft, PLACE_MAX);
        known->origin.moves_weights = draft.place.moves_weights;
        known->is_frameworks =
            !is_python && places->runs_python && draft.place.framework == FRAMEWORK_JAX;
    }
    struct origin origin = known->origin;
    if (known->is_frameworks && span->kind == WIRE_COPY_CALL && span->direction <= WIRE_D2H) {
        struct glimpse *glimpse = &places->glimpses[span->correlation % GLIMPSES];
        if (span->hand_over) {
            origin = origin_of_hand_over(places, span);
        } else if (glimpse->place && glimpse->correlation == span->correlation) {
            origin.place = glimpse->place;
            origin.awaited_at = glimpse->awaited_at;
            /* CUPTI may give the thread's next call the same correlation. */
            glimpse->place = 0;
        } else {
            origin.place = lend_place(places, span, &origin);
        }
    }
    /* Its threads also make small calls at a steady pace, for scalars and while they tune kernels.
     */
    if (known->is_frameworks && (span->direction > WIRE_D2H || span->bytes < SMALL_COPY_BYTES))
        origin.path = 0;
    return origin;
}
