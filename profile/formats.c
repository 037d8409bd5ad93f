#include "profile/formats.h"

#include <string.h>

#include "base/clock.h"
#include "base/compress.h"
#include "base/text.h"
#include "profile/folded.h"
#include "profile/perf_script.h"
#include "profile/pprof.h"

#define ASSUMED_PERIOD_NS (NS_PER_S / FORMAT_ASSUMED_HZ)
#define SNIFFED_BYTES 4096
#define NOT_A_PROFILE "not pprof, folded stacks or perf script text"

/* Files that are easily mistaken for ones that can be read. */
static const struct lookalike {
	const char *start, *advice;
} lookalikes[] = {
	{ "PERFILE2", "this is perf's own file; import the output of `perf script -i FILE`" },
	{ "\177ELF", "this is a program, not a profile; see `stackshift release add --binary`" },
	{ "PK\3\4", "this is a zip archive or a workbook; unpack it first" },
	{ "\3757zXZ", "xz is not supported; expand it first, or use gzip or zstd" },
	{ "BZh9", "bzip2 is not supported; expand it first, or use gzip or zstd" },
	{ "<?xml", "this is XML or a drawn flame graph; import the stacks that it was made from" },
	{ "<!DOCTYPE", "this is a web page, " NOT_A_PROFILE },
	{ "{\"", "this is JSON, " NOT_A_PROFILE },
	{ "{\n", "this is JSON, " NOT_A_PROFILE },
	{ "heap profile:", "this is a heap profile, not CPU time" },
	{ "goroutine profile:", "this is a goroutine profile, not CPU time" },
	{ "path,time,", "this is a manifest; give it with --manifest" },
};

static int refuse_lookalike(const void *data, size_t size, struct error *error)
{
	for (size_t i = 0; i < ARRAY_SIZE(lookalikes); i++) {
		size_t length = strlen(lookalikes[i].start);

		if (size >= length && !memcmp(data, lookalikes[i].start, length))
			return error_set(error, -EBADMSG, "%s", lookalikes[i].advice);
	}
	return 0;
}

/* Protobuf's tags and lengths are control characters; text has at most a stray one. */
static bool is_binary(const void *data, size_t size)
{
	AUTO_FREE char *text = text_decode(data, MIN(size, SNIFFED_BYTES));
	size_t controls = 0, length = 0;

	for (; text[length]; length++)
		controls += (unsigned char)text[length] < ' ' &&
			    !strchr("\t\n\f\033", text[length]);
	return controls > 1 + length / 1000;
}

static int read_pprof(const void *data, size_t size, const struct format_options *options,
		      struct profile **out, struct format_facts *facts, struct error *error)
{
	int64_t period_ns = options->period_ns ? options->period_ns : ASSUMED_PERIOD_NS;

	*facts = (struct format_facts){ FORMAT_PPROF };
	return pprof_decode(data, size, period_ns, out, error);
}

static int read_text(const void *data, size_t size, const struct format_options *options,
		     struct profile **out, struct format_facts *facts, struct error *error)
{
	int64_t period_ns = options->period_ns ? options->period_ns : ASSUMED_PERIOD_NS;
	AUTO_FREE char *text = text_decode(data, size);
	size_t length = strlen(text);

	/* DOS tools end a file with SUB, which is also what NULs of padding have become. */
	while (length && strchr("\n\032", text[length - 1]))
		text[--length] = 0;
	*facts = (struct format_facts){ FORMAT_FOLDED };
	if (!perf_script_recognise(text)) {
		int err = folded_read(text, options->unit_ns ? options->unit_ns : period_ns,
				      period_ns, out, error);

		facts->is_rate_assumed = !options->period_ns;
		return err == -ENOMSG ? error_wrap(error, -EBADMSG, NOT_A_PROFILE) : err;
	}

	facts->format = FORMAT_PERF_SCRIPT;
	int err = perf_script_read(text, options->period_ns, out, error);
	if (err || (*out)->period_ns)
		return err;
	facts->is_rate_assumed = true;
	(*out)->period_ns = period_ns;
	LIST_EACH(sample, &(*out)->samples)
		sample->cpu_ns = sample->count * (uint64_t)period_ns;
	return 0;
}

static bool is_listed(const char *name, const char *const *list)
{
	for (; *list; list++)
		if (!strcmp(name, *list))
			return true;
	return false;
}

/* Frames under which a CPU has nothing to do: Linux's idle loop, and V8's. */
static bool is_idle_frame(const struct profile *profile, const struct profile_frame *frame)
{
	static const char *const unmistakable[] = { "cpu_startup_entry", "cpuidle_idle_call",
						    "default_idle_call", "(idle)", NULL };
	static const char *const in_kernel[] = { "do_idle",	  "cpu_idle",	"default_idle",
						 "arch_cpu_idle", "intel_idle", "poll_idle",
						 "mwait_idle",	  NULL };
	const char *name = profile_text(profile, frame->name);

	return is_listed(name, unmistakable) ||
	       ((frame->flags & FRAME_FLAG_KERNEL) && is_listed(name, in_kernel));
}

/* Collapsers put the command first: swapper, swapper/3, or swapper-0/0 with its ids. */
static bool is_idle_task(const char *root)
{
	size_t name = strcspn(root, "/-");

	return name == strlen("swapper") && text_starts_with(root, "swapper") &&
	       !root[name + strspn(root + name, "0123456789/-?")];
}

void format_drop_idle(struct profile *profile)
{
	AUTO_FREE bool *idle_frames = xcalloc(profile->frames.count, sizeof(*idle_frames));
	size_t kept = 0;

	for (size_t i = 0; i < profile->frames.count; i++)
		idle_frames[i] = is_idle_frame(profile, &profile->frames.items[i]);
	LIST_EACH(sample, &profile->samples) {
		const uint32_t *stack = profile_stack(profile, sample);
		bool is_idle = stack && is_idle_task(profile_text(
						profile, profile->frames.items[stack[0]].name));

		for (size_t i = 0; i < sample->depth; i++)
			is_idle |= idle_frames[stack[i]];
		if (!is_idle)
			profile->samples.items[kept++] = *sample;
	}
	/* The index holds positions, which have moved. */
	if (kept < profile->samples.count)
		idmap_clear(&profile->sample_index);
	profile->samples.count = kept;
}

static int read_plain(const void *data, size_t size, const struct format_options *options,
		      struct profile **out, struct format_facts *facts, struct error *error)
{
	int err = refuse_lookalike(data, size, error);

	if (err)
		return err;
	if (is_binary(data, size))
		return read_pprof(data, size, options, out, facts, error);
	/* A pprof file may open with its strings, which read like text; the first has length 0. */
	if (size && memchr(data, 0, size)) {
		err = read_pprof(data, size, options, out, facts, error);
		if (err != -EBADMSG)
			return err;
	}
	return read_text(data, size, options, out, facts, error);
}

int format_read(const void *data, size_t size, const struct format_options *options,
		struct profile **out, struct format_facts *facts, struct error *error)
{
	AUTO_CLEAR(buf) struct buf expanded = {};
	int err = 0;

	if (compress_recognise(data, size)) {
		err = compress_expand(data, size, options->max_bytes, &expanded);
		data = buf_text(&expanded);
		size = expanded.size;
	}
	if (err == -EFBIG)
		return error_set(error, err, "it expands to more than the limit of %zu bytes",
				 options->max_bytes);
	if (err)
		return error_set(error, err, "the compressed data is damaged or cut short");
	err = read_plain(data, size, options, out, facts, error);
	if (!err)
		format_drop_idle(*out);
	return err;
}
