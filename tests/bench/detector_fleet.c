/*
 * Runs the real store and detector on made-up fleets. bench_detector*.py drive it.
 *
 *   fill DIR FIRST_SERVICE SERVICES HOURS   stores that much, with a release halfway
 *   more DIR SERVICES HOURS MINUTES         adds that much to what `fill` stored
 *   quiet DIR SEED DAYS                     an unchanged service, with a pass every 5 minutes
 *   power DIR SEED HOSTS SHARE CHANGE       a function of that share gains CHANGE in a release
 *
 * The noise: load swings 30% over a day, and each of the 40 outermost functions scales all below
 * it by a habit of the host, a slow wander of the fleet, a jitter of the host, and for every
 * fifth a daily swing. Each build moves every function a little. Counts are Poisson.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/timestamp.h"
#include "detector/detector.h"
#include "detector/finding/finding.h"
#include "tests/support/sample_store.h"
#include "tests/support/synthetic_fleet.h"

#define START INT64_C(1780272000)
#define FUNCTIONS 5000
#define MIXED_FUNCTIONS 40
#define PASS_S (5 * MINUTE_S)
#define GRAIN_S (15 * MINUTE_S)
/* Eight busy cores at 19 Hz. */
#define HOST_HZ (8 * 19)

/* As deviations of a logarithm. */
#define HABIT 0.03
#define WANDER 0.015
#define WANDER_S HOUR_S
#define JITTER 0.02
#define SWING 0.1
#define BUILD 0.005

struct world {
	uint64_t seed;
	double crowd; /* how many hosts each simulated one stands for */
	int64_t first_release, release_every_s;
	size_t slow_function; /* 0 for none */
	double slow_factor;
	char release[32];
	int64_t build; /* that the factors are for */
	size_t service;
	double factors[FUNCTIONS];
};

static double draw(const struct world *world, uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
	struct rng rng = { hash_bytes((uint64_t[]){ a, b, c, d }, 4 * sizeof(uint64_t),
				      world->seed) };

	return synthetic_normal(&rng);
}

static double mix(void *context, size_t service, size_t host, size_t function, int64_t time)
{
	const struct world *world = context;
	double day = 2 * M_PI * (double)(time - START) / DAY_S,
	       phase = (double)(time % WANDER_S) / WANDER_S;
	uint64_t knot = (uint64_t)(time / WANDER_S), key = service << 32 | function;

	if (!function)
		return 1 + 0.3 * sin(day);
	return exp((HABIT * draw(world, 1, key, host, 0) +
		    JITTER * draw(world, 2, key, host, (uint64_t)time)) /
			   sqrt(world->crowd) +
		   WANDER * (sqrt(1 - phase) * draw(world, 3, key, 0, knot) +
			     sqrt(phase) * draw(world, 3, key, 0, knot + 1)) +
		   (function % 5 ? 0 : SWING * sin(day + (double)function)));
}

static const char *release(void *context, size_t service, size_t host, int64_t time)
{
	struct world *world = context;
	int64_t build = time < world->first_release ?
				1 :
				2 + (time - world->first_release) / world->release_every_s;

	for (size_t f = 0; f < FUNCTIONS && (build != world->build || service != world->service);
	     f++)
		world->factors[f] =
			exp(BUILD * draw(world, 4, service, f, (uint64_t)build)) *
			(f && f == world->slow_function && build > 1 ? world->slow_factor : 1);
	world->build = build;
	world->service = service;
	snprintf(world->release, sizeof(world->release), "r%ld", (long)build);
	return world->release;
}

static double factor(void *context, size_t service, size_t function, const char *name, int64_t time)
{
	return ((const struct world *)context)->factors[function];
}

static void check(int err, const struct error *error)
{
	if (err)
		exit(log_fail(2, "%s", error->text));
}

static struct synthetic_fleet fleet_of(struct world *world, size_t hosts, int64_t window_s)
{
	return (struct synthetic_fleet){ 1,
					 FUNCTIONS,
					 hosts,
					 START,
					 START,
					 window_s,
					 world->crowd * HOST_HZ * (double)window_s,
					 world->seed,
					 release,
					 factor,
					 world,
					 .mix = mix,
					 .mixed_functions = MIXED_FUNCTIONS };
}

