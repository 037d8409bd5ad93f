/* How far the detector has come with a service, so that a pass works only on what is new. */
#pragma once

#include "base/json.h"
#include "detector/detector.h"
#include "detector/history/calendar.h"
#include "store/records.h"

#define PROGRESS_VERSION 1

struct service_progress {
	bool is_known;
	struct detector_options options;
	uint64_t revision;
	int64_t now; /* at the last pass */
	int64_t scanned_from;
	double recent_samples; /* in the day before that now, which late data adds to */
	bool has_source_problem;
};

struct release_progress {
	uint32_t predecessor; /* NO_RELEASE until it has been compared */
	uint64_t source;      /* a hash of the predecessor and of both commits */
	bool has_source_problem;
	double compared_samples;
	double scale; /* of the bulk; 0 if not known */
	bool is_described;
	json_t *changed;     /* has a key for each function that it changed; NULL if not known */
	int64_t measured_at; /* the tuples */
	bool has_final;	     /* some tuples are final, which fixes the predecessor */
	bool is_closed;	     /* nothing more will be learnt of it */
	char *stored;
};

struct progress {
	struct service_progress service;
	struct release_progress *releases; /* one for each of the calendar's */
	size_t count;
};

int progress_read_service(struct store *store, const char *service, struct service_progress *out,
			  struct error *error);
int progress_read_releases(struct progress *progress, struct store *store,
			   const struct calendar *calendar, struct error *error);
/* All or nothing. */
int progress_write(struct progress *progress, struct store *store, const struct calendar *calendar,
		   struct error *error);
void progress_clear(struct progress *progress);

void release_progress_add_changed(struct release_progress *progress, const char *function);
/* True also if it is not known what the release changed. */
bool release_progress_changed(const struct release_progress *progress, const char *function);
