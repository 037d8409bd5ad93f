#include "store/clickhouse/catalog.h"

#include "store/clickhouse/builds.h"

/* The name of the fact that holds what belongs to no seat. */
#define CROWD "crowd"

/* Read after the writes, so whoever had the earlier revision before them gets another. */
void ch_touch_services(struct ch *ch, const struct strtab *services, struct facts *changes)
{
	uint64_t revision = ch_stamp(
		ch, ch_get(ch, "SELECT max(version) FROM facts WHERE kind = %d", FACT_SERVICE));

	for (uint32_t i = 1; i < strtab_count(services); i++)
		facts_put(changes,
			  (struct fact){ FACT_SERVICE, strtab_get(services, i), "", revision });
}

struct fact ch_new_release(struct ch *ch, const char *service, const char *release)
{
	uint64_t stamp = ch_stamp(ch, 0);

	return (struct fact){ FACT_RELEASE,
			      service,
			      release,
			      ch_seniority(stamp),
			      { (int64_t)(stamp >> CH_STAMP_SHIFT) } };
}

static int64_t first_seen_of(const struct facts *facts, const char *service, const char *release)
{
	uint64_t version = facts_get(facts, FACT_FIRST_SEEN, service, release).version;

	return version ? fact_first_seen((int64_t)version) : 0;
}

static int compare_services(const void *a, const void *b)
{
	return strcmp(((const struct service *)a)->name, ((const struct service *)b)->name);
}

int ch_list_services(struct ch *ch, struct service_list *out, struct error *error)
{
	size_t first = out->count;
	uint64_t renames = 0;

	ch_begin(ch, CH_QUICK);
	CH_EACH(row, ch, 0,
		"SELECT scope, maxIf(version, kind = %d), maxIf(version, kind = %d),"
		" maxIf(version, kind IN (%d, %d)) FROM facts"
		" WHERE kind IN (%d, %d, %d) OR kind = %d AND name = '" MARK_RENAMES
		"' GROUP BY scope",
		FACT_FIRST_SEEN, FACT_LAST_SEEN, FACT_SERVICE, FACT_MARK, FACT_FIRST_SEEN,
		FACT_LAST_SEEN, FACT_SERVICE, FACT_MARK) {
		struct service service = { strtab_keep(&out->texts, ch_text(&row)) };
		int64_t first_seen = ch_i64(&row);

		service.first_seen = first_seen ? fact_first_seen(first_seen) : 0;
		service.last_seen = ch_i64(&row);
		service.revision = ch_u64(&row);
		if (*service.name)
			*LIST_ADD(out) = service;
		else
			renames = service.revision;
	}
	/* Both only rise. */
	for (size_t i = first; i < out->count; i++)
		out->items[i].revision += renames;
	mem_sort(out->items, out->count, sizeof(*out->items), compare_services);
	return ch_end(ch, error);
}

static const char *text_or_null(struct release_list *list, struct fact fact)
{
	return fact.version ? strtab_keep(&list->texts, fact.text) : NULL;
}

static void add_release(struct release_list *list, const struct facts *facts, const char *service,
			const char *name)
{
	struct fact last = facts_get(facts, FACT_LAST_SEEN, service, name);

	*LIST_ADD(list) = (struct release){
		.service = strtab_keep(&list->texts, service),
		.name = strtab_keep(&list->texts, name),
		.repo = text_or_null(list, facts_get(facts, FACT_REPO, service, name)),
		.commit = text_or_null(list, facts_get(facts, FACT_COMMIT, service, name)),
		.first_seen = first_seen_of(facts, service, name),
		.last_seen = (int64_t)last.version,
		.source = strtab_keep(&list->texts, last.text),
	};
}

static int compare_releases(const void *left, const void *right)
{
	const struct release *a = left, *b = right;

	return strcmp(a->service, b->service)		     ?:
		       COMPARE(a->first_seen, b->first_seen) ?:
							       strcmp(a->name, b->name);
}

int ch_list_releases(struct ch *ch, const char *service, struct release_list *out,
		     struct error *error)
{
	AUTO_CLEAR(facts) struct facts facts = {};

	ch_begin(ch, CH_QUICK);
	facts_read(ch, &facts, "kind >= %d AND kind <= %d AND %s", FACT_RELEASE, FACT_COMMIT,
		   service ? ch_format(ch, "scope = %s", ch_quote(ch, service)) : "1 = 1");
	LIST_EACH(fact, &facts)
		if (fact->kind == FACT_RELEASE)
			add_release(out, &facts, fact->scope, fact->name);
	mem_sort(out->items, out->count, sizeof(*out->items), compare_releases);
	return ch_end(ch, error);
}

