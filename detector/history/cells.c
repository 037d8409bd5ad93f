#include "detector/history/cells.h"

#include <string.h>

#include "base/clock.h"
#include "base/timestamp.h"

static uint64_t key_of(int64_t time, uint32_t release, uint32_t host)
{
	return hash_pair((uint64_t)time, (uint64_t)release << 32 | host);
}

static struct total place_of(struct totals *totals, const struct cell_scope *scope,
			     const struct cell *part)
{
	return (struct total){
		.time = timestamp_floor(part->start, scope->grain_s),
		.start = part->start,
		.release = idmap_get(&scope->releases, hash_text(part->release, 0)),
		.host = strtab_add(&totals->hosts, part->host),
	};
}

uint32_t totals_find(const struct totals *totals, int64_t time, uint32_t release, uint32_t host)
{
	return idmap_get(&totals->index, key_of(time, release, host));
}

uint32_t totals_find_part(struct totals *totals, const struct cell_scope *scope,
			  const struct cell *part)
{
	struct total place = place_of(totals, scope, part);

	return totals_find(totals, place.time, place.release, place.host);
}

struct reading {
	const struct cell_scope *scope;
	struct totals *totals;
};

/* Adds up nanoseconds, which is exact, so it does not matter how the store has split a cell. */
static void add_parts(void *context, const struct cell *parts, size_t count)
{
	const struct reading *reading = context;
	struct totals *totals = reading->totals;

	for (const struct cell *part = parts; part < parts + count; part++) {
		struct total place = place_of(totals, reading->scope, part);

		if (place.release == NO_RELEASE || !part->samples || !part->cpu_ns ||
		    !part->host_seconds)
			continue;
		uint32_t at = idmap_add(&totals->index,
					key_of(place.time, place.release, place.host),
					(uint32_t)totals->count);
		if (at == totals->count)
			*LIST_ADD(totals) = place;

		struct total *total = &totals->items[at];
		total->start = MIN(total->start, part->start);
		total->end = MAX(total->end, part->end);
		total->longest_s = MAX(total->longest_s, part->longest_s);
		total->samples += (double)part->samples;
		total->host_seconds += (double)part->host_seconds;
		total->cpu_s += (double)part->cpu_ns;
		total->truncated_s += (double)part->truncated_ns;
		total->unnamed_s += (double)part->unnamed_ns;
	}
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Turns the sums into seconds, and numbers the hosts by name. */
static void finish_totals(struct totals *totals)
{
	AUTO_CLEAR(strtab) struct strtab arrived = totals->hosts;
	size_t count = arrived.strings.count;
	AUTO_FREE char **names = xcalloc(count, sizeof(*names));

	totals->hosts = (struct strtab){};
	for (size_t i = 0; i < count; i++)
		names[i] = arrived.strings.items[i];
	mem_sort(names, count, sizeof(*names), compare_names);
	for (size_t i = 0; i < count; i++)
		strtab_add(&totals->hosts, names[i]);
	LIST_EACH(total, totals) {
		total->host = strtab_add(&totals->hosts, strtab_get(&arrived, total->host));
		total->cpu_s /= NS_PER_S;
		total->truncated_s /= NS_PER_S;
		total->unnamed_s /= NS_PER_S;
	}
}

static int compare_totals(const void *left, const void *right)
{
	const struct total *a = left, *b = right;

	if (a->time != b->time)
		return COMPARE(a->time, b->time);
	return COMPARE(a->release, b->release) ?: COMPARE(a->host, b->host);
}

int totals_read(struct store *store, const struct cell_scope *scope,
		enum sums_resolution resolution, int64_t from, int64_t to, struct totals *out,
		struct error *error)
{
	struct sums_query query = { resolution, scope->service, .from = from, .to = to };
	struct reading reading = { scope, out };
	int err = store_scan_sums(store, &query,
				  &(struct sums_visitor){ add_parts, NULL, &reading }, error);

	if (err)
		return err;
	finish_totals(out);
	mem_sort(out->items, out->count, sizeof(*out->items), compare_totals);
	idmap_clear(&out->index);
	LIST_EACH(total, out)
		idmap_add(&out->index, key_of(total->time, total->release, total->host),
			  (uint32_t)(total - out->items));
	return 0;
}

void totals_clear(struct totals *totals)
{
	free(totals->items);
	idmap_clear(&totals->index);
	strtab_clear(&totals->hosts);
	*totals = (struct totals){};
}

size_t totals_since(const struct totals *totals, int64_t time)
{
	size_t low = 0, high = totals->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (totals->items[middle].time < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
