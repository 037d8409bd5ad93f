#include "detector/finding/life.h"

#include <math.h>
#include <string.h>

#include "base/timestamp.h"

/* A drift is expected to go on for this long after it was last measured. */
#define DRIFT_MOMENTUM_S DAY_S

/* It can be measured only beside the release before it, so nothing is known of later ones. */
static bool is_slowdown(const struct finding *finding)
{
	return finding->kind == KIND_REGRESSION && !finding->parts.count;
}

/* A mark for each release that has the change, for the caller to free. */
static bool *affected_releases(const struct finding *finding, const struct calendar *calendar)
{
	bool *marks = xcalloc(calendar->releases.count, sizeof(*marks));

	if (finding->release == NO_RELEASE)
		memset(marks, true, calendar->releases.count);
	else if (is_slowdown(finding))
		marks[finding->release] = true;
	else
		calendar_mark_lineage(calendar, finding->release, true, marks);
	if (finding->undone_by != NO_RELEASE)
		calendar_mark_lineage(calendar, finding->undone_by, false, marks);
	return marks;
}

static double strength_at(const struct finding *finding, int64_t end)
{
	if (finding->is_withdrawn || (finding->ended && end > finding->ended))
		return 0;
	if (finding->since)
		return fmax(0,
			    (double)(MIN(end, finding->time + DRIFT_MOMENTUM_S) - finding->since) /
				    (double)(finding->time - finding->since));
	return end > finding->time;
}

void finding_exposure(const struct finding *finding, const struct calendar *calendar,
		      const struct design *design, int64_t from, int64_t to, double exposures[2])
{
	AUTO_FREE bool *affected = affected_releases(finding, calendar);
	double exposed[2] = {}, samples[2] = {};

	for (size_t c = 0; c < design->history->cells.count; c++) {
		const struct history_cell *cell = &design->history->cells.items[c];
		int side = design->cells[c].role == ROLE_AFTER;

		if (!role_is_side(design->cells[c].role) || cell->time < from || cell->time >= to)
			continue;
		samples[side] += cell->samples;
		exposed[side] += affected[cell->release] ?
					 cell->samples * strength_at(finding, cell->start + 1) :
					 0;
	}
	for (int side = BEFORE; side <= AFTER; side++)
		exposures[side] = samples[side] ? exposed[side] / samples[side] : 0;
}

/* The part of the hosts in the latest grain that run a marked release. */
static double rollout_of(const struct calendar *calendar, const bool *marks)
{
	const struct totals *totals = &calendar->totals;
	double marked = 0, all = 0;

	for (size_t i = totals->count;
	     i-- && totals->items[i].time == totals->items[totals->count - 1].time;) {
		marked += marks[totals->items[i].release] ? totals->items[i].host_seconds : 0;
		all += totals->items[i].host_seconds;
	}
	return all ? marked / all : 0;
}

struct ending {
	const char *resolution; /* NULL while it is open */
	int64_t time;
	const char *fixed_in;
};

static struct ending ending_of(const struct finding *finding, const struct calendar *calendar,
			       const bool *affected)
{
	struct ending ending = { finding->is_withdrawn ? "withdrawn" : "recovered",
				 finding->ended };

	if (finding->ended)
		return ending;
	if (finding->kind == KIND_TRANSIENT)
		return (struct ending){ "recovered", finding->time };
	for (uint32_t r = 0; r < calendar->releases.count; r++) {
		if (affected[r] && calendar_is_running(calendar, r))
			return (struct ending){};
		ending.time = affected[r] ?
				      MAX(ending.time, calendar_release(calendar, r)->last_seen) :
				      ending.time;
	}
	if (is_slowdown(finding) && !calendar_was_rolled_back(calendar, finding->release))
		return (struct ending){ "replaced", ending.time };
	if (finding->undone_by == NO_RELEASE ||
	    calendar_was_rolled_back(calendar, finding->undone_by))
		return (struct ending){ "rolled_back", ending.time };
	return (struct ending){ "fixed", ending.time,
				calendar_release(calendar, finding->undone_by)->name };
}

/* Coarse, so that a host which comes or goes changes no finding; but a small canary is not 0. */
static double rounded(double rollout)
{
	double parts = rollout < 0.01 ? 100000 : 100;

	return round(parts * rollout) / parts;
}

void finding_settle(struct finding *finding, const struct calendar *calendar)
{
	AUTO_FREE bool *affected = affected_releases(finding, calendar);
	struct ending ending = ending_of(finding, calendar, affected);
	double rollout = ending.resolution ? 0 : rounded(rollout_of(calendar, affected));

	json_object_set_new(finding->json, "state",
			    json_string(ending.resolution ? "resolved" : "open"));
	json_object_set_new(finding->json, "resolution", json_text(ending.resolution));
	json_object_set_new(finding->json, "resolved_at",
			    ending.resolution ? json_time(ending.time) : json_null());
	json_object_set_new(finding->json, "fixed_in", json_text(ending.fixed_in));
	json_object_set_new(finding->json, "rollout", json_real(rollout));
}

bool finding_is_open(const struct finding *finding)
{
	return !strcmp(json_get_text(finding->json, "state") ?: "", "open");
}
