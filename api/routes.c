#include "api/routes.h"

#include <string.h>

#include "api/agent_routes.h"
#include "api/import_route.h"
#include "api/metrics_route.h"
#include "api/notify_routes.h"
#include "api/page/routes.h"
#include "api/pyroscope_route.h"
#include "api/question_route.h"
#include "api/questions.h"
#include "base/text.h"
#include "schema/limits.h"
#include "schema/version.h"
#include "schema/wire.h"

static int get_health(struct request *request, struct worker *worker, struct error *error)
{
	request_reply_json(request,
			   json_pack("{ss ss}", "status", "ok", "version", STACKSHIFT_VERSION));
	return 0;
}

static const struct route routes[] = {
	{ "GET", "/healthz", get_health, ROLE_ANYONE, LANE_NONE },
	{ "GET", "/metrics", get_metrics, ROLE_READ, LANE_STATUS },
	{ "GET", NOTIFY_STATUS_PATH, get_notify_status, ROLE_READ, LANE_STATUS },
	{ "POST", NOTIFY_TEST_PATH, post_notify_test, ROLE_ADMIN, LANE_WRITES },
	{ "POST", WIRE_PATH_WINDOWS, post_window, ROLE_INGEST, LANE_WINDOWS, BODY_IN_MEMORY,
	  LIMIT_WINDOW_BYTES },
	{ "POST", "/ingest", post_pyroscope, ROLE_INGEST, LANE_WINDOWS, BODY_IN_MEMORY,
	  LIMIT_WINDOW_BYTES },
	{ "POST", IMPORT_PATH, post_import, ROLE_INGEST, LANE_WRITES, BODY_IN_MEMORY,
	  LIMIT_WINDOW_BYTES },
	{ "HEAD", WIRE_PATH_BINARIES, head_binary, ROLE_INGEST, LANE_STATUS },
	{ "PUT", WIRE_PATH_BINARIES, put_binary, ROLE_INGEST, LANE_BINARIES, BODY_ON_DISK,
	  LIMIT_BINARY_BYTES },
	{ "GET", "/", get_page, ROLE_ANYONE, LANE_NONE },
	{ "GET", "/findings/", get_page, ROLE_ANYONE, LANE_NONE },
	{ "GET", "/fleet", get_page, ROLE_ANYONE, LANE_NONE },
	{ "GET", "/service", get_page, ROLE_ANYONE, LANE_NONE },
	{ "GET", "/compare", get_page, ROLE_ANYONE, LANE_NONE },
	{ "GET", "/assets/", get_asset, ROLE_ANYONE, LANE_NONE },
};

/* clang-format off */
static const struct question *const questions[] = {
	&top_question,
	&series_question,
	&diff_question,
	&profile_question,
	&flame_question,
	&flame_diff_question,
	&services_question,
	&rollout_question,
	&evidence_question,
	&report_question,
	&releases_question,
	&add_release_question,
	&export_question,
	&export_series_question,
	&detect_question,
	&findings_question,
	&explain_question,
	&feedback_question,
	&confirm_question,
	&gate_question,
	&status_question,
};
/* clang-format on */

static const struct route reading = { "GET", QUESTION_PATH, answer_question, ROLE_READ,
				      LANE_QUERIES };
static const struct route writing = { "POST", QUESTION_PATH, answer_question, ROLE_ADMIN,
				      LANE_WRITES };
/* Among the queries, so that it never waits for an import or a pass. */
static const struct route responding = { "POST", QUESTION_PATH, answer_question, ROLE_ONCALL,
					 LANE_QUERIES };

static const struct route *route_of(const struct question *question)
{
	return question->is_for_oncall ? &responding : question->writes ? &writing : &reading;
}

static bool has_path(const struct route *route, const char *path)
{
	size_t length = strlen(route->path);

	if (length == 1 || route->path[length - 1] != '/')
		return !strcmp(path, route->path);
	return text_starts_with(path, route->path) && path[length] && !strchr(path + length, '/');
}

static bool has_method(const struct route *route, const char *method, struct buf *allowed)
{
	if (!strcmp(method, route->method) ||
	    (!strcmp(method, "HEAD") && !strcmp(route->method, "GET")))
		return true;
	buf_printf(allowed, "%s%s", allowed->size ? ", " : "", route->method);
	return false;
}

void route_find(struct request *request, const char *method, const char *path, struct buf *allowed)
{
	for (const struct route *route = routes; route < routes + ARRAY_SIZE(routes); route++) {
		if (has_path(route, path) && has_method(route, method, allowed)) {
			request->route = route;
			request->rest = path + strlen(route->path);
			return;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
		const struct route *route = route_of(questions[i]);

		if (has_path(route, path) &&
		    !strcmp(path + strlen(route->path), questions[i]->name) &&
		    has_method(route, method, allowed)) {
			request->route = route;
			request->question = questions[i];
			return;
		}
	}
}
