#include "detector/experiment/sampling.h"

#include <assert.h>
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compress.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/merge.h"
#include "profile/pprof.h"
#include "schema/limits.h"
#include "schema/wire.h"

#define AGENT_NAME "stackshift-agent"
#define EXIT_CANNOT_RUN 127

/* Returns its status. signal_number may be 0. */
static int end_agent(struct sampling *sampling, int signal_number)
{
	int status = 0;

	if (sampling->agent && !kill(sampling->agent, signal_number))
		TEMP_FAILURE_RETRY(waitpid(sampling->agent, &status, 0));
	sampling->agent = 0;
	return status;
}

void sampling_clear(struct sampling *sampling)
{
	end_agent(sampling, SIGTERM);
	if (sampling->folder)
		file_remove_tree(sampling->folder);
	free(MOVE(sampling->folder));
}

static char **make_arguments(const struct sampling *sampling, const uint64_t *pids, size_t count,
			     int ready_fd)
{
	static char *const fixed[] = { AGENT_NAME,	  "--no-config",
				       "--window=1h",	  "--cpu-budget=100%",
				       "--ring-size=32M", "--stack-size=1M",
				       "--quiet" };
	LIST(char *) arguments = {};

	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		*LIST_ADD(&arguments) = fixed[i];
	*LIST_ADD(&arguments) = xasprintf("--output=%s", sampling->folder);
	*LIST_ADD(&arguments) = xasprintf("--hz=%.17g", sampling->options->hz);
	*LIST_ADD(&arguments) = xasprintf("--ready-fd=%d", ready_fd);
	for (size_t i = 0; i < count; i++)
		*LIST_ADD(&arguments) = xasprintf("--pid=%" PRIu64, pids[i]);
	if (sampling->options->allow_unsafe_kernel)
		*LIST_ADD(&arguments) = "--allow-unsafe-kernel";
	if (sampling->options->gives_runtime_flags)
		*LIST_ADD(&arguments) = "--remove-perf-maps";
	*LIST_ADD(&arguments) = NULL;
	return arguments.items;
}

/* In the child. The agent beside this program comes before one on the PATH. */
__attribute__((noreturn)) static void exec_agent(char **arguments, int complaints_fd)
{
	char *own_path = realpath("/proc/self/exe", NULL);

	/* Ctrl-C is for the command: the agent has to see it out. */
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	/* A service manager that waits for this command must not hear from its agent. */
	unsetenv("NOTIFY_SOCKET");
	if (complaints_fd >= 0)
		dup2(complaints_fd, STDERR_FILENO);
	if (own_path)
		execv(xasprintf("%s/" AGENT_NAME, dirname(own_path)), arguments);
	execvp(AGENT_NAME, arguments);
	_exit(EXIT_CANNOT_RUN);
}

static int explain_refusal(struct sampling *sampling, int complaints_fd, struct error *error)
{
	char text[sizeof(error->text)] = {};

	if (end_agent(sampling, 0) == W_EXITCODE(EXIT_CANNOT_RUN, 0))
		return error_set(error, -ENOTSUP,
				 "cannot find " AGENT_NAME " beside this program or on the PATH");
	if (complaints_fd < 0 || pread(complaints_fd, text, sizeof(text) - 1, 0) <= 0)
		return error_set(error, -ENOTSUP,
				 "nothing was recorded: the agent could not start");

	char *line = strrchr(text_trim(text), '\n') ?: text, *cause = strstr(line, "error: ");
	return error_set(error, -ENOTSUP, "%s", text_trim(cause ? cause + strlen("error:") : line));
}

static int make_folder(struct sampling *sampling, struct error *error)
{
	AUTO_FREE char *folder = xasprintf("%s/stackshift-record-XXXXXX",
					   getenv("TMPDIR") ?: "/tmp");

	if (!mkdtemp(folder))
		return error_from_errno(error, "cannot create %s", folder);
	sampling->folder = MOVE(folder);
	return 0;
}

int sampling_start(struct sampling *sampling, const uint64_t *pids, size_t count,
		   struct error *error)
{
	AUTO_CLOSE int complaints_fd = sampling->is_quiet ? memfd_create("log", MFD_CLOEXEC) : -1;
	int err = make_folder(sampling, error), ready[2];
	char byte;

	/* Without a process to follow, the agent would sample the whole host. */
	assert(count);
	if (err)
		return err;
	if (pipe2(ready, O_CLOEXEC))
		return error_from_errno(error, "cannot make a pipe");
	AUTO_CLOSE int ready_fd = ready[0];
	pid_t child = fork();
	if (!child)
		exec_agent(make_arguments(sampling, pids, count, dup(ready[1])), complaints_fd);
	err = child < 0 ? error_from_errno(error, "cannot start a process") : 0;
	close(ready[1]);
	sampling->agent = MAX(child, 0);
	if (err || read(ready_fd, &byte, 1) == 1)
		return err;
	return explain_refusal(sampling, complaints_fd, error);
}

int sampling_stop(struct sampling *sampling, struct error *error)
{
	if (end_agent(sampling, SIGTERM))
		return error_set(error, -EIO, "the agent failed, so the recording is not whole");
	return 0;
}

static int add_window(const char *path, struct profile *sum, struct error *error)
{
	AUTO_CLEAR(buf) struct buf packed = {}, plain = {};
	AUTO(profile) struct profile *window = NULL;

	int err = file_read(path, LIMIT_WINDOW_BYTES, &packed, error);
	if (err)
		return err;
	if (compress_expand(packed.data, packed.size, LIMIT_WINDOW_EXPANDED_BYTES, &plain))
		return error_set(error, -EBADMSG, "the agent wrote a damaged window");
	err = pprof_decode(plain.data, plain.size, sum->period_ns, &window, error);
	if (!err)
		profile_merge(sum, window);
	return err;
}

DEFINE_AUTO(listing, DIR, closedir)

int sampling_read(const struct sampling *sampling, struct local_tables *tables,
		  struct profile **out, struct error *error)
{
	AUTO_FREE char *binaries = xasprintf("%s/" WIRE_FOLDER_BINARIES, sampling->folder);
	AUTO(profile) struct profile *sum = profile_new();
	AUTO(listing) DIR *listing = opendir(sampling->folder);
	int err = listing ? 0 : error_from_errno(error, "cannot read %s", sampling->folder);

	sum->period_ns = (int64_t)(NS_PER_S / sampling->options->hz);
	for (struct dirent *file; listing && !err && (file = readdir(listing));) {
		AUTO_FREE char *path = xasprintf("%s/%s", sampling->folder, file->d_name);

		if (text_ends_with(path, WIRE_FOLDER_WINDOW_SUFFIX))
			err = add_window(path, sum, error);
	}
	return err   ?:
		       symbolize_local_again(sum, binaries, &sampling->options->symbols, tables,
					     out, error);
}
