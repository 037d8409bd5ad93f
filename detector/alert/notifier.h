/*
 * Tells each route what it has to know of the regressions in a store. Every route has a thread of
 * its own, so that a slow or dead receiver delays no other.
 */
#pragma once

#include "detector/alert/dispatch.h"

struct notifier;

/* It starts without routes. store must outlive it. */
struct notifier *notifier_new(const struct store_options *store);
/* Lets a message that is on its way arrive, for a few seconds. */
void notifier_free(struct notifier *notifier);

/*
 * Takes over the routes, and leaves the list empty. Only the thread that frees the notifier may
 * call this; any may call the two below.
 */
void notifier_set_routes(struct notifier *notifier, struct alert_route_list *routes);

/* An array, as docs/api.md describes it. */
json_t *notifier_status(struct notifier *notifier);
/* dispatch_test for the route with this name. */
int notifier_test(struct notifier *notifier, const char *name, bool is_resolved,
		  struct error *error);
