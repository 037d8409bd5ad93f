#include "detector/alert/notifier.h"

#include <string.h>

#include "base/clock.h"
#include "base/thread.h"

/* Cutting a request short may have it repeated, but the collector has 8 seconds to stop. */
#define STOP_GRACE_NS (4 * NS_PER_S)

/* The thread of one route. */
struct courier {
	struct notifier *notifier;
	pthread_t thread;
	_Atomic int64_t deadline_ns;
	/* These are under the notifier's lock. */
	struct alert_route *new_route; /* for the thread to take up */
	struct route_health health;
};

struct courier_list {
	struct courier **items;
	size_t count, capacity;
};

struct notifier {
	const struct store_options *store;
	pthread_mutex_t store_turn;
	pthread_mutex_t lock; /* never held during I/O */
	pthread_cond_t changed;
	struct alert_route_list routes;
	struct courier_list couriers; /* one for each route */
};

static bool is_stopping(const struct courier *courier)
{
	return courier->deadline_ns != INT64_MAX;
}

static void note_health(void *context, const struct route_health *health)
{
	struct courier *courier = context;

	pthread_mutex_lock(&courier->notifier->lock);
	courier->health = *health;
	pthread_mutex_unlock(&courier->notifier->lock);
}

static void *courier_run(void *argument)
{
	struct courier *courier = argument;
	struct notifier *notifier = courier->notifier;
	struct dispatch *dispatch = dispatch_new(notifier->store, &notifier->store_turn,
						 &courier->deadline_ns, note_health, courier);

	pthread_mutex_lock(&notifier->lock);
	while (!is_stopping(courier)) {
		struct alert_route *route = MOVE(courier->new_route);

		pthread_mutex_unlock(&notifier->lock);
		if (route)
			dispatch_set_route(dispatch, route);

		int64_t next_ns = dispatch_run(dispatch);
		pthread_mutex_lock(&notifier->lock);
		while (!is_stopping(courier) && !courier->new_route &&
		       thread_wait(&notifier->changed, &notifier->lock, next_ns))
			continue;
	}
	pthread_mutex_unlock(&notifier->lock);
	dispatch_free(dispatch);
	return NULL;
}

static void courier_finish(struct courier *courier)
{
	pthread_join(courier->thread, NULL);
	if (courier->new_route)
		alert_route_free(courier->new_route);
	free(courier);
}

struct notifier *notifier_new(const struct store_options *store)
{
	struct notifier *notifier = xmalloc(sizeof(*notifier));

	*notifier = (struct notifier){ store, PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
				       PTHREAD_COND_INITIALIZER };
	return notifier;
}

void notifier_free(struct notifier *notifier)
{
	notifier_set_routes(notifier, &(struct alert_route_list){});
	free(notifier);
}

/* The one that has served this route so far, which leaves the notifier's list, or a new one. */
static struct courier *courier_for(struct notifier *notifier, const struct alert_route *route)
{
	for (size_t i = 0; i < notifier->routes.count; i++)
		if (notifier->couriers.items[i] &&
		    !strcmp(notifier->routes.items[i]->name, route->name))
			return MOVE(notifier->couriers.items[i]);

	struct courier *courier = xmalloc(sizeof(*courier));
	*courier = (struct courier){ notifier, .deadline_ns = INT64_MAX };
	courier->thread = thread_start("route", courier_run, courier);
	return courier;
}

void notifier_set_routes(struct notifier *notifier, struct alert_route_list *routes)
{
	struct courier_list staying = {}, leaving;

	pthread_mutex_lock(&notifier->lock);
	LIST_EACH(route, routes) {
		struct courier *courier = *LIST_ADD(&staying) = courier_for(notifier, *route);

		if (courier->new_route)
			alert_route_free(courier->new_route);
		courier->new_route = alert_route_copy(*route);
	}
	leaving = notifier->couriers;
	LIST_EACH(courier, &leaving)
		if (*courier)
			(*courier)->deadline_ns = clock_monotonic_ns() + STOP_GRACE_NS;
	alert_route_list_clear(&notifier->routes);
	notifier->routes = *routes;
	notifier->couriers = staying;
	*routes = (struct alert_route_list){};
	pthread_cond_broadcast(&notifier->changed);
	pthread_mutex_unlock(&notifier->lock);

	LIST_EACH(courier, &leaving)
		if (*courier)
			courier_finish(*courier);
	free(leaving.items);
}

static json_t *describe(const struct alert_route *route, const struct route_health *health)
{
	int64_t failing_s = health->failing_since ? MAX(clock_unix_s() - health->failing_since, 1) :
						    0;

	return json_pack("{ss ss sI sI sI sI sI so so}", "route", route->name, "kind",
			 receiver_kind_names[route->options.kind], "sent", (json_int_t)health->sent,
			 "failures", (json_int_t)health->failures, "pending",
			 (json_int_t)health->pending, "refused", (json_int_t)health->refused,
			 "failing_seconds", (json_int_t)failing_s, "last_sent_at",
			 json_time_or_null(health->last_sent_at), "error",
			 json_text(health->failing_since ? health->last_error.text : NULL));
}

json_t *notifier_status(struct notifier *notifier)
{
	json_t *status = json_array();

	pthread_mutex_lock(&notifier->lock);
	for (size_t i = 0; i < notifier->routes.count; i++)
		json_array_append_new(status, describe(notifier->routes.items[i],
						       &notifier->couriers.items[i]->health));
	pthread_mutex_unlock(&notifier->lock);
	return status;
}

int notifier_test(struct notifier *notifier, const char *name, bool is_resolved,
		  struct error *error)
{
	const struct alert_route *found;

	pthread_mutex_lock(&notifier->lock);

	int err = alert_routes_find(&notifier->routes, name, &found, error);
	AUTO(alert_route) struct alert_route *route = err ? NULL : alert_route_copy(found);
	pthread_mutex_unlock(&notifier->lock);
	return err ?: dispatch_test(route, is_resolved, error);
}
