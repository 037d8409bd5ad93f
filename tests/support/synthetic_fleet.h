/*
 * Fills a store with a made-up fleet, through the same calls that ingest and compaction make.
 *
 * Service s is "service-S", its hosts "service-S-H" and its functions "service-S::fN". Each
 * function has one caller, with a lower number, and a self time of about 1 / (N + 10). The sample
 * counts are Poisson. The time taken is in proportion to windows times functions.
 */
#pragma once

#include "base/rng.h"
#include "store/store.h"

struct synthetic_fleet {
	size_t services;
	size_t functions, hosts; /* of each service */
	int64_t from, to, window_s;
	double window_samples; /* the mean; one host can stand for many by having more */
	uint64_t seed;

	/* Each may be NULL: the release is then "r1", and the factor on self time 1. */
	const char *(*release)(void *context, size_t service, size_t host, int64_t time);
	double (*factor)(void *context, size_t service, size_t function, const char *release,
			 int64_t time);
	void *context;
	size_t first_service;
	bool is_continued; /* its functions are stored already, and it compacts only on the hour */
	/*
	 * May be NULL. Multiplies the CPU of all stacks through a function, on one host in one
	 * window.
	 */
	double (*mix)(void *context, size_t service, size_t host, size_t function, int64_t time);
	size_t mixed_functions; /* mix is asked only about the first so many */
};

/* Compacts as if it were `to`. Calling it again with a later range continues the same fleet. */
int synthetic_fleet_fill(struct store *store, const struct synthetic_fleet *fleet,
			 struct error *error);
uint64_t synthetic_function_id(size_t service, size_t function);

uint64_t synthetic_poisson(struct rng *rng, double mean);
double synthetic_normal(struct rng *rng);
