#include "profile/symbols/options.h"

#define FIELD(member) offsetof(struct symbol_options, member)

const struct setting symbol_settings[] = {
	{ "debug-dir", parse_text, FIELD(debug_dir), "/usr/lib/debug",
	  "where separate debug files are installed", "DIR" },
	{ "debuginfod", parse_text, FIELD(debuginfod), NULL,
	  "servers to ask for debug files, between spaces", "URLS" },
	{ "symbols-memory", parse_bytes, FIELD(memory_bytes), "4G",
	  "memory for reading one binary's symbols" },
	{ "symbols-timeout", parse_seconds, FIELD(timeout_s), "5m",
	  "time for reading one binary's symbols" },
	{ "symbols-cache", parse_bytes, FIELD(cache_bytes), "512M",
	  "memory for the symbols of running builds" },
	{}
};
