/* The parts of a script's frame that its runtime wrote as one text. Both cut that text up. */
#pragma once

#include <stdint.h>

/* The files, up to a NULL, of which a Python project has one in its top folder. */
extern const char *const script_python_marks[];

/* Leaves the file of "file", "file:line" or "file:line:column". Returns the line, or 0. */
uint32_t script_cut_line(char *location);
/* What may leave the host of a script's path or URL: no source, password or query. */
char *script_strip_address(char *location);
/* The bare name in V8's "JS:*buy shop.js:12:3", or NULL for another form. *location may be NULL. */
const char *script_split_v8(char *text, char **location);
