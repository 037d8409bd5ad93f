#include "store/clickhouse/leases.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/periodic.h"
#include "base/thread.h"
#include "base/timestamp.h"
#include "store/clickhouse/clock.h"

#define BEATS_A_LEASE 6
#define FIRST_PAUSE_US 20000
#define LONGEST_PAUSE_US 1000000
/* No service has such a name, nor has a route's claim. */
#define DUTY_PREFIX "\t"

/* Its times are on the clock that also runs during a suspend. */
struct lease {
	char *name;
	uint64_t stamp;	    /* of the latest write that arrived in time */
	int64_t sure_ns;    /* until when no other handle can take it for dead */
	int64_t give_up_ns; /* of a duty, which may run out and come back; 0 for a claim */
};

struct ch_leases {
	uint64_t holder;
	struct ch *heart; /* the thread's handle */
	struct periodic *beat;

	pthread_mutex_t lock;
	LIST(struct lease) held;
	uint64_t last_stamp; /* so that giving a lease up wins over a beat that is on its way */

	char *duty;
	int64_t patience_s;
	struct id_list members;
	int64_t members_due_ns;
};

static int64_t boot_ns(void)
{
	return clock_read_ns(CLOCK_BOOTTIME);
}

/* The last third is left for clocks that differ, and for the write that the holder has begun. */
static int64_t sure_for_ns(const struct ch *ch)
{
	return ch->address.takeover_s * NS_PER_S * 2 / 3;
}

/* With the lock held. `stamp` is from the writer's clock. */
static uint64_t next_stamp(struct ch_leases *leases, uint64_t stamp)
{
	return leases->last_stamp = MAX(stamp, leases->last_stamp + 1);
}

static void add_row(const struct ch *ch, const struct ch_leases *leases, const char *name,
		    uint64_t stamp, bool is_held, struct buf *rows)
{
	int64_t now = ch_stamp_time(stamp);

	buf_add_u64(rows, (uint64_t)timestamp_floor(now, DAY_S));
	ch_add_text(rows, name);
	ch_add_numbers(rows, leases->holder, stamp, is_held ? now + ch->address.takeover_s + 1 : 0);
}

static void insert_rows(struct ch *ch, const struct buf *rows)
{
	ch_insert(ch, 0, "leases (period_s, name, holder, stamp, until_s)", rows);
}

static bool is_renewable(const struct lease *lease, int64_t now_ns)
{
	return now_ns < (lease->give_up_ns ?: lease->sure_ns);
}

static void beat(void *context, const _Atomic bool *stop)
{
	struct ch_leases *leases = context;
	struct ch *ch = leases->heart;
	AUTO_CLEAR(buf) struct buf rows = {};
	int64_t began_ns = boot_ns();

	ch_begin(ch, CH_QUICK);
	ch->timeout_s = (int)(ch->address.takeover_s / 3);

	uint64_t stamp = ch_stamp(ch, 0);
	pthread_mutex_lock(&leases->lock);
	stamp = next_stamp(leases, stamp);
	LIST_EACH(lease, &leases->held)
		if (is_renewable(lease, began_ns))
			add_row(ch, leases, lease->name, stamp, true, &rows);
	pthread_mutex_unlock(&leases->lock);
	insert_rows(ch, &rows);
	if (ch_end(ch, NULL))
		return;

	pthread_mutex_lock(&leases->lock);
	LIST_EACH(lease, &leases->held) {
		if (lease->stamp > stamp || !is_renewable(lease, boot_ns()))
			continue;
		lease->stamp = stamp;
		lease->sure_ns = began_ns + sure_for_ns(ch);
	}
	pthread_mutex_unlock(&leases->lock);
}

static struct ch_leases *leases_of(struct ch *ch)
{
	struct ch *heart = NULL;

	if (ch->leases || ch->err)
		return ch->leases;
	ch->err = ch_clone(ch, &heart, &ch->error);
	if (ch->err)
		return NULL;
	ch->leases = xmalloc(sizeof(*ch->leases));
	*ch->leases = (struct ch_leases){ .heart = heart, .lock = PTHREAD_MUTEX_INITIALIZER };
	arc4random_buf(&ch->leases->holder, sizeof(ch->leases->holder));
	ch->leases->beat = periodic_start(
		"heartbeat", (double)ch->address.takeover_s / BEATS_A_LEASE, 0, beat, ch->leases);
	return ch->leases;
}

/* Returns the lease as it is if the write has succeeded. */
static struct lease write_lease(struct ch *ch, const char *name, bool is_held)
{
	struct lease lease = { .sure_ns = boot_ns() + sure_for_ns(ch), .stamp = ch_stamp(ch, 0) };
	AUTO_CLEAR(buf) struct buf row = {};

	pthread_mutex_lock(&ch->leases->lock);
	lease.stamp = next_stamp(ch->leases, lease.stamp);
	pthread_mutex_unlock(&ch->leases->lock);
	add_row(ch, ch->leases, name, lease.stamp, is_held, &row);
	insert_rows(ch, &row);
	return lease;
}

/* Only the handle's own thread adds and removes leases, so it may look for one without the lock. */
static struct lease *find(struct ch_leases *leases, const char *name)
{
	LIST_EACH(lease, &leases->held)
		if (!strcmp(lease->name, name))
			return lease;
	return NULL;
}

static void hold(struct ch_leases *leases, const char *name, struct lease lease)
{
	struct lease *held = find(leases, name);

	pthread_mutex_lock(&leases->lock);
	lease.name = held ? held->name : xstrdup(name);
	*(held ?: LIST_ADD(&leases->held)) = lease;
	pthread_mutex_unlock(&leases->lock);
}

