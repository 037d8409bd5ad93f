#include "tests/support/unit.h"

#include <string.h>

#include "base/rng.h"
#include "profile/pprof.h"

static struct profile *random_profile(struct rng *rng)
{
	struct profile *profile = profile_new();
	uint32_t module = profile_add_module(profile, "/usr/bin/shop", "ab12");

	profile->host = strtab_add(&profile->strings, "web-1");
	profile->window_id.bytes[3] = 7;
	profile->start_ns = 1767571200000000000;
	profile->duration_ns = 60000000000;
	profile->period_ns = 52631579;
	profile_count(profile, "lost", rng_below(rng, 100));
	for (int i = 0; i < 50; i++) {
		struct profile_group group = {
			.service = strtab_add(&profile->strings, i % 2 ? "shop" : "cart"),
		};
		uint32_t stack[8];
		size_t depth = rng_below(rng, ARRAY_SIZE(stack) + 1);

		for (size_t f = 0; f < depth; f++) {
			struct profile_frame frame = { .module = module,
						       .offset = rng_below(rng, 9) };

			frame.function_start = frame.offset / 2;
			stack[f] = frame.offset < 6 ? profile_add_frame(profile, &frame) :
						      profile_add_named_frame(profile, "schedule");
		}
		profile_add_sample(profile, profile_add_group(profile, &group), stack, depth,
				   1 + rng_below(rng, 9), 10 + rng_below(rng, 1000000000));
	}
	return profile;
}

static char *describe(const struct profile *profile)
{
	struct buf out = {};

	buf_printf(&out, "%s %ld %ld %ld %lu %d\n", profile_text(profile, profile->host),
		   profile->start_ns, profile->duration_ns, profile->period_ns,
		   profile_counter(profile, "lost"), profile->window_id.bytes[3]);
	LIST_EACH(sample, &profile->samples) {
		buf_add_text(&out,
			     profile_text(profile, profile->groups.items[sample->group].service));
		for (size_t i = 0; i < sample->depth; i++) {
			const struct profile_frame *frame =
				&profile->frames.items[profile_stack(profile, sample)[i]];

			buf_printf(&out, ";%s@%u+%lu/%lu", profile_text(profile, frame->name),
				   frame->module, frame->offset, frame->function_start);
		}
		buf_printf(&out, " %lu %lu\n", sample->count, sample->cpu_ns);
	}
	return buf_take_text(&out);
}

static void test_a_window_survives_the_wire(void **state)
{
	struct rng rng = { 1 };

	for (int round = 0; round < 100; round++) {
		AUTO(profile) struct profile *sent = random_profile(&rng);
		AUTO(profile) struct profile *received = NULL;
		AUTO_CLEAR(buf) struct buf wire = {};

		pprof_encode(sent, &wire);
		assert_int_equal(pprof_decode(wire.data, wire.size, 0, &received, NULL), 0);

		AUTO_FREE char *before = describe(sent);
		AUTO_FREE char *after = describe(received);
		assert_string_equal(before, after);
	}
}

static void test_a_newer_wire_version_is_refused(void **state)
{
	AUTO(profile) struct profile *sent = random_profile(&(struct rng){ 2 });
	struct profile *received;
	AUTO_CLEAR(buf) struct buf wire = {};
	struct error error;

	pprof_encode(sent, &wire);
	char *version = memmem(wire.data, wire.size, "version=1", 9);
	version[8] = '2';
	assert_int_equal(pprof_decode(wire.data, wire.size, 0, &received, &error),
			 -EPROTONOSUPPORT);
	assert_non_null(strstr(error.text, "upgrade"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_window_survives_the_wire),
		cmocka_unit_test(test_a_newer_wire_version_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
