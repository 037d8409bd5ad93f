#include "tests/support/unit.h"

#include <unistd.h>

#include "agent/limits.h"
#include "agent/process/processes.h"
#include "base/file.h"
#include "base/rng.h"
#include "base/text.h"
#include "schema/limits.h"

#define PAGES 64
/* Above the kernel's largest, so /proc knows nothing of it. */
#define NO_SUCH_PID (PID_LIMIT + 1)

static void test_a_new_mapping_replaces_what_it_overlaps(void **state)
{
	AUTO_CLEAR(mappings) struct mappings mappings = {};
	uint64_t inodes[PAGES] = {}, offsets[PAGES] = {};
	struct rng rng = { 1 };

	for (uint64_t inode = 1; inode < 2000; inode++) {
		uint64_t start = rng_below(&rng, PAGES - 8), end = start + 1 + rng_below(&rng, 8);

		mappings_add(&mappings,
			     (struct mapping){ start, end, 100 * inode, .inode = inode });
		for (uint64_t page = start; page < end; page++) {
			inodes[page] = inode;
			offsets[page] = 100 * inode + page - start;
		}
		for (uint64_t page = 0; page < PAGES; page++) {
			const struct mapping *found = mappings_find(&mappings, page);

			assert_int_equal(found ? found->inode : 0, inodes[page]);
			assert_int_equal(found ? found->offset + page - found->start : 0,
					 offsets[page]);
		}
	}
}

static void test_any_bytes_make_a_label_that_the_collector_takes(void **state)
{
	struct rng rng = { 2 };
	char bytes[600];

	assert_null(claim_label(" \t", SIZE_MAX));
	for (int round = 0; round < 3000; round++) {
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = (char)(1 + rng_below(&rng, 255));

		AUTO_FREE char *label = claim_label(bytes,
						    20 + rng_below(&rng, sizeof(bytes) - 20));
		assert_in_range(strlen(label), 1, LIMIT_LABEL_BYTES);
		assert_true(text_is_utf8(label, strlen(label)));
		for (const char *c = label; *c; c++)
			assert_true((uint8_t)*c >= ' ' && *c != 0x7f);
	}
}

static void test_only_a_hash_is_taken_for_a_commit(void **state)
{
	static const char variables[] =
		"DD_GIT_COMMIT_SHA=main\0DD_VERSION=abcdef12\0OTEL_SERVICE_NAME=\0"
		"OTEL_RESOURCE_ATTRIBUTES=x,service.name = a%2Cb,"
		"vcs.ref.head.revision=abcdef1";
	AUTO_CLEAR(claim) struct claim otel = {}, datadog = {};

	claim_from_environment(variables, sizeof(variables), &otel, &datadog);
	assert_string_equal(otel.service, "a,b");
	assert_string_equal(otel.commit, "abcdef1");
	assert_string_equal(datadog.release, "abcdef12");
	assert_null(datadog.commit);
}

static void test_a_users_session_is_no_unit(void **state)
{
	AUTO_FREE char *nested = claim_unit("/user.slice/user@1000.service/app.slice/sync.service");

	assert_string_equal(nested, "sync");
	assert_null(claim_unit("/user.slice/user@1000.service/app.slice/terminal-7.scope"));
	assert_null(claim_container("/system.slice/cafe.service"));
}

static void test_a_jit_does_not_crowd_out_files(void **state)
{
	AUTO_CLEAR(mappings) struct mappings mappings = {};
	struct image library = {};
	uint64_t count = 3 * AGENT_MAX_MAPPINGS, middle = count << 12;

	mappings_add(&mappings, (struct mapping){ middle + 0x1000, middle + 0x2000,
						  .image = image_hold(&library) });
	for (uint64_t i = 0; i < count; i++)
		assert_true(
			mappings_add(&mappings, (struct mapping){ i << 13, (i << 13) + 0x1000 }));
	for (uint64_t i = 0; i < count; i++)
		assert_null(mappings_find(&mappings, i << 13)->image);
	assert_ptr_equal(mappings_find(&mappings, middle + 0x1000)->image, &library);
	mappings_clear(&mappings);
}

struct table {
	struct identity_options options;
	struct namer *namer;
	struct images *images;
	struct runtimes *runtimes;
	struct processes *processes;
};

static int open_table(void **state)
{
	struct table *table = *state = xcalloc(1, sizeof(*table));
	int err = namer_new(&table->options, &table->namer, NULL);

	table->images = images_new();
	table->runtimes = runtimes_new(NULL, NULL, false);
	table->processes = processes_new(table->images, table->runtimes, table->namer);
	return err;
}

static int close_table(void **state)
{
	AUTO_FREE struct table *table = *state;

	processes_free(table->processes);
	runtimes_free(table->runtimes);
	images_free(table->images);
	namer_free(table->namer);
	return 0;
}

static void apply(struct table *table, enum task_event_kind kind, pid_t pid, const char *path)
{
	processes_apply(table->processes,
			&(struct task_event){ kind, 1, pid, pid, .start = 0x1000, .end = 0x2000,
					      .inode = 1, .path = (char *)path });
}

static const char *service_of(struct table *table, pid_t pid, uint64_t exec_count, bool in_user)
{
	struct record_header sample = { 2, 1, { 1, exec_count }, pid, pid };

	return processes_find(table->processes, &sample, in_user)->identity.claim.service;
}

