#include "store/panel.h"

#include "base/cursor.h"
#include "base/hash.h"

#define FORMAT_VERSION 1
/* Canaries of a few releases at once. The other seats stay with ordinary hosts. */
#define CANARY_SEATS (3 * PANEL_CANARIES_PER_RELEASE)
/* A host that misses this many windows is gone; fewer may be a restart or a slow upload. */
#define SILENT_WINDOWS 10

static int64_t silence_s(const struct panel_visit *visit)
{
	return SILENT_WINDOWS * (visit->end - visit->start);
}

static struct panel_seat *own_seat(struct panel *panel, uint64_t host)
{
	for (size_t i = 0; i < panel->count; i++)
		if (panel->seats[i].host == host)
			return &panel->seats[i];
	return NULL;
}

/*
 * In a small fleet, any seat whose host is not known to have run during this window will do: if
 * that host does report, it finds another in the same way. In a crowd that would only reshuffle
 * the panel with every window, so there the host must have been silent for a while.
 */
static struct panel_seat *vacant_seat(struct panel *panel, const struct panel_visit *visit)
{
	bool is_crowded = visit->start < panel->crowded_until;
	int64_t widest = is_crowded ? silence_s(visit) - 1 : -1;
	struct panel_seat *best = NULL;

	if (panel->count < LIMIT_PANEL_HOSTS)
		return &panel->seats[panel->count++];
	for (struct panel_seat *seat = panel->seats; seat < panel->seats + panel->count; seat++) {
		int64_t gap = visit->start - seat->last_seen;

		if (!is_crowded)
			gap = MAX(gap, seat->first_seen - visit->end);
		if (gap > widest) {
			widest = gap;
			best = seat;
		}
	}
	return best;
}

/* The ordinary seat with the least history, or once canaries have their share, the oldest one's. */
static struct panel_seat *seat_for_canary(struct panel *panel)
{
	struct panel_seat *ordinary = NULL, *canary = NULL;
	size_t canaries = 0;

	for (struct panel_seat *seat = panel->seats; seat < panel->seats + panel->count; seat++) {
		canaries += seat->canary_of != 0;
		if (!seat->canary_of && (!ordinary || seat->first_seen >= ordinary->first_seen))
			ordinary = seat;
		if (seat->canary_of && (!canary || seat->canary_of < canary->canary_of))
			canary = seat;
	}
	return canaries < CANARY_SEATS ? ordinary : canary;
}

bool panel_admit(struct panel *panel, const struct panel_visit *visit, int64_t *canaries)
{
	uint64_t host = hash_text(visit->host, 0);
	bool is_early = *canaries < PANEL_CANARIES_PER_RELEASE;
	struct panel_seat *seat = own_seat(panel, host);

	if (!seat) {
		seat = vacant_seat(panel, visit);
		if (!seat)
			panel->crowded_until = MAX(panel->crowded_until,
						   visit->end + silence_s(visit));
		if (!seat && is_early)
			seat = seat_for_canary(panel);
		if (!seat)
			return false;
		*seat = (struct panel_seat){ host, visit->start, visit->end, 0 };
	}
	seat->first_seen = MIN(seat->first_seen, visit->start);
	seat->last_seen = MAX(seat->last_seen, visit->end);
	if (is_early && seat->canary_of < visit->release) {
		seat->canary_of = visit->release;
		++*canaries;
	}
	return true;
}

void panel_encode(const struct panel *panel, struct buf *out)
{
	buf_add_u8(out, FORMAT_VERSION);
	buf_add_uleb(out, (uint64_t)panel->crowded_until);
	for (size_t i = 0; i < panel->count; i++) {
		buf_add_u64(out, panel->seats[i].host);
		buf_add_uleb(out, (uint64_t)panel->seats[i].first_seen);
		buf_add_uleb(out, (uint64_t)panel->seats[i].last_seen);
		buf_add_uleb(out, (uint64_t)panel->seats[i].canary_of);
	}
}

void panel_decode(struct panel *panel, const void *data, size_t size)
{
	struct cursor in = cursor_new(data, size);

	if (cursor_u8(&in) != FORMAT_VERSION)
		cursor_fail(&in);
	panel->crowded_until = (int64_t)cursor_uleb(&in);
	for (panel->count = 0; cursor_left(&in) && panel->count < LIMIT_PANEL_HOSTS;) {
		struct panel_seat *seat = &panel->seats[panel->count++];

		seat->host = cursor_u64(&in);
		seat->first_seen = (int64_t)cursor_uleb(&in);
		seat->last_seen = (int64_t)cursor_uleb(&in);
		seat->canary_of = (int64_t)cursor_uleb(&in);
	}
	if (in.failed)
		*panel = (struct panel){};
}
