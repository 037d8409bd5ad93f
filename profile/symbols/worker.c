#include "profile/symbols/worker.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "schema/limits.h"

#define CANCEL_CHECK_MS 100
#define CHUNK_BYTES (64u << 10)
/* A browser's table is about 30 MB. */
#define MAX_TABLE_BYTES (512u << 20)
/* The worker died of, or over, what it read. */
#define WORKER_DIED (-ECHILD)

/* Ends with NULL once it is complete. */
struct words {
	char **items;
	size_t count, capacity;
};

static void words_clear(struct words *words)
{
	LIST_EACH(word, words)
		free(*word);
	free(words->items);
}

static void make_arguments(const struct symbol_options *options, const struct worker_job *job,
			   bool skip_dwarf, struct words *out)
{
	*LIST_ADD(out) = xstrdup("stackshift");
	*LIST_ADD(out) = xstrdup("symbol-worker");
	*LIST_ADD(out) = xasprintf("--build-id=%s", job->build_id);
	*LIST_ADD(out) = xasprintf("--memory=%" PRIu64, options->memory_bytes);
	if (job->fd < 0)
		*LIST_ADD(out) = xstrdup("--search");
	if (job->path)
		*LIST_ADD(out) = xasprintf("--path=%s", job->path);
	if (options->debug_dir)
		*LIST_ADD(out) = xasprintf("--debug-dir=%s", options->debug_dir);
	if (skip_dwarf)
		*LIST_ADD(out) = xstrdup("--skip-dwarf");
	LIST_ADD(out);
}

/* The servers are not an argument, since a URL may hold a password. Inherited ones do not count. */
static void make_environment(const struct symbol_options *options, const struct worker_job *job,
			     bool skip_dwarf, struct words *out)
{
	/* It may have been the download that took too long. */
	if (options->debuginfod && (!skip_dwarf || job->fd < 0))
		*LIST_ADD(out) = xasprintf("DEBUGINFOD_URLS=%s", options->debuginfod);
	if (job->download_dir)
		*LIST_ADD(out) = xasprintf("DEBUGINFOD_CACHE_PATH=%s", job->download_dir);
	*LIST_ADD(out) = xasprintf("DEBUGINFOD_MAXSIZE=%" PRIu64, LIMIT_BINARY_BYTES);
	for (char **entry = environ; *entry; entry++)
		if (!text_starts_with(*entry, "DEBUGINFOD_URLS="))
			*LIST_ADD(out) = xstrdup(*entry);
	LIST_ADD(out);
}

/* `descriptors` are the child's 1, 2 and 3. Returns its process id or a negative errno. */
static pid_t spawn(const struct symbol_options *options, const struct worker_job *job,
		   bool skip_dwarf, const int descriptors[3])
{
	AUTO_CLEAR(words) struct words arguments = {}, environment = {};
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t no_signals;
	pid_t pid;

	make_arguments(options, job, skip_dwarf, &arguments);
	make_environment(options, job, skip_dwarf, &environment);
	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < 3 && descriptors[i] >= 0; i++)
		posix_spawn_file_actions_adddup2(&actions, descriptors[i], i + 1);
	posix_spawn_file_actions_addclosefrom_np(&actions, WORKER_FILE_FD + 1);
	sigemptyset(&no_signals);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &no_signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

	int err = posix_spawn(&pid, options->program ?: "/proc/self/exe", &actions, &attributes,
			      arguments.items, environment.items);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return err ? -err : pid;
}

/* Reads until the worker closes its output, as it does by ending. */
static int collect(const struct symbol_options *options, const struct worker_job *job, int fd,
		   struct buf *out, struct error *error)
{
	int64_t start_ns = clock_monotonic_ns();

