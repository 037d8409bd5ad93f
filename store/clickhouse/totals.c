#include "store/clickhouse/totals.h"

static const char *place_of(struct ch *ch, enum part_kind kind)
{
	int64_t step_s = part_step_s(kind, ch->layout);

	return ch_format(ch, "%s AS series, toInt64(intDiv(start_s, %ld) * %ld) AS step",
			 kind == PART_HOST_TILE ? "seat_id" : "release_id", step_s, step_s);
}

static const char *source_of(struct ch *ch, enum part_kind kind, const char *slices)
{
	return ch_format(ch, "slices FINAL WHERE %s%s", slices,
			 kind == PART_HOST_TILE ? " AND seat_id != 0" : "");
}

const char *ch_total_cells(struct ch *ch, enum part_kind kind, const char *leading,
			   const char *slices)
{
	return ch_format(ch,
			 "SELECT %s, %s, any(service), any(release_name), %s, min(start_s),"
			 " max(start_s + duration_s), max(duration_s), toUInt64(sum(duration_s)),"
			 " sum(cpu_ns), sum(samples), sum(truncated_ns), sum(unnamed_ns)"
			 " FROM %s GROUP BY service_id, series, step",
			 leading, place_of(ch, kind), kind == PART_HOST_TILE ? "any(host)" : "''",
			 source_of(ch, kind, slices));
}

static const char *total_one(struct ch *ch, enum part_kind kind, uint64_t function,
			     const char *slices)
{
	return ch_format(
		ch,
		"SELECT toUInt64(%lu) AS function_id, %s,"
		" sum(inclusive[indexOf(function_ids, toUInt64(%lu)) AS place]) AS inclusive_ns,"
		" sum(self[place]) AS self_ns FROM %s GROUP BY series, step",
		function, place_of(ch, kind), function, source_of(ch, kind, slices));
}

const char *ch_total_sums(struct ch *ch, enum part_kind kind, const struct id_list *only,
			  const char *slices)
{
	const char *each = NULL;

	for (size_t i = 0; only && i < only->count; i++)
		each = ch_format(ch, "%s%s%s", each ?: "", each ? " UNION ALL " : "",
				 total_one(ch, kind, only->items[i], slices));
	/* Unlike the ARRAY JOIN clause, the function comes after WHERE, which then runs once a
	 * slice. */
	return each  ?:
		       ch_format(
			       ch,
			       "SELECT tupleElement(arrayJoin(arrayMap((f, i, s) -> (f, i, s), function_ids,"
			       " inclusive, self)) AS point, 1) AS function_id, %s,"
			       " sum(tupleElement(point, 2)) AS inclusive_ns,"
			       " sum(tupleElement(point, 3)) AS self_ns"
			       " FROM %s GROUP BY function_id, series, step",
			       place_of(ch, kind), source_of(ch, kind, slices));
}
