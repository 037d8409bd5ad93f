#include "agent/delivery/sender.h"

#include "agent/delivery/collectors.h"
#include "agent/delivery/connection.h"
#include "agent/delivery/spool.h"
#include "agent/limits.h"
#include "base/log.h"
#include "base/rng.h"
#include "base/thread.h"

#define FIRST_RETRY_NS (250 * NS_PER_MS)
#define LONGEST_RETRY_NS (120 * NS_PER_S)
#define LONGEST_RETRY_AFTER_S 900
/* A fleet's windows all close at the same moment, so each host waits a random part of one. */
#define SPREAD_SIXTHS 5
#define LONGEST_SPREAD_NS (50 * NS_PER_S)
/* After this many faults a binary is dropped; after as many failures of any kind, overtaken. */
#define BINARY_ATTEMPTS 3

struct sender {
	struct destination destination;
	struct strtab texts; /* of all options so far, since a request may still use earlier ones */
	struct metrics *metrics;
	struct spool *spool;
	pthread_t thread;
	_Atomic int64_t deadline_ns; /* INT64_MAX until closing */

	/* The sending thread's own. */
	struct collectors collectors;
	size_t failures; /* in a row */
	struct connection connection;
	struct binary *binary;
	unsigned binary_faults;
	unsigned binary_failures; /* in a row, of any binary, since a window last failed */
	size_t position; /* in the spool; moves past a window that makes the collector fail */
	int64_t backoff_ns;
	struct error last_logged;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct rng rng;
	LIST(struct binary *) binaries;
	int64_t retry_ns, windows_due_ns;
	int64_t window_ns, flush_timeout_ns;
	struct http_client *next_client; /* NULL unless the options have changed */
	const char *next_url;
};

static bool is_closing(const struct sender *sender)
{
	return sender->deadline_ns != INT64_MAX;
}

static void drop_binary(struct sender *sender, struct binary *binary, const char *reason)
{
	log_warn("%s was not uploaded: %s", binary->path, reason);
	metrics_add(sender->metrics, METRIC_BINARIES_DROPPED, 1);
	binary_free(binary);
}

/* With the lock held. */
static struct binary *pop_binary(struct sender *sender)
{
	struct binary **items = sender->binaries.items, *first = items[0];

	memmove(items, items + 1, --sender->binaries.count * sizeof(struct binary *));
	return first;
}

/* With the lock held. Deleted releases must not stay on disk for as long as a collector is down. */
static void expire_binaries(struct sender *sender, int64_t now_ns)
{
	int64_t oldest_ns = now_ns - AGENT_UPLOAD_WAIT_NS;

	if (sender->binary && sender->binary->offered_ns < oldest_ns)
		drop_binary(sender, MOVE(sender->binary), "it waited too long");
	while (sender->binaries.count && sender->binaries.items[0]->offered_ns < oldest_ns)
		drop_binary(sender, pop_binary(sender), "it waited too long");
}

static bool has_failed(enum outcome outcome)
{
	return outcome == OUTCOME_FAULT || outcome == OUTCOME_LATER;
}

static enum outcome send_binary(struct sender *sender)
{
	enum outcome outcome = connection_send_binary(&sender->connection, sender->binary);

	if (outcome == OUTCOME_FAULT && ++sender->binary_faults >= BINARY_ATTEMPTS)
		outcome = OUTCOME_REFUSED;
	sender->binary_failures = has_failed(outcome) ? sender->binary_failures + 1 : 0;
	if (outcome == OUTCOME_REFUSED)
		drop_binary(sender, MOVE(sender->binary), sender->connection.error.text);
	if (outcome == OUTCOME_DONE)
		binary_free(MOVE(sender->binary));
	return outcome;
}

static enum outcome send_window(struct sender *sender)
{
	AUTO_CLEAR(buf) struct buf window = {};
	uint64_t number = spool_read(sender->spool, sender->position, &window);

	if (!number)
		return OUTCOME_DONE;

	enum outcome outcome = connection_send_window(&sender->connection, &window);
	sender->position += outcome == OUTCOME_FAULT;
	if (has_failed(outcome)) {
		sender->binary_failures = 0;
		return outcome;
	}
	if (outcome == OUTCOME_REFUSED)
		log_warn("the collector refused a window: %s", sender->connection.error.text);
	spool_remove(sender->spool, number);
	if (sender->position >= spool_count(sender->spool))
		sender->position = 0;
	metrics_add(sender->metrics,
		    outcome == OUTCOME_DONE ? METRIC_WINDOWS_SENT : METRIC_WINDOWS_REFUSED, 1);
	return outcome;
}

