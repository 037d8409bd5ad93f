#include <string.h>

#include "base/log.h"
#include "detector/batch.h"
#include "detector/finding/life.h"
#include "detector/schedule.h"

struct pass {
	struct store *store;
	const struct detector_options *options; /* NULL for those of each service's last pass */
	struct fleet fleet;
	struct sources sources;
	const _Atomic bool *stop;
};

static void log_finding(const struct finding *finding, bool was_open)
{
	const json_t *json = finding->json;
	const char *release = json_get_text(json, "release");

	if (finding->kind != KIND_REGRESSION ||
	    (finding->stored && was_open == finding_is_open(finding)))
		return;
	log_info("regression %s %s: %s in %s%s%s, from %.3g%% to %.3g%% of its CPU", finding->id,
		 finding_is_open(finding) ? "is open" : "is resolved",
		 json_get_text(json, "function"), json_get_text(json, "service"),
		 release ? " " : "", release ?: "", 100 * json_get_measure(json, "share_before"),
		 100 * json_get_measure(json, "share_after"));
}

static int write_findings(struct analysis *analysis, struct error *error)
{
	AUTO_CLEAR(batch)
	struct batch batch = { COLLECTION_FINDINGS, analysis->calendar.scope.service };

	LIST_EACH(each, &analysis->findings) {
		struct finding *finding = *each;
		bool was_open = finding_is_open(finding);

		finding_settle(finding, &analysis->calendar);
		log_finding(finding, was_open);

		AUTO_FREE char *body = finding_encode(finding, &analysis->calendar);
		if (!finding->stored || strcmp(body, finding->stored) != 0)
			batch_put(&batch, finding->id, finding->time, MOVE(body))->is_open =
				finding->kind == KIND_REGRESSION && finding_is_open(finding);
	}
	return batch_write(&batch, analysis->store, error);
}

/* Progress is written last, so that a crash at any point only makes the work be done again. */
static int analyse(struct pass *pass, const struct service *service,
		   const struct detector_options *options, struct progress *progress,
		   struct error *error)
{
	AUTO_CLEAR(analysis)
	struct analysis analysis = { pass->store, options, &pass->fleet, &pass->sources };
	int err = calendar_open(pass->store, service->name, &analysis.calendar, error);

	if (err || !analysis.calendar.releases.count)
		return err;

	struct schedule schedule = { &analysis, progress, pass->stop };
	err = progress_read_releases(progress, pass->store, &analysis.calendar, error);
	if (!err)
		err = findings_read(pass->store, &analysis.calendar, &analysis.findings, error);
	if (!err)
		err = schedule_prepare(&schedule, error);
	if (!err)
		err = schedule_find(&schedule, error);
	if (!err)
		err = write_findings(&analysis, error);
	if (!err)
		err = schedule_label(&schedule, error);
	if (err)
		return err;
	progress->service.revision = service->revision;
	return progress_write(progress, pass->store, &analysis.calendar, error);
}

static bool is_due(const struct pass *pass, const struct service *service,
		   const struct service_progress *progress, struct detector_options *options)
{
	struct detector_options defaults = {};

	settings_defaults(detector_settings, &defaults);
	const struct detector_options *last = progress->is_known ? &progress->options : &defaults;
	*options = detector_options_for(pass->options ?: last, pass->store);
	return !progress->is_known || progress->revision != service->revision ||
	       schedule_options_ask_more(&progress->options, options) ||
	       (options->retry_sources && progress->has_source_problem);
}

static int pass_service(struct pass *pass, const struct service *service, struct error *error)
{
	AUTO_CLEAR(progress) struct progress progress = {};
	struct detector_options options;
	bool is_mine;
	int err = store_is_mine(pass->store, service->name, &is_mine, error);

	if (err || !is_mine)
		return err;
	err = progress_read_service(pass->store, service->name, &progress.service, error);
	if (err || !is_due(pass, service, &progress.service, &options))
		return err;
	err = store_claim(pass->store, service->name, error);
	if (err)
		return err;
	/* Whoever held the claim may have done the work. */
	err = progress_read_service(pass->store, service->name, &progress.service, error);
	if (!err && is_due(pass, service, &progress.service, &options))
		err = analyse(pass, service, &options, &progress, error);
	store_unclaim(pass->store, service->name);
	return err;
}

int detector_pass(struct store *store, const struct detector_options *options,
		  const _Atomic bool *stop, struct error *error)
{
	AUTO_CLEAR(service_list) struct service_list services = {};
	struct pass pass = { store, options, { store }, { store_cache_dir(store) }, stop };
	int first_err = store_list_services(store, &services, error);

	LIST_EACH(service, &services) {
		struct error own = {};
		int err = service->last_seen ? pass_service(&pass, service, &own) : 0;

		if (err && !first_err)
			first_err = error_set(error, err, "cannot analyse %s: %s", service->name,
					      *own.text ? own.text : strerror(-err));
		if (err == -ECANCELED)
			break;
	}
	fleet_clear(&pass.fleet);
	sources_clear(&pass.sources);
	return first_err;
}

int detector_catch_up(struct store *store, struct error *error)
{
	return detector_pass(store, NULL, NULL, error);
}