/* A service's revision is at least the stamp of anything that was registered for it. */
int ch_register_release(struct ch *ch, const struct registration *registration, struct error *error)
{
	const char *service = registration->service, *release = registration->release;
	AUTO_CLEAR(strtab) struct strtab services = {};
	AUTO_CLEAR(facts) struct facts changes = {};
	AUTO_CLEAR(facts) struct facts revision = {};

	ch_begin(ch, CH_QUICK);
	strtab_add(&services, service);
	ch_touch_services(ch, &services, &changes);

	uint64_t stamp = facts_get(&changes, FACT_SERVICE, service, "").version;
	facts_put(&changes, ch_new_release(ch, service, release));
	if (registration->repo)
		facts_put(&changes, (struct fact){ FACT_REPO, service, release, stamp,
						   .text = registration->repo });
	if (registration->commit)
		facts_put(&changes, (struct fact){ FACT_COMMIT, service, release, stamp,
						   .text = registration->commit });
	for (size_t i = 0; i < registration->build_id_count; i++) {
		facts_put(&changes,
			  (struct fact){ FACT_BUILD, registration->build_ids[i],
					 ch_format(ch, "%s\t%s", service, release), stamp });
		facts_put(&changes, ch_build_news(ch, registration->build_ids[i]));
	}
	facts_write(ch, &changes);
	/* Once more, in case samples took a higher revision in the meantime. */
	ch_touch_services(ch, &services, &revision);
	facts_write(ch, &revision);
	return ch_end(ch, error);
}

struct fact ch_host_fact(const struct host *host, uint64_t last_window)
{
	return (struct fact){ FACT_HOST,
			      host->name,
			      "",
			      host->windows,
			      { host->last_seen, (int64_t)host->samples, (int64_t)host->losses.lost,
				(int64_t)host->losses.truncated, (int64_t)host->losses.unnamed,
				(int64_t)host->recent_samples, (int64_t)host->recent_lost,
				(int64_t)last_window } };
}

struct host ch_host_of(const struct fact *fact, uint64_t *last_window)
{
	const uint64_t *numbers = (const uint64_t *)fact->numbers;

	if (last_window)
		*last_window = numbers[7];
	return (struct host){ fact->scope,
			      fact->numbers[0],
			      fact->version,
			      numbers[1],
			      { numbers[2], numbers[3], numbers[4] },
			      numbers[5],
			      numbers[6] };
}

static int compare_hosts(const void *a, const void *b)
{
	return strcmp(((const struct host *)a)->name, ((const struct host *)b)->name);
}

int ch_list_hosts(struct ch *ch, int64_t since, struct host_list *out, struct error *error)
{
	AUTO_CLEAR(facts) struct facts facts = {};

	ch_begin(ch, CH_QUICK);
	facts_read(ch, &facts, "kind = %d", FACT_HOST);
	LIST_EACH(fact, &facts) {
		struct host host = ch_host_of(fact, NULL);

		host.name = strtab_keep(&out->texts, host.name);
		if (host.last_seen >= since)
			*LIST_ADD(out) = host;
	}
	mem_sort(out->items, out->count, sizeof(*out->items), compare_hosts);
	return ch_end(ch, error);
}

static char *seat_name(size_t number, char out[HASH64_TEXT_SIZE])
{
	snprintf(out, HASH64_TEXT_SIZE, "%u", (unsigned)number);
	return out;
}

void ch_read_panel(const struct facts *facts, const char *service, struct panel *out)
{
	char name[HASH64_TEXT_SIZE];

	*out = (struct panel){ .crowded_until =
				       facts_get(facts, FACT_SEAT, service, CROWD).numbers[0] };
	for (size_t i = 0; i < LIMIT_PANEL_HOSTS; i++) {
		struct fact seat = facts_get(facts, FACT_SEAT, service, seat_name(i, name));

		out->seats[i] = (struct panel_seat){ (uint64_t)seat.numbers[0], seat.numbers[1],
						     seat.numbers[2], seat.numbers[3] };
		out->count = seat.version ? i + 1 : out->count;
	}
}

static void put_seat(struct ch *ch, const struct facts *known, struct fact seat,
		     struct facts *changes)
{
	struct fact former = facts_get(known, FACT_SEAT, seat.scope, seat.name);

	if (!memcmp(seat.numbers, former.numbers, sizeof(seat.numbers)))
		return;
	seat.version = ch_stamp(ch, former.version);
	facts_put(changes, seat);
}

void ch_put_panel(struct ch *ch, const struct facts *known, const char *service,
		  const struct panel *panel, struct facts *changes)
{
	char name[HASH64_TEXT_SIZE];

	put_seat(ch, known, (struct fact){ FACT_SEAT, service, CROWD, 0, { panel->crowded_until } },
		 changes);
	for (size_t i = 0; i < panel->count; i++) {
		const struct panel_seat *seat = &panel->seats[i];

		put_seat(ch, known,
			 (struct fact){ FACT_SEAT,
					service,
					seat_name(i, name),
					0,
					{ (int64_t)seat->host, seat->first_seen, seat->last_seen,
					  seat->canary_of } },
			 changes);
	}
}
