/* The outbox against a simulated receiver, through random changes, outages and lost replies. */
#include <string.h>

#include "base/rng.h"
#include "detector/alert/outbox.h"
#include "tests/support/unit.h"

#define MAX_ALERTS 300
#define START 1780272000

/* A crash leaves what one of the two failures would. */
enum outcome { DELIVERED, REQUEST_LOST, REPLY_LOST };

struct world {
	struct alert alerts[MAX_ALERTS];
	size_t count;
	struct outbox outbox;
	struct outbox_policy policy;
	int64_t now;

	/* What the receiver has heard of each alert, and under which key. */
	enum finding_status heard[MAX_ALERTS];
	char keys[MAX_ALERTS][OUTBOX_KEY_SIZE];
	bool may_repeat[MAX_ALERTS]; /* a failure has come since it was last confirmed */
	/* A pager's incidents. */
	struct idmap incident_positions;
	LIST(bool) incidents;
	size_t messages, pages;
	struct idmap confirmed_ids;
};

static void world_clear(struct world *world)
{
	outbox_clear(&world->outbox);
	idmap_clear(&world->incident_positions);
	idmap_clear(&world->confirmed_ids);
	free(world->incidents.items);
}

static struct world world_new(double min_cores, uint64_t max_per_hour)
{
	return (struct world){ .policy = { min_cores, INFINITY, max_per_hour }, .now = START };
}

static struct alert *add_alert(struct world *world, uint64_t release, double cores)
{
	struct alert *alert = &world->alerts[world->count];

	*alert = (struct alert){ .release = release, STATUS_FIRING, cores, true };
	snprintf(alert->id, sizeof(alert->id), "%u", (unsigned)world->count);
	world->heard[world->count++] = STATUS_RESOLVED;
	return alert;
}

static struct notice_list plan(struct world *world)
{
	return outbox_plan(&world->outbox, &(struct alert_list){ world->alerts, world->count },
			   &world->policy, world->now);
}

static bool *incident_of(struct world *world, const char *key)
{
	uint32_t count = (uint32_t)world->incidents.count;
	uint32_t at = idmap_add(&world->incident_positions, hash_text(key, 0), count);

	return at == count ? LIST_ADD(&world->incidents) : &world->incidents.items[at];
}

static void receive(struct world *world, const struct notice *notice)
{
	bool *is_open = incident_of(world, notice->key);

	LIST_EACH(alert, &notice->news) {
		size_t i = (size_t)(*alert - world->alerts);

		if (!world->may_repeat[i]) {
			assert_int_not_equal(world->heard[i], (*alert)->status);
			assert_true(status_is_live(world->heard[i]) ||
				    ((*alert)->status == STATUS_FIRING && (*alert)->is_eligible));
		}
		if (status_is_live(world->heard[i]))
			assert_string_equal(world->keys[i], notice->key);
		world->heard[i] = (*alert)->status;
		memcpy(world->keys[i], notice->key, OUTBOX_KEY_SIZE);
	}
	world->messages++;
	if (notice->news.items[0]->status == STATUS_FIRING) {
		world->pages += !*is_open;
		*is_open = true;
	}
	*is_open &= notice->status != STATUS_RESOLVED;
}

static void send_notice(struct world *world, const struct notice *notice, enum outcome outcome)
{
	uint64_t id = outbox_begin(&world->outbox, notice, world->now);

	/* A receiver may drop a message whose id it has seen. */
	assert_int_equal(idmap_get(&world->confirmed_ids, id), IDMAP_NONE);
	if (outcome != REQUEST_LOST)
		receive(world, notice);
	LIST_EACH(alert, &notice->news)
		world->may_repeat[*alert - world->alerts] = outcome != DELIVERED;
	if (outcome != DELIVERED)
		return;
	outbox_confirm(&world->outbox, notice, world->now);
	idmap_add(&world->confirmed_ids, id, 0);
}

