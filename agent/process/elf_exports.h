/* The symbols that a binary defines for the dynamic linker, which stripping leaves in place. */
#pragma once

#include "agent/process/image.h"

/* The symbol's address in the file's own tables; 0 if it is not there or there is no .gnu.hash. */
uint64_t elf_export_find(struct image *image, const char *name);
