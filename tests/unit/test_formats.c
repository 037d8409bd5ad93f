#include <string.h>

#include "base/clock.h"
#include "base/compress.h"
#include "profile/folded.h"
#include "profile/formats.h"
#include "profile/pprof.h"
#include "schema/limits.h"
#include "tests/support/mutate.h"
#include "tests/support/unit.h"

#define PERIOD_NS (10 * NS_PER_MS)
#define STACKS "main;parse 7\nmain;serve;write 3\n"
#define PERF_SAMPLE(heading)                                                         \
	heading "\n\tffffffff81000010 do_syscall_64+0x10 ([kernel.kallsyms])\n"      \
		"\t            1135 put+0xc (inlined)\n"                             \
		"\t            1135 A::run(int) const+0xc (/srv/my app (deleted))\n" \
		"\t            1060 [unknown] ([unknown])\n\n"
#define PERF_STACK "[unknown];A::run(int) const;put;do_syscall_64"

static const struct format_options defaults = { .max_bytes = 1 << 20 };

static struct profile *read_bytes(const void *data, size_t size, struct format_options options)
{
	struct profile *profile = NULL;
	struct format_facts facts;
	struct error error;

	if (format_read(data, size, &options, &profile, &facts, &error))
		fail_msg("%s", error.text);
	return profile;
}

static void assert_stacks(const struct profile *profile, const char *expected)
{
	AUTO_CLEAR(buf) struct buf text = {};

	folded_write(profile, &text);
	assert_string_equal(buf_text(&text), expected);
}

static void assert_reads(const char *text, const char *expected)
{
	AUTO(profile) struct profile *profile = read_bytes(text, strlen(text), defaults);

	assert_stacks(profile, expected);
}

static void assert_refused(const char *text, int expected, const char *words)
{
	struct profile *profile = NULL;
	struct format_facts facts;
	struct error error = {};

	assert_int_equal(format_read(text, strlen(text), &defaults, &profile, &facts, &error),
			 expected);
	assert_null(profile);
	if (!strstr(error.text, words))
		fail_msg("'%s' lacks '%s'", error.text, words);
}

