/*
 * Names go first, then slices, then the catalog, and last the ids that say that a window is stored.
 * After a crash anywhere the window is sent again, and all of it is written again under the same
 * keys. Two collectors that take the same window at once both write it, and it still counts once.
 */
#include "base/timestamp.h"
#include "profile/calltree_codec.h"
#include "store/clickhouse/builds.h"
#include "store/clickhouse/catalog.h"
#include "store/clickhouse/functions.h"
#include "store/clickhouse/partitions.h"

#define PIECE_SHARD_MASK UINT64_C(255)

struct append {
	struct ch *ch;
	uint64_t stamp;
	struct strtab services; /* of the new windows */
	struct facts known;	/* as read, and with this batch's changes to releases and hosts */
	struct facts changes;
	struct panel *panels; /* by the services' numbers */
	struct buf *pieces;   /* rows of `slices`, by shard */
	struct buf windows;
	struct flat_tree flat;
};

static uint64_t id_of(const struct window *window)
{
	return hash_bytes(&window->id, sizeof(window->id), 0);
}

static uint64_t key_of(uint64_t id, int64_t start)
{
	return hash_bytes(&id, sizeof(id), (uint64_t)start);
}

/* This asks every shard, so nothing is taken while one is down. */
static void mark_duplicates(struct ch *ch, struct window *windows, size_t count)
{
	AUTO_FREE uint64_t *ids = xcalloc(count, sizeof(*ids));
	AUTO_FREE uint64_t *starts = xcalloc(count, sizeof(*starts));
	AUTO_FREE uint64_t *periods = xcalloc(count, sizeof(*periods));
	AUTO_CLEAR(idmap) struct idmap stored = {};

	for (size_t i = 0; i < count; i++) {
		ids[i] = id_of(&windows[i]);
		starts[i] = (uint64_t)windows[i].start;
		periods[i] = (uint64_t)timestamp_floor(windows[i].start,
						       layout_period_s(ch->layout));
	}
	CH_EACH(row, ch, 0, "SELECT window_id, start_s FROM windows WHERE %s AND %s AND %s",
		ch_in_ids(ch, "period_s", periods, count), ch_in_ids(ch, "start_s", starts, count),
		ch_in_ids(ch, "window_id", ids, count)) {
		uint64_t id = ch_u64(&row);

		idmap_add(&stored, key_of(id, ch_i64(&row)), (uint32_t)stored.count);
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t next = (uint32_t)stored.count;

		windows[i].is_duplicate = idmap_add(&stored, key_of(ids[i], windows[i].start),
						    next) != next;
	}
}

static void read_catalog(struct append *append, const struct window *windows, size_t count)
{
	struct ch *ch = append->ch;
	AUTO_CLEAR(strtab) struct strtab releases = {};
	AUTO_CLEAR(strtab) struct strtab hosts = {};

	for (const struct window *window = windows; window < windows + count; window++) {
		if (window->is_duplicate)
			continue;
		strtab_add(&hosts, window->host);
		LIST_EACH(slice, &window->slices) {
			strtab_add(&append->services, slice->service);
			strtab_add(&releases, slice->release);
		}
	}
	if (strtab_count(&hosts) > 1)
		facts_read(
			ch, &append->known,
			"%s AND (kind >= %d AND kind <= %d AND %s OR kind = %d) OR kind = %d AND %s",
			ch_in_texts(ch, "scope", &append->services), FACT_RELEASE, FACT_CANARIES,
			ch_in_texts(ch, "name", &releases), FACT_SEAT, FACT_HOST,
			ch_in_texts(ch, "scope", &hosts));
	append->panels = xcalloc(strtab_count(&append->services), sizeof(struct panel));
	for (uint32_t i = 1; i < strtab_count(&append->services); i++)
		ch_read_panel(&append->known, strtab_get(&append->services, i), &append->panels[i]);
}

static void learn(struct append *append, struct fact fact)
{
	struct fact former = facts_get(&append->known, fact.kind, fact.scope, fact.name);

	if (fact.version < former.version ||
	    (fact.version == former.version && !strcmp(fact.text ?: "", former.text)))
		return;
	facts_put(&append->known, fact);
	facts_put(&append->changes, fact);
}

