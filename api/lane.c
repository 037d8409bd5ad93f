#include "api/lane.h"

#include <assert.h>
#include <microhttpd.h>

#include "base/thread.h"

#define MAX_THREADS 4

/* The store takes one write at a time, and collector/binaries.h reads two files at a time. */
static const struct {
	const char *name;
	size_t threads;
} shapes[] = {
	[LANE_QUERIES] = { "queries", MAX_THREADS },
	[LANE_STATUS] = { "status", 1 },
	[LANE_WINDOWS] = { "windows", 1 },
	[LANE_BINARIES] = { "binaries", 2 },
	[LANE_WRITES] = { "writes", 2 },
};

struct lane_thread {
	struct lane *lane;
	struct worker worker;
	pthread_t thread;
};

struct lane {
	void (*answered)(struct request *request);
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct request *first, *last;
	size_t waiting;
	bool stopping, is_watched;
	_Atomic int64_t turned_ns;
	struct lane_thread threads[MAX_THREADS];
	size_t thread_count;
};

void lane_handle(struct request *request, struct worker *worker)
{
	struct error error = {};
	int err = request->route->handle(request, worker, &error);

	if (err)
		request_fail(request, err, &error);
	assert(request->reply.status);
}

/* Waits for a request, and says how many more are behind it. NULL once the lane has stopped. */
static struct request *take(struct lane *lane, size_t *behind)
{
	pthread_mutex_lock(&lane->lock);
	lane->turned_ns = clock_monotonic_ns();
	while (!lane->first && !lane->stopping) {
		thread_wait(&lane->changed, &lane->lock,
			    lane->is_watched ? lane->turned_ns + LANE_TURN_NS : INT64_MAX);
		lane->turned_ns = clock_monotonic_ns();
	}

	struct request *request = lane->first;
	if (request) {
		lane->first = request->next;
		*behind = --lane->waiting;
	}
	pthread_mutex_unlock(&lane->lock);
	return request;
}

static void *serve_singly(void *argument)
{
	struct lane_thread *self = argument;
	size_t behind;

	for (struct request *request; (request = take(self->lane, &behind));) {
		lane_handle(request, &self->worker);
		self->lane->answered(request);
	}
	return NULL;
}

/* Commit before replying: a crash in between causes a resend, which is recognised. */
static void commit(struct lane_thread *self, struct request *batch)
{
	struct error error = {};
	struct ingest_counts counts;
	int err = batch ? worker_commit(&self->worker, &counts, &error) : 0;

	while (batch) {
		struct request *request = batch;

		batch = request->next;
		if (err)
			request_fail(request, err, &error);
		self->lane->answered(request);
	}
}

/*
 * A batch is the requests that were waiting when it began. Those that arrive while it is being
 * committed make up the next, so batches grow with the load, and a lone window waits for nothing.
 */
static void *serve_in_batches(void *argument)
{
	struct lane_thread *self = argument;
	struct request *batch = NULL;
	size_t behind, left = 0;

	thread_give_way(NICENESS_INGEST);
	for (struct request *request; (request = take(self->lane, &behind));) {
		left = left ? left - 1 : behind;
		lane_handle(request, &self->worker);
		if (request->reply.status == MHD_HTTP_OK) {
			request->next = batch;
			batch = request;
		} else {
			self->lane->answered(request);
		}
		if (!left || ingest_is_full(self->worker.ingest))
			commit(self, MOVE(batch));
	}
	return NULL;
}

int lane_start(const struct lane_options *options, struct lane **out, struct error *error)
{
	struct lane *lane = xmalloc(sizeof(*lane));
	bool in_batches = options->kind == LANE_WINDOWS;

	*lane = (struct lane){ options->answered, PTHREAD_MUTEX_INITIALIZER,
			       PTHREAD_COND_INITIALIZER, .is_watched = in_batches };
	while (lane->thread_count < shapes[options->kind].threads) {
		struct lane_thread *self = &lane->threads[lane->thread_count];
		int err = store_open(options->store, &self->worker.store, error);

		if (err) {
			lane_stop(lane);
			return err;
		}
		self->lane = lane;
		self->worker.shared = options->shared;
		if (in_batches)
			self->worker.ingest = ingest_new_live(self->worker.store,
							      options->shared->binaries);
		else if (options->kind == LANE_WRITES)
			self->worker.ingest = ingest_new(self->worker.store);
		self->thread = thread_start(shapes[options->kind].name,
					    in_batches ? serve_in_batches : serve_singly, self);
		lane->thread_count++;
	}
	*out = lane;
	return 0;
}

size_t lane_waiting(struct lane *lane)
{
	pthread_mutex_lock(&lane->lock);
	size_t waiting = lane->waiting;
	pthread_mutex_unlock(&lane->lock);
	return waiting;
}

int64_t lane_turned_ns(struct lane *lane)
{
	return lane->turned_ns;
}

void lane_submit(struct lane *lane, struct request *request)
{
	pthread_mutex_lock(&lane->lock);
	request->next = NULL;
	*(lane->first ? &lane->last->next : &lane->first) = request;
	lane->last = request;
	lane->waiting++;
	pthread_cond_signal(&lane->changed);
	pthread_mutex_unlock(&lane->lock);
}

void lane_stop(struct lane *lane)
{
	pthread_mutex_lock(&lane->lock);
	lane->stopping = true;
	pthread_cond_broadcast(&lane->changed);
	pthread_mutex_unlock(&lane->lock);

	for (size_t i = 0; i < lane->thread_count; i++) {
		struct lane_thread *self = &lane->threads[i];

		pthread_join(self->thread, NULL);
		if (self->worker.ingest)
			ingest_free(self->worker.ingest);
		store_close(self->worker.store);
	}
	free(lane);
}