static void advance(struct store *store, struct synthetic_fleet *fleet, int64_t seconds)
{
	struct error error;

	fleet->from = fleet->to;
	fleet->to += seconds;
	check(synthetic_fleet_fill(store, fleet, &error), &error);
	fleet->is_continued = true;
}

static void pass(struct store *store, double min_delta)
{
	struct detector_options options = {};
	struct error error;

	settings_defaults(detector_settings, &options);
	options.min_delta = min_delta ?: options.min_delta;
	check(detector_pass(store, &options, NULL, &error), &error);
}

static int add_regression(void *regressions, const struct record *record)
{
	AUTO(json) json_t *finding = NULL;
	struct error error;

	check(finding_view(record->body, true, &finding, &error), &error);
	if (!strcmp(json_get_text(finding, "kind"), "regression"))
		json_array_append(regressions, finding);
	return 0;
}

static void print_regressions(struct store *store)
{
	struct records_query query = { COLLECTION_FINDINGS, .from = INT64_MIN, .to = INT64_MAX };
	AUTO(json) json_t *regressions = json_array();
	struct error error;

	check(store_scan_records(store, &query, add_regression, regressions, &error), &error);
	json_dumpf(regressions, stdout, JSON_COMPACT);
	putchar('\n');
}

static void run_fill(struct store *store, const double *args, bool is_more)
{
	int64_t span_s = (int64_t)args[is_more ? 1 : 2] * HOUR_S;
	struct world world = { 1, 30, START + span_s / 2, 100 * DAY_S };
	struct synthetic_fleet fleet = fleet_of(&world, 1, is_more ? PASS_S : GRAIN_S);

	fleet.first_service = is_more ? 0 : (size_t)args[0];
	fleet.services = (size_t)args[is_more ? 0 : 1];
	fleet.to = is_more ? START + span_s + (int64_t)args[2] * MINUTE_S - PASS_S : START;
	advance(store, &fleet, is_more ? PASS_S : span_s);
}

/* Three hosts that stand for twelve, and a release every 20 hours, so at every time of day. */
static void run_quiet(struct store *store, const double *args)
{
	struct world world = { (uint64_t)args[0], 4, START + 20 * HOUR_S, 20 * HOUR_S };
	struct synthetic_fleet fleet = fleet_of(&world, 3, PASS_S);

	while (fleet.to < START + (int64_t)args[1] * DAY_S) {
		advance(store, &fleet, PASS_S);
		pass(store, 0);
	}
	print_regressions(store);
}

/* Prints the function, and then the regressions 1, 6 and 24 hours after the release. */
static void run_power(struct store *store, const double *args)
{
	double hosts = MIN(args[1], 4), total = log((FUNCTIONS + 9.5) / 9.5);
	struct world world = { (uint64_t)args[0],
			       args[1] / hosts,
			       START + DAY_S,
			       100 * DAY_S,
			       (size_t)(1 / (args[2] * total) - 10),
			       1 + args[3] / args[2] };
	struct synthetic_fleet fleet = fleet_of(&world, (size_t)hosts, GRAIN_S);
	static const int64_t hours[] = { 25, 5, 18 };

	printf("\"service-0::f%zu\"\n", world.slow_function);
	for (size_t i = 0; i < ARRAY_SIZE(hours); i++) {
		advance(store, &fleet, hours[i] * HOUR_S);
		pass(store, args[3] / 2);
		print_regressions(store);
	}
}

int main(int argc, char **argv)
{
	double args[4] = {};

	if (argc < 5)
		return log_fail(2, "see the top of tests/bench/detector_fleet.c for the usage");
	for (int i = 3; i < MIN(argc, 7); i++)
		args[i - 3] = strtod(argv[i], NULL);
	log_set_level(LEVEL_WARNING);

	AUTO(store) struct store *store = sample_store_open(argv[2], (struct store_layout){});
	if (!strcmp(argv[1], "quiet"))
		run_quiet(store, args);
	else if (!strcmp(argv[1], "power"))
		run_power(store, args);
	else
		run_fill(store, args, !strcmp(argv[1], "more"));
	return 0;
}
