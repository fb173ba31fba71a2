/* What the files of a traced program's code say. */
#pragma once

#include "engine/types/trace.h"

struct code_file {
    enum {
        CODE_USER,
        CODE_PACKAGE,   /* installed, as by pip */
        CODE_STANDARD,  /* Python's own library */
        CODE_GENERATED, /* as by torch.compile */
        CODE_LAUNCHER,  /* the user's only if nothing else is: a command in bin/, or python -c */
        CODE_HIDDEN,    /* the interpreter's own frames */
    } role;
    enum framework framework;
    const char *short_path;  /* from its package's folder on, or else its name; within the path */
    bool waits;              /* a thread that is in it waits for another, or for a process */
    bool is_loader, fetches; /* it is PyTorch's DataLoader; the part that makes a batch */
    bool runs_programs;      /* its package starts other people's code, so it is nobody's program */
};

struct code_file code_file_of(const char *path);
/* Writes a line of a text file without its indent, or nothing if it cannot be read. */
void code_file_read_line(const char *path, uint32_t line, char *to, size_t capacity);

/* Names the function at an offset in an ELF file, without its arguments. Or writes, if the file has
 * no symbols, the file's name and the offset. Returns false for CUDA's runtime, which may be linked
 * statically. */
bool symbol_describe(const char *path, uint64_t offset, char *name, size_t capacity);
