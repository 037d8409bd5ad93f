#include "cli/import_sink.h"

#include <inttypes.h>

#include "api/import_route.h"
#include "base/clock.h"
#include "base/compress.h"
#include "collector/compact.h"
#include "profile/pprof.h"

#define COMPACT_EVERY_PROFILES 4096

int import_sink_open(struct import_sink *sink, struct error *error)
{
	int err = target_open(sink->target, error);

	if (!err && sink->target->store && !sink->ingest)
		sink->ingest = ingest_new(sink->target->store);
	return err;
}

void import_sink_clear(struct import_sink *sink)
{
	if (sink->ingest)
		ingest_free(MOVE(sink->ingest));
}

static void add_seconds(struct parameters *parameters, const char *name, int64_t seconds)
{
	AUTO_FREE char *text = seconds ? xasprintf("%" PRId64, seconds) : NULL;

	parameters_add(parameters, name, text);
}

static size_t count_of(const json_t *outcome, const char *key)
{
	return (size_t)json_integer_value(json_object_get(outcome, key));
}

/* As pprof, which is far smaller than the text that it may have been read from. */
static int send_profile(struct import_sink *sink, const struct profile *profile,
			const struct ingest_labels *labels, struct error *error)
{
	AUTO_CLEAR(parameters) struct parameters parameters = {};
	AUTO_CLEAR(answer) struct answer answer = {};
	AUTO_CLEAR(buf) struct buf plain = {};
	AUTO_CLEAR(buf) struct buf body = {};

	parameters_add(&parameters, "service", labels->service);
	parameters_add(&parameters, "release", labels->release);
	parameters_add(&parameters, "host", labels->host);
	add_seconds(&parameters, "time", labels->start);
	add_seconds(&parameters, "duration", labels->duration_s);
	pprof_encode(profile, &plain);
	compress_zstd(plain.data, plain.size, CLIENT_ZSTD_LEVEL, &body);

	struct http_request request = { "POST", IMPORT_PATH, "application/zstd", body.data,
					body.size };
	int err = client_send(sink->target->client, request, &parameters, &answer, error);
	sink->counts.stored += count_of(answer.json, "imported");
	sink->counts.duplicates += count_of(answer.json, "duplicates");
	sink->counts.samples += count_of(answer.json, "samples");
	return err;
}

int import_sink_add(struct import_sink *sink, const struct profile *profile,
		    const struct ingest_labels *labels, struct error *error)
{
	if (sink->ingest)
		return ingest_add(sink->ingest, profile, labels, error);
	return send_profile(sink, profile, labels, error);
}

int import_sink_flush(struct import_sink *sink, bool is_last, struct error *error)
{
	if (!sink->ingest || (!is_last && !ingest_is_full(sink->ingest)))
		return 0;

	int err = ingest_commit(sink->ingest, &sink->counts, error);
	if (err || (!is_last && sink->counts.stored - sink->compacted < COMPACT_EVERY_PROFILES))
		return err;
	sink->compacted = sink->counts.stored;
	return compact_store(sink->target->store, clock_unix_s(), NULL, error);
}
