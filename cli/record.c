#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>

#include "base/compress.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/recording.h"
#include "profile/folded.h"
#include "profile/pprof.h"
#include "schema/wire.h"

enum format { FORMAT_PPROF, FORMAT_FOLDED, FORMAT_BY_NAME };

struct options {
	struct recording_options recording;
	const char *output;
	enum format format;
};

static const struct usage usage = {
	"stackshift record [OPTION...] -o FILE -- COMMAND...",
	"Samples a command and its descendants, or a running process, and writes named stacks with\n"
	"inlined frames expanded. Needs the agent's privileges. Ctrl-C ends it and keeps the profile.\n",
	"  sudo stackshift record -o build.pprof -- make -j8\n"
	"  sudo stackshift record --pid 4242 --duration 30s --format folded -o server.folded\n",
};

static int parse_format(const char *text, void *field, struct error *error)
{
	int choice = parse_choice(text, (const char *const[]){ "pprof", "folded", NULL }, error);

	if (choice >= 0)
		*(enum format *)field = choice;
	return MIN(choice, 0);
}

#define FIELD(name) offsetof(struct options, name)
static const struct setting settings[] = {
	{ "output", parse_text, FIELD(output), NULL, "the profile to write; - is standard output",
	  "FILE", 'o', true },
	{ "format", parse_format, FIELD(format), NULL,
	  "pprof, or folded as for .folded, .collapsed, .txt", "FORMAT" },
	{ "hz", parse_number, FIELD(recording.sampling.hz), "99",
	  "samples a second on each busy CPU" },
	{ "pid", parse_count, FIELD(recording.pid), NULL, "sample this process, not a command" },
	{ "duration", parse_duration, FIELD(recording.duration_s), NULL,
	  "with --pid, stop after this long" },
	{ "runtime-flags", parse_flag, FIELD(recording.sampling.gives_runtime_flags), "yes",
	  "start Node and the JVM with the flags that name their functions" },
	{ "allow-unsafe-kernel", parse_flag, FIELD(recording.sampling.allow_unsafe_kernel), NULL,
	  "run on a kernel version that sampling can freeze" },
	{},
};

static enum format format_of(const struct options *options)
{
	static const char *const endings[] = { ".folded", ".collapsed", ".txt" };

	if (options->format != FORMAT_BY_NAME)
		return options->format;
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (text_ends_with(options->output, endings[i]))
			return FORMAT_FOLDED;
	return FORMAT_PPROF;
}

static int write_profile(const struct profile *profile, enum format format,
			 struct file_draft *draft, struct error *error)
{
	AUTO_CLEAR(buf) struct buf plain = {}, bytes = {};

	if (format == FORMAT_FOLDED) {
		folded_write(profile, &bytes);
	} else {
		pprof_encode(profile, &plain);
		compress_gzip(plain.data, plain.size, &bytes);
	}
	if (bytes.size)
		fwrite(bytes.data, bytes.size, 1, draft->stream);
	return file_draft_publish(draft, error);
}

static void report(const struct profile *profile, const char *path)
{
	uint64_t count = 0, lost = profile_counter(profile, WIRE_COUNTER_LOST);
	uint64_t cut = profile_counter(profile, WIRE_COUNTER_TRUNCATED) +
		       profile_counter(profile, WIRE_COUNTER_INCOMPLETE);
	double cpu_s = 0;

	LIST_EACH(sample, &profile->samples) {
		count += sample->count;
		cpu_s += (double)sample->cpu_ns / 1e9;
	}
	log_info("wrote %" PRIu64 " samples, %.2f s of CPU time, to %s; %" PRIu64
		 " do not reach the root",
		 count, cpu_s, path, cut);
	if (lost)
		log_warn("%" PRIu64 " more samples were lost; try a lower --hz", lost);
	if (profile_counter(profile, WIRE_COUNTER_RUNTIME_WITHOUT_FLAGS))
		log_warn("Node or a JVM wrote no perf map, so its functions have no names; "
			 "docs/runtimes.md has the flags to start it with");
	if (profile_counter(profile, WIRE_COUNTER_RUNTIME_UNSUPPORTED))
		log_warn(
			"this version or build of Python cannot be read, so it shows native frames");
	if (!count)
		log_warn("too little CPU time was used to be sampled; try a higher --hz");
}

static int run(int argc, char **argv, struct command_line *line, struct error *error)
{
	struct options options = { .format = FORMAT_BY_NAME };
	const struct setting_group groups[] = {
		{ settings, &options }, { symbol_settings, &options.recording.sampling.symbols }, {}
	};
	AUTO_CLEAR(file_draft) struct file_draft draft = {};
	AUTO(profile) struct profile *profile = NULL;
	int status;

	int err = command_parse(&usage, groups, 0, ANY_NUMBER, argc, argv, line, error);
	if (err)
		return err;
	if (!line->arguments.count == !options.recording.pid)
		return error_set(error, -EINVAL, "give either a command after -- or --pid N");
	if (options.recording.duration_s && !options.recording.pid)
		return error_set(error, -EINVAL,
				 "--duration goes with --pid; for a command, use timeout");
	options.recording.sampling.gives_runtime_flags &= !options.recording.pid;
	if (line->arguments.count) {
		LIST_ADD(&line->arguments);
		options.recording.command = (char *const *)line->arguments.items;
	}

	err = file_draft_open(&draft, options.output, 0644, error);
	if (!err)
		err = recording_make(&options.recording, &profile, &status, error);
	if (!err)
		err = write_profile(profile, format_of(&options), &draft, error);
	if (err)
		return err;
	report(profile, options.output);
	if (WIFSIGNALED(status))
		return log_fail(EXIT_ERROR, "the command was ended by a signal: %s",
				strsignal(WTERMSIG(status)));
	return status ? log_fail(EXIT_ERROR, "the command failed with status %d",
				 WEXITSTATUS(status)) :
			EXIT_OK;
}

COMMAND("record", GROUP_DATA_IN, "sample one command and write its profile", run);
