/* The totals that queries divide by: how much was sampled, and when. */
#pragma once

#include "collector/query.h"
#include "store/samples.h"

/* All the selected cells of one step. */
struct moment {
	int64_t step, start, end;
	uint64_t host_seconds;
	double cpu_ns; /* a year of a large fleet is past 64 bits */
};

/* All zeros is empty. */
struct timeline {
	LIST(struct moment) moments; /* in order */
	struct idmap positions;
	int64_t step_s;
};

int timeline_read(struct timeline *timeline, struct store *store, const struct selection *selection,
		  enum sums_resolution resolution, struct error *error);
void timeline_clear(struct timeline *timeline);

/* The wall time in which these moments' windows ran; gaps between them do not count. */
int64_t moments_covered_s(const struct moment *moments, size_t count);

/* What one function adds up to, and what it is measured against. */
struct tally {
	double inclusive_ns, self_ns, samples;
	double service_ns;
};

void tally_add(struct tally *tally, const struct cell *cell, uint64_t inclusive_ns,
	       uint64_t self_ns);
struct measures tally_measure(const struct tally *tally, double fleet_ns, int64_t covered_s);

/* The selection's own service, or else all of them. */
int selection_services(struct store *store, const struct selection *selection,
		       struct service_list *out, struct error *error);
