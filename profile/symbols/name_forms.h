/* The grammars behind profile/names.h. */
#pragma once

#include "profile/names.h"

/* Appends the demangled form of a C++ or Rust symbol. False, with out unchanged, for others. */
bool name_demangle(const char *symbol, struct buf *out);

/*
 * Reads a C++ or Rust path, or any name with a parameter list, into name->text. Parameters are
 * set only if name has none yet. False, with name unchanged but for its text, if it is neither.
 */
bool name_from_scoped(struct name *name, const char *text);

/* Both shorten the text in place, and return whether it was a lambda's. */
bool name_fold_python(char *text);
bool name_fold_java(char *text);

/* Rewrites name->text if it is spelled as Go, Java or Python spell theirs. */
void name_tidy_dotted(struct name *name);
