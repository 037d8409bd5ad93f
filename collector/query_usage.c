#include "collector/query_usage.h"

#include <string.h>

#include "base/clock.h"
#include "base/timestamp.h"
#include "collector/timeline.h"

static double covered_s_of(const struct timeline *timeline)
{
	return (double)MAX(moments_covered_s(timeline->moments.items, timeline->moments.count), 1);
}

/* Leaves the service's CPU time in gcpu. */
static int measure_service(struct store *store, const struct selection *selection,
			   struct service_usage *usage, struct error *error)
{
	AUTO_CLEAR(timeline) struct timeline timeline = {};
	int err = timeline_read(&timeline, store, selection, SUMS_BY_STEP, error);
	double covered_s = covered_s_of(&timeline);

	LIST_EACH(moment, &timeline.moments) {
		usage->gcpu += moment->cpu_ns;

		usage->hosts += (double)moment->host_seconds / covered_s;
	}
	return err;
}

static int compare_services(const void *left, const void *right)
{
	const struct service_usage *a = left, *b = right;

	return COMPARE(b->gcpu, a->gcpu) ?: strcmp(a->service->name, b->service->name);
}

int query_fleet_usage(struct store *store, const struct selection *selection,
		      struct fleet_usage *out, struct error *error)
{
	AUTO_CLEAR(timeline) struct timeline fleet = {};
	double fleet_ns = 0;
	int err = store_list_services(store, &out->services, error) ?:
			  timeline_read(&fleet, store, selection, SUMS_BY_STEP, error);

	LIST_EACH(service, &out->services) {
		struct selection own = { service->name, NULL, selection->from, selection->to };

		if (err || !service->last_seen)
			continue;
		struct service_usage *usage = LIST_ADD(&out->usages);
		usage->service = service;
		if (service->last_seen > selection->from)
			err = measure_service(store, &own, usage, error);
		fleet_ns += usage->gcpu;
	}
	LIST_EACH(usage, &out->usages) {
		usage->cores = usage->gcpu / NS_PER_S / covered_s_of(&fleet);
		usage->gcpu /= fleet_ns ?: 1;
	}
	mem_sort(out->usages.items, out->usages.count, sizeof(*out->usages.items),
		 compare_services);
	return err;
}

void fleet_usage_clear(struct fleet_usage *usage)
{
	service_list_clear(&usage->services);
	free(usage->usages.items);
}

/* Steps of a grain or more are whole grains, which are several times quicker to read. */
static int64_t round_step_s(struct store_layout layout, int64_t least_s)
{
	static const int64_t minutes[] = { 1, 2, 5, 15, 30, 60, 120, 180, 360, 720 };
	int64_t unit_s = least_s > layout.grain_s ? layout.grain_s : layout.step_s;

	for (size_t i = 0; least_s >= MINUTE_S && i < ARRAY_SIZE(minutes); i++)
		if (minutes[i] * MINUTE_S >= least_s && minutes[i] * MINUTE_S % unit_s == 0)
			return minutes[i] * MINUTE_S;
	if (least_s >= MINUTE_S && DAY_S % unit_s == 0)
		unit_s = DAY_S;
	return timestamp_floor(MAX(least_s, 1) + unit_s - 1, unit_s);
}

/* Leaves sums in the place of means. */
static void add_points(void *context, const struct cell *cells, size_t count)
{
	struct rollout *rollout = context;

	for (const struct cell *cell = cells; cell < cells + count; cell++)
		*LIST_ADD(&rollout->points) =
			(struct release_usage){ timestamp_floor(cell->start, rollout->step_s),
						strtab_keep(&rollout->texts, cell->release),
						(double)cell->cpu_ns / NS_PER_S,
						(double)cell->host_seconds };
}

static int compare_points(const void *left, const void *right)
{
	const struct release_usage *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: strcmp(a->release, b->release);
}

static void merge_points(struct rollout *rollout)
{
	struct release_usage *points = rollout->points.items;
	size_t count = 0;

	mem_sort(points, rollout->points.count, sizeof(*points), compare_points);
	LIST_EACH(point, &rollout->points) {
		if (!count || compare_points(&points[count - 1], point)) {
			points[count++] = *point;
			continue;
		}
		points[count - 1].cores += point->cores;
		points[count - 1].hosts += point->hosts;
	}
	rollout->points.count = count;
}

static void take_means(struct rollout *rollout, const struct timeline *timeline)
{
	const struct moment *moments = timeline->moments.items;
	size_t first = 0, end = 0;

	LIST_EACH(point, &rollout->points) {
		while (first < timeline->moments.count && moments[first].step < point->time)
			first++;
		while (end < timeline->moments.count &&
		       moments[end].step < point->time + rollout->step_s)
			end++;

		double covered_s = (double)MAX(moments_covered_s(moments + first, end - first), 1);
		point->cores /= covered_s;
		point->hosts /= covered_s;
	}
}

static int read_rollout(struct store *store, const struct selection *selection, size_t max_steps,
			struct rollout *out, struct error *error)
{
	struct sums_query query = { SUMS_BY_STEP, selection->service, selection->release,
				    selection->from, selection->to };
	AUTO_CLEAR(timeline) struct timeline timeline = {};
	int err = timeline_read(&timeline, store, selection, SUMS_BY_STEP, error);

	out->step_s = timeline.step_s;
	if (err || !timeline.moments.count)
		return err;

	const struct moment *moments = timeline.moments.items;
	int64_t span_s = moments[timeline.moments.count - 1].end - moments->step;
	out->step_s = round_step_s(store_layout(store),
				   (span_s + (int64_t)max_steps - 1) / (int64_t)max_steps);
	err = store_scan_sums(store, &query, &(struct sums_visitor){ add_points, NULL, out },
			      error);
	merge_points(out);
	take_means(out, &timeline);
	return err;
}

int query_rollout(struct store *store, const struct selection *selection, size_t max_steps,
		  struct rollout *out, struct error *error)
{
	int err = store_begin_snapshot(store, error);

	if (err)
		return err;
	err = read_rollout(store, selection, max_steps, out, error);
	store_end_snapshot(store);
	return err;
}

void rollout_clear(struct rollout *rollout)
{
	free(rollout->points.items);
	strtab_clear(&rollout->texts);
}
