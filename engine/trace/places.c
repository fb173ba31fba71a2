#include "engine/trace/places.h"

#include "engine/trace/code_files.h"
#include "engine/trace/loan.h"

#include <stdlib.h>
#include <string.h>

/* A sample of a hand-over tells of a copy that is prepared within this time. */
#define HANDED_WITHIN_NS (5 * NS_PER_MS)
/* A line waits for a copy about this long, and while its bytes are staged at such a rate. */
#define WAITS_AT_LEAST_NS (200 * NS_PER_US)
#define STAGING_GB_PER_S 10
enum { NONE = -1, SIZE_CLASSES = 64, SAMPLE_PLACES = 4096 };
enum { SAMPLED_THREADS = 16, TORN_IN_A_ROW_MAX = 6 };

struct file {
    char path[WIRE_PATH_BYTES];
    struct code_file code;
    uint64_t hash;
};

/* A stack without the interpreter's own frames, the innermost first. */
struct stack {
    int depth;
    struct frame {
        const struct file *file;
        struct wire_frame at;
    } frames[WIRE_DEPTH];
    const struct file *caller;
};

struct places {
    struct place_list *list;
    const struct wire_tables *tables;
    bool runs_python;
    char folder[WIRE_PATH_BYTES];
    struct file *files[WIRE_FILES];
    struct known_stack {
        struct origin origin;
        bool is_frameworks;   /* it is that of a framework's own thread */
        struct origin handed; /* of the uploads that it hands over to such a thread */
    } known[WIRE_CALL_STACKS];
    struct {
        uint64_t hash;
        int32_t place;
    } sampled[SAMPLE_PLACES];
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
    places->tables = tables;
    places->runs_python = runs_python;
    text_copy(places->folder, sizeof places->folder, folder);
    return places;
}

void places_destroy(struct places *places)
{
    for (size_t i = 0; i < WIRE_FILES; i++)
        free(places->files[i]);
    free(places);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = hash_with(hash + 1, (unsigned char)*text);
    return hash;
}

static const struct file *file_at(struct places *places, size_t index)
{
    index = index < WIRE_FILES ? index : 0;
    if (places->files[index])
        return places->files[index];
    struct file *file = places->files[index] = allocate(1, sizeof *file);
    memcpy(file->path, places->tables->files[index], sizeof file->path - 1);
    file->code = code_file_of(file->path);
    file->hash = hash_text(0, file->path);
    return file;
}

static void read_stack(struct places *places, const struct wire_stack *from, struct stack *stack)
{
    const int depth = from->depth;
    stack->depth = 0;
    stack->caller = file_at(places, from->caller);
    for (int i = 0; i < MIN(depth, WIRE_DEPTH); i++) {
        struct frame *frame = &stack->frames[stack->depth];
        frame->at = places->tables->frames[from->frames[i]];
        frame->at.function[WIRE_FUNCTION_BYTES - 1] = '\0';
        frame->file = file_at(places, frame->at.file);
        stack->depth += frame->file->code.role != CODE_HIDDEN || frame->at.language == WIRE_THREAD;
    }
}

static int innermost_in(const struct stack *stack, unsigned role)
{
    for (int i = 0; i < stack->depth; i++)
        if (stack->frames[i].file->code.role == role)
            return i;
    return NONE;
}

/* An installed program has no file of the user's. Its package is the first that was started. */
static int own_frame(const struct stack *stack)
{
    const int users = innermost_in(stack, CODE_USER);
    const char *package = NULL;
    int own = NONE;
    for (int i = stack->depth; users == NONE && i-- > 0;) {
        const struct code_file *code = &stack->frames[i].file->code;
        if (code->role != CODE_PACKAGE || code->runs_programs)
            continue;
        package = package ? package : code->short_path;
        if (strncmp(code->short_path, package, strcspn(package, "/") + 1) == 0)
            own = i;
    }
    const int launchers = innermost_in(stack, CODE_LAUNCHER);
    /* With python -c, what it calls in a framework is no program. */
    if (own == NONE || (launchers != NONE && stack->frames[own].file->code.framework))
        own = launchers;
    return users != NONE ? users : MAX(own, 0);
}

static void name_after_file(struct place *place, const struct frame *frame)
{
    const char *path = frame->file->path;
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *folder = name - (name > path);
    while (folder > path && folder[-1] != '/')
        folder--;
    text_format(place->name, sizeof place->name, "%.52s:%u", name, frame->at.line);
    text_format(place->folder, sizeof place->folder, "%.*s", (int)MAX(name - folder - 1, 0),
                folder);
}

/* The source is read only for a new place, so until then that member holds nothing. */
struct draft {
    struct place place;
    const struct frame *frames[PLACE_DEPTH];
};

