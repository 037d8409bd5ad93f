#include "api/routes.h"

#include <string.h>

#include "api/agent_routes.h"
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
	{ "GET", "/healthz", get_health, LANE_NONE },
	{ "POST", WIRE_PATH_WINDOWS, post_window, LANE_WINDOWS, BODY_IN_MEMORY,
	  LIMIT_WINDOW_BYTES },
	{ "HEAD", WIRE_PATH_BINARIES, head_binary, LANE_QUERIES },
	{ "PUT", WIRE_PATH_BINARIES, put_binary, LANE_BINARIES, BODY_ON_DISK, LIMIT_BINARY_BYTES },
};

static bool has_path(const struct route *route, const char *path)
{
	size_t length = strlen(route->path);

	if (length == 1 || route->path[length - 1] != '/')
		return !strcmp(path, route->path);
	return text_starts_with(path, route->path) && path[length] && !strchr(path + length, '/');
}

const struct route *route_find(const char *method, const char *path, struct buf *allowed)
{
	for (const struct route *route = routes; route < routes + ARRAY_SIZE(routes); route++) {
		if (!has_path(route, path))
			continue;
		if (!strcmp(method, route->method) ||
		    (!strcmp(method, "HEAD") && !strcmp(route->method, "GET")))
			return route;
		buf_printf(allowed, "%s%s", allowed->size ? ", " : "", route->method);
	}
	return NULL;
}
