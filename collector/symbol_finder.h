/*
 * Looks, on a thread of its own, for the debug files of builds that lack them: among the installed
 * ones and at the debuginfod servers. No window waits for it. Any thread may call any function.
 */
#pragma once

#include "profile/symbols/address_table.h"
#include "profile/symbols/build_id.h"
#include "profile/symbols/options.h"

struct symbol_finder;

/* options must outlive the result. */
struct symbol_finder *symbol_finder_new(const struct symbol_options *options);
void symbol_finder_free(struct symbol_finder *finder);

/* Does nothing if the build was asked for within the hour, or too many are waiting. */
void symbol_finder_ask(struct symbol_finder *finder, const char *build_id,
		       const char *download_dir);
/* Hands over a table that has been found, or returns NULL. The search pauses until then. */
struct address_table *symbol_finder_take(struct symbol_finder *finder,
					 char build_id[BUILD_ID_TEXT_SIZE]);
