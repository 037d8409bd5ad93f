#include <stdio.h>

#include "base/rng.h"
#include "store/panel.h"
#include "tests/support/unit.h"

#define CROWD 500

struct service {
	struct buf panel;
	int64_t canaries[8]; /* by release */
};

/* Through the stored form each time, as the store does it. */
static bool visit(struct service *service, size_t host, int64_t minute, int64_t release)
{
	struct panel panel;
	char name[32];

	snprintf(name, sizeof(name), "host-%zu", host);
	panel_decode(&panel, service->panel.data, service->panel.size);

	struct panel_visit window = { name, 60 * minute, 60 * minute + 60, release };
	bool is_seated = panel_admit(&panel, &window, &service->canaries[release]);
	service->panel.size = 0;
	panel_encode(&panel, &service->panel);
	return is_seated;
}

/* The hosts from `first` on report in a random order. Returns how many were seated. */
static size_t crowd_minute(struct service *service, size_t first, int64_t minute, bool *is_seated)
{
	size_t offset = rng_below(&(struct rng){ (uint64_t)minute }, CROWD), seated = 0;

	for (size_t i = 0; i < CROWD; i++) {
		size_t host = (offset + 7 * i) % CROWD;

		seated += is_seated[host] = visit(service, first + host, minute, 1);
	}
	return seated;
}

static void a_small_fleet_is_always_seated_however_often_its_hosts_change(void **state)
{
	struct service service = {};

	for (int64_t minute = 100; minute < 130; minute++)
		for (size_t host = 0; host < LIMIT_PANEL_HOSTS; host++)
			assert_true(visit(&service, 20 * (size_t)minute + host, minute, 1));
	/* An import of what came before. */
	for (size_t host = 0; host < LIMIT_PANEL_HOSTS; host++)
		assert_true(visit(&service, host, 5, 1));
	buf_clear(&service.panel);
}

static void a_crowd_keeps_the_same_hosts_until_they_fall_silent(void **state)
{
	bool first[CROWD], later[CROWD];
	struct service service = {};

	assert_int_equal(crowd_minute(&service, 0, 100, first), LIMIT_PANEL_HOSTS);
	for (int64_t minute = 101; minute < 130; minute++) {
		crowd_minute(&service, 0, minute, later);
		assert_memory_equal(first, later, sizeof(first));
	}
	for (int64_t minute = 130; minute < 145; minute++)
		crowd_minute(&service, CROWD, minute, first);
	assert_int_equal(crowd_minute(&service, CROWD, 145, later), LIMIT_PANEL_HOSTS);
	assert_memory_equal(first, later, sizeof(first));
	buf_clear(&service.panel);
}

static void the_first_hosts_of_a_release_get_a_seat_in_a_crowd(void **state)
{
	struct service service = {};
	bool is_seated[CROWD];

	crowd_minute(&service, 0, 100, is_seated);
	for (int64_t minute = 101; minute < 105; minute++) {
		for (size_t canary = 0; canary < 20; canary++)
			assert_int_equal(visit(&service, CROWD + canary, minute, 2),
					 canary < PANEL_CANARIES_PER_RELEASE);
		assert_int_equal(crowd_minute(&service, 0, minute, is_seated),
				 LIMIT_PANEL_HOSTS - PANEL_CANARIES_PER_RELEASE);
	}
	buf_clear(&service.panel);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_small_fleet_is_always_seated_however_often_its_hosts_change),
		cmocka_unit_test(a_crowd_keeps_the_same_hosts_until_they_fall_silent),
		cmocka_unit_test(the_first_hosts_of_a_release_get_a_seat_in_a_crowd),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