/* Curl's messages differ in their timings, so only their start tells one cause from another. */
static void log_trouble(struct sender *sender)
{
	const struct error *error = &sender->connection.error;

	if (strncmp(error->text, sender->last_logged.text, strlen("HTTP 500")) != 0)
		log_warn("cannot deliver to the collector, and will keep trying: %s", error->text);
	sender->last_logged = *error;
}

/* With the lock held. */
static void plan_retry(struct sender *sender, enum outcome outcome)
{
	if (!has_failed(outcome)) {
		if (sender->backoff_ns)
			log_info("the collector is answering again");
		sender->backoff_ns = sender->retry_ns = 0;
		sender->failures = 0;
		*sender->last_logged.text = 0;
		return;
	}
	log_trouble(sender);
	metrics_add(sender->metrics, METRIC_REQUESTS_FAILED, 1);
	collectors_give_up(&sender->collectors, clock_monotonic_ns());
	/* The pause comes once every collector has had its turn. */
	if (++sender->failures % sender->collectors.urls.strings.count)
		return;

	int64_t longest_ns = is_closing(sender) ? NS_PER_S :
						  MIN(2 * sender->window_ns, LONGEST_RETRY_NS);
	sender->backoff_ns = MIN(MAX(2 * sender->backoff_ns, FIRST_RETRY_NS), longest_ns);
	sender->retry_ns = clock_monotonic_ns() + sender->backoff_ns / 2 +
			   (int64_t)rng_below(&sender->rng, sender->backoff_ns / 2) +
			   MIN(sender->connection.retry_after_s, LONGEST_RETRY_AFTER_S) * NS_PER_S;
}

/* With the lock held. What has changed may well be the cure, so it is tried at once. */
static void take_up_options(struct sender *sender)
{
	if (!sender->next_client)
		return;
	http_client_free(sender->connection.client);
	sender->connection.client = MOVE(sender->next_client);
	collectors_set(&sender->collectors, sender->next_url, rng_next(&sender->rng));
	sender->retry_ns = 0;
	*sender->last_logged.text = 0;
}

/* With the lock held. Waits until something is due; false once it is time to end. */
static bool wait_for_work(struct sender *sender)
{
	for (;;) {
		take_up_options(sender);

		int64_t now_ns = clock_monotonic_ns(), due_ns = sender->retry_ns;

		expire_binaries(sender, now_ns);
		bool has_binary = sender->binary || sender->binaries.count;
		if (!has_binary)
			due_ns = spool_count(sender->spool) ? MAX(due_ns, sender->windows_due_ns) :
							      INT64_MAX;
		/* What is safe on disk is not worth waiting for a second attempt. */
		bool can_leave = due_ns > now_ns && !spool_count_in_memory(sender->spool);
		if (is_closing(sender) && (can_leave || MAX(now_ns, due_ns) >= sender->deadline_ns))
			return false;
		if (due_ns <= now_ns)
			return true;
		thread_wait(&sender->changed, &sender->lock,
			    MIN(due_ns, now_ns + LONGEST_RETRY_NS));
	}
}

/*
 * Binaries go first, so that the windows that need them are named as they arrive. But a proxy or a
 * busy collector may turn away uploads alone, and for long.
 */
static enum outcome send_next(struct sender *sender)
{
	sender->connection.url = collectors_choose(&sender->collectors, clock_monotonic_ns());
	if (!sender->binary ||
	    (sender->binary_failures >= BINARY_ATTEMPTS && spool_count(sender->spool)))
		return send_window(sender);
	return send_binary(sender);
}

static void *run(void *context)
{
	struct sender *sender = context;

	pthread_mutex_lock(&sender->lock);
	while (wait_for_work(sender)) {
		if (!sender->binary && sender->binaries.count) {
			sender->binary = pop_binary(sender);
			sender->binary_faults = 0;
		}
		pthread_mutex_unlock(&sender->lock);
		enum outcome outcome = send_next(sender);
		pthread_mutex_lock(&sender->lock);
		plan_retry(sender, outcome);
	}
	pthread_mutex_unlock(&sender->lock);
	return NULL;
}