static void folded_as_it_is_saved(void **state)
{
	static const char *const spellings[] = {
		STACKS,
		"main;parse 7\r\nmain;serve;write 3",
		"\xef\xbb\xbfmain;parse 7\rmain;serve;write 3\r\032",
		"# by a profiler, version 2\n\n  main;parse\t7  \n\nmain; serve; write 3\n# end\n",
		"Sampling at 49 Hertz... Hit Ctrl-C to end.\n\n" STACKS,
		"Profile of week 12\n\n" STACKS,
		"main;serve;write 1\nmain;parse 7.0\nmain;idle 0\nmain;serve;write; 2\n",
		"app`main;app`parse 7\nmain_[j];serve_[i];write_[k] 3\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
		assert_reads(spellings[i], STACKS);
}

static void folded_names_keep_their_punctuation(void **state)
{
	assert_reads("main;std::map<int, int>::at(int const&) 4\n",
		     "main;std::map<int, int>::at(int const&) 4\n");
	assert_reads("main;<[u8; 32] as Hash>::hash;a[0] 4\n",
		     "main;<[u8: 32] as Hash>::hash;a[0] 4\n");
	assert_reads("Thread 2 5\nmain 1\n", "Thread 2 5\nmain 1\n");
	assert_reads(" 5\n", "[unknown] 5\n");
}

static void marks_become_flags(void **state)
{
	const char *text = "main;put_[i];sys_write_[k] 1";
	AUTO(profile) struct profile *profile = read_bytes(text, strlen(text), defaults);

	assert_int_equal(profile->frames.items[0].flags, 0);
	assert_int_equal(profile->frames.items[1].flags, FRAME_FLAG_INLINED);
	assert_int_equal(profile->frames.items[2].flags, FRAME_FLAG_KERNEL);
}

static void counts_may_be_times(void **state)
{
	const char *text = "main;parse 70000000\nmain;serve;write 30000000\n";
	AUTO(profile)
	struct profile *profile = read_bytes(text, strlen(text),
					     (struct format_options){ 1 << 20, PERIOD_NS, 1 });

	assert_stacks(profile, STACKS);
	assert_int_equal(profile->samples.items[0].count, 7);
}

static void bad_text_is_refused_with_its_line(void **state)
{
	assert_refused("main;a 1\n\nmain;b\n", -EBADMSG, "line 3: 'main;b' does not end in");
	assert_refused("main;a 1\nmain;b -2\n", -EBADMSG, "line 2");
	assert_refused("main;a 1 2\nmain;b 3 4\n", -EBADMSG, "differential");
	assert_refused("main;a 99999999999999999999999\n", -EOVERFLOW, "line 1");
	assert_refused("Dear reader,\nthis is a letter.\n", -EBADMSG, "not pprof, folded stacks");
	assert_refused("PERFILE2h", -EBADMSG, "perf script -i");
	assert_refused("{\"nodes\": 1}", -EBADMSG, "JSON");
	assert_refused("\x1f\x8b\x08", -EBADMSG, "damaged or cut short");
}

static void limits_are_named(void **state)
{
	AUTO_CLEAR(buf) struct buf deep = {}, wordy = {}, packed = {};
	AUTO_FREE char *zeros = xcalloc(defaults.max_bytes + 1, 1);
	struct profile *profile;
	struct format_facts facts;

	for (size_t i = 0; i <= LIMIT_STACK_FRAMES; i++)
		buf_add_text(&deep, "f;");
	buf_add_text(&deep, " 1");
	assert_refused(buf_text(&deep), -EFBIG, "deeper than the limit");
	buf_printf(&wordy, "main;f%0*d 1", LIMIT_NAME_BYTES, 0);
	assert_refused(buf_text(&wordy), -EFBIG, "longer than the limit");
	compress_gzip(zeros, defaults.max_bytes + 1, &packed);
	assert_int_equal(format_read(packed.data, packed.size, &defaults, &profile, &facts, NULL),
			 -EFBIG);
}

static void idle_samples_are_dropped(void **state)
{
	assert_reads("swapper;native_safe_halt 90\nswapper/3;x 1\nstart;cpu_startup_entry;y 5\n"
		     "start;do_idle_[k] 2\nmain;do_idle 4\nswapperd;main 1\n",
		     "main;do_idle 4\nswapperd;main 1\n");
	assert_reads(PERF_SAMPLE("swapper 0 [001] 5.1: 10000000 cpu-clock: ")
			     PERF_SAMPLE("app 7 [000] 5.1: 10000000 cpu-clock: "),
		     PERF_STACK " 1\n");
}

static void perf_script_with_any_fields(void **state)
{
	static const char *const samples[] = {
		PERF_SAMPLE("app  8519  1237.706517:   10101010 cpu-clock:pppH: "),
		PERF_SAMPLE("C2 Thread 1  8519/8520 [003]  1237.706517: cycles: "),
		PERF_SAMPLE("a;b 8519 1237.706517: 250000 cpu_core/cycles:P/: "),
		PERF_SAMPLE("app 8519 cpu-clock: "),
		PERF_SAMPLE("app  8519 "),
		PERF_SAMPLE("# ========\n# captured on: today\n#\napp 8519 1237.7: task-clock:u: "),
		PERF_SAMPLE(
			"Warning:\nProcessed 12 events and lost 1 chunks!\n\napp 1 1.5: cycles: "),
		PERF_SAMPLE("app 1 1.4: PERF_RECORD_COMM exec: app:1/1\napp 1 1.5: cycles: "),
		PERF_SAMPLE("app 1 1.4: 1 page-faults: ") PERF_SAMPLE("app 1 1.5: 9 cycles: "),
	};

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		assert_reads(samples[i], PERF_STACK " 1\n");
	assert_reads("      dd  85  12.98: 1000 cpu-clock:   564d8c7b1135 copy+0xc (/bin/dd)\n"
		     "      dd  85  12.99: 1000 cpu-clock:   564d8c7b1138 copy+0xf (/bin/dd)\n",
		     "copy 2\n");
	assert_reads("app 1 1.5: cycles:\n\t1135 put+0xc\n  s.c:2 (inlined)\n\t1154 main (/app)\n"
		     "  s.c:3\napp 1 1.6: cycles:\n\n",
		     "[unknown] 1\nmain;put 1\n");
}

static int64_t perf_period_ns(const char *header, const char *event, int64_t given_ns)
{
	AUTO_CLEAR(buf) struct buf text = {};

	buf_add_text(&text, header);
	for (int i = 0; i < 20; i++)
		buf_printf(&text, PERF_SAMPLE("app 7 %.6f: 2000000 %s: "), 5 + i * 0.004, event);

	AUTO(profile)
	struct profile *profile = read_bytes(text.data, text.size,
					     (struct format_options){ 1 << 20, given_ns });
	assert_int_equal(profile->samples.items[0].cpu_ns, 20 * profile->period_ns);
	assert_near(profile->duration_ns - profile->period_ns, 76 * NS_PER_MS, 10);
	return profile->period_ns;
}

static void perf_script_finds_the_period(void **state)
{
	const char *header = "# event : name = cycles:P, , { sample_period, sample_freq } = 200, "
			     "disabled = 1, freq = 1\n";

	assert_int_equal(perf_period_ns(header, "cpu-clock", PERIOD_NS), 2 * NS_PER_MS);
	assert_int_equal(perf_period_ns(header, "cycles", PERIOD_NS), PERIOD_NS);
	assert_int_equal(perf_period_ns(header, "cycles", 0), 5 * NS_PER_MS);
	assert_int_equal(perf_period_ns("", "cycles", 0), 4 * NS_PER_MS);
}

static void perf_script_that_is_not_cpu_is_refused(void **state)
{
	assert_refused(PERF_SAMPLE("app 1 [000] 1.5: sched:sched_switch: prev_comm=app"),
		       -EMEDIUMTYPE, "sched:sched_switch, which is not CPU time");
	assert_refused("app 1 1.5: 9 cycles:\napp 1 1.6: 9 cycles:\n", -EBADMSG, "ip and sym");
	assert_refused(PERF_SAMPLE("app 1 1.5: cycles:") "main;work 3\n", -EBADMSG, "line 7");
}

static struct profile *random_profile(struct rng *rng)
{
	static const char *const names[] = { "main",	      "a b",	    "f(int, char)",
					     "\u00e9t\u00e9", "operator[]", "x.y/z.(*T).m",
					     "[unknown]",     "v2" };
	struct profile *profile = profile_new();

	profile->period_ns = PERIOD_NS;
	profile_add_group(profile, &(struct profile_group){});
	for (size_t left = 1 + rng_below(rng, 30); left; left--) {
		uint32_t frames[12];
		size_t depth = 1 + rng_below(rng, ARRAY_SIZE(frames));
		uint64_t count = 1 + rng_below(rng, 1000);

		for (size_t i = 0; i < depth; i++)
			frames[i] = profile_add_named_frame(
				profile, names[rng_below(rng, ARRAY_SIZE(names))]);
		profile_add_sample(profile, 0, frames, depth, count, count * PERIOD_NS);
	}
	return profile;
}

static void write_perf_script(const struct profile *profile, struct buf *out)
{
	LIST_EACH(sample, &profile->samples) {
		const uint32_t *stack = profile_stack(profile, sample);

		for (uint64_t n = 0; n < sample->count % 3 + 1; n++) {
			buf_add_text(out, "app 7 5.25: 10000000 cpu-clock:\n");
			for (size_t i = sample->depth; i--;)
				buf_printf(out, "\t    4a0 %s+0x1f (/bin/app)\n",
					   profile_text(profile,
							profile->frames.items[stack[i]].name));
		}
	}
}

static void every_format_reads_back_what_was_written(void **state)
{
	for (uint64_t seed = 0; seed < 200; seed++) {
		AUTO(profile) struct profile *profile = random_profile(&(struct rng){ seed });
		AUTO_CLEAR(buf) struct buf folded = {}, plain = {}, packed = {};

		if (seed % 3 == 2) {
			write_perf_script(profile, &plain);
			LIST_EACH(sample, &profile->samples)
				sample->cpu_ns = (sample->count % 3 + 1) * PERIOD_NS;
		} else {
			(seed % 3 ? folded_write : pprof_encode)(profile, &plain);
		}
		folded_write(profile, &folded);
		if (seed % 5 == 0)
			compress_gzip(plain.data, plain.size, &packed);
		else if (seed % 5 == 1)
			compress_zstd(plain.data, plain.size, 1, &packed);
		else
			buf_add(&packed, plain.data, plain.size);

		AUTO(profile) struct profile *read = read_bytes(packed.data, packed.size, defaults);
		assert_stacks(read, buf_text(&folded));
	}
}

static void utf16_reads_like_utf8(void **state)
{
	for (int form = 0; form < 4; form++) {
		AUTO_CLEAR(buf) struct buf wide = {};
		bool big_endian = form & 1;

		if (form & 2)
			buf_add(&wide, big_endian ? "\xfe\xff" : "\xff\xfe", 2);
		for (const char *c = STACKS; *c; c++)
			buf_add(&wide, (char[]){ 0, *c, 0 } + !big_endian, 2);

		AUTO(profile) struct profile *profile = read_bytes(wide.data, wide.size, defaults);
		assert_stacks(profile, STACKS);
	}
}

static void written_counts_add_up_to_the_cpu_time(void **state)
{
	AUTO(profile) struct profile *profile = profile_new();

	profile->period_ns = PERIOD_NS;
	for (const char *name = "abcde"; *name; name++) {
		uint32_t frame = profile_add_named_frame(profile, (char[]){ *name, 0 });

		profile_add_sample(profile, 0, &frame, 1, 1, PERIOD_NS * 14 / 10);
	}
	assert_stacks(profile, "a 1\nb 2\nc 1\nd 2\ne 1\n");
}

static void assert_well_formed(const struct profile *profile)
{
	uint64_t total_ns = 0;

	LIST_EACH(frame, &profile->stack_frames)
		assert_true(*frame < profile->frames.count);
	LIST_EACH(sample, &profile->samples) {
		assert_true(sample->group < profile->groups.count);
		assert_true(sample->first + sample->depth <= profile->stack_frames.count);
		assert_in_range(sample->cpu_ns, 0, LIMIT_PROFILE_CPU_NS - total_ns);
		total_ns += sample->cpu_ns;
	}
}

static void damaged_input_is_read_or_refused(void **state)
{
	size_t read = 0, refused = 0;

	for (uint64_t seed = 0; seed < 9000; seed++) {
		struct rng rng = { seed };
		AUTO(profile) struct profile *original = random_profile(&rng), *profile = NULL;
		AUTO_CLEAR(buf) struct buf good = {};
		struct format_facts facts;
		struct error error = {};
		size_t size;

		if (seed % 3 == 2)
			buf_add_text(&good,
				     PERF_SAMPLE("app 7/8 [001] 5.25: 1000 cpu-clock:p: ")
					     PERF_SAMPLE("app 7/8 [001] 5.5: 1000 cpu-clock:p: "));
		else
			(seed % 3 ? folded_write : pprof_encode)(original, &good);
		AUTO_FREE uint8_t *bad = mutate_copy(good.data, good.size, &rng, &size);

		if (format_read(bad, size, &defaults, &profile, &facts, &error)) {
			assert_true(*error.text && !profile);
			refused++;
		} else {
			assert_well_formed(profile);
			read++;
		}
	}
	assert_true(read > 500 && refused > 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(folded_as_it_is_saved),
		cmocka_unit_test(folded_names_keep_their_punctuation),
		cmocka_unit_test(marks_become_flags),
		cmocka_unit_test(counts_may_be_times),
		cmocka_unit_test(bad_text_is_refused_with_its_line),
		cmocka_unit_test(limits_are_named),
		cmocka_unit_test(idle_samples_are_dropped),
		cmocka_unit_test(perf_script_with_any_fields),
		cmocka_unit_test(perf_script_finds_the_period),
		cmocka_unit_test(perf_script_that_is_not_cpu_is_refused),
		cmocka_unit_test(every_format_reads_back_what_was_written),
		cmocka_unit_test(utf16_reads_like_utf8),
		cmocka_unit_test(written_counts_add_up_to_the_cpu_time),
		cmocka_unit_test(damaged_input_is_read_or_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
