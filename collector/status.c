#include "collector/status.h"

#include <string.h>

#include "base/timestamp.h"
#include "collector/unnamed.h"
#include "schema/limits.h"
#include "store/samples.h"

#define LATEST_STEPS 5
/* A window ends before it is sent, so one that ends this far ahead comes from a wrong clock. */
#define CLOCK_AHEAD_S 30
#define LOST_SHARE 0.01
/* From here on, the detector is blind to a good part of a service. */
#define POOR_SHARE 0.1
/* Fewer say nothing about a share. */
#define MIN_SAMPLES 20
/* What agents call the kernel's own threads, and a release that nothing names. */
#define SERVICE_KERNEL "kernel"
#define RELEASE_UNKNOWN "unknown"

struct cell_list {
	struct cell *items;
	size_t count, capacity;
	struct strtab texts;
};

static void cell_list_clear(struct cell_list *cells)
{
	free(cells->items);
	strtab_clear(&cells->texts);
}

int64_t status_reporting_since(const struct store *store, int64_t now)
{
	return now - MAX(LATEST_STEPS * store_layout(store).step_s, LIMIT_SILENCE_S);
}

/* The silent come first, and of those the ones that went last. */
static int compare_hosts(const void *left, const void *right)
{
	const struct host_status *a = left, *b = right;
	bool a_silent = a->problems & 1U << PROBLEM_HOST_SILENT;
	bool b_silent = b->problems & 1U << PROBLEM_HOST_SILENT;

	if (a_silent && b_silent && a->host->last_seen != b->host->last_seen)
		return COMPARE(b->host->last_seen, a->host->last_seen);
	return COMPARE(b_silent, a_silent)		   ?:
		       COMPARE(!a->problems, !b->problems) ?:
							     strcmp(a->host->name, b->host->name);
}

static void judge_hosts(struct status *status, int64_t now, int64_t reporting_since)
{
	LIST_EACH(host, &status->host_list) {
		double taken = (double)(host->recent_samples + host->recent_lost);
		struct host_status judged = { host,
					      taken > 0 ? (double)host->recent_lost / taken : 0 };

		if (host->last_seen < reporting_since)
			judged.problems |= 1U << PROBLEM_HOST_SILENT;
		else if (judged.lost_share >= LOST_SHARE)
			judged.problems |= 1U << PROBLEM_SAMPLES_LOST;
		if (host->last_seen > now + CLOCK_AHEAD_S)
			judged.problems |= 1U << PROBLEM_CLOCK_AHEAD;
		*LIST_ADD(&status->hosts) = judged;
	}
	mem_sort(status->hosts.items, status->hosts.count, sizeof(struct host_status),
		 compare_hosts);
}

static void keep_cells(void *context, const struct cell *cells, size_t count)
{
	struct cell_list *list = context;

	for (const struct cell *cell = cells; cell < cells + count; cell++) {
		struct cell *kept = LIST_ADD(list);

		*kept = *cell;
		kept->service = NULL;
		kept->release = strtab_keep(&list->texts, cell->release);
	}
}

static void add_sums(struct stack_sums *total, const struct stack_sums *part)
{
	total->cpu_ns += part->cpu_ns;
	total->samples += part->samples;
	total->truncated_ns += part->truncated_ns;
	total->unnamed_ns += part->unnamed_ns;
}

/* Returns when the latest cell starts. */
static int64_t sum_cells(const struct cell_list *cells, struct service_status *judged)
{
	int64_t first = INT64_MAX, latest = 0;

	LIST_EACH(cell, cells) {
		add_sums(&judged->sums,
			 &(struct stack_sums){ (double)cell->cpu_ns, (double)cell->samples,
					       (double)cell->truncated_ns,
					       (double)cell->unnamed_ns });
		first = MIN(first, cell->start);
		latest = MAX(latest, cell->start);
	}
	if (cells->count)
		judged->cores = judged->sums.cpu_ns / 1e9 /
				(double)MAX(judged->service->last_seen - first, 1);
	return latest;
}

/* "" if no cell starts at `since` or later. */
static const char *busiest_release(struct cell_list *cells, int64_t since)
{
	AUTO_FREE double *cpu_ns = xcalloc(strtab_count(&cells->texts), sizeof(*cpu_ns));
	uint32_t busiest = 0;

	LIST_EACH(cell, cells) {
		uint32_t release = strtab_add(&cells->texts, cell->release);

		cpu_ns[release] += cell->start >= since ? (double)cell->cpu_ns : 0;
		busiest = cpu_ns[release] > cpu_ns[busiest] ? release : busiest;
	}
	return strtab_get(&cells->texts, busiest);
}

static int find_release(struct store *store, const char *name, struct status *status,
			struct service_status *judged, struct error *error)
{
	AUTO_CLEAR(release_list) struct release_list releases = {};
	int err = store_list_releases(store, judged->service->name, &releases, error);

	LIST_EACH(release, &releases) {
		if (!*name || strcmp(release->name, name) != 0)
			continue;
		judged->release = strtab_keep(&status->texts, name);
		judged->source = strtab_keep(&status->texts, release->source);
		judged->commit = release->commit ? strtab_keep(&status->texts, release->commit) :
						   NULL;
		judged->has_repo = release->repo;
	}
	return err;
}

