#include "engine/trace/stack.h"

#include <stdlib.h>
#include <string.h>

enum { NONE = -1 };

void stack_reader_finish(struct stack_reader *reader)
{
    for (size_t i = 0; i < WIRE_FILES; i++)
        free(reader->files[i]);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = hash_with(hash + 1, (unsigned char)*text);
    return hash;
}

static const struct file *file_at(struct stack_reader *reader, size_t index)
{
    index = index < WIRE_FILES ? index : 0;
    if (reader->files[index])
        return reader->files[index];
    struct file *file = reader->files[index] = allocate(1, sizeof *file);
    memcpy(file->path, reader->tables->files[index], sizeof file->path - 1);
    file->code = code_file_of(file->path);
    file->hash = hash_text(0, file->path);
    return file;
}

void stack_read(struct stack_reader *reader, const struct wire_stack *from, struct stack *stack)
{
    const int depth = from->depth;
    stack->depth = 0;
    stack->caller = file_at(reader, from->caller);
    for (int i = 0; i < MIN(depth, WIRE_DEPTH); i++) {
        struct frame *frame = &stack->frames[stack->depth];
        frame->at = reader->tables->frames[from->frames[i]];
        frame->at.function[WIRE_FUNCTION_BYTES - 1] = '\0';
        frame->file = file_at(reader, frame->at.file);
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
int stack_own_frame(const struct stack *stack)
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

void draft_python(const struct stack *stack, bool library, struct draft *draft)
{
    const int own = stack_own_frame(stack);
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

void draft_native(const struct stack *stack, bool runs_python, struct draft *draft)
{
    struct place *place = &draft->place;
    *draft = (struct draft){.place.framework = stack->frames[0].file->code.framework};
    if (!place->framework && !runs_python)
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

struct origin stack_origin(const struct stack *stack)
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

enum wire_direction stack_hand_over(const struct stack *stack)
{
    for (const struct frame *frame = stack->frames;
         frame < stack->frames + stack->depth && frame->file->code.role != CODE_USER; frame++) {
        if (frame->file->code.framework != FRAMEWORK_JAX)
            continue;
        if (strstr(frame->at.function, "device_put"))
            return WIRE_H2D;
        if (strcmp(frame->at.function, "_value") == 0 || strstr(frame->at.function, "device_get"))
            return WIRE_D2H;
    }
    return WIRE_UNSTATED;
}

uint64_t stack_root(const struct stack *stack)
{
    const struct frame *outermost = &stack->frames[stack->depth - 1];
    return hash_text(outermost->file->hash, outermost->at.function);
}
