#include "detector/alert/outbox.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

/* The time at which it began follows. */
#define STORM_PREFIX "storm-"

void outbox_clear(struct outbox *outbox)
{
	free(outbox->entries.items);
	idmap_clear(&outbox->positions);
	*outbox = (struct outbox){};
}

struct outbox_entry *outbox_find(const struct outbox *outbox, const char *id)
{
	uint32_t position = idmap_get(&outbox->positions, hash_text(id, 0));

	return position == IDMAP_NONE ? NULL : &outbox->entries.items[position];
}

struct outbox_entry *outbox_add(struct outbox *outbox, const char *id)
{
	uint32_t count = (uint32_t)outbox->entries.count;
	uint32_t position = idmap_add(&outbox->positions, hash_text(id, 0), count);

	if (position == count) {
		struct outbox_entry *entry = LIST_ADD(&outbox->entries);

		*entry = (struct outbox_entry){ .status = STATUS_RESOLVED, .is_confirmed = true };
		snprintf(entry->id, sizeof(entry->id), "%s", id);
	}
	return &outbox->entries.items[position];
}

bool outbox_entry_is_closed(const struct outbox_entry *entry)
{
	return entry->is_confirmed && !status_is_live(entry->status);
}

bool outbox_entry_is_spent(const struct outbox_entry *entry, int64_t now)
{
	return outbox_entry_is_closed(entry) && now - entry->sent_at >= OUTBOX_BUDGET_S;
}

void notice_list_clear(struct notice_list *list)
{
	LIST_EACH(notice, list)
		free(notice->news.items);
	free(list->items);
	*list = (struct notice_list){};
}

/* The live regressions of one release. */
struct group {
	const char *key; /* of its thread; NULL while it has none */
	double cores;
	const struct alert *lead; /* the costliest of those that wait to be announced */
};

struct planner {
	const struct outbox *outbox;
	const struct outbox_policy *policy;
	int64_t now;
	LIST(struct group) groups;
	struct idmap group_positions;
	struct notice_list notices;
	struct idmap notice_positions;
	char storm_key[OUTBOX_KEY_SIZE];
};

static void planner_clear(struct planner *planner)
{
	free(planner->groups.items);
	idmap_clear(&planner->group_positions);
	notice_list_clear(&planner->notices);
	idmap_clear(&planner->notice_positions);
}

static struct group *group_of(struct planner *planner, const struct alert *alert)
{
	uint32_t count = (uint32_t)planner->groups.count;
	uint32_t position = idmap_add(&planner->group_positions, alert->release, count);

	return position == count ? LIST_ADD(&planner->groups) : &planner->groups.items[position];
}

static struct notice *notice_of(struct planner *planner, const char *key)
{
	uint32_t count = (uint32_t)planner->notices.count;
	uint32_t position = idmap_add(&planner->notice_positions, hash_text(key, 0), count);

	if (position == count) {
		struct notice *notice = LIST_ADD(&planner->notices);

		notice->status = STATUS_RESOLVED;
		snprintf(notice->key, sizeof(notice->key), "%s", key);
	}
	return &planner->notices.items[position];
}

/* NULL unless the receiver may take the alert for live. */
static const struct outbox_entry *open_entry(const struct planner *planner,
					     const struct alert *alert)
{
	const struct outbox_entry *entry = outbox_find(planner->outbox, alert->id);

	return entry && !outbox_entry_is_closed(entry) ? entry : NULL;
}

static bool is_waiting(const struct planner *planner, const struct alert *alert)
{
	return alert->is_eligible && alert->status == STATUS_FIRING && !open_entry(planner, alert);
}

static int compare_alerts(const struct alert *a, const struct alert *b)
{
	return COMPARE(a->status, b->status) ?: COMPARE(b->cores, a->cores) ?: strcmp(a->id, b->id);
}

static void add_to_group(struct planner *planner, const struct alert *alert)
{
	const struct outbox_entry *entry = open_entry(planner, alert);
	struct group *group = group_of(planner, alert);

	group->cores += alert->is_eligible ? alert->cores : 0;
	if (entry)
		group->key = entry->key;
	if (is_waiting(planner, alert) && (!group->lead || compare_alerts(alert, group->lead) < 0))
		group->lead = alert;
}

static bool is_storm(const char *key)
{
	return text_starts_with(key, STORM_PREFIX);
}

/* What an outage holds back counts too, or else its end would bring a flood. */
static bool is_recent(const struct outbox_entry *entry, int64_t now)
{
	return now - entry->opened_at < OUTBOX_BUDGET_S ||
	       (entry->status == STATUS_FIRING &&
		(!entry->is_confirmed || now - entry->sent_at < OUTBOX_BUDGET_S));
}

static size_t count_recent_threads(const struct planner *planner)
{
	AUTO_CLEAR(idmap) struct idmap keys = {};

	LIST_EACH(entry, &planner->outbox->entries)
		if (!is_storm(entry->key) && is_recent(entry, planner->now))
			idmap_add(&keys, hash_text(entry->key, 0), 0);
	return keys.count;
}

