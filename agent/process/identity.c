#include "agent/process/identity.h"

#include <fnmatch.h>

#include "agent/limits.h"
#include "base/file.h"
#include "base/text.h"
#include "schema/wire.h"

#define CGROUP_FILE_MAX_BYTES 65536

struct naming_rule {
	char *words; /* owns the others */
	const char *exe, *cgroup;
	struct claim claim;
};

struct namer {
	const struct identity_options *options;
	LIST(struct naming_rule) rules;
};

/* The path in the unified hierarchy or, where that is unused, the first in another. */
static char *pick_cgroup(char *lines)
{
	const char *best = "/";
	int best_rank = 0;

	for (char *path; (path = text_next_line(&lines));) {
		strsep(&path, ":");
		const char *controllers = strsep(&path, ":");
		if (!path || !strcmp(path, "/"))
			continue;
		int rank = !*controllers ? 3 : !strcmp(controllers, "name=systemd") ? 2 : 1;
		if (rank > best_rank) {
			best = path;
			best_rank = rank;
		}
	}
	return xstrdup(best);
}

static int read_proc(pid_t tid, const char *name, size_t max_bytes, struct buf *out)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	return file_read(path, max_bytes, out, NULL);
}

/* An environment is empty also early in execve, and after exit. */
static bool is_running_a_program(pid_t tid)
{
	AUTO_CLEAR(buf) struct buf vector = {};

	return !read_proc(tid, "auxv", CGROUP_FILE_MAX_BYTES, &vector) && vector.size &&
	       vector.data[0];
}

struct surroundings *surroundings_read(pid_t tid)
{
	AUTO_CLEAR(buf) struct buf variables = {}, cgroups = {};

	int err = read_proc(tid, "environ", AGENT_MAX_ENVIRONMENT_BYTES, &variables);
	if (!err && !variables.size && !is_running_a_program(tid))
		return NULL;

	struct surroundings *surroundings = NULL;
	if (err != -ESRCH && !read_proc(tid, "cgroup", CGROUP_FILE_MAX_BYTES, &cgroups)) {
		surroundings = surroundings_hold(xcalloc(1, sizeof(*surroundings)));
		surroundings->is_provisional = !err && !variables.size;
		surroundings->cgroup = pick_cgroup(buf_text(&cgroups));
		claim_from_environment((char *)variables.data, variables.size, &surroundings->otel,
				       &surroundings->datadog);
	}
	if (variables.size)
		explicit_bzero(variables.data, variables.size);
	return surroundings;
}

struct surroundings *surroundings_hold(struct surroundings *surroundings)
{
	if (surroundings)
		surroundings->references++;
	return surroundings;
}

void surroundings_release(struct surroundings *surroundings)
{
	if (!surroundings || --surroundings->references)
		return;
	claim_clear(&surroundings->otel);
	claim_clear(&surroundings->datadog);
	free(surroundings->cgroup);
	free(surroundings);
}

static int parse_rule(const char *text, struct naming_rule *rule, struct error *error)
{
	rule->words = xstrdup(text);
	for (char *rest = rule->words, *value; (value = strsep(&rest, " \t"));) {
		if (!*value)
			continue;
		const char *key = strsep(&value, "=");
		if (!value || !*value)
			return error_set(error, -EINVAL, "'%s' needs =VALUE", key);
		if (!strcmp(key, "exe"))
			rule->exe = value;
		else if (!strcmp(key, "cgroup"))
			rule->cgroup = value;
		else if (!strcmp(key, "service"))
			rule->claim.service = value;
		else if (!strcmp(key, "release"))
			rule->claim.release = value;
		else
			return error_set(error, -EINVAL,
					 "'%s' is not exe, cgroup, service or release", key);
	}
	if (!rule->exe && !rule->cgroup)
		return error_set(error, -EINVAL, "say what it matches, with exe= or cgroup=");
	if (!rule->claim.service && !rule->claim.release)
		return error_set(error, -EINVAL, "say what it names, with service= or release=");
	return 0;
}

