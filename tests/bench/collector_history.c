/*
 * Gives a new data folder a past, for the benchmarks. Prints JSON.
 *
 *   collector_history replay DIR HOSTS FROM TO     one service's windows, by the collector's own
 *                                                  steps and timer, but without waiting
 *   collector_history surround DIR SERVICES FROM MIDDLE TO
 *                                                  service-0 until MIDDLE, and the totals of the
 *                                                  others until TO, with their symbols
 *
 * DIR stands for a database in ClickHouse as it does in tests/support/sample_store.h.
 */
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/compress.h"
#include "collector/compact.h"
#include "collector/ingest.h"
#include "profile/pprof.h"
#include "tests/support/busy_fleet.h"
#include "tests/support/sample_store.h"
#include "tests/support/synthetic_fleet.h"

#define HOSTS_OF_A_SERVICE 100
/* What a collector of 5,000 hosts gets in a quarter of a second. It divides a service's hosts. */
#define BATCH_WINDOWS 20

struct replay {
	struct store *store;
	struct ingest *ingest;
	int64_t ingest_ns, compaction_ns;
	size_t windows, stacks, wire_bytes;
};

static int64_t cpu_ns(void)
{
	return clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static int receive(struct replay *replay, const struct buf *body, struct error *error)
{
	AUTO(profile) struct profile *profile = NULL;
	AUTO_CLEAR(buf) struct buf plain = {};

	int err = compress_expand(body->data, body->size, SIZE_MAX, &plain)	   ?:
			  pprof_decode(plain.data, plain.size, 0, &profile, error) ?:
			  ingest_add(replay->ingest, profile, NULL, error);
	return err || replay->windows % BATCH_WINDOWS ? err :
							ingest_commit(replay->ingest, NULL, error);
}

static int replay_window(struct replay *replay, const struct busy_service *service, size_t host,
			 int64_t start, struct error *error)
{
	AUTO(profile) struct profile *profile = busy_service_window(service, host, start);
	AUTO_CLEAR(buf) struct buf plain = {};
	AUTO_CLEAR(buf) struct buf body = {};

	pprof_encode(profile, &plain);
	compress_zstd(plain.data, plain.size, 1, &body);
	replay->windows++;
	replay->stacks += profile->samples.count;
	replay->wire_bytes += body.size;

	int64_t began_ns = cpu_ns();
	int err = receive(replay, &body, error);
	replay->ingest_ns += cpu_ns() - began_ns;
	return err;
}

static int replay_compaction(struct replay *replay, int64_t now, struct error *error)
{
	int64_t began_ns = cpu_ns();
	int err = compact_store(replay->store, now, NULL, error);

	replay->compaction_ns += cpu_ns() - began_ns;
	return err;
}

static int run_replay(struct store *store, size_t hosts, int64_t from, int64_t to,
		      struct error *error)
{
	AUTO(busy_service) struct busy_service *service = busy_service_new(0);
	AUTO(ingest) struct ingest *ingest = ingest_new(store);
	struct replay replay = { store, ingest };
	int64_t compacted = from;

	int err = busy_service_store_symbols(service, store, error);
	for (int64_t start = from; !err && start < to; start += 60) {
		for (size_t host = 0; !err && host < hosts; host++) {
			int64_t now = start + 60 + (int64_t)(60 * host / hosts);

			if (now >= compacted + COMPACT_INTERVAL_S)
				err = replay_compaction(&replay, compacted = now, error);
			err = err ?: replay_window(&replay, service, host, start, error);
		}
	}
	err = err ?: replay_compaction(&replay, to + 7 * 60, error);
	if (!err && replay.windows)
		printf("{\"ingest_ms\": %.3f, \"compaction_ms\": %.3f, \"stacks\": %zu, \"bytes\": %zu}\n",
		       (double)replay.ingest_ns / NS_PER_MS / (double)replay.windows,
		       (double)replay.compaction_ns / NS_PER_MS / (double)replay.windows,
		       replay.stacks / replay.windows, replay.wire_bytes / replay.windows);
	return err;
}

static int run_surround(struct store *store, size_t services, const int64_t times[3],
			struct error *error)
{
	struct synthetic_fleet own = {
		1, BUSY_FUNCTIONS, 1, times[0], times[1], 60, HOSTS_OF_A_SERVICE * BUSY_SAMPLES
	};
	struct synthetic_fleet others = own;

	others.first_service = 1;
	others.services = services - 1;
	others.functions = 1;
	others.to = times[2];

	int err = synthetic_fleet_fill(store, &own, error);
	if (!err)
		err = synthetic_fleet_fill(store, &others, error);
	for (size_t i = 0; !err && i < services; i++) {
		AUTO(busy_service) struct busy_service *service = busy_service_new(i);

		err = busy_service_store_symbols(service, store, error);
	}
	return err;
}

int main(int argc, char **argv)
{
	bool is_replay = argc == 6 && !strcmp(argv[1], "replay");
	struct error error = {};
	int64_t numbers[4] = {};

	if (!is_replay && (argc != 7 || strcmp(argv[1], "surround") != 0)) {
		fputs("see the top of collector_history.c for its arguments\n", stderr);
		return 2;
	}
	for (int i = 3; i < argc; i++)
		numbers[i - 3] = strtoll(argv[i], NULL, 10);

	AUTO(store) struct store *store = sample_store_open(argv[2], (struct store_layout){});
	int err = is_replay ?
			  run_replay(store, (size_t)numbers[0], numbers[1], numbers[2], &error) :
			  run_surround(store, (size_t)numbers[0], numbers + 1, &error);
	if (err)
		fprintf(stderr, "%s\n", error.text);
	return err ? 2 : 0;
}
