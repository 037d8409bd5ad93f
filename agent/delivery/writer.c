#include "agent/delivery/writer.h"

#include <malloc.h>

#include "agent/limits.h"
#include "base/compress.h"
#include "base/log.h"
#include "base/thread.h"
#include "profile/pprof.h"

#define ZSTD_LEVEL 3

/* Either of the two. */
struct parcel {
	struct profile *window;
	struct binary *binary;
};

struct offer {
	uint64_t build_id_hash;
	int64_t repeat_ns;
};

struct writer {
	struct destination *destination;
	struct metrics *metrics;
	bool sends_binaries;
	struct offer offers[AGENT_KNOWN_BINARIES]; /* by hash; only the caller's thread uses them */

	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	LIST(struct parcel) queue;
	size_t waiting_windows, waiting_binaries;
	bool is_closing;
};

static void write_window(struct writer *writer, struct profile *profile)
{
	AUTO_CLEAR(buf) struct buf plain = {}, packed = {};

	pprof_encode(profile, &plain);
	profile_free(profile);
	compress_zstd(plain.data, plain.size, ZSTD_LEVEL, &packed);
	writer->destination->add_window(writer->destination, &packed);
}

/* Empty once the writer is closing and nothing is left. */
static struct parcel take(struct writer *writer)
{
	struct parcel parcel = {};

	pthread_mutex_lock(&writer->lock);
	while (!writer->queue.count && !writer->is_closing)
		pthread_cond_wait(&writer->changed, &writer->lock);
	if (writer->queue.count) {
		parcel = writer->queue.items[0];
		memmove(writer->queue.items, writer->queue.items + 1,
			--writer->queue.count * sizeof(parcel));
		--*(parcel.window ? &writer->waiting_windows : &writer->waiting_binaries);
	}
	pthread_mutex_unlock(&writer->lock);
	return parcel;
}

static void *run(void *context)
{
	struct writer *writer = context;

	for (;;) {
		struct parcel parcel = take(writer);

		if (parcel.binary) {
			writer->destination->add_binary(writer->destination, parcel.binary);
		} else if (parcel.window) {
			write_window(writer, parcel.window);
			/* Or one large window would set the agent's size for good. */
			malloc_trim(0);
		} else {
			return NULL;
		}
	}
}

/* False if `waiting` has reached the limit. */
static bool put(struct writer *writer, struct parcel parcel, size_t *waiting, size_t limit)
{
	pthread_mutex_lock(&writer->lock);
	bool fits = *waiting < limit;
	if (fits) {
		*LIST_ADD(&writer->queue) = parcel;
		++*waiting;
	}
	pthread_mutex_unlock(&writer->lock);
	pthread_cond_signal(&writer->changed);
	return fits;
}

void writer_add_window(struct writer *writer, struct profile *profile)
{
	if (put(writer, (struct parcel){ .window = profile }, &writer->waiting_windows,
		AGENT_MAX_WAITING_WINDOWS))
		return;
	log_warn("dropped a window: the earlier ones are still being written");
	metrics_add(writer->metrics, METRIC_WINDOWS_DROPPED, 1);
	profile_free(profile);
}

void writer_offer_binary(struct writer *writer, const struct mapping *mapping, struct task task)
{
	uint64_t hash = hash_text(mapping->image->build_id, 0);
	struct offer *offer = &writer->offers[hash % ARRAY_SIZE(writer->offers)];
	int64_t now_ns = clock_monotonic_ns();

	if (!writer->sends_binaries || (offer->build_id_hash == hash && now_ns < offer->repeat_ns))
		return;

	struct binary *binary = binary_open(mapping, task);
	if (binary && put(writer, (struct parcel){ .binary = binary }, &writer->waiting_binaries,
			  AGENT_MAX_WAITING_BINARIES))
		*offer = (struct offer){ hash, now_ns + AGENT_OFFER_INTERVAL_NS };
	else
		binary_free(binary);
}

void writer_reconfigure(struct writer *writer, bool sends_binaries, bool is_new)
{
	writer->sends_binaries = sends_binaries;
	if (is_new)
		memset(writer->offers, 0, sizeof(writer->offers));
}

struct writer *writer_new(struct destination *destination, bool sends_binaries,
			  struct metrics *metrics)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));

	writer->destination = destination;
	writer->sends_binaries = sends_binaries;
	writer->metrics = metrics;
	pthread_mutex_init(&writer->lock, NULL);
	pthread_cond_init(&writer->changed, NULL);
	writer->thread = thread_start("writer", run, writer);
	return writer;
}

bool writer_close(struct writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	writer->is_closing = true;
	pthread_mutex_unlock(&writer->lock);
	pthread_cond_signal(&writer->changed);
	pthread_join(writer->thread, NULL);

	bool is_whole = writer->destination->close(writer->destination);
	free(writer->queue.items);
	free(writer);
	return is_whole;
}
