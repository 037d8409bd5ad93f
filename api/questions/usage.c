/* Whole services: the fleet's by GCPU, and one's releases over time. */
#include "api/questions/usage.h"

#include "api/questions.h"
#include "api/questions/selection.h"
#include "base/timestamp.h"

#define FIELD(name) offsetof(struct selection, name)
static const struct setting range_settings[] = {
	{ "from", parse_timestamp, FIELD(from), NULL,
	  "from this time on (default: the last hour that has samples)" },
	{ "to", parse_timestamp, FIELD(to), NULL, "before this time" },
	{},
};

static int begin_at_last_hour(struct selection *selection, struct store *store, struct error *error)
{
	AUTO_CLEAR(service_list) struct service_list services = {};
	int64_t end = 0;
	int err = store_list_services(store, &services, error);

	LIST_EACH(service, &services)
		end = MAX(end, MIN(service->last_seen, selection->to));
	selection->from = timestamp_floor(end - HOUR_S, store_layout(store).grain_s);
	return err;
}

static json_t *service_to_json(const struct service_usage *usage)
{
	return json_pack("{so so so so so so}", "service", json_text(usage->service->name), "gcpu",
			 json_measure(usage->gcpu), "cores", json_measure(usage->cores), "hosts",
			 json_measure(usage->hosts), "first_seen",
			 json_time(usage->service->first_seen), "last_seen",
			 json_time(usage->service->last_seen));
}

static int answer_services(const void *context, struct store *store, struct answer *answer,
			   struct error *error)
{
	struct selection selection = *(const struct selection *)context;
	AUTO_CLEAR(fleet_usage) struct fleet_usage fleet = {};
	int err = selection_complete(&selection, error);

	if (!err && !selection.from)
		err = begin_at_last_hour(&selection, store, error);
	if (!err)
		err = query_fleet_usage(store, &selection, &fleet, error);
	if (err)
		return err;
	answer->json = json_array();
	LIST_EACH(usage, &fleet.usages)
		json_array_append_new(answer->json, service_to_json(usage));
	return 0;
}

const struct question services_question = {
	.name = "services",
	.answer = answer_services,
	.values_size = sizeof(struct selection),
	.tables = { { range_settings } },
};

json_t *rollout_to_json(const struct rollout *rollout)
{
	json_t *points = json_array();

	LIST_EACH(point, &rollout->points)
		json_array_append_new(points,
				      json_pack("{so so so so}", "time", json_time(point->time),
						"release", json_text_or_null(point->release),
						"cores", json_measure(point->cores), "hosts",
						json_measure(point->hosts)));
	return json_pack("{sI so}", "step", (json_int_t)rollout->step_s, "points", points);
}

static int answer_rollout(const void *context, struct store *store, struct answer *answer,
			  struct error *error)
{
	struct selection selection = *(const struct selection *)context;
	AUTO_CLEAR(rollout) struct rollout rollout = {};

	if (!selection.service)
		return error_set(error, -EINVAL, "--service is required");

	int err = selection_complete(&selection, error) ?:
			  query_rollout(store, &selection, ROLLOUT_STEPS, &rollout, error);
	if (err)
		return err;
	answer->json = rollout_to_json(&rollout);
	return rollout.points.count ? 0 : selection_note_empty(&selection, store, answer, error);
}

const struct question rollout_question = {
	.name = "rollout",
	.answer = answer_rollout,
	.values_size = sizeof(struct selection),
	.tables = { { selection_settings } },
};