static unsigned release_problems(const struct service_status *judged)
{
	if (!judged->sums.samples || !strcmp(judged->service->name, SERVICE_KERNEL))
		return 0;
	if (!judged->release || !strcmp(judged->release, RELEASE_UNKNOWN))
		return 1U << PROBLEM_NO_RELEASE;
	if (!judged->commit)
		return 1U << PROBLEM_NO_COMMIT;
	return judged->has_repo ? 0 : 1U << PROBLEM_NO_REPOSITORY;
}

/* A stripped C library leaves an unnamed frame in every stack, so the leaves have to decide. */
static int judge_stacks(struct store *store, int64_t since, struct status *status,
			struct service_status *judged, struct error *error)
{
	const struct stack_sums *sums = &judged->sums;
	struct stacks_query query = { judged->service->name, NULL, since,
				      judged->service->last_seen };
	struct unnamed_leaves leaves;

	if (sums->samples < MIN_SAMPLES)
		return 0;
	if (sums->truncated_ns >= POOR_SHARE * sums->cpu_ns)
		judged->problems |= 1U << PROBLEM_TRUNCATED;
	if (sums->unnamed_ns < POOR_SHARE * sums->cpu_ns)
		return 0;

	int err = unnamed_leaves_read(store, &query, &status->texts, &leaves, error);
	if (err)
		return err;
	if (leaves.node_without_flags >= POOR_SHARE)
		judged->problems |= 1U << PROBLEM_NO_NODE_FLAGS;
	if (leaves.jvm_without_flags >= POOR_SHARE)
		judged->problems |= 1U << PROBLEM_NO_JVM_FLAGS;
	if (leaves.share >= POOR_SHARE) {
		judged->problems |= 1U << PROBLEM_NO_SYMBOLS;
		judged->unnamed_module = leaves.module;
	}
	return 0;
}

static int judge_service(struct store *store, struct status *status, struct service_status *judged,
			 struct error *error)
{
	const struct service *service = judged->service;
	int64_t step_s = store_layout(store).step_s;
	struct sums_query query = { SUMS_BY_STEP, service->name, NULL,
				    service->last_seen - MAX(HOUR_S, LATEST_STEPS * step_s),
				    service->last_seen };
	AUTO_CLEAR(cell_list) struct cell_list cells = {};
	int err = store_scan_sums(store, &query,
				  &(struct sums_visitor){ keep_cells, .context = &cells }, error);
	int64_t since = sum_cells(&cells, judged) - (LATEST_STEPS - 1) * step_s;

	if (!err)
		err = find_release(store, busiest_release(&cells, since), status, judged, error);
	judged->problems = release_problems(judged);
	add_sums(&status->sums, &judged->sums);
	return err ?: judge_stacks(store, since, status, judged, error);
}

static int compare_services(const void *left, const void *right)
{
	const struct service_status *a = left, *b = right;

	return COMPARE(b->cores, a->cores) ?: strcmp(a->service->name, b->service->name);
}

/* A service that is asked for by name is covered however long ago it ran. */
static int judge_services(struct store *store, const char *only, int64_t retired_before,
			  int64_t reporting_since, struct status *status, struct error *error)
{
	LIST_EACH(service, &status->service_list) {
		if (only ? strcmp(service->name, only) != 0 : service->last_seen < retired_before)
			continue;

		struct service_status *judged = LIST_ADD(&status->services);
		*judged = (struct service_status){ service, service->last_seen < reporting_since };
		int err = service->last_seen ? judge_service(store, status, judged, error) : 0;
		if (err)
			return err;
	}
	mem_sort(status->services.items, status->services.count, sizeof(struct service_status),
		 compare_services);
	if (only && !status->services.count)
		return error_set(error, -ENOENT, "there is no service %.100s", only);
	return 0;
}

static int read_status(struct store *store, const char *service, int64_t now, struct status *out,
		       struct error *error)
{
	int err = store_list_services(store, &out->service_list, error);

	LIST_EACH(each, &out->service_list)
		out->last_seen = MAX(out->last_seen, each->last_seen);

	/* From the newest data, so that a fleet that has long been silent does not look empty. */
	int64_t reporting_since = status_reporting_since(store, now);
	int64_t retired_before =
		MAX(MIN(MIN(out->last_seen, now) - STATUS_RETIRED_S, reporting_since), 1);
	if (!err)
		err = store_list_hosts(store, retired_before, &out->host_list, error);
	judge_hosts(out, now, reporting_since);
	return err ?: judge_services(store, service, retired_before, reporting_since, out, error);
}

void status_clear(struct status *status)
{
	free(status->hosts.items);
	free(status->services.items);
	host_list_clear(&status->host_list);
	service_list_clear(&status->service_list);
	strtab_clear(&status->texts);
}

int status_read(struct store *store, const char *service, int64_t now, struct status *out,
		struct error *error)
{
	int err = store_begin_snapshot(store, error);

	if (err)
		return err;
	err = read_status(store, service, now, out, error);
	store_end_snapshot(store);
	return err;
}
