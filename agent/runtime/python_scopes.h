/* The qualified name of a function, from the indentation of its source. */
#pragma once

#include <stdint.h>

/*
 * What co_qualname would be for the code object with this co_name and co_firstlineno, such as
 * Cart.total or Cart.total.<locals>.<lambda>, for the caller to free. NULL if the source has no
 * such function there, as when the file has changed since it was loaded.
 */
char *python_qualify(const char *source, const char *name, uint32_t line);