int namer_new(const struct identity_options *options, struct namer **out, struct error *error)
{
	AUTO(namer) struct namer *namer = xcalloc(1, sizeof(*namer));

	namer->options = options;
	LIST_EACH(text, &options->rules) {
		int err = parse_rule(*text, LIST_ADD(&namer->rules), error);

		if (err)
			return error_wrap(error, err, "--rule '%.200s'", *text);
	}
	*out = MOVE(namer);
	return 0;
}

void namer_free(struct namer *namer)
{
	if (!namer)
		return;
	LIST_EACH(rule, &namer->rules)
		free(rule->words);
	free(namer->rules.items);
	free(namer);
}

bool namer_needs_surroundings(const struct namer *namer)
{
	return !namer->options->service || !namer->options->release;
}

static bool matches(const char *pattern, const char *text)
{
	return !pattern || (text && !fnmatch(pattern, text, 0));
}

/* The answers so far. */
struct poll {
	struct claim claim;
	const char *service_source, *release_source;
};

/* A commit is taken only together with the release, so that it is never another build's. */
static void ask(struct poll *poll, const char *source, const char *service, const char *release,
		const char *commit)
{
	if (!poll->claim.service && service) {
		poll->claim.service = claim_label(service, SIZE_MAX);
		poll->service_source = source;
	}
	if (!poll->claim.release && (release || commit)) {
		poll->claim.release = claim_label(release ?: commit, SIZE_MAX);
		poll->claim.commit = commit ? xstrdup(commit) : NULL;
		poll->release_source = source;
	}
}

static void ask_claim(struct poll *poll, const char *source, const struct claim *claim)
{
	ask(poll, source, claim->service, claim->release, claim->commit);
}

static void ask_last_resorts(struct poll *poll, const struct identity_facts *facts)
{
	if (facts->surroundings && !poll->claim.service) {
		AUTO_FREE char *container = claim_container(facts->surroundings->cgroup);
		AUTO_FREE char *unit = claim_unit(facts->surroundings->cgroup);

		ask(poll, "container", container, NULL, NULL);
		ask(poll, "unit", unit, NULL, NULL);
	}
	if (facts->path)
		ask(poll, "executable", basename(facts->path), NULL, NULL);
	if (facts->executable)
		ask(poll, "build_id", NULL, facts->executable->build_id, NULL);
	ask(poll, "none", "unknown", "unknown", NULL);
}

void namer_identify(const struct namer *namer, const struct identity_facts *facts,
		    struct identity *out)
{
	const struct surroundings *surroundings = facts->surroundings;
	struct poll poll = { .service_source = "", .release_source = "" };

	ask(&poll, WIRE_SOURCE_FLAG, namer->options->service, namer->options->release, NULL);
	LIST_EACH(rule, &namer->rules)
		if (matches(rule->exe, facts->path) &&
		    matches(rule->cgroup, surroundings ? surroundings->cgroup : NULL))
			ask_claim(&poll, WIRE_SOURCE_RULE, &rule->claim);
	if (facts->kernel_release)
		ask(&poll, "kernel", "kernel", facts->kernel_release, NULL);
	if (surroundings) {
		ask_claim(&poll, "otel", &surroundings->otel);
		ask_claim(&poll, "datadog", &surroundings->datadog);
	}
	if (facts->executable) {
		ask_claim(&poll, "go", &facts->executable->go);
		ask_claim(&poll, "package", &facts->executable->package);
	}
	ask_last_resorts(&poll, facts);

	*out = (struct identity){ .claim = poll.claim };
	bool split = strcmp(poll.service_source, poll.release_source) != 0;
	snprintf(out->source, sizeof(out->source), "%s%s%s", poll.service_source, split ? "+" : "",
		 split ? poll.release_source : "");
	LIST_EACH(pattern, &namer->options->excluded)
		out->is_excluded |= matches(*pattern, out->claim.service);
}
