#include "agent/doctor/trial.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/profiler.h"
#include "base/clock.h"

#define TRIAL_HZ 99
#define TRIAL_STACK_BYTES (128u << 10)
#define ENOUGH_SAMPLES 10
/* A crowded or emulated machine gets this many seconds to produce them. */
#define MAX_SECONDS 20

static pid_t start_subject(void)
{
	pid_t parent = getpid(), child = fork();

	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() == parent)
		for (volatile uint64_t turns = 0; turns < UINT64_MAX; turns++)
			continue;
	_exit(EXIT_SUCCESS);
}

static void discard_window(struct destination *destination, const struct buf *window)
{
}

static bool close_nothing(struct destination *destination)
{
	return true;
}

static int sample(const struct profiler_options *options, struct writer *writer,
		  struct metrics *metrics, struct error *error)
{
	AUTO(profiler) struct profiler *profiler = NULL;
	int err = profiler_new(options, writer, metrics, &profiler, error);

	if (err)
		return err;
	for (int second = 0;
	     second < MAX_SECONDS && metrics->values[METRIC_SAMPLES] < ENOUGH_SAMPLES; second++)
		profiler_run(profiler, -1, clock_monotonic_ns() + NS_PER_S);
	profiler_finish(profiler);
	return 0;
}

/* The options are the trial's own, so no setting can widen its scope. */
static int sample_subject(pid_t subject, bool allow_unsafe_kernel, struct metrics *metrics,
			  struct error *error)
{
	AUTO_FREE char *pid = xasprintf("%d", subject);
	const struct profiler_options options = {
		.sampler = { .scope.pids = { (const char *[]){ pid }, 1 },
			     .hz = TRIAL_HZ,
			     .stack_bytes = TRIAL_STACK_BYTES,
			     .allow_unsafe_kernel = allow_unsafe_kernel },
		.host = "trial",
		.window_s = MAX_SECONDS,
		.cpu_budget = 1,
	};
	struct destination nowhere = { .add_window = discard_window, .close = close_nothing };
	struct writer *writer = writer_new(&nowhere, false, metrics);
	int err = sample(&options, writer, metrics, error);

	writer_close(writer);
	return err;
}

static void judge(const struct metrics *metrics, struct checkup *checkup)
{
	uint64_t samples = metrics->values[METRIC_SAMPLES];
	uint64_t whole = samples - metrics->values[METRIC_SAMPLES_INCOMPLETE] -
			 metrics->values[METRIC_SAMPLES_TRUNCATED];

	if (!samples)
		checkup_add(
			checkup, "trial", VERDICT_FAILED,
			"check that `perf record -e cpu-clock` gets samples here; some sandboxes "
			"have no working perf timer",
			"a busy child process gave no sample in %d s", MAX_SECONDS);
	else if (whole < samples / 2)
		checkup_add(
			checkup, "trial", VERDICT_FAILED,
			"mount /proc for the agent's pid namespace, and let no security module keep it "
			"from reading other processes",
			"only %" PRIu64 " of %" PRIu64 " stacks could be unwound", whole, samples);
	else
		checkup_pass(checkup, "trial",
			     "%" PRIu64 " samples of a child process, %" PRIu64
			     " with whole stacks",
			     samples, whole);
}

void trial_check(bool allow_unsafe_kernel, struct checkup *checkup)
{
	struct metrics metrics = {};
	struct error error;
	pid_t subject = start_subject();

	if (subject < 0) {
		checkup_add(checkup, "trial", VERDICT_FAILED, "raise the limit on processes",
			    "cannot start a child process: %s", strerror(errno));
		return;
	}

	int err = sample_subject(subject, allow_unsafe_kernel, &metrics, &error);
	kill(subject, SIGKILL);
	waitpid(subject, NULL, 0);
	if (!err) {
		judge(&metrics, checkup);
		return;
	}

	/* The sampler's errors read "CAUSE: REMEDY". */
	char *remedy = strstr(error.text, "): ");
	checkup_add(checkup, "trial", VERDICT_FAILED,
		    remedy ? remedy + strlen("): ") :
			     "run the doctor with --verbose for the details",
		    "%.*s", remedy ? (int)(remedy + 1 - error.text) : INT_MAX, error.text);
}