static void test_exec_changes_the_service_once_the_new_program_is_mapped(void **state)
{
	struct table *table = *state;

	apply(table, TASK_EXEC, NO_SUCH_PID, NULL);
	apply(table, TASK_MAPPING, NO_SUCH_PID, "/nowhere/before");
	assert_string_equal(service_of(table, NO_SUCH_PID, 1, true), "before");
	apply(table, TASK_EXEC, NO_SUCH_PID, NULL);
	assert_string_equal(service_of(table, NO_SUCH_PID, 2, false), "before");
	apply(table, TASK_MAPPING, NO_SUCH_PID, "/nowhere/after");
	assert_string_equal(service_of(table, NO_SUCH_PID, 2, true), "after");
	/* A sample of the old program that comes late does not pass for the new one's. */
	processes_find(table->processes, &(struct record_header){ 0, 1, { 1, 1 }, NO_SUCH_PID },
		       true);
	assert_string_equal(service_of(table, NO_SUCH_PID, 2, true), "after");
	/* An exec that was never reported must not keep the old program's name. */
	assert_string_equal(service_of(table, NO_SUCH_PID, 3, true), "unknown");
}

static void test_after_lost_events_the_mappings_are_read_again(void **state)
{
	struct table *table = *state;
	struct record_header sample = { 2, 1, { 1, 1 }, getpid(), getpid() };

	apply(table, TASK_EXEC, getpid(), NULL);
	apply(table, TASK_MAPPING, getpid(), "/nowhere/stale");
	apply(table, TASK_EVENTS_LOST, 0, NULL);

	const struct process *process = processes_find(table->processes, &sample, true);
	assert_null(mappings_find(&process->mappings, 0x1000));
	assert_non_null(mappings_find(&process->mappings, (uintptr_t)apply)->image);
	assert_string_equal(basename(process->path), program_invocation_short_name);
}

static void test_a_thread_that_has_ended_does_not_cost_its_process_the_name(void **state)
{
	struct table *table = *state;
	struct record_header sample = { 2, 1, { 1, 1 }, getpid(), NO_SUCH_PID };
	const struct process *process = processes_find(table->processes, &sample, true);

	assert_non_null(process->surroundings);
	assert_non_null(process->executable);
	assert_string_equal(process->identity.claim.release, process->executable->build_id);
}

static void test_a_binary_is_reached_after_the_sampled_thread_has_ended(void **state)
{
	struct table *table = *state;
	struct record_header sample = { 2, 1, { 1, 1 }, getpid(), NO_SUCH_PID };
	const struct process *process = processes_find(table->processes, &sample, true);
	const struct mapping *mapping = mappings_find(&process->mappings, (uintptr_t)apply);

	if (geteuid())
		skip(); /* /proc/PID/map_files is root's */
	/* As if it were deleted or in a container, and its descriptor had been idle. */
	*mapping->image->path = 0;
	fd_close(&mapping->image->fd);
	assert_true(image_reach(mapping->image, task_of(&sample), mapping->start, mapping->end));
}

/* The kernel tells of lost events only with the next event, which may be long after. */
static void test_an_exec_that_was_missed_before_the_first_sample_is_made_good(void **state)
{
	struct table *table = *state;
	struct record_header sample = { 2, 1, { 1, 1 }, getpid(), getpid() };
	struct stat shell;

	assert_int_equal(stat("/bin/sh", &shell), 0);
	apply(table, TASK_EXEC, getpid(), NULL);
	processes_apply(table->processes,
			&(struct task_event){ TASK_MAPPING, 1, getpid(), getpid(), .start = 0x1000,
					      .end = 0x2000, .inode = shell.st_ino,
					      .path = "/bin/sh" });

	struct process *process = processes_find(table->processes, &sample, true);
	assert_string_equal(process->identity.claim.release, process->executable->build_id);
	assert_true(processes_look_again(table->processes, process, &sample));
	process = processes_find(table->processes, &sample, true);
	assert_string_equal(basename(process->path), program_invocation_short_name);
	assert_string_equal(process->identity.claim.release, process->executable->build_id);
}

static void test_the_table_is_bounded(void **state)
{
	struct table *table = *state;

	for (pid_t pid = NO_SUCH_PID; pid < NO_SUCH_PID + 2 * AGENT_MAX_PROCESSES; pid++)
		apply(table, TASK_EXEC, pid, NULL);
	assert_int_equal(processes_sweep(table->processes, 2), AGENT_MAX_PROCESSES);
	apply(table, TASK_EVENTS_LOST, 0, NULL);
	assert_int_equal(processes_sweep(table->processes, 5 * NS_PER_S), 0);
}

#define TABLE_TEST(test) cmocka_unit_test_setup_teardown(test, open_table, close_table)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_jit_does_not_crowd_out_files),
		cmocka_unit_test(test_a_new_mapping_replaces_what_it_overlaps),
		cmocka_unit_test(test_any_bytes_make_a_label_that_the_collector_takes),
		cmocka_unit_test(test_only_a_hash_is_taken_for_a_commit),
		cmocka_unit_test(test_a_users_session_is_no_unit),
		TABLE_TEST(test_exec_changes_the_service_once_the_new_program_is_mapped),
		TABLE_TEST(test_after_lost_events_the_mappings_are_read_again),
		TABLE_TEST(test_a_thread_that_has_ended_does_not_cost_its_process_the_name),
		TABLE_TEST(test_a_binary_is_reached_after_the_sampled_thread_has_ended),
		TABLE_TEST(test_an_exec_that_was_missed_before_the_first_sample_is_made_good),
		TABLE_TEST(test_the_table_is_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
