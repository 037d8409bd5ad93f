/* The hosts that the tests' own machine cannot be. */
#include <linux/capability.h>
#include <string.h>

#include "agent/doctor/host.h"
#include "tests/support/unit.h"

static const struct host_facts sound = { { 6, 1, 36 }, true, UINT64_MAX, true, 3 };

/* That check, and no other, has that verdict and these words in its fix. */
static void expect(struct host_facts facts, bool allow_unsafe_kernel, const char *name,
		   enum verdict verdict, const char *words)
{
	AUTO_CLEAR(checkup) struct checkup checkup = {};

	assert_int_equal(host_check(&facts, allow_unsafe_kernel, &checkup),
			 verdict != VERDICT_FAILED);
	assert_int_equal(checkup_count(&checkup, VERDICT_OK), checkup.count - 1);
	LIST_EACH(check, &checkup) {
		if (check->verdict == VERDICT_OK)
			continue;
		assert_string_equal(check->name, name);
		assert_int_equal(check->verdict, verdict);
		assert_non_null(strstr(check->fix, words));
	}
}

static void a_kernel_that_can_freeze_rules_out_the_trial_unless_allowed(void **state)
{
	struct host_facts facts = sound;

	facts.version.patch = 35;
	expect(facts, false, "kernel_bug", VERDICT_FAILED, "6.1.36");
	expect(facts, true, "kernel_bug", VERDICT_WARNING, "d319f344561d");
}

static void what_a_kernel_lacks_is_named(void **state)
{
	struct host_facts old = sound, without_btf = sound, without_perf = sound;

	old.version = (struct kernel_version){ 5, 14, 21 };
	expect(old, true, "kernel", VERDICT_FAILED, "5.15");
	without_btf.has_btf = false;
	expect(without_btf, false, "btf", VERDICT_FAILED, "CONFIG_DEBUG_INFO_BTF");
	without_perf.has_perf_events = false;
	without_perf.perf_err = -ENOSYS;
	expect(without_perf, false, "perf_event_paranoid", VERDICT_FAILED, "CONFIG_PERF_EVENTS");
}

static void a_refused_event_is_blamed_on_the_level_only_above_two(void **state)
{
	struct host_facts facts = sound;

	facts.capabilities &= ~(UINT64_C(1) << CAP_SYS_ADMIN);
	facts.perf_err = -EACCES;
	expect(facts, false, "perf_event_paranoid", VERDICT_FAILED, "perf_event_paranoid=2");
	facts.paranoid = 2;
	expect(facts, false, "perf_event_paranoid", VERDICT_FAILED, "seccomp");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_kernel_that_can_freeze_rules_out_the_trial_unless_allowed),
		cmocka_unit_test(what_a_kernel_lacks_is_named),
		cmocka_unit_test(a_refused_event_is_blamed_on_the_level_only_above_two),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