static void add_python_frame(struct draft *draft, const struct frame *frame)
{
    struct place_frame *to = &draft->place.stack[draft->place.depth];
    const struct code_file *code = &frame->file->code;
    draft->frames[draft->place.depth++] = frame;
    if (code->role == CODE_GENERATED)
        text_copy(to->text, sizeof to->text, code->short_path);
    else
        text_format(to->text, sizeof to->text, "%.80s:%u in %s", code->short_path, frame->at.line,
                    frame->at.function);
}

static bool moves_weights(const struct frame *frame)
{
    static const char *const movers[][2] = {{"torch/nn/modules/module.py", "_apply"},
                                            {"torch/nn/modules/module.py", "_load_from_state_dict"},
                                            {"accelerate/", "set_module_tensor_to_device"},
                                            {"safetensors/", ""}};
    for (size_t i = 0; i < COUNT_OF(movers); i++)
        if (text_after(frame->file->code.short_path, movers[i][0]) &&
            text_after(frame->at.function, movers[i][1]))
            return true;
    return false;
}

/* With `library`, it also has the library's line that made the call, and the one that the user's
 * line called. */
static void draft_python(const struct stack *stack, bool library, struct draft *draft)
{
    const int own = own_frame(stack);
    *draft = (struct draft){.place.framework =
                                library ? stack->caller->code.framework : FRAMEWORK_UNKNOWN};
    name_after_file(&draft->place, &stack->frames[own]);
    /* A library's thread that was merely sampled is no reason to show the user's folders. */
    if (!library && stack->frames[own].file->code.role != CODE_USER)
        draft->place.folder[0] = '\0';
    for (int i = own; library && i >= 0; i--) {
        const enum framework framework = stack->frames[i].file->code.framework;
        if (framework && !stack->caller->code.framework)
            draft->place.framework = framework;
        draft->place.moves_weights |= moves_weights(&stack->frames[i]);
    }
    if (library && own > 0)
        add_python_frame(draft, &stack->frames[0]);
    if (library && own > 1)
        add_python_frame(draft, &stack->frames[own - 1]);
    add_python_frame(draft, &stack->frames[own]);
}

static bool is_autograds(const struct stack *stack)
{
    return text_after(stack->frames[stack->depth - 1].at.function, "pt_autograd");
}