static const char *storm_key(struct planner *planner)
{
	if (*planner->storm_key)
		return planner->storm_key;
	snprintf(planner->storm_key, OUTBOX_KEY_SIZE, STORM_PREFIX "%" PRId64, planner->now);
	LIST_EACH(entry, &planner->outbox->entries)
		if (is_storm(entry->key) &&
		    ((entry->status == STATUS_FIRING && !entry->is_confirmed) ||
		     planner->now - strtoll(entry->key + strlen(STORM_PREFIX), NULL, 10) <
			     OUTBOX_BUDGET_S))
			memcpy(planner->storm_key, entry->key, OUTBOX_KEY_SIZE);
	return planner->storm_key;
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;

	return COMPARE(b->cores, a->cores) ?: strcmp(a->lead->id, b->lead->id);
}

static void open_threads(struct planner *planner)
{
	const struct outbox_policy *policy = planner->policy;
	LIST(struct group *) admitted = {};
	size_t threads = count_recent_threads(planner);

	LIST_EACH(group, &planner->groups)
		if (group->lead && !group->key && group->cores >= policy->min_cores &&
		    group->cores < policy->max_cores)
			*LIST_ADD(&admitted) = group;
	mem_sort(admitted.items, admitted.count, sizeof(struct group *), compare_groups);
	LIST_EACH(group, &admitted)
		(*group)->key = policy->max_per_hour && threads++ >= policy->max_per_hour ?
					storm_key(planner) :
					(*group)->lead->id;
	free(admitted.items);
}

static void add_to_thread(struct planner *planner, const struct alert *alert)
{
	const struct outbox_entry *entry = open_entry(planner, alert);
	const char *key = entry			     ? entry->key :
			  is_waiting(planner, alert) ? group_of(planner, alert)->key :
						       NULL;

	if (!key)
		return;

	struct notice *notice = notice_of(planner, key);
	if (status_is_live(alert->status))
		notice->status = MIN(notice->status, alert->status);
	if (!entry || !entry->is_confirmed || entry->status != alert->status)
		*LIST_ADD(&notice->news) = alert;
}

/* A retry does not wait. */
static bool must_wait(const struct planner *planner, const struct notice *notice)
{
	bool was_just_told = false;

	if (!is_storm(notice->key))
		return false;
	LIST_EACH(entry, &planner->outbox->entries) {
		if (strcmp(entry->key, notice->key) != 0)
			continue;
		if (!entry->is_confirmed)
			return false;
		was_just_told |= llabs(planner->now - entry->sent_at) < OUTBOX_STORM_GAP_S;
	}
	return was_just_told;
}

static int compare_news(const void *a, const void *b)
{
	return compare_alerts(*(const struct alert *const *)a, *(const struct alert *const *)b);
}

static int compare_notices(const void *left, const void *right)
{
	const struct notice *a = left, *b = right;

	return compare_alerts(a->news.items[0], b->news.items[0]);
}

static struct notice_list take_due(struct planner *planner)
{
	struct notice_list due = {};

	LIST_EACH(notice, &planner->notices) {
		if (!notice->news.count || must_wait(planner, notice))
			continue;
		mem_sort(notice->news.items, notice->news.count, sizeof(struct alert *),
			 compare_news);
		*LIST_ADD(&due) = *notice;
		*notice = (struct notice){};
	}
	mem_sort(due.items, due.count, sizeof(*due.items), compare_notices);
	return due;
}

struct notice_list outbox_plan(const struct outbox *outbox, const struct alert_list *alerts,
			       const struct outbox_policy *policy, int64_t now)
{
	AUTO_CLEAR(planner) struct planner planner = { outbox, policy, now };

	LIST_EACH(alert, alerts)
		if (status_is_live(alert->status))
			add_to_group(&planner, alert);
	open_threads(&planner);
	LIST_EACH(alert, alerts)
		add_to_thread(&planner, alert);
	return take_due(&planner);
}

uint64_t outbox_begin(struct outbox *outbox, const struct notice *notice, int64_t now)
{
	uint64_t id = 0;

	LIST_EACH(alert, &notice->news) {
		struct outbox_entry *entry = outbox_add(outbox, (*alert)->id);

		if (outbox_entry_is_closed(entry))
			entry->opened_at = now;
		entry->sequence += entry->status != (*alert)->status;
		entry->status = (*alert)->status;
		entry->is_confirmed = false;
		entry->sent_at = now;
		memcpy(entry->key, notice->key, sizeof(entry->key));
		/* A sum, since the order follows costs, which may change before a retry. */
		id += hash_bytes((int64_t[]){ entry->opened_at, entry->sequence },
				 2 * sizeof(int64_t), hash_text(entry->id, 0));
	}
	return id;
}

void outbox_confirm(struct outbox *outbox, const struct notice *notice, int64_t now)
{
	LIST_EACH(alert, &notice->news) {
		struct outbox_entry *entry = outbox_add(outbox, (*alert)->id);

		entry->is_confirmed = true;
		entry->sent_at = now;
	}
}
