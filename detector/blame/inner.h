/* Functions that have frames of their own, but whose source is a part of something else. */
#pragma once

#include "detector/source/changes.h"
#include "profile/function.h"

/* Whether this is a Python function inside the changed one, and the edit is outside it. */
bool inner_is_spared(const struct function *function, const struct function_change *change);
/* Whether it stands for the unnamed functions of the JavaScript at this path in the source. */
bool inner_is_anonymous_in(const struct function *function, const char *path);
