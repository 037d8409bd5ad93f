#include "tests/support/synthetic_fleet.h"

#include <math.h>

#include "base/timestamp.h"
#include "collector/compact.h"
#include "collector/slices.h"
#include "tests/support/sample_store.h"

#define BATCH_WINDOWS 512
/* From this mean on, a normal curve with a term for skew is right to well under 1% in the tails. */
#define NORMAL_FROM_MEAN 30

double synthetic_normal(struct rng *rng)
{
	for (;;) {
		double x = 2 * rng_uniform(rng) - 1, y = 2 * rng_uniform(rng) - 1;
		double square = x * x + y * y;

		if (square > 0 && square < 1)
			return x * sqrt(-2 * log(square) / square);
	}
}

uint64_t synthetic_poisson(struct rng *rng, double mean)
{
	if (mean >= NORMAL_FROM_MEAN) {
		double z = synthetic_normal(rng);

		return (uint64_t)fmax(mean + z * sqrt(mean) + (z * z - 1) / 6 + 0.5, 0);
	}

	double chance = exp(-mean), left = rng_uniform(rng) - chance;
	uint64_t count = 0;
	while (left > 0 && chance > 0)
		left -= chance *= mean / (double)++count;
	return count;
}

static char *function_name(size_t service, size_t function)
{
	return xasprintf("service-%zu::f%zu", service, function);
}

uint64_t synthetic_function_id(size_t service, size_t function)
{
	AUTO_FREE char *name = function_name(service, function);

	return function_id(name, "");
}

/* Function n is node n + 1 of the tree. */
struct program {
	const struct synthetic_fleet *fleet;
	size_t service;
	struct calltree *tree;
	double *mean_samples;
	struct function_list functions; /* until they are stored */
	LIST(struct window) windows;
	struct strtab texts;
};

static void program_init(struct program *program, const struct synthetic_fleet *fleet,
			 size_t service)
{
	struct rng rng = { hash_bytes(&service, sizeof(service), fleet->seed) };
	double total = 0;

	*program = (struct program){ fleet, service, calltree_new(),
				     xcalloc(fleet->functions, sizeof(double)) };
	for (size_t i = 0; i < fleet->functions; i++) {
		AUTO_FREE char *name = function_name(service, i);
		struct function function = { function_id(name, ""), name, "", "", "" };

		if (!fleet->is_continued)
			function_list_add(&program->functions, &function);
		calltree_child(program->tree, i ? 1 + rng_below(&rng, (i + 1) / 2) : CALLTREE_ROOT,
			       function.id);
		total += program->mean_samples[i] = 1 / ((double)i + 10);
	}
	for (size_t i = 0; i < fleet->functions; i++)
		program->mean_samples[i] *= fleet->window_samples / total;
}

static void program_clear(struct program *program)
{
	calltree_free(program->tree);
	free(program->mean_samples);
	function_list_clear(&program->functions);
	free(program->windows.items);
	strtab_clear(&program->texts);
}

static void add_window(struct program *program, size_t host, int64_t time)
{
	const struct synthetic_fleet *fleet = program->fleet;
	size_t service = program->service;
	AUTO_FREE char *service_name = xasprintf("service-%zu", service);
	AUTO_FREE char *host_name = xasprintf("%s-%zu", service_name, host);
	const char *release = fleet->release ? fleet->release(fleet->context, service, host, time) :
					       "r1";
	uint64_t seed = hash_text(host_name, hash_bytes(&time, sizeof(time), fleet->seed));
	struct window *window = LIST_ADD(&program->windows);
	AUTO_FREE double *mixes = xcalloc(fleet->functions + 1, sizeof(*mixes));
	struct rng rng = { seed };

	mixes[CALLTREE_ROOT] = 1;
	for (size_t i = 0; i < fleet->functions; i++) {
		mixes[i + 1] = mixes[program->tree->nodes.items[i + 1].parent] *
			       (i < fleet->mixed_functions ?
					fleet->mix(fleet->context, service, host, i, time) :
					1);

		double factor = fleet->factor ?
					fleet->factor(fleet->context, service, i, release, time) :
					1;

		program->tree->nodes.items[i + 1].self_ns =
			SAMPLE_NS *
			synthetic_poisson(&rng, factor * mixes[i + 1] * program->mean_samples[i]);
	}
	*window = (struct window){ hash_wide(&seed, sizeof(seed), 0),
				   strtab_keep(&program->texts, host_name), time,
				   time + fleet->window_s };
	sample_window_add(window, strtab_keep(&program->texts, service_name),
			  strtab_keep(&program->texts, release), program->tree);
	for (size_t i = 0; program->windows.count == 1 && i < program->functions.count; i++)
		*LIST_ADD(&window->slices.items->new_functions) = program->functions.items[i].id;
}

static int flush(struct program *program, struct store *store, struct error *error)
{
	int err = store_append(store, program->windows.items, program->windows.count,
			       &program->functions, error);

	LIST_EACH(window, &program->windows)
		window_clear(window);
	program->windows.count = 0;
	function_list_clear(&program->functions);
	if (err || (program->fleet->is_continued && program->fleet->to % HOUR_S))
		return err;
	return compact_store(store, program->fleet->to, NULL, error);
}

int synthetic_fleet_fill(struct store *store, const struct synthetic_fleet *fleet,
			 struct error *error)
{
	int err = 0;

	for (size_t service = 0; !err && service < fleet->services; service++) {
		AUTO_CLEAR(program) struct program program;

		program_init(&program, fleet, fleet->first_service + service);
		for (int64_t time = fleet->from; !err && time < fleet->to;
		     time += fleet->window_s) {
			for (size_t host = 0; host < fleet->hosts; host++)
				add_window(&program, host, time);
			if (program.windows.count >= BATCH_WINDOWS ||
			    time + fleet->window_s >= fleet->to)
				err = flush(&program, store, error);
		}
	}
	return err;
}