/* The other handles that hold the name, or that have written of it since that stamp. */
static void find_others(struct ch *ch, const char *name, uint64_t since, struct id_list *out)
{
	int64_t now = ch_now_s(ch);

	CH_EACH(row, ch, 0,
		"SELECT holder FROM leases WHERE period_s >= %ld AND name = %s AND holder != %lu"
		" GROUP BY holder HAVING argMax(until_s, stamp) > %ld OR max(stamp) > %lu",
		timestamp_floor(now, DAY_S) - DAY_S, ch_quote(ch, name), ch->leases->holder, now,
		since)
		*LIST_ADD(out) = ch_u64(&row);
}

static bool has_rival(struct ch *ch, const char *name, uint64_t since)
{
	AUTO_CLEAR(id_list) struct id_list others = {};

	find_others(ch, name, since, &others);
	return others.count;
}

static bool try_claim(struct ch *ch, const char *name, uint64_t since)
{
	if (has_rival(ch, name, since))
		return false;

	struct lease lease = write_lease(ch, name, true);
	if (has_rival(ch, name, since)) {
		write_lease(ch, name, false);
		return false;
	}
	if (!ch->err)
		hold(ch->leases, name, lease);
	return true;
}

int ch_claim(struct ch *ch, const char *service, struct error *error)
{
	for (uint32_t pause_us = FIRST_PAUSE_US;; pause_us = MIN(2 * pause_us, LONGEST_PAUSE_US)) {
		ch_begin(ch, CH_QUICK);

		bool is_done = !leases_of(ch) || find(ch->leases, service) ||
			       try_claim(ch, service, UINT64_MAX);
		int err = ch_end(ch, error);
		if (err || is_done)
			return err;
		usleep(arc4random_uniform(pause_us));
	}
}

/* If the write fails, the lease runs out. */
void ch_unclaim(struct ch *ch, const char *service)
{
	struct ch_leases *leases = ch->leases;
	struct lease *lease = leases ? find(leases, service) : NULL;

	if (!lease)
		return;

	AUTO_FREE char *name = lease->name;
	pthread_mutex_lock(&leases->lock);
	*lease = leases->held.items[--leases->held.count];
	pthread_mutex_unlock(&leases->lock);
	ch_begin(ch, CH_QUICK);
	write_lease(ch, name, false);
	ch_end(ch, NULL);
}

/* A claim that has run out is as good as new if nobody has wanted it since. */
void ch_require_claims(struct ch *ch)
{
	for (size_t i = 0; ch->leases && i < ch->leases->held.count; i++) {
		pthread_mutex_lock(&ch->leases->lock);
		struct lease lease = ch->leases->held.items[i];
		pthread_mutex_unlock(&ch->leases->lock);

		if (!lease.give_up_ns && boot_ns() >= lease.sure_ns &&
		    !try_claim(ch, lease.name, lease.stamp))
			ch_fail(ch, -ESTALE, "another collector has taken this work over");
	}
}

static void stay_on_duty(struct ch *ch)
{
	struct ch_leases *leases = ch->leases;
	struct lease *held = find(leases, leases->duty);
	int64_t give_up_ns = boot_ns() + leases->patience_s * NS_PER_S;

	pthread_mutex_lock(&leases->lock);
	bool is_known = held && boot_ns() < held->sure_ns;
	if (held)
		held->give_up_ns = give_up_ns;
	pthread_mutex_unlock(&leases->lock);
	if (is_known)
		return;

	struct lease lease = write_lease(ch, leases->duty, true);
	lease.give_up_ns = give_up_ns;
	if (!ch->err)
		hold(leases, leases->duty, lease);
}

int ch_join(struct ch *ch, const char *duty, int64_t patience_s, struct error *error)
{
	ch_begin(ch, CH_QUICK);

	struct ch_leases *leases = leases_of(ch);
	const char *name = ch_format(ch, DUTY_PREFIX "%s", duty);
	if (leases && leases->duty && strcmp(leases->duty, name) != 0) {
		ch_unclaim(ch, leases->duty);
		free(MOVE(leases->duty));
		leases->members_due_ns = 0;
	}
	if (leases) {
		leases->duty = leases->duty ?: xstrdup(name);
		leases->patience_s = patience_s;
		stay_on_duty(ch);
	}
	return ch_end(ch, error);
}

static uint64_t score_of(uint64_t holder, uint64_t part)
{
	return hash_bytes(&part, sizeof(part), holder);
}

/* Each part goes to the member that scores highest for it, so a change moves only that one's. */
int ch_is_mine(struct ch *ch, uint64_t part, bool *out, struct error *error)
{
	struct ch_leases *leases = ch->leases;

	*out = true;
	if (!leases || !leases->duty)
		return 0;
	ch_begin(ch, CH_QUICK);
	stay_on_duty(ch);
	if (boot_ns() >= leases->members_due_ns) {
		leases->members.count = 0;
		find_others(ch, leases->duty, UINT64_MAX, &leases->members);
		leases->members_due_ns = ch->err ? 0 : boot_ns() + NS_PER_S;
	}
	LIST_EACH(member, &leases->members)
		*out &= score_of(*member, part) < score_of(leases->holder, part);
	return ch_end(ch, error);
}

bool ch_has_holders(struct ch *ch)
{
	return ch_get(ch, "SELECT count() FROM leases FINAL WHERE until_s > %ld", ch_now_s(ch));
}

void ch_leases_end(struct ch *ch)
{
	struct ch_leases *leases = ch->leases;

	if (!leases)
		return;
	while (leases->held.count)
		ch_unclaim(ch, leases->held.items->name);
	periodic_stop(leases->beat);
	ch_close(leases->heart);
	free(leases->held.items);
	free(leases->members.items);
	free(leases->duty);
	free(MOVE(ch->leases));
}
