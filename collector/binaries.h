/*
 * The collector's knowledge of binaries. Each is turned once, by a child process with limits on
 * memory and time, into an address table in the store; the tables in use are cached.
 *
 * One struct binaries serves all threads, each of which passes its own store handle.
 */
#pragma once

#include "profile/naming.h"
#include "profile/symbols/build_id.h"
#include "profile/symbols/options.h"
#include "store/store.h"

struct binaries;

/* The strings in options must outlive the result. NULL gives the defaults of symbol_settings. */
struct binaries *binaries_new(const struct symbol_options *options);
void binaries_free(struct binaries *binaries);
DEFINE_AUTO(binaries, struct binaries, binaries_free)

/* Whether an agent should upload this build. -EINVAL if build_id is not one. */
int binaries_wanted(struct store *store, const char *build_id, bool *wanted, struct error *error);

/*
 * A file without a name in the store's cache folder, to write an upload to. The caller closes it.
 */
int binaries_open_upload(struct store *store, int *fd, struct error *error);

/*
 * Takes the zstd-compressed binary or debug file that is in fd, whatever its position, and names
 * what was unnamed in earlier data. This may take minutes; two files are read at a time, and other
 * callers wait. The sender is at fault for -EINVAL (the build id is malformed or not the file's),
 * -EBADMSG (not zstd), -EFBIG and -ENOEXEC (not ELF, or unreadable); other errors are worth a
 * retry. A build whose own file proved unreadable is not wanted again.
 */
int binaries_add_upload(struct binaries *binaries, struct store *store, const char *build_id,
			int fd, struct error *error);
/* The same for a local, uncompressed file, whose debug link is followed. Gives its build id. */
int binaries_add_file(struct binaries *binaries, struct store *store, const char *path,
		      char build_id[BUILD_ID_TEXT_SIZE], struct error *error);

/* naming_new() with the stored tables as its source. Call it outside any write to the store. */
int binaries_name(struct binaries *binaries, struct store *store, const struct profile *in,
		  struct naming **out, struct error *error);
