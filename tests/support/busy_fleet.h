/*
 * Windows as the agents of busy hosts send them: a minute of 8 cores at 19 Hz with random weights,
 * in about 2,000 distinct stacks of 30 addresses. A twentieth of those are new to the service.
 * Services, hosts and functions are named as in synthetic_fleet.h.
 */
#pragma once

#include "base/rng.h"
#include "profile/profile.h"
#include "store/store.h"

#define BUSY_FUNCTIONS 6000 /* of each service */
#define BUSY_SAMPLES (8 * 19 * 60)

struct busy_service;

struct busy_service *busy_service_new(size_t number);
void busy_service_free(struct busy_service *service);
DEFINE_AUTO(busy_service, struct busy_service, busy_service_free)

/* Stores the address table of the service's binary, as an upload would. */
int busy_service_store_symbols(const struct busy_service *service, struct store *store,
			       struct error *error);
/* The same arguments give the same window. Any number of threads may call it. */
struct profile *busy_service_window(const struct busy_service *service, size_t host, int64_t start);