/* Returns how many messages were due. */
static size_t send_all(struct world *world, enum outcome outcome)
{
	AUTO_CLEAR(notice_list) struct notice_list notices = plan(world);

	LIST_EACH(notice, &notices)
		send_notice(world, notice, outcome);
	return notices.count;
}

static void pass_time(struct world *world, int64_t seconds)
{
	struct outbox kept = {};

	world->now += seconds;
	LIST_EACH(entry, &world->outbox.entries)
		if (!outbox_entry_is_spent(entry, world->now))
			*outbox_add(&kept, entry->id) = *entry;
	outbox_clear(&world->outbox);
	world->outbox = kept;
}

static double release_cores(const struct world *world, uint64_t release)
{
	double cores = 0;

	for (const struct alert *alert = world->alerts; alert < world->alerts + world->count;
	     alert++)
		if (alert->release == release && alert->is_eligible &&
		    status_is_live(alert->status))
			cores += alert->cores;
	return cores;
}

static void assert_receiver_knows_the_truth(struct world *world)
{
	size_t open_incidents = 0;
	AUTO_CLEAR(idmap) struct idmap live_keys = {};

	for (size_t i = 0; i < world->count; i++) {
		const struct alert *alert = &world->alerts[i];

		if (status_is_live(world->heard[i])) {
			assert_int_equal(world->heard[i], alert->status);
			idmap_add(&live_keys, hash_text(world->keys[i], 0), 0);
		} else if (alert->status == STATUS_FIRING && alert->is_eligible) {
			assert_true(release_cores(world, alert->release) < world->policy.min_cores);
		}
		if (world->heard[i] == STATUS_FIRING)
			assert_true(*incident_of(world, world->keys[i]));
	}
	for (size_t i = 0; i < world->incident_positions.capacity; i++) {
		struct idmap_slot slot = world->incident_positions.slots[i];

		if (slot.position_plus_one && world->incidents.items[slot.position_plus_one - 1])
			open_incidents += idmap_get(&live_keys, slot.id) == IDMAP_NONE;
	}
	assert_int_equal(open_incidents, 0);
}

static void settle(struct world *world)
{
	for (int round = 0; round < 3; round++) {
		pass_time(world, OUTBOX_STORM_GAP_S);
		send_all(world, DELIVERED);
	}
	pass_time(world, OUTBOX_STORM_GAP_S);
	assert_int_equal(send_all(world, DELIVERED), 0);
}

static void change_something(struct world *world, struct rng *rng)
{
	struct alert *alert = &world->alerts[rng_below(rng, world->count)];
	uint64_t choice = rng_below(rng, 10);

	if (choice < 2 && world->count < 24)
		add_alert(world, rng_below(rng, 8), (double)rng_below(rng, 20));
	else if (choice < 4)
		alert->cores = (double)rng_below(rng, 20);
	else if (choice < 5)
		alert->is_eligible = rng_below(rng, 4);
	else
		alert->status = choice < 7 ? STATUS_FIRING : rng_below(rng, STATUS_RESOLVED + 1);
}

static void send_some(struct world *world, struct rng *rng, bool has_faults)
{
	AUTO_CLEAR(notice_list) struct notice_list notices = plan(world);

	LIST_EACH(notice, &notices)
		if (rng_below(rng, 3))
			send_notice(world, notice, has_faults ? rng_below(rng, 3) : DELIVERED);
}

static void the_receiver_ends_up_right_and_only_a_failure_repeats(void **state)
{
	size_t messages = 0;

	for (uint64_t seed = 0; seed < 600; seed++) {
		struct rng rng = { seed };
		AUTO_CLEAR(world) struct world world = world_new(seed % 2 ? 15 : 0, seed % 5);

		add_alert(&world, 0, 20);
		for (int step = 1; step <= 120; step++) {
			change_something(&world, &rng);
			pass_time(&world, (int64_t)rng_below(&rng, step % 10 ? 200 : 5000));
			send_some(&world, &rng, seed % 3);
			if (step % 40)
				continue;
			settle(&world);
			assert_receiver_knows_the_truth(&world);
		}
		messages += world.messages;
	}
	assert_true(messages > 10000);
}

