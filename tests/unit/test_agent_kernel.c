#include "tests/support/unit.h"

#include "agent/budget.h"
#include "agent/kernel/cpus.h"
#include "agent/kernel/requirements.h"
#include "agent/kernel/sample.h"
#include "agent/kernel/schedule.h"
#include "base/buf.h"
#include "base/clock.h"

#define PERIOD_NS (NS_PER_S / 19)

static void test_kernels_that_can_freeze(void **state)
{
	static const struct {
		const char *release, *build, *signature;
		bool can_freeze;
	} kernels[] = {
		{ "5.15.0-91-generic", "#101-Ubuntu SMP",
		  "Ubuntu 5.15.0-91.101-generic 5.15.131\n" },
		{ "5.18.19", "#1 SMP" },
		{ "5.19.0", "#1 SMP", NULL, true },
		{ "6.0.12-300.fc37.x86_64", "#1 SMP", NULL, true },
		{ "6.1.35", "#1 SMP", NULL, true },
		{ "6.1.36", "#1 SMP" },
		{ "6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", NULL,
		  true },
		{ "6.1.0-18-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.76-1 (2024-02-01)" },
		{ "6.1.0-1036-oem", "#36-Ubuntu SMP", "Ubuntu 6.1.0-1036.36-oem 6.1.75\n" },
		{ "6.2.16", "#1 SMP", NULL, true },
		{ "6.3.9", "#1 SMP", NULL, true },
		{ "6.3.10", "#1 SMP" },
		{ "6.4-rc1", "#1 SMP" },
		{ "7.1.0", "#1 SMP" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kernels); i++)
		if (kernel_version_can_freeze(kernel_version_parse(
			    kernels[i].release, kernels[i].build, kernels[i].signature)) !=
		    kernels[i].can_freeze)
			fail_msg("%s is misjudged", kernels[i].release);
}

static void test_cpu_lists_with_gaps(void **state)
{
	static const char *const malformed[] = { "", "\n", "3-1", "0,x", "0-99999999999", "-1" };
	AUTO_CLEAR(cpus) struct cpus cpus = {};

	for (size_t i = 0; i < ARRAY_SIZE(malformed); i++)
		assert_int_equal(cpus_parse(malformed[i], &cpus), -EBADMSG);
	assert_int_equal(cpus_parse("0,2-3,128-383\n", &cpus), 0);
	assert_int_equal(cpus.numbers.count, 259);
	assert_memory_equal(cpus.numbers.items, ((int[]){ 0, 2, 3, 128 }), 4 * sizeof(int));
	assert_int_equal(cpus.numbers.items[258], 383);
}

struct reading {
	double share, weighed, rate;
};

/* Ten minutes of a load that is busy for the first fifth of every nominal period. */
static struct reading simulate(uint64_t seed, int64_t longest_delay_ns)
{
	struct schedule schedule = { .rng = { seed } };
	struct rng delays = { ~seed };
	int64_t now_ns = 0, busy_ns = 0, total_ns = 0, count = 0;

	while (now_ns < 600 * NS_PER_S) {
		schedule_draw(&schedule, PERIOD_NS, now_ns);
		assert_in_range(schedule.period_ns, PERIOD_NS / 2, PERIOD_NS * 3 / 2);

		int64_t end_ns = now_ns + schedule.length_ns + rng_below(&delays, longest_delay_ns);
		for (; (now_ns += schedule.period_ns) <= end_ns; count++) {
			total_ns += schedule.weight_ns;
			busy_ns += now_ns % PERIOD_NS < PERIOD_NS / 5 ? schedule.weight_ns : 0;
		}
		now_ns = end_ns;
	}
	return (struct reading){ (double)busy_ns / total_ns, (double)total_ns / now_ns,
				 (double)count * NS_PER_S / now_ns };
}

static void test_a_load_in_step_reads_true_however_late_the_agent_wakes(void **state)
{
	for (uint64_t seed = 1; seed <= 40; seed++) {
		struct reading reading = simulate(seed, seed % 2 ? NS_PER_MS : 80 * NS_PER_MS);

		assert_near(reading.share, 0.2, 0.02);
		assert_near(reading.weighed, 1, 0.002);
		assert_near(reading.rate, 19, 1.2);
	}
}

static void test_the_budget_settles_and_recovers(void **state)
{
	struct budget budget = { NS_PER_MS, NS_PER_MS };

	budget_adjust(&budget, 0.99);
	assert_int_equal(budget.period_ns, NS_PER_MS);
	for (int round = 0; round < 10; round++)
		budget_adjust(&budget, 30.0 * NS_PER_MS / budget.period_ns);
	assert_in_range(budget.period_ns, 30 * NS_PER_MS, 60 * NS_PER_MS);
	for (int round = 0; round < 10; round++)
		budget_adjust(&budget, 1000);
	assert_int_equal(budget.period_ns, NS_PER_S);
	for (int round = 0; round < 10; round++)
		budget_adjust(&budget, 0);
	assert_int_equal(budget.period_ns, NS_PER_MS);
}

static void test_records_skip_unknown_sections_and_refuse_cut_ones(void **state)
{
	AUTO_CLEAR(buf) struct buf record = {};
	const uint64_t sections[] = { 99 | 8ull << 32, 0, SECTION_USER_STACK | 24ull << 32,
				      0x1000,	       7, 8 };
	struct sample sample;
	uint64_t word = 0;

	buf_add(&record, &(struct record_header){ .pid = 5 }, sizeof(struct record_header));
	buf_add(&record, sections, sizeof(sections));
	assert_false(sample_parse(record.data, record.size - 8, &sample));
	assert_true(sample_parse(record.data, record.size, &sample));
	assert_int_equal(sample.header.pid, 5);
	assert_true(sample_read_stack(&sample, 0x1008, &word));
	assert_false(sample_read_stack(&sample, 0x1009, &word));
	assert_false(sample_read_stack(&sample, 0xfff, &word));
	assert_int_equal(word, 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_kernels_that_can_freeze),
		cmocka_unit_test(test_cpu_lists_with_gaps),
		cmocka_unit_test(test_a_load_in_step_reads_true_however_late_the_agent_wakes),
		cmocka_unit_test(test_the_budget_settles_and_recovers),
		cmocka_unit_test(test_records_skip_unknown_sections_and_refuse_cut_ones),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
