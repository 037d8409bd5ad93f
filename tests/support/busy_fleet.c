#include "tests/support/busy_fleet.h"

#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "collector/stored_tables.h"

#define DEPTH 30
#define CALL_SITES 8 /* in each function; in the leaf, the places where it is sampled */
#define FUNCTION_BYTES 256
#define USUAL_STACKS 20000
#define NEW_STACKS 100
/* Of the usual stacks' frequencies, by Zipf's law. It sets how many are distinct in a window. */
#define ZIPF_EXPONENT 1.15
#define PERIOD_NS (NS_PER_S / 19)

/* Each frame is a function's number times CALL_SITES, plus the place in it. The root is first. */
struct stack {
	uint16_t frames[DEPTH];
};

struct busy_service {
	size_t number;
	char name[32], build_id[41];
	size_t level_starts[DEPTH + 1]; /* the functions at each depth; deeper levels are wider */
	struct stack stacks[USUAL_STACKS];
	float cumulative[USUAL_STACKS];
};

static uint16_t callee(const struct busy_service *service, size_t depth, uint16_t call)
{
	const size_t *starts = service->level_starts;
	struct rng rng = { call + (service->number << 16) };

	return (uint16_t)(starts[depth] + rng_below(&rng, starts[depth + 1] - starts[depth]));
}

/* Leaves the path of `stack` in the function at that depth, and goes on at random. */
static void branch_off(const struct busy_service *service, struct rng *rng, size_t depth,
		       struct stack *stack)
{
	uint16_t *frames = stack->frames;
	size_t site = (frames[depth] + 1 + rng_below(rng, CALL_SITES - 1)) % CALL_SITES;

	frames[depth] = (uint16_t)(frames[depth] - frames[depth] % CALL_SITES + site);
	while (++depth < DEPTH)
		frames[depth] = (uint16_t)(callee(service, depth, frames[depth - 1]) * CALL_SITES +
					   rng_below(rng, 1 + rng_below(rng, CALL_SITES)));
}

/* Stacks part more often near the leaf than near the root: a new one has 10 new frames. */
static size_t branching_depth(struct rng *rng, size_t limit)
{
	size_t one = rng_below(rng, limit), other = rng_below(rng, limit);

	return MAX(one, other);
}

struct busy_service *busy_service_new(size_t number)
{
	struct busy_service *service = xcalloc(1, sizeof(*service));
	struct rng rng = { number };
	double total = 0;

	service->number = number;
	snprintf(service->name, sizeof(service->name), "service-%zu", number);
	snprintf(service->build_id, sizeof(service->build_id), "b1d0%036zx", number);
	for (size_t depth = 1; depth <= DEPTH; depth++)
		service->level_starts[depth] =
			depth + (size_t)((BUSY_FUNCTIONS - DEPTH) * pow((double)depth / DEPTH, 3));
	for (size_t i = 0; i < USUAL_STACKS; i++) {
		service->stacks[i] = service->stacks[rng_below(&rng, i)];
		branch_off(service, &rng, i ? branching_depth(&rng, DEPTH) : 0,
			   &service->stacks[i]);
		total += pow((double)i + 1, -ZIPF_EXPONENT);
		service->cumulative[i] = (float)total;
	}
	return service;
}

void busy_service_free(struct busy_service *service)
{
	free(service);
}

static uint32_t add_text(struct address_table *table, const char *text)
{
	uint32_t offset = (uint32_t)table->strings.size;

	buf_add_text(&table->strings, text);
	buf_add_u8(&table->strings, 0);
	return offset;
}

int busy_service_store_symbols(const struct busy_service *service, struct store *store,
			       struct error *error)
{
	AUTO(address_table) struct address_table *table = address_table_new();
	uint64_t end = (BUSY_FUNCTIONS + 1) * FUNCTION_BYTES;