static void draft_native(const struct places *places, const struct stack *stack,
                         struct draft *draft)
{
    struct place *place = &draft->place;
    *draft = (struct draft){.place.framework = stack->frames[0].file->code.framework};
    if (!place->framework && !places->runs_python)
        place->framework = FRAMEWORK_C;
    for (int i = 0; i < stack->depth - 1 && !place->depth; i++)
        place->depth += symbol_describe(stack->frames[i].file->path, stack->frames[i].at.position,
                                        place->stack[0].text, sizeof place->stack[0].text);
    text_copy(place->name, sizeof place->name, place->depth ? place->stack[0].text : "unknown");
    if (is_autograds(stack)) {
        *place =
            (struct place){.name = "the backward pass", .framework = FRAMEWORK_PYTORCH, .depth = 1};
        text_copy(place->stack[0].text, sizeof place->stack[0].text, place->name);
    }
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

static int32_t find_place(const struct places *places, struct draft *draft, size_t limit)
{
    for (size_t i = 0; i < places->list->count; i++)
        if (are_alike(&places->list->items[i], &draft->place))
            return places->list->items[i].number;
    return add_place(places, draft, limit);
}

static struct origin hash_stack(const struct stack *stack)
{
    uint64_t lines = 1;
    uint64_t positions = 1;
    FOR_EACH (const struct frame, frame, stack->frames, stack->depth) {
        if (frame->at.language != WIRE_THREAD)
            lines =
                hash_with(hash_with(lines, frame->file->hash),
                          frame->at.language == WIRE_PYTHON ? frame->at.line : frame->at.position);
        positions = frame > stack->frames ? hash_with(positions, frame->at.position) : positions;
    }
    struct origin origin = {.depth = stack->depth, .path = (uint32_t)lines | 1U};
    if (stack->depth && stack->frames[0].at.language == WIRE_PYTHON) {
        origin.instruction =
            (struct instruction){hash_with(lines, positions) | 1U, stack->frames[0].at.position};
        origin.path =
            (uint32_t)hash_with(origin.instruction.line, origin.instruction.position) | 1U;
    }
    return origin;
}

/* 0 if it asks a framework's own thread for an upload, 1 for a download, or NONE. */
static int hand_over_in(const struct stack *stack)
{
    for (const struct frame *frame = stack->frames;
         frame < stack->frames + stack->depth && frame->file->code.role != CODE_USER; frame++) {
        if (frame->file->code.framework != FRAMEWORK_JAX)
            continue;
        if (strstr(frame->at.function, "device_put"))
            return 0;
        if (strcmp(frame->at.function, "_value") == 0 || strstr(frame->at.function, "device_get"))
            return 1;
    }
    return NONE;
}

static int32_t place_of_sample(struct places *places, const struct stack *stack)
{
    const struct frame *own = &stack->frames[own_frame(stack)];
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
 * line. It then begins with another function than the rest, and counts for the last whole one. */
static int32_t place_of_thread(struct places *places, uint32_t thread, const struct stack *stack)
{
    struct sampled_thread *own = sampled_thread(places, thread);
    const struct frame *outermost = &stack->frames[stack->depth - 1];
    const uint64_t root = hash_text(outermost->file->hash, outermost->at.function);
    if (!own->place || own->root == root || ++own->torn > TORN_IN_A_ROW_MAX)
        *own = (struct sampled_thread){thread, root, place_of_sample(places, stack)};
    return own->place;
}

static struct origin origin_of_sample(struct places *places, const struct wire_span *span)
{
    struct stack stack;
    struct kept_sample sample = {.time_ns = span->start_ns};
    memcpy(&sample.stack, &places->tables->stacks[span->stack], sizeof sample.stack);
    read_stack(places, &sample.stack, &stack);
    if (!stack.depth)
        return (struct origin){0};
    struct origin origin = hash_stack(&stack);
    origin.place = sample.place = place_of_thread(places, span->thread, &stack);
    origin.waits = stack.frames[0].file->code.waits;
    for (int i = 0; i < stack.depth; i++) {
        origin.in_loader |= stack.frames[i].file->code.is_loader;
        origin.fetches |= stack.frames[i].file->code.fetches;
    }
    const int way = hand_over_in(&stack);
    if (way != NONE)
        memcpy(&places->hand_overs[way], &sample, sizeof sample);
    /* Of the threads at one moment, the first is the one that began to use CUDA. */
    if (!origin.waits && sample.time_ns != places->last_sample.time_ns)
        memcpy(&places->last_sample, &sample, sizeof sample);
    return origin;
}

static bool draft_hand_over(struct places *places, const struct wire_stack *from,
                            struct stack *stack, struct draft *draft)
{
    read_stack(places, from, stack);
    if (!stack->depth)
        return false;
    draft_python(stack, false, draft);
    draft->place.framework = FRAMEWORK_JAX;
    return true;
}

static struct loan *loan_for(struct places *places, const struct wire_span *span)
{
    const int size_class = span->bytes >= SMALL_COPY_BYTES ? __builtin_clzll(span->bytes) : 0;
    return &places->loans[span->direction][size_class];
}

/* A hand-over that the library saw needs no vote, and its stack tells one loop from another. */
static struct origin origin_of_hand_over(struct places *places, const struct wire_span *span)
{
    const size_t index = span->hand_over % WIRE_CALL_STACKS;
    struct origin *origin = &places->known[index].handed;
    struct stack stack;
    struct draft draft;
    if (!origin->path && draft_hand_over(places, &places->tables->stacks[index], &stack, &draft)) {
        *origin = (struct origin){.place = find_place(places, &draft, PLACE_MAX),
                                  .path = hash_stack(&stack).path,
                                  .depth = stack.depth};
        /* A loan that turned out wrong would rename the place. */
        for (int direction = 0; direction <= WIRE_D2H; direction++)
            FOR_EACH (struct loan, loan, places->loans[direction], SIZE_CLASSES)
                loan->is_settled |= loan->place == origin->place;
    }
    *loan_for(places, span) = (struct loan){origin->place, .is_settled = true};
    return *origin;
}

static int32_t lend_place(struct places *places, const struct wire_span *span,
                          const struct origin *own)
{
    struct loan *loan = loan_for(places, span);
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
    if (!draft_hand_over(places, &sample->stack, &stack, &draft))
        return own->place;
    const enum loan_change change = loan_vote(
        loan, copy, loan->place && are_alike(&places->list->items[loan->place - 1], &draft.place));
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
        read_stack(places, &places->tables->stacks[span->stack % WIRE_CALL_STACKS], &stack);
        known->origin = hash_stack(&stack);
        if (!stack.depth)
            return (struct origin){.path = known->origin.path};
        const bool is_python = stack.frames[0].at.language == WIRE_PYTHON;
        if (is_python)
            draft_python(&stack, true, &draft);
        else
            draft_native(places, &stack, &draft);
        known->origin.place = find_place(places, &draft, PLACE_MAX);
        known->origin.moves_weights = draft.place.moves_weights;
        known->is_frameworks =
            !is_python && places->runs_python && draft.place.framework == FRAMEWORK_JAX;
    }
    struct origin origin = known->origin;
    if (known->is_frameworks && span->kind == WIRE_COPY_CALL && span->direction <= WIRE_D2H) {
        if (span->hand_over)
            return origin_of_hand_over(places, span);
        origin.place = lend_place(places, span, &origin);
    }
    /* Its threads also make small calls at a steady pace while they tune kernels. */
    if (known->is_frameworks && (span->direction > WIRE_D2H || span->bytes < SMALL_COPY_BYTES))
        origin.path = 0;
    return origin;
}