static void a_release_is_one_message_weighed_by_its_sum(void **state)
{
	AUTO_CLEAR(world) struct world world = world_new(10, 0);

	add_alert(&world, 1, 4);
	add_alert(&world, 1, 5);
	add_alert(&world, 1, 50)->status = STATUS_EXPECTED;
	add_alert(&world, 2, 9);
	assert_int_equal(send_all(&world, DELIVERED), 0);
	add_alert(&world, 1, 1);

	AUTO_CLEAR(notice_list) struct notice_list notices = plan(&world);
	assert_int_equal(notices.count, 1);
	assert_int_equal(notices.items[0].news.count, 3);
	assert_string_equal(notices.items[0].key, "1");
}

static void a_later_finding_joins_its_releases_thread_whatever_it_costs(void **state)
{
	AUTO_CLEAR(world) struct world world = world_new(10, 0);
	struct alert *first = add_alert(&world, 1, 20);

	send_all(&world, DELIVERED);
	first->cores = 1;
	add_alert(&world, 1, 1);
	assert_int_equal(send_all(&world, DELIVERED), 1);
	assert_string_equal(world.keys[1], first->id);
	assert_int_equal(world.pages, 1);
}

static void an_acknowledged_regression_reaches_no_further_route(void **state)
{
	AUTO_CLEAR(world) struct world world = world_new(0, 0);

	add_alert(&world, 1, 100)->status = STATUS_ACKNOWLEDGED;
	assert_int_equal(send_all(&world, DELIVERED), 0);
}

static void a_day_of_new_regressions_stays_within_the_budget(void **state)
{
	AUTO_CLEAR(world) struct world world = world_new(0, 3);

	for (uint64_t release = 0; release < 288; release++) {
		add_alert(&world, release, 1);
		send_all(&world, DELIVERED);
		pass_time(&world, 5 * MINUTE_S);
	}
	settle(&world);
	assert_receiver_knows_the_truth(&world);
	assert_in_range(world.pages, 24 * 3, 24 * (3 + 1));
}

static void a_storm_gets_one_message_in_five_minutes(void **state)
{
	AUTO_CLEAR(world) struct world world = world_new(0, 1);

	for (uint64_t release = 0; release < 300; release++) {
		add_alert(&world, release, 1);
		send_all(&world, DELIVERED);
		pass_time(&world, 2);
	}
	assert_int_equal(world.messages, 1 + 2);
	settle(&world);
	assert_receiver_knows_the_truth(&world);
	assert_int_equal(world.pages, 2);
}

static void the_end_of_a_long_outage_brings_no_flood(void **state)
{
	AUTO_CLEAR(world) struct world world = world_new(0, 3);

	for (uint64_t release = 0; release < 100; release++) {
		add_alert(&world, release, 1);
		send_all(&world, REQUEST_LOST);
		pass_time(&world, HOUR_S / 2);
	}
	settle(&world);
	assert_receiver_knows_the_truth(&world);
	assert_int_equal(world.messages, 3 + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_receiver_ends_up_right_and_only_a_failure_repeats),
		cmocka_unit_test(a_release_is_one_message_weighed_by_its_sum),
		cmocka_unit_test(a_later_finding_joins_its_releases_thread_whatever_it_costs),
		cmocka_unit_test(an_acknowledged_regression_reaches_no_further_route),
		cmocka_unit_test(a_day_of_new_regressions_stays_within_the_budget),
		cmocka_unit_test(a_storm_gets_one_message_in_five_minutes),
		cmocka_unit_test(the_end_of_a_long_outage_brings_no_flood),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
