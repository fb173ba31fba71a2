/* Reads one of a traced process's stacks, and drafts the place that it stands for. */
#pragma once

#include "engine/trace/analysis.h"
#include "engine/trace/code_files.h"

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

/* The source is read only for a new place, so until then that member holds nothing. */
struct draft {
    struct place place;
    const struct frame *frames[PLACE_DEPTH];
};

struct stack_reader {
    const struct wire_tables *tables;
    struct file *files[WIRE_FILES]; /* those that have been read */
};

void stack_reader_finish(struct stack_reader *reader);
/* The stack's files belong to the reader. */
void stack_read(struct stack_reader *reader, const struct wire_stack *from, struct stack *stack);

/* Its depth and hashes, without a place. */
struct origin stack_origin(const struct stack *stack);
/* The direction of the copy that it asks of a framework's own thread, or WIRE_UNSTATED. */
enum wire_direction stack_hand_over(const struct stack *stack);

/* These need a stack with at least one frame. */

/* The index of the frame that is the program's own. */
int stack_own_frame(const struct stack *stack);
/* Stands for the function that it begins with. */
uint64_t stack_root(const struct stack *stack);
/* With `library`, the place also has the library's line that made the call, and the one that the
 * user's line called. */
void draft_python(const struct stack *stack, bool library, struct draft *draft);
void draft_native(const struct stack *stack, bool runs_python, struct draft *draft);
