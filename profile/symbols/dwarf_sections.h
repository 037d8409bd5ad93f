/* Makes a file's DWARF sections ready for libdw. */
#pragma once

#include "base/arena.h"
#include "profile/symbols/elf_file.h"

/*
 * libdw would expand every compressed section, pass over those that it cannot expand, and not know
 * zstd. This hides the ones that say nothing about functions and expands the rest, some of them
 * into the arena. Call it just before dwarf_begin_elf.
 */
int dwarf_sections_prepare(const struct elf_file *file, struct arena *arena, struct error *error);
