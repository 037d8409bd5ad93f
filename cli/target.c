#include "cli/target.h"

#include "base/log.h"

#define FIELD(name) offsetof(struct target, name)
const struct setting target_settings[] = {
	{ "collector", parse_url, FIELD(collector), NULL, "a running collector, instead of --data",
	  "URL" },
	{},
};

int target_check(const struct target *target, struct error *error)
{
	const struct store_options *options = &target->store_options;

	if (!store_name(options) && !target->collector)
		return error_set(
			error, -EINVAL,
			"--data DIR or --collector URL is required, or --store URL for ClickHouse");
	if (!target->collector)
		return data_options_check(options, error);
	if (store_name(options))
		return error_set(error, -EINVAL, "give either --%s or --collector, not both",
				 options->url ? "store" : "data");
	if (options->layout.step_s || options->layout.grain_s)
		return error_set(error, -EINVAL,
				 "--base-step and --grain go with --data; a collector has its own");
	return 0;
}

int target_open(struct target *target, struct error *error)
{
	int err = target_check(target, error);

	if (err || target->store || target->client)
		return err;
	if (target->collector)
		return client_new(target->collector, &target->credentials, &target->client, error);
	return store_open(&target->store_options, &target->store, error);
}

void target_clear(struct target *target)
{
	if (target->store)
		store_close(MOVE(target->store));
	if (target->client)
		client_free(MOVE(target->client));
}

int target_ask(struct target *target, const struct question *question,
	       struct parameters *parameters, struct answer *answer, struct error *error)
{
	int err = target_open(target, error);

	if (err)
		return err;
	err = target->client ? client_ask(target->client, question, parameters, answer, error) :
			       question_answer(question, parameters, target->store, answer, error);
	if (!err && answer->note)
		log_info("%s", answer->note);
	return err;
}
