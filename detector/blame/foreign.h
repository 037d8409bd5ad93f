/*
 * Code that a service uses but does not write: the kernel, system libraries, a language's runtime.
 */
#pragma once

#include <stdbool.h>

#include "profile/function.h"

/*
 * A guess from its name and module. Such code is often called by another name, or by no visible
 * call.
 */
bool function_is_foreign(const struct function *function);
/* Whether its name marks it as part of a garbage collector. */
bool function_is_collector(const struct function *function);
