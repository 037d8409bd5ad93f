/* Other programs guess types: a release becomes a number, a time text, and a flag 1.0. */
#pragma once

#include "base/rows/decoder.h"

/* The cell's value as that type. New text goes into the arena. -EINVAL if it has no such meaning.
 */
int cell_convert(const struct cell *cell, enum column_type type, struct arena *arena,
		 struct value *out, struct error *error);
