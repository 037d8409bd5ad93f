/* From the addresses and raw names of a profile to source-level functions. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"
#include "profile/symbols/address_table.h"
#include "profile/symbols/options.h"

/* Where address tables come from. Embed it as the first member of a source's own struct. */
struct table_source {
	/*
	 * Asked once for each module that has addresses. Sets *out to a reference that the caller
	 * releases, or leaves it NULL if there are no symbols. An error fails the whole profile.
	 */
	int (*find)(struct table_source *source, const char *build_id, const char *path,
		    struct address_table **out, struct error *error);
};

/*
 * Makes a copy of `in` (window id, host, times, groups and counters too) in which every frame has
 * a name and no address:
 *
 * - Inlined frames are expanded and every name is normalised (profile/names.h).
 * - A part or closure directly below its own function is not a frame. Recursion stays.
 * - `variant` is set where a binary has several functions of one name. Frames that arrive named
 *   keep the variant they have and gain none: which overloads one window happens to hold must not
 *   decide a function's identity.
 * - An address without a symbol becomes name_of_unnamed(), with FRAME_FLAG_UNNAMED and the build id
 *   as its variant. Samples that end in one are added to WIRE_COUNTER_UNNAMED.
 *
 * source may be NULL, for profiles that have only names. -EFBIG past LIMIT_PROFILE_FRAMES.
 */
int symbolize(const struct profile *in, struct table_source *source, struct profile **out,
	      struct error *error);

/*
 * The same with this machine's files as the source. A module is read from its path if the file
 * there has its build id, or else from spare_dir/BUILD_ID; spare_dir may be NULL. A module that
 * cannot be read is logged and left unnamed.
 */
int symbolize_local(const struct profile *in, const char *spare_dir,
		    const struct symbol_options *options, struct profile **out,
		    struct error *error);

/* The tables that earlier calls have read. All zeros is empty. */
struct local_tables {
	LIST(struct address_table *) tables; /* NULL for a build without symbols */
	struct idmap by_build;
};

void local_tables_clear(struct local_tables *known);
/* symbolize_local for a series of profiles, which reads each build once. */
int symbolize_local_again(const struct profile *in, const char *spare_dir,
			  const struct symbol_options *options, struct local_tables *known,
			  struct profile **out, struct error *error);
