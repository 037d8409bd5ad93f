/* Text as people save it, and text made safe to show. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* Cuts white space off both ends, in place. */
char *text_trim(char *text);
bool text_is_utf8(const char *text, size_t size);

/* Appends text as valid UTF-8; a byte that is not part of any is read as Windows-1252. */
void text_add_utf8(struct buf *out, const char *text, size_t size);
/* A file's bytes as UTF-8 with \n line ends and no byte order mark, also from UTF-16. */
char *text_decode(const void *data, size_t size);
/* Ends the line at *rest with a NUL, moves *rest past it and returns it; NULL after the last. */
char *text_next_line(char **rest);
/* A copy in which no character can steer a terminal. Tabs and newlines stay if keep_layout. */
char *text_printable(const char *text, bool keep_layout);
/* The number of single-character edits between two short words. */
size_t text_distance(const char *a, const char *b);
