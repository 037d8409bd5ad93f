/* Finds Go's table of functions in a binary, with or without symbols. */
#pragma once

#include "profile/symbols/elf_file.h"
#include "profile/symbols/go_table.h"

/* False unless the file is a program of Go 1.18 or later. The result points into the file. */
bool go_module_find(const struct elf_file *file, struct go_table *table);
