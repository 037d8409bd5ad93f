/* Where debug files are looked for, and what reading one may cost. */
#pragma once

#include "base/settings.h"

struct symbol_options {
	const char *debug_dir;	/* as /usr/lib/debug */
	const char *debuginfod; /* URLs between spaces; NULL asks nobody */
	uint64_t memory_bytes;	/* of the process that reads one binary */
	int64_t timeout_s;
	uint64_t cache_bytes; /* of the collector's tables in memory */
	const char *program;  /* that has the symbol-worker command; NULL for the running one */
};

/* Fills a struct symbol_options, through settings_parse or settings_defaults. */
extern const struct setting symbol_settings[];
