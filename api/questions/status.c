/* Who reports, how good the stacks are, and what to do about what is amiss. */
#include "collector/status.h"

#include "api/questions.h"
#include "api/worker.h"
#include "base/clock.h"
#include "schema/runtime_flags.h"

struct values {
	const char *service;
	uint64_t limit;
};

#define FIELD(name) offsetof(struct values, name)
static const struct setting settings[] = {
	{ "service", parse_text, FIELD(service), NULL, "only this service, beside all hosts",
	  "NAME" },
	{ "limit", parse_count, FIELD(limit), "20",
	  "how many hosts and services a list has; 0 for all" },
	{},
};

#define RELEASE_ADD "stackshift release add --service S --release R"
#define ROUTE_FIX                                                                               \
	"Mend the cause that `stackshift notify status --collector URL` gives, and reload the " \
	"collector if its settings change. What waits is then sent."

static const struct {
	const char *kind, *one, *many, *fix;
} problems[PROBLEM_COUNT] = {
	[PROBLEM_HOST_SILENT] = { "hosts_silent", "host went silent", "hosts went silent",
				  "On each, run `systemctl status stackshift-agent` and `sudo stackshift-agent doctor`. A "
				  "host that was retired leaves this list after a day. An agent whose processes are all "
				  "idle sends nothing." },
	[PROBLEM_CLOCK_AHEAD] = { "clock_ahead", "host's clock is ahead", "hosts' clocks are ahead",
				  "Synchronise it and the collector's, as with `timedatectl set-ntp true`. Windows from more "
				  "than 10 minutes ahead are refused." },
	[PROBLEM_SAMPLES_LOST] = { "samples_lost", "host loses samples", "hosts lose samples",
				   "Its agent drains the kernel's buffer too slowly. Lower `hz`, raise `ring-size`, or raise "
				   "the unit's `CPUQuota`." },
	[PROBLEM_NO_NODE_FLAGS] = { "no_node_flags", "service runs Node without a perf map",
				    "services run Node without a perf map",
				    "Start it with `NODE_OPTIONS='" NODE_FLAGS
				    "'` and a /tmp of its own, as by `PrivateTmp=yes` or an emptyDir. "
				    "With these flags Node ABORTS if /tmp is read-only, or holds another user's map for its pid." },
	[PROBLEM_NO_JVM_FLAGS] = { "no_jvm_flags", "service runs a JVM without a perf map",
				   "services run a JVM without a perf map",
				   "Start it with `JAVA_TOOL_OPTIONS='" JVM_FLAGS
				   " -agentpath:/usr/lib/stackshift/" JVM_LIBRARY_NAME
				   "'` and a /tmp that it can write to. That file comes with the agent, and a container needs a copy: the JVM does not start without it." },
	[PROBLEM_NO_SYMBOLS] = { "no_symbols", "service lacks symbols", "services lack symbols",
				 "Register the unstripped binary or its debug file with `" RELEASE_ADD
				 " --binary FILE`, which names earlier data too. For a distribution's libraries, give the "
				 "collector `debuginfod`. Code in no file is generated at run time, and stays unnamed." },
	[PROBLEM_TRUNCATED] = { "truncated_stacks", "service has stacks without their root",
				"services have stacks without their root",
				"Look at `stackshift top --service S`. For [truncated], raise the agent's `stack-size`. "
				"For [incomplete], have the runtime keep frame pointers in the code that it generates." },
	[PROBLEM_NO_RELEASE] = { "no_release", "service names no release",
				 "services name no release",
				 "Set `OTEL_RESOURCE_ATTRIBUTES=service.version=R` in its environment, give the agent a "
				 "`rule`, or import with `--release`. Until then no deploy can be compared." },
	[PROBLEM_NO_COMMIT] = { "no_commit", "service runs a release without a commit",
				"services run a release without a commit",
				"In CI, run `" RELEASE_ADD
				" --repo URL --commit REV --binary FILE`. Until then a "
				"regression is found, but no commit is named. Software that you do not build needs none." },
	[PROBLEM_NO_REPOSITORY] = { "no_repository", "service has a commit but no repository",
				    "services have a commit but no repository",
				    "Run `" RELEASE_ADD
				    " --repo URL`, so that the commit's changes can be read." },
};

static json_t *kinds_to_json(unsigned bits)
{
	json_t *kinds = json_array();

	for (enum problem problem = 0; problem < PROBLEM_COUNT; problem++)
		if (bits & 1U << problem)
			json_array_append_new(kinds, json_string(problems[problem].kind));
	return kinds;
}

static const char *state_name(bool is_silent)
{
	return is_silent ? "silent" : "reporting";
}

static json_t *hosts_to_json(const struct status *status, size_t limit)
{
	json_t *items = json_array();
	json_int_t silent = 0;

	LIST_EACH(each, &status->hosts) {
		bool is_silent = each->problems & 1U << PROBLEM_HOST_SILENT;

		silent += is_silent;
		if (json_array_size(items) < limit)
			json_array_append_new(items,
					      json_pack("{so ss so sf so}", "host",
							json_text(each->host->name), "state",
							state_name(is_silent), "last_seen",
							json_time(each->host->last_seen),
							"lost_share", each->lost_share, "problems",
							kinds_to_json(each->problems)));
	}
	return json_pack("{sI sI so}", "reporting", (json_int_t)status->hosts.count - silent,
			 "silent", silent, "items", items);
}

