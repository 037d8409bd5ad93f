/*
 * Reads a binary in a child process, with limits on memory and time.
 *
 * The child is `stackshift symbol-worker`. It has the file as descriptor WORKER_FILE_FD, writes an
 * address table to standard output, and says on standard error why it failed, or why it left out
 * the debug information.
 */
#pragma once

#include "profile/symbols/address_table.h"
#include "profile/symbols/build_id.h"
#include "profile/symbols/options.h"

#define WORKER_FILE_FD 3
#define WORKER_EXIT_NOT_FOUND 10
#define WORKER_EXIT_NOT_ELF 11

struct worker_job {
	int fd; /* the binary or its debug file; -1 to look for both */
	const char *build_id;
	const char *path;	    /* of a local file, whose links are followed; or NULL */
	const char *download_dir;   /* for debuginfod; NULL for the user's own cache */
	const _Atomic bool *cancel; /* may be NULL */
};

/*
 * If the debug information is too much or too damaged, logs that and settles for the symbols.
 * -ENOEXEC if the file is at fault, -ENOENT if none was found; other errors are worth a retry.
 */
int worker_read(const struct symbol_options *options, const struct worker_job *job,
		struct address_table **out, struct error *error);
/* The same for the file at job.path. Sets the job's descriptor and build id itself. */
int worker_read_path(const struct symbol_options *options, struct worker_job job,
		     char build_id[BUILD_ID_TEXT_SIZE], struct address_table **out,
		     struct error *error);
