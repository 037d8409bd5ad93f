/* From the string objects that BPF copied to files and functions. Results belong to the memo. */
#pragma once

#include "agent/runtime/runtime.h"
#include "base/cursor.h"

struct python_file;

/* NULL if the object is no string. */
const struct python_file *python_file_find(struct stack_edit *edit, struct cursor object);
/* NULL if file is, if the object is no string, or if the sample is spent. */
struct runtime_function *python_function_find(struct stack_edit *edit,
					      const struct python_file *file, struct cursor object,
					      uint32_t line);