static json_t *sums_to_json(const struct stack_sums *sums)
{
	return json_pack("{sI so so}", "samples", (json_int_t)MIN(sums->samples, 0x1p62),
			 "truncated_share", json_measure(sums->truncated_ns / sums->cpu_ns),
			 "unnamed_share", json_measure(sums->unnamed_ns / sums->cpu_ns));
}

static json_t *service_to_json(const struct service_status *each)
{
	json_t *row = json_pack(
		"{so ss so sf so so so so so}", "service", json_text(each->service->name), "state",
		state_name(each->is_silent), "last_seen",
		json_time_or_null(each->service->last_seen), "cores", each->cores, "release",
		json_text(each->release), "commit", json_text(each->commit), "identity_source",
		json_text_or_null(each->source), "unnamed_module",
		json_text_or_null(each->unnamed_module), "problems", kinds_to_json(each->problems));

	json_object_update_new(row, sums_to_json(&each->sums));
	return row;
}

/* Returns how many have it, of whom names gets up to the limit. */
static size_t find_affected(const struct status *status, enum problem problem, size_t limit,
			    json_t *names)
{
	size_t count = 0;

	LIST_EACH(each, &status->hosts)
		if (each->problems & 1U << problem && count++ < limit)
			json_array_append_new(names, json_text(each->host->name));
	LIST_EACH(each, &status->services)
		if (each->problems & 1U << problem && count++ < limit)
			json_array_append_new(names, json_text(each->service->name));
	return count;
}

static json_t *problem_new(const char *kind, size_t count, json_t *names, const char *summary,
			   const char *fix)
{
	return json_pack("{ss sI sO ss ss}", "kind", kind, "count", (json_int_t)count, "names",
			 names, "summary", summary, "fix", fix);
}

static void add_problem(json_t *list, const char *kind, size_t count, json_t *names,
			const char *summary, const char *fix)
{
	json_array_append_new(list, problem_new(kind, count, names, summary, fix));
}

static const char *fix_for(const struct status *status, enum problem problem, size_t count)
{
	if (problem == PROBLEM_HOST_SILENT && count > 1 && count == status->hosts.count)
		return "That is all of them, so look at the collector first: `systemctl status "
		       "stackshift`, its certificate and its tokens. `sudo stackshift-agent doctor` on any "
		       "host tells what it sees. Hosts of imported profiles are silent by nature.";
	return problems[problem].fix;
}

static json_t *problems_to_json(const struct status *status, size_t limit)
{
	AUTO(json) json_t *nobody = json_array();
	json_t *list = json_array();

	if (!status->last_seen)
		add_problem(
			list, "no_data", 0, nobody, "no host has sent anything yet",
			"On a host, put `collector = URL` in /etc/stackshift/agent.conf, run `sudo "
			"stackshift-agent doctor`, and start the agent. Its first window takes up to two "
			"minutes.");
	for (enum problem problem = 0; problem < PROBLEM_COUNT; problem++) {
		AUTO(json) json_t *names = json_array();
		size_t count = find_affected(status, problem, limit, names);
		AUTO_FREE char *summary = xasprintf("%zu %s", count,
						    count == 1 ? problems[problem].one :
								 problems[problem].many);

		if (count)
			add_problem(list, problems[problem].kind, count, names, summary,
				    fix_for(status, problem, count));
	}
	return list;
}

static int answer_status(const void *context, struct store *store, struct answer *answer,
			 struct error *error)
{
	const struct values *values = context;
	AUTO_CLEAR(status) struct status status = {};
	size_t limit = values->limit ?: SIZE_MAX;
	int64_t now = clock_unix_s();
	int err = status_read(store, values->service, now, &status, error);

	if (err)
		return err;

	json_t *services = json_array();
	for (size_t i = 0; i < MIN(status.services.count, limit); i++)
		json_array_append_new(services, service_to_json(&status.services.items[i]));
	answer->json = json_pack("{so so so so sI so sn so}", "time", json_time(now), "last_seen",
				 json_time_or_null(status.last_seen), "hosts",
				 hosts_to_json(&status, limit), "stacks",
				 sums_to_json(&status.sums), "service_count",
				 (json_int_t)status.services.count, "services", services, "routes",
				 "problems", problems_to_json(&status, limit));
	return 0;
}

/* A failing route comes first, since no alert tells of it. */
static void add_routes(json_t *answer, const struct shared *shared)
{
	json_t *routes = notifier_status(shared->notifier), *route;
	AUTO(json) json_t *names = json_array();
	size_t i;

	json_object_set_new(answer, "routes", routes);
	json_array_foreach(routes, i, route) if (json_get_text(route, "error"))
		json_array_append(names, json_object_get(route, "route"));

	size_t count = json_array_size(names);
	AUTO_FREE char *summary = xasprintf("%zu %s cannot deliver alerts", count,
					    count == 1 ? "route" : "routes");
	if (count)
		json_array_insert_new(json_object_get(answer, "problems"), 0,
				      problem_new("routes_failing", count, names, summary,
						  ROUTE_FIX));
}

const struct question status_question = {
	.name = "status",
	.answer = answer_status,
	.values_size = sizeof(struct values),
	.tables = { { settings } },
	.amend = add_routes,
};
