#include "collector/symbol_finder.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/idmap.h"
#include "base/log.h"
#include "base/thread.h"
#include "base/timestamp.h"
#include "profile/symbols/debug_files.h"
#include "profile/symbols/worker.h"

#define RETRY_NS (HOUR_S * NS_PER_S)
/* A build that does not fit is asked for again by its next window. */
#define MAX_WAITING 256
/* Tables are large, and are taken whenever a window arrives. */
#define MAX_FOUND 16

struct search {
	char build_id[BUILD_ID_TEXT_SIZE];
	struct address_table *table;
};

struct symbol_finder {
	const struct symbol_options *options;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	pthread_t thread;
	char *download_dir; /* set, and the thread started, by the first request */
	_Atomic bool stop;
	LIST(struct search) waiting, found;
	struct idmap asked;
	int64_t asked_since_ns;
};

struct symbol_finder *symbol_finder_new(const struct symbol_options *options)
{
	struct symbol_finder *finder = xcalloc(1, sizeof(*finder));

	finder->options = options;
	pthread_mutex_init(&finder->lock, NULL);
	pthread_cond_init(&finder->changed, NULL);
	return finder;
}

void symbol_finder_free(struct symbol_finder *finder)
{
	pthread_mutex_lock(&finder->lock);
	finder->stop = true;
	pthread_cond_signal(&finder->changed);
	pthread_mutex_unlock(&finder->lock);
	if (finder->download_dir)
		pthread_join(finder->thread, NULL);
	LIST_EACH(search, &finder->found)
		address_table_release(search->table);
	free(finder->waiting.items);
	free(finder->found.items);
	free(finder->download_dir);
	idmap_clear(&finder->asked);
	pthread_cond_destroy(&finder->changed);
	pthread_mutex_destroy(&finder->lock);
	free(finder);
}

static void look_for(struct symbol_finder *finder, struct search *search)
{
	struct worker_job job = { .fd = -1,
				  .build_id = search->build_id,
				  .download_dir = finder->download_dir,
				  .cancel = &finder->stop };
	struct error error = {};
	int err = worker_read(finder->options, &job, &search->table, &error);

	if (err)
		log_write(err == -ENOENT || err == -ECANCELED ? LEVEL_DEBUG : LEVEL_WARNING,
			  "no debug file for build %s: %s", search->build_id, error.text);
}

static void *run(void *argument)
{
	struct symbol_finder *finder = argument;

	pthread_mutex_lock(&finder->lock);
	while (!finder->stop) {
		if (!finder->waiting.count || finder->found.count == MAX_FOUND) {
			pthread_cond_wait(&finder->changed, &finder->lock);
			continue;
		}
		struct search search = finder->waiting.items[--finder->waiting.count];

		pthread_mutex_unlock(&finder->lock);
		look_for(finder, &search);
		pthread_mutex_lock(&finder->lock);
		if (search.table)
			*LIST_ADD(&finder->found) = search;
	}
	pthread_mutex_unlock(&finder->lock);
	return NULL;
}

static bool could_be_found(const struct symbol_options *options, const char *build_id)
{
	if (options->debuginfod || !options->debug_dir)
		return options->debuginfod;

	AUTO_FREE char *path = debug_file_path(options->debug_dir, build_id);
	return !access(path, R_OK);
}

static bool is_due(struct symbol_finder *finder, const char *build_id)
{
	int64_t now_ns = clock_monotonic_ns();
	uint32_t count = finder->asked.count;

	if (!count || now_ns - finder->asked_since_ns >= RETRY_NS) {
		idmap_clear(&finder->asked);
		finder->asked_since_ns = now_ns;
		count = 0;
	}
	return idmap_add(&finder->asked, hash_text(build_id, 0), count) == count;
}

void symbol_finder_ask(struct symbol_finder *finder, const char *build_id, const char *download_dir)
{
	pthread_mutex_lock(&finder->lock);
	if (finder->waiting.count < MAX_WAITING && is_due(finder, build_id) &&
	    could_be_found(finder->options, build_id)) {
		snprintf(LIST_ADD(&finder->waiting)->build_id, BUILD_ID_TEXT_SIZE, "%s", build_id);
		if (!finder->download_dir) {
			finder->download_dir = xstrdup(download_dir);
			finder->thread = thread_start("symbol-finder", run, finder);
		}
		pthread_cond_signal(&finder->changed);
	}
	pthread_mutex_unlock(&finder->lock);
}

struct address_table *symbol_finder_take(struct symbol_finder *finder,
					 char build_id[BUILD_ID_TEXT_SIZE])
{
	struct search search = {};

	pthread_mutex_lock(&finder->lock);
	if (finder->found.count) {
		search = finder->found.items[--finder->found.count];
		pthread_cond_signal(&finder->changed);
	}
	pthread_mutex_unlock(&finder->lock);
	memcpy(build_id, search.build_id, BUILD_ID_TEXT_SIZE);
	return search.table;
}
