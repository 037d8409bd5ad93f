#include "detector/history/calendar.h"

#include <math.h>

#include "base/timestamp.h"

/* A release has stopped once the others have reported this many grains without it. */
#define SILENT_GRAINS 2
/* Releases that lost parts of their hosts this close to each other lost the same. */
#define LOSS_MARGIN 0.05

int calendar_open(struct store *store, const char *service, struct calendar *out,
		  struct error *error)
{
	struct release_list *releases = &out->releases;
	uint32_t count = 0, previous = NO_RELEASE;
	int err = store_list_releases(store, service, releases, error);

	if (err)
		return err;
	out->scope = (struct cell_scope){ strtab_keep(&releases->texts, service),
					  store_layout(store).grain_s };
	out->predecessors = xcalloc(releases->count, sizeof(*out->predecessors));
	LIST_EACH(release, releases) {
		if (!release->last_seen)
			continue;
		idmap_add(&out->scope.releases, hash_text(release->name, 0), count);
		out->now = MAX(out->now, release->last_seen);
		/* Samples that name no release may be of any build. */
		out->predecessors[count] = *release->name ? previous : NO_RELEASE;
		previous = *release->name ? count : previous;
		releases->items[count++] = *release;
	}
	releases->count = count;
	return 0;
}

void calendar_clear(struct calendar *calendar)
{
	idmap_clear(&calendar->scope.releases);
	release_list_clear(&calendar->releases);
	free(calendar->predecessors);
	totals_clear(&calendar->totals);
}

/* The totals of one grain. */
struct grain {
	const struct total *items;
	size_t count;
};

static struct grain grain_around(const struct totals *totals, size_t position)
{
	size_t first = position, end = position;

	if (position >= totals->count)
		return (struct grain){};
	while (first && totals->items[first - 1].time == totals->items[position].time)
		first--;
	while (end < totals->count && totals->items[end].time == totals->items[position].time)
		end++;
	return (struct grain){ totals->items + first, end - first };
}

static double part_of_hosts(struct grain grain, uint32_t release)
{
	double own = 0, all = 0;

	LIST_EACH(total, &grain) {
		own += total->release == release ? total->host_seconds : 0;
		all += total->host_seconds;
	}
	return all ? own / all : 0;
}

static uint32_t leader_of(const struct calendar *calendar, struct grain grain)
{
	const struct total *best = NULL;

	LIST_EACH(total, &grain)
		if (*calendar_release(calendar, total->release)->name &&
		    (!best || total->host_seconds > best->host_seconds))
			best = total;
	return best ? best->release : NO_RELEASE;
}

uint32_t calendar_leader(const struct calendar *calendar, int64_t time)
{
	return leader_of(calendar, grain_around(&calendar->totals,
						totals_since(&calendar->totals, time) - 1));
}

/*
 * Of the leader and the releases newer than it, the one that lost the largest part of its hosts.
 * Stragglers on still older releases are passed over, or what changed since would be found twice.
 */
static uint32_t find_predecessor(const struct calendar *calendar, uint32_t release)
{
	const struct totals *totals = &calendar->totals;
	int64_t time = timestamp_floor(calendar_release(calendar, release)->first_seen,
				       calendar->scope.grain_s);
	size_t position = totals_since(totals, time);
	struct grain previous = grain_around(totals, position - 1),
		     first = grain_around(totals, position);
	struct grain next = grain_around(totals, position + first.count);
	uint32_t best = leader_of(calendar, previous);
	double best_loss = -INFINITY;

	if (best >= release)
		return calendar->predecessors[release];
	for (uint32_t other = best; other < release; other++) {
		double had = MAX(part_of_hosts(previous, other), part_of_hosts(first, other));

		if (!had || !*calendar_release(calendar, other)->name)
			continue;
		double loss = 1 - part_of_hosts(next.count ? next : first, other) / had;
		if (loss == 1 || loss > best_loss + LOSS_MARGIN) {
			best = other;
			best_loss = loss;
		}
	}
	return best;
}

int calendar_read_totals(struct calendar *calendar, struct store *store, int64_t from,
			 struct error *error)
{
	int err = totals_read(store, &calendar->scope, SUMS_BY_GRAIN, from, calendar->now,
			      &calendar->totals, error);

	for (uint32_t r = 0; !err && r < calendar->releases.count; r++)
		if (calendar->predecessors[r] != NO_RELEASE &&
		    calendar_release(calendar, r)->first_seen > from)
			calendar->predecessors[r] = find_predecessor(calendar, r);
	return err;
}

uint32_t calendar_find(const struct calendar *calendar, const char *name)
{
	return name ? idmap_get(&calendar->scope.releases, hash_text(name, 0)) : NO_RELEASE;
}

bool calendar_is_running_at(const struct calendar *calendar, uint32_t release, int64_t time)
{
	const struct totals *totals = &calendar->totals;
	int64_t window_s = totals->count ? totals->items[totals->count - 1].longest_s : 0;

	return time - calendar_release(calendar, release)->last_seen <
	       SILENT_GRAINS * MAX(calendar->scope.grain_s, window_s);
}

void calendar_mark_lineage(const struct calendar *calendar, uint32_t release, bool value,
			   bool *marks)
{
	AUTO_FREE bool *descends = xcalloc(calendar->releases.count, sizeof(*descends));

	for (uint32_t r = release; r < calendar->releases.count; r++) {
		uint32_t predecessor = calendar->predecessors[r];

		descends[r] = r == release || (predecessor != NO_RELEASE && descends[predecessor]);
		marks[r] = descends[r] ? value : marks[r];
	}
}

bool calendar_was_rolled_back(const struct calendar *calendar, uint32_t release)
{
	AUTO_FREE bool *descends = xcalloc(calendar->releases.count, sizeof(*descends));
	int64_t older_seen = 0, last_seen = 0;

	calendar_mark_lineage(calendar, release, true, descends);
	for (uint32_t r = 0; r < calendar->releases.count; r++) {
		int64_t seen = calendar_release(calendar, r)->last_seen;

		if (descends[r] && calendar_is_running(calendar, r))
			return false;
		last_seen = descends[r] ? MAX(last_seen, seen) : last_seen;
		older_seen = r < release ? MAX(older_seen, seen) : older_seen;
	}
	return older_seen > last_seen;
}

struct usage_sums calendar_usage(const struct calendar *calendar, uint32_t release, int64_t from,
				 int64_t to)
{
	const struct totals *totals = &calendar->totals;
	struct usage_sums sums = {};
	int64_t covered = INT64_MIN;

	for (size_t i = totals_since(totals, from);
	     i < totals->count && totals->items[i].time < to;) {
		struct grain grain = grain_around(totals, i);
		int64_t start = INT64_MAX, end = covered;

		LIST_EACH(total, &grain) {
			bool counts = release == NO_RELEASE || total->release == release;

			sums.samples += counts ? total->samples : 0;
			sums.cpu_s += counts ? total->cpu_s : 0;
			start = MIN(start, total->start);
			end = MAX(end, total->end);
		}
		sums.seconds += (double)(end - MAX(start, covered));
		covered = end;
		i += grain.count;
	}
	return sums;
}