static void add_binary(struct destination *destination, struct binary *binary)
{
	struct sender *sender = (struct sender *)destination;

	pthread_mutex_lock(&sender->lock);
	if (sender->binaries.count == AGENT_MAX_WAITING_BINARIES)
		drop_binary(sender, pop_binary(sender), "too many others are waiting");
	*LIST_ADD(&sender->binaries) = binary;
	pthread_mutex_unlock(&sender->lock);
	pthread_cond_signal(&sender->changed);
}

static void add_window(struct destination *destination, const struct buf *window)
{
	struct sender *sender = (struct sender *)destination;

	pthread_mutex_lock(&sender->lock);
	int64_t spread_ns = MIN(sender->window_ns / 6 * SPREAD_SIXTHS, LONGEST_SPREAD_NS);
	if (!spool_count(sender->spool))
		sender->windows_due_ns = clock_monotonic_ns() +
					 (int64_t)rng_below(&sender->rng, spread_ns);
	pthread_mutex_unlock(&sender->lock);
	spool_add(sender->spool, window);
	pthread_mutex_lock(&sender->lock);
	pthread_cond_signal(&sender->changed);
	pthread_mutex_unlock(&sender->lock);
}

static void sender_free(struct sender *sender)
{
	binary_free(sender->binary);
	LIST_EACH(binary, &sender->binaries)
		binary_free(*binary);
	free(sender->binaries.items);
	http_client_free(sender->connection.client);
	http_client_free(sender->next_client);
	spool_free(sender->spool);
	strtab_clear(&sender->texts);
	collectors_clear(&sender->collectors);
	free(sender);
}

DEFINE_AUTO(sender, struct sender, sender_free)

static bool close_sender(struct destination *destination)
{
	AUTO(sender) struct sender *sender = (struct sender *)destination;

	pthread_mutex_lock(&sender->lock);
	sender->deadline_ns = clock_monotonic_ns() + sender->flush_timeout_ns;
	sender->retry_ns = sender->windows_due_ns = 0;
	pthread_cond_signal(&sender->changed);
	pthread_mutex_unlock(&sender->lock);
	pthread_join(sender->thread, NULL);

	size_t lost = spool_count_in_memory(sender->spool),
	       kept = spool_count(sender->spool) - lost;
	if (kept)
		log_info("unsent windows left in the spool for the next start: %zu", kept);
	if (lost)
		return log_fail(false, "unsent windows lost: %zu; --spool DIR would keep them",
				lost);
	return true;
}

static const char *keep(struct sender *sender, const char *text)
{
	return text ? strtab_keep(&sender->texts, text) : NULL;
}

int sender_reconfigure(struct destination *destination, const struct sender_options *options,
		       int64_t window_s, struct error *error)
{
	struct sender *sender = (struct sender *)destination;
	const struct http_credentials *given = &options->credentials;
	struct http_credentials kept = { keep(sender, given->token_file),
					 keep(sender, given->ca_file),
					 keep(sender, given->cert_file),
					 keep(sender, given->key_file) };
	struct http_client *client;
	int err = http_client_new(&kept, &client, error);

	if (err)
		return err;
	pthread_mutex_lock(&sender->lock);
	http_client_free(sender->next_client);
	sender->next_client = client;
	sender->next_url = keep(sender, options->url);
	sender->window_ns = window_s * NS_PER_S;
	sender->flush_timeout_ns = (int64_t)(options->flush_timeout_s * NS_PER_S);
	pthread_cond_signal(&sender->changed);
	pthread_mutex_unlock(&sender->lock);
	return 0;
}

int sender_open(const struct sender_options *options, int64_t window_s, struct metrics *metrics,
		struct destination **out, struct error *error)
{
	AUTO(sender) struct sender *sender = xcalloc(1, sizeof(*sender));

	*sender = (struct sender){ .destination = { add_binary, add_window, close_sender },
				   .metrics = metrics,
				   .deadline_ns = INT64_MAX,
				   .connection = { NULL, NULL, &sender->deadline_ns, metrics },
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER };
	arc4random_buf(&sender->rng, sizeof(sender->rng));
	int err = sender_reconfigure(&sender->destination, options, window_s, error);
	if (!err)
		err = spool_open(options->spool, options->spool_bytes, metrics, &sender->spool,
				 error);
	if (err)
		return err;
	sender->thread = thread_start("sender", run, sender);
	*out = &MOVE(sender)->destination;
	return 0;
}
