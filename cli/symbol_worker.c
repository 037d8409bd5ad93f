/* The child's side of profile/symbols/worker.h. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/command.h"
#include "profile/symbols/binary_reader.h"
#include "profile/symbols/build_id.h"
#include "profile/symbols/worker.h"

/* Taking in windows comes before reading binaries. */
#define NICENESS 5

struct options {
	struct binary_source source;
	uint64_t memory_bytes;
	bool search;
};

#define FIELD(member) offsetof(struct options, member)

static const struct setting settings[] = {
	{ "build-id", parse_text, FIELD(source.build_id), NULL, "of the file", .required = true },
	{ "memory", parse_bytes, FIELD(memory_bytes), NULL, "to allocate at most",
	  .required = true },
	{ "search", parse_flag, FIELD(search), NULL, "no file is given: look for one" },
	{ "path", parse_text, FIELD(source.search.path), NULL, "follow links from here" },
	{ "debug-dir", parse_text, FIELD(source.search.debug_dir), NULL, "installed debug files" },
	{ "skip-dwarf", parse_flag, FIELD(source.skip_dwarf), NULL, "read only the symbols" },
	{}
};

static const struct usage usage = {
	"stackshift symbol-worker --build-id ID --memory SIZE [OPTION...] 3<FILE",
	"Turns a binary into an address table. Other commands start this; it is not for scripts.\n",
	"  stackshift symbols ./server\n",
};

/* What the process has taken so far. Under a sanitizer it is terabytes. */
static uint64_t data_bytes(void)
{
	AUTO_CLEAR(buf) struct buf status = {};
	const char *line = NULL;

	if (!file_read("/proc/self/status", 1 << 20, &status, NULL))
		line = strstr(buf_text(&status), "VmData:");
	return line ? strtoull(line + strlen("VmData:"), NULL, 10) << 10 : 0;
}

/* The limit on data leaves out the mapped file, whose pages the kernel can drop at will. */
static int confine(uint64_t memory_bytes, struct error *error)
{
	struct rlimit data;

	getrlimit(RLIMIT_DATA, &data);
	data.rlim_cur = data.rlim_max = MIN(data.rlim_cur, data_bytes() + memory_bytes);
	if (setrlimit(RLIMIT_DATA, &data) || setrlimit(RLIMIT_CORE, &(struct rlimit){}) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_PDEATHSIG, SIGKILL))
		return error_from_errno(error, "cannot limit the symbol worker");
	setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), NICENESS));
	return 0;
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	struct address_table *table = NULL;
	struct buf encoded = {};
	struct options options = {};
	const struct setting_group groups[] = { { settings, &options }, {} };
	int err = command_parse(&usage, groups, 0, 0, argc, argv, line, error);

	err = err ?: confine(options.memory_bytes, error);
	if (err)
		return err;
	if (!build_id_is_valid(options.source.build_id))
		return error_set(error, -EINVAL, "the build id is malformed");
	options.source.fd = options.search ? -1 : WORKER_FILE_FD;
	options.source.search.use_debuginfod = getenv("DEBUGINFOD_URLS");
	err = binary_read(&options.source, &table, error);
	fputs(error->text, stderr);
	/*
	 * No exit handlers: libdebuginfod leaks a stream, which a sanitizer would make a failure.
	 */
	if (err)
		_exit(err == -ENOENT ? WORKER_EXIT_NOT_FOUND : WORKER_EXIT_NOT_ELF);
	address_table_encode(table, &encoded);
	_exit(fd_write_all(STDOUT_FILENO, encoded.data, encoded.size) ? EXIT_ERROR : EXIT_OK);
}

COMMAND("symbol-worker", GROUP_HIDDEN, "read one binary's symbols", run);
