#include "tests/support/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/kernel/privileges.h"
#include "base/file.h"

static const struct perf_event_attr timer = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_CPU_CLOCK };

static int start_helper(void **state)
{
	return privileges_start_helper(NULL);
}

static void test_the_helper_hands_over_a_timer_that_counts(void **state)
{
	uint64_t counted_ns = 0;

	if (geteuid())
		skip();

	AUTO_CLOSE int fd = privileges_open_event(&timer, getpid(), -1, 0);
	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	assert_int_equal(read(fd, &counted_ns, sizeof(counted_ns)), sizeof(counted_ns));
	assert_true(counted_ns > 0);
	assert_int_equal(privileges_open_event(&timer, INT32_MAX, -1, 0), -ESRCH);
}

static void test_the_helper_opens_nothing_else(void **state)
{
	const struct perf_event_attr others[] = {
		{ .type = PERF_TYPE_HARDWARE },
		{ .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS },
		{ .type = PERF_TYPE_SOFTWARE, .sample_type = PERF_SAMPLE_STACK_USER },
		{ .type = PERF_TYPE_SOFTWARE, .sigtrap = 1 },
	};

	for (size_t i = 0; i < sizeof(others) / sizeof(*others); i++)
		assert_int_equal(privileges_open_event(&others[i], getpid(), -1, 0), -EPERM);
	assert_int_equal(privileges_open_event(&timer, getpid(), -1, PERF_FLAG_FD_OUTPUT), -EPERM);
}

/* The child's read ends only if its helper has closed the pipe too. */
static void test_the_helper_keeps_no_descriptor_and_ends_with_its_parent(void **state)
{
	int ends[2], status;

	assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
	assert_int_equal(pipe(ends), 0);
	if (!fork()) {
		privileges_start_helper(NULL);
		close(ends[1]);
		_exit((int)read(ends[0], &status, 1));
	}
	close(ends[0]);
	close(ends[1]);
	for (int ended = 0; ended < 2; ended++) {
		assert_true(wait(&status) > 0);
		assert_int_equal(status, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_helper_hands_over_a_timer_that_counts),
		cmocka_unit_test(test_the_helper_opens_nothing_else),
		cmocka_unit_test(test_the_helper_keeps_no_descriptor_and_ends_with_its_parent),
	};

	return cmocka_run_group_tests(tests, start_helper, NULL);
}
