/* Numbers as they are written around the world: 1234.5, 1,234.5, 1.234,5, 1 234,5, 1'234.5, 5%. */
#pragma once

#include <stdbool.h>

/* Reads text whose decimal mark is '.' or ','; the other may group thousands. */
bool number_parse(const char *text, char decimal_mark, double *out);
/* Whether text is one of the ways to say that there is no value: "", NA, NaN, null, "-". */
bool number_is_missing(const char *text);
