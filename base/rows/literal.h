/* Values spelt as JSON. CSV spells all but text and null the same way. */
#pragma once

#include "base/buf.h"
#include "base/rows/column.h"

/* A number always has a point or an exponent, so that readers do not take it for an integer. */
void literal_add(struct buf *out, enum column_type type, const struct value *value);
/* text is UTF-8. Nothing in the result ends a line, not even for readers that follow Unicode. */
void literal_add_text(struct buf *out, const char *text);