	while (!job->cancel || !*job->cancel) {
		if ((clock_monotonic_ns() - start_ns) / NS_PER_S >= options->timeout_s)
			return error_set(error, WORKER_DIED,
					 "reading it took over %" PRId64 " s (--symbols-timeout)",
					 options->timeout_s);
		if (out->size > MAX_TABLE_BYTES)
			return error_set(error, WORKER_DIED, "it has too many functions");
		if (poll(&(struct pollfd){ fd, POLLIN }, 1, CANCEL_CHECK_MS) <= 0)
			continue;

		ssize_t got = read(fd, buf_reserve(out, CHUNK_BYTES), CHUNK_BYTES);
		if (!got)
			return 0;
		if (got < 0 && errno != EINTR)
			return error_from_errno(error, "cannot hear from the symbol worker");
		out->size += MAX(got, 0);
	}
	return error_set(error, -ECANCELED, "cancelled");
}

static int judge(int status, int message_fd, struct error *error)
{
	char message[256] = "";
	int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
	int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;

	if (pread(message_fd, message, sizeof(message) - 1, 0) > 0)
		text_trim(message);
	if (!code)
		return error_set(error, 0, "%s", message);
	if (code == WORKER_EXIT_NOT_FOUND || code == WORKER_EXIT_NOT_ELF)
		return error_set(error, code == WORKER_EXIT_NOT_ELF ? -ENOEXEC : -ENOENT, "%s",
				 message);
	if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGKILL)
		return error_set(error, -EINTR, "the symbol worker was ended from outside (%s)",
				 strsignal(signal));
	return error_set(error, WORKER_DIED,
			 "it is damaged, or needs more than --symbols-memory (%s)",
			 *message || !signal ? message : strsignal(signal));
}

static int run(const struct symbol_options *options, const struct worker_job *job, bool skip_dwarf,
	       struct address_table **out, struct error *error)
{
	AUTO_CLOSE int message_fd = memfd_create("symbol-worker", MFD_CLOEXEC);
	AUTO_CLEAR(buf) struct buf output = {};
	int ends[2], status = 0;

	if (message_fd < 0 || pipe2(ends, O_CLOEXEC))
		return error_from_errno(error, "cannot start the symbol worker");

	AUTO_CLOSE int output_fd = ends[0];
	pid_t pid = spawn(options, job, skip_dwarf, (int[]){ ends[1], message_fd, job->fd });
	close(ends[1]);
	if (pid < 0)
		return error_set(error, -EAGAIN, "cannot start the symbol worker: %s",
				 strerror(-pid));

	int err = collect(options, job, output_fd, &output, error);
	if (err)
		kill(pid, SIGKILL);
	while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
		;
	err = err ?: judge(status, message_fd, error);
	if (!err && address_table_decode(output.data, output.size, out, error))
		return WORKER_DIED;
	return err;
}

int worker_read(const struct symbol_options *options, const struct worker_job *job,
		struct address_table **out, struct error *error)
{
	struct error first = {};
	int err = run(options, job, false, out, &first);

	if (err == WORKER_DIED)
		err = run(options, job, true, out, error);
	else if (err)
		error_format(error, "%s", first.text);
	if (!err && *first.text && (*out)->level < TABLE_SOURCE)
		log_warn("%s is named without its debug information: %s",
			 job->path ?: job->build_id, first.text);
	return err == WORKER_DIED ? -ENOEXEC : err;
}

int worker_read_path(const struct symbol_options *options, struct worker_job job,
		     char build_id[BUILD_ID_TEXT_SIZE], struct address_table **out,
		     struct error *error)
{
	AUTO_CLOSE int fd = open(job.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return error_from_errno(error, "cannot open %s", job.path);
	if (!S_ISREG(status.st_mode))
		return error_set(error, -ENOEXEC, "%s is not a regular file", job.path);
	if ((uint64_t)status.st_size > LIMIT_BINARY_BYTES)
		return error_set(error, -EFBIG, "%s is larger than the limit of %" PRIu64 " GiB",
				 job.path, LIMIT_BINARY_BYTES >> 30);
	job.fd = fd;
	job.build_id = build_id;

	int err = build_id_read(fd, build_id, error) ?: worker_read(options, &job, out, error);
	return err ? error_wrap(error, err, "%s", job.path) : 0;
}
