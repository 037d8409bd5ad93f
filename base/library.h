/* Shared libraries that one command needs and that would slow the start of every other. */
#pragma once

#include <stddef.h>

#include "base/error.h"

struct library_symbol {
	const char *name; /* NULL ends the list */
	void *slot;	  /* a function pointer to fill */
};

/* A member of a struct that has the function's own name and type, and its row in the list. */
#define LIBRARY_MEMBER(function) __typeof__(function) *function
#define LIBRARY_SYMBOL(holder, function) ((struct library_symbol){ #function, &(holder).function })

/* Loads the first of the files, a NULL-terminated list, that there is. It is never unloaded. */
int library_load(const char *const *files, const char *package,
		 const struct library_symbol *symbols, struct error *error);
