/* Which sightings of a name, in one binary, are the same source function. */
#pragma once

#include <stdbool.h>

#include "base/strtab.h"

/* What a sighting's file is worth. */
enum file_role {
	FILE_DEFINES,	/* C and C++: the same name in another file is another function */
	FILE_COMPILES,	/* likewise, but it is only the base name of the translation unit */
	FILE_DESCRIBES, /* the qualified name is unique, as in Go and Rust */
};

/* The strings come from one strtab, so equal ones are equal pointers. None is NULL. */
struct sighting {
	const char *name, *parameters, *file;
	const char *variant; /* except this one, which is NULL until it is settled */
	uint32_t line;
	enum file_role role;
	bool is_closure;
};

/*
 * Gives every sighting without a variant the variant, file and line of its function: afterwards
 * two are one function if name and variant are equal. Reorders the array.
 */
void identity_settle(struct sighting **sightings, size_t count, struct strtab *texts);