static void note_release(struct append *append, const struct window *window,
			 const struct slice *slice)
{
	const char *service = slice->service, *release = slice->release;

	if (!facts_get(&append->known, FACT_RELEASE, service, release).version)
		learn(append, ch_new_release(append->ch, service, release));
	learn(append,
	      (struct fact){ FACT_FIRST_SEEN, service, release, fact_first_seen(window->start) });
	learn(append, (struct fact){ FACT_LAST_SEEN, service, release, window->end,
				     .text = slice->source });
	if (*slice->commit && !facts_get(&append->known, FACT_COMMIT, service, release).version)
		learn(append, (struct fact){ FACT_COMMIT, service, release,
					     ch_seniority(append->stamp), .text = slice->commit });
}

static bool seat_host(struct append *append, const struct window *window, const struct slice *slice)
{
	const char *service = slice->service, *release = slice->release;
	struct panel_visit visit = {
		window->host, window->start, window->end,
		facts_get(&append->known, FACT_RELEASE, service, release).numbers[0]
	};
	int64_t canaries =
		(int64_t)facts_get(&append->known, FACT_CANARIES, service, release).version;
	bool is_seated = panel_admit(&append->panels[strtab_add(&append->services, service)],
				     &visit, &canaries);

	learn(append, (struct fact){ FACT_CANARIES, service, release, canaries });
	return is_seated;
}

/* Writes the checksum and the three arrays. */
static void add_sums(struct append *append, const struct slice *slice, struct buf *rows)
{
	struct flat_tree *flat = &append->flat;

	if (flat_tree_decode(flat, slice->tree.data, slice->tree.size)) {
		ch_fail(append->ch, -EINVAL, "a window's stacks are damaged");
		return;
	}

	AUTO_FREE struct function_sums *sums = flat_tree_sums(flat);
	size_t count = flat->function_count;
	uint64_t checksum = 0;
	for (size_t i = 0; i < count; i++)
		checksum += sums[i].inclusive_ns + sums[i].self_ns;
	buf_add_u64(rows, checksum);
	ch_add_array(rows, flat->functions, count);
	buf_add_uleb(rows, count);
	for (size_t i = 0; i < count; i++)
		buf_add_u64(rows, sums[i].inclusive_ns);
	buf_add_uleb(rows, count);
	for (size_t i = 0; i < count; i++)
		buf_add_u64(rows, sums[i].self_ns);
}

/* Without its release, which another collector may tell otherwise if it knows a newer build. */
static uint64_t slice_id_of(const struct window *window, const struct slice *slice)
{
	uint64_t number = 0;

	for (const struct slice *other = window->slices.items; other < slice; other++)
		number += !strcmp(other->service, slice->service);
	return hash_text(slice->service, key_of(id_of(window), window->start) + number);
}

#define SLICE_COLUMNS                                                                              \
	"period_s, service_id, start_s, slice_id, piece, seniority, grain_s, release_id, seat_id," \
	" duration_s, cpu_ns, samples, truncated_ns, unnamed_ns, service, release_name, host,"     \
	" checksum, function_ids, inclusive, self, tree"

static void add_slice(struct append *append, const struct window *window, const struct slice *slice)
{
	uint64_t shard = id_of(window) % append->ch->weight, id = slice_id_of(window, slice);
	struct buf *rows = &append->pieces[shard];

	note_release(append, window, slice);

	const char *host = seat_host(append, window, slice) ? window->host : NULL;
	ch_add_numbers(rows, timestamp_floor(ch_stamp_time(append->stamp), CH_SLICES_PARTITION_S),
		       ch_name_id(slice->service), window->start, id,
		       (append->stamp & ~PIECE_SHARD_MASK) | shard, ch_seniority(append->stamp),
		       timestamp_floor(window->start, append->ch->layout.grain_s),
		       ch_name_id(slice->release), host ? ch_series_id(slice->release, host) : 0,
		       window->end - window->start, slice->cpu_ns, slice->samples,
		       slice->truncated_ns, slice->unnamed_ns);
	ch_add_text(rows, slice->service);
	ch_add_text(rows, slice->release);
	ch_add_text(rows, host);
	add_sums(append, slice, rows);
	ch_add_bytes(rows, slice->tree.data, slice->tree.size);
}

