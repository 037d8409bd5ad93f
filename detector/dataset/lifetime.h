/* Where each of a changed function's two versions ran undisturbed, and what findings say of it. */
#pragma once

#include "detector/analysis.h"
#include "detector/progress.h"

/* The function as the source and as the samples name it. */
struct identity {
	const char *names[2]; /* on each side; an absent side has the other's */
	struct subject subject;
	const struct function *functions; /* of the history */
};

struct lifetime {
	struct plan plan; /* the release's own, with the releases that left the function alone */
	bool is_extended;
	int64_t end; /* when the new version last ran, or was last measured alone */
};

void lifetime_find(struct lifetime *out, const struct analysis *analysis,
		   const struct progress *progress, const struct plan *release_plan,
		   const struct identity *identity);
void lifetime_clear(struct lifetime *lifetime);

enum part_played { PLAYED_NONE, PLAYED_CAUSE, PLAYED_BYSTANDER, PLAYED_COST_SHIFT };

/* The function's part in those findings of a release that go the way of its own change. */
enum part_played lifetime_part_played(const struct analysis *analysis, uint32_t release,
				      const struct identity *identity, double change);
