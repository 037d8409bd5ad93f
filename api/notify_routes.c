#include "api/notify_routes.h"

struct trial {
	const char *route;
	bool resolves;
};

#define FIELD(name) offsetof(struct trial, name)
static const struct setting trial_settings[] = {
	{ "route", parse_text, FIELD(route), NULL, "a route's name", .required = true },
	{ "resolve", parse_flag, FIELD(resolves), NULL, "end the test alert" },
	{},
};

int get_notify_status(struct request *request, struct worker *worker, struct error *error)
{
	int err = parameters_parse(&request->parameters, (struct setting_group[]){ {} }, error);

	if (!err)
		request_reply_json(request, notifier_status(worker->shared->notifier));
	return err;
}

int post_notify_test(struct request *request, struct worker *worker, struct error *error)
{
	struct trial trial = {};
	int err = parameters_parse(&request->parameters,
				   (struct setting_group[]){ { trial_settings, &trial }, {} },
				   error);

	if (!err)
		err = notifier_test(worker->shared->notifier, trial.route, trial.resolves, error);
	if (!err)
		request_reply_json(request, json_pack("{so sb}", "route", json_text(trial.route),
						      "delivered", true));
	return err;
}