/* An agent has one window on its way at a time, so only its last can have been counted before. */
static void count_for_host(struct append *append, const struct window *window)
{
	struct fact fact = facts_get(&append->known, FACT_HOST, window->host, "");
	uint64_t key = key_of(id_of(window), window->start), last_key;
	struct host host = ch_host_of(&fact, &last_key);

	if (key == last_key)
		return;
	host_count_window(&host, window);
	learn(append, ch_host_fact(&host, key));
}

static void add_window(struct append *append, const struct window *window)
{
	LIST_EACH(slice, &window->slices)
		add_slice(append, window, slice);
	count_for_host(append, window);
	buf_add_u8(&append->windows, window->is_live);
	ch_add_numbers(&append->windows,
		       timestamp_floor(window->start, layout_period_s(append->ch->layout)),
		       window->start, id_of(window));
}

/* Also for a resend: its frames may have better names than they had the first time. */
static void note_uses(struct append *append, const struct window *window)
{
	uint64_t day = (uint64_t)timestamp_floor(window->start, DAY_S);
	char id[HASH64_TEXT_SIZE];

	LIST_EACH(build_id, &window->build_ids)
		facts_put(&append->changes, (struct fact){ FACT_BUILD_USE, *build_id, "", day });
	LIST_EACH(slice, &window->slices)
		LIST_EACH(function, &slice->new_functions)
			facts_put(&append->changes,
				  (struct fact){ FACT_SAMPLED, fact_id(*function, id),
						 slice->service, day });
}

static void write_functions(struct append *append, const struct function_list *functions,
			    int64_t latest)
{
	AUTO_CLEAR(buf) struct buf rows = {};
	uint64_t stamp = append->stamp;

	/* The later of two sightings in one batch counts, as between batches. */
	LIST_EACH(function, functions)
		ch_add_function(&rows, function, timestamp_floor(latest, DAY_S), stamp++, false);
	ch_insert_functions(append->ch, &rows);
}

static void write_rest(struct append *append)
{
	struct ch *ch = append->ch;

	for (size_t shard = 0; shard < ch->weight; shard++) {
		ch_insert(ch, 0, "slices (" SLICE_COLUMNS ")", &append->pieces[shard]);
		buf_clear(&append->pieces[shard]);
	}
	ch_require_fresh(ch, append->stamp, CH_WRITE_LIMIT_S);
	for (uint32_t i = 1; i < strtab_count(&append->services); i++)
		ch_put_panel(ch, &append->known, strtab_get(&append->services, i),
			     &append->panels[i], &append->changes);
	if (strtab_count(&append->services) > 1)
		ch_touch_services(ch, &append->services, &append->changes);
	facts_write(ch, &append->changes);
	ch_insert(ch, 0, CH_WINDOWS_TABLE, &append->windows);
}

static void append_clear(struct append *append)
{
	strtab_clear(&append->services);
	facts_clear(&append->known);
	facts_clear(&append->changes);
	free(append->panels);
	free(append->pieces);
	buf_clear(&append->windows);
	flat_tree_clear(&append->flat);
}

int ch_append(struct ch *ch, struct window *windows, size_t count,
	      const struct function_list *functions, struct error *error)
{
	AUTO_CLEAR(append) struct append append = { ch };
	int64_t latest = 0;

	append.pieces = xcalloc(ch->weight, sizeof(struct buf));
	ch_begin(ch, CH_QUICK);
	mark_duplicates(ch, windows, count);
	read_catalog(&append, windows, count);
	append.stamp = ch_stamp(ch, 0);
	for (const struct window *window = windows; !ch->err && window < windows + count;
	     window++) {
		if (!window->is_duplicate)
			add_window(&append, window);
		note_uses(&append, window);
		latest = MAX(latest, window->start);
	}
	write_functions(&append, functions, latest);
	write_rest(&append);
	ch_doubt_builds(ch);
	return ch_end(ch, error);
}