	table->level = TABLE_SOURCE;
	table->has_binary = true;
	*LIST_ADD(&table->segments) = (struct table_segment){ 0, end, 0 };
	for (uint32_t i = 0; i < BUSY_FUNCTIONS; i++) {
		AUTO_FREE char *name = xasprintf("%s::f%u", service->name, i);
		AUTO_FREE char *file = xasprintf("src/component-%u/module-%u.cc", i / 400, i / 20);
		struct table_function function = { add_text(table, name), add_text(table, "") };

		function.file = add_text(table, file);
		*LIST_ADD(&table->functions) = function;
		*LIST_ADD(&table->scopes) = (struct table_scope){ i };
		*LIST_ADD(&table->ranges) = (struct table_range){ (i + 1) * FUNCTION_BYTES, i + 1 };
	}
	*LIST_ADD(&table->ranges) = (struct table_range){ end, 0 };
	return stored_table_improve(store, service->build_id, table, error);
}

static size_t pick_stack(const struct busy_service *service, struct rng *rng)
{
	double target = rng_uniform(rng) * service->cumulative[USUAL_STACKS - 1];
	size_t low = 0;

	for (size_t count = USUAL_STACKS; count > 1; count -= count / 2)
		low += service->cumulative[low + count / 2 - 1] < target ? count / 2 : 0;
	return low;
}

struct weight {
	uint64_t count, cpu_ns;
};

static void add_sample(struct weight *weight, struct rng *rng)
{
	weight->count++;
	weight->cpu_ns += PERIOD_NS / 2 + rng_below(rng, PERIOD_NS);
}

/* numbers holds each frame's number in the profile plus one, once it has any. */
static void add_stack(struct profile *profile, uint32_t *numbers, const struct stack *stack,
		      struct weight weight)
{
	uint32_t frames[DEPTH];

	for (size_t i = 0; i < DEPTH; i++) {
		uint16_t frame = stack->frames[i];
		uint64_t start = (frame / CALL_SITES + 1) * FUNCTION_BYTES;
		struct profile_frame address = { start + 4 + 24 * (frame % CALL_SITES), start, 1 };

		if (!numbers[frame])
			numbers[frame] = profile_add_frame(profile, &address) + 1;
		frames[i] = numbers[frame] - 1;
	}
	profile_add_sample(profile, 0, frames, DEPTH, weight.count, weight.cpu_ns);
}

static struct profile *empty_window(const struct busy_service *service, size_t host, int64_t start)
{
	AUTO_FREE char *host_name = xasprintf("%s-%zu", service->name, host);
	struct profile *profile = profile_new();
	struct profile_group group = { strtab_add(&profile->strings, service->name) };

	profile->host = strtab_add(&profile->strings, host_name);
	profile->window_id = hash_wide(&start, sizeof(start), hash_text(host_name, 0));
	profile->start_ns = start * NS_PER_S;
	profile->duration_ns = 60 * NS_PER_S;
	profile->period_ns = PERIOD_NS;
	group.release = strtab_add(&profile->strings, "r1");
	group.build_id = strtab_add(&profile->strings, service->build_id);
	profile_add_group(profile, &group);
	profile_add_module(profile, "/usr/bin/service", service->build_id);
	return profile;
}

struct profile *busy_service_window(const struct busy_service *service, size_t host, int64_t start)
{
	struct profile *profile = empty_window(service, host, start);
	AUTO_FREE uint32_t *numbers = xcalloc(BUSY_FUNCTIONS * CALL_SITES, sizeof(*numbers));
	AUTO_FREE struct weight *weights = xcalloc(USUAL_STACKS, sizeof(*weights));
	struct rng rng = { hash_bytes(&profile->window_id, sizeof(profile->window_id), 0) };

	for (size_t i = 0; i < BUSY_SAMPLES - NEW_STACKS; i++)
		add_sample(&weights[pick_stack(service, &rng)], &rng);
	/* An agent lists stacks in no useful order; this stride visits each of them once. */
	for (size_t i = 0, at = 0; i < USUAL_STACKS; i++, at = (at + 7919) % USUAL_STACKS)
		if (weights[at].count)
			add_stack(profile, numbers, &service->stacks[at], weights[at]);
	for (size_t i = 0; i < NEW_STACKS; i++) {
		struct stack stack = service->stacks[pick_stack(service, &rng)];
		struct weight weight = {};

		/* Eight more choices make it all but certain that no host has had this one. */
		branch_off(service, &rng, branching_depth(&rng, DEPTH - 8), &stack);
		add_sample(&weight, &rng);
		add_stack(profile, numbers, &stack, weight);
	}
	return profile;
}
