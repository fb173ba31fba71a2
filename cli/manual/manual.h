/* The manual page and the shells' completions, written at build time from the tables of commands,
 * options and keys. */
#pragma once

void print_man(void);
void print_bash(void);
void print_zsh(void);
void print_fish(void);

/* Prints text with each of the `special` characters replaced by its entry in `escapes`. */
void print_escaped(const char *text, const char *special, const char *const *escapes);
