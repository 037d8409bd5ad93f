#include "collector/identity.h"

#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "schema/limits.h"
#include "schema/wire.h"

#define SOURCE_REGISTERED "registered"
/* A service without samples for this long no longer counts towards the limit. */
#define SERVICE_RETIRED_S WEEK_S
/* Other processes add services too. */
#define SERVICES_FRESH_NS (60 * NS_PER_S)
#define WARNING_INTERVAL_NS (600 * NS_PER_S)

int ingest_check_label(const char *kind, const char *text, struct error *error)
{
	size_t length = strlen(text);

	if (!length)
		return error_set(error, -EINVAL, "the %s name is empty", kind);
	if (length > LIMIT_LABEL_BYTES)
		return error_set(error, -EFBIG, "the %s name is longer than the limit of %u bytes",
				 kind, LIMIT_LABEL_BYTES);
	if (!text_is_utf8(text, length))
		return error_set(error, -EINVAL, "the %s name is not UTF-8", kind);
	for (const unsigned char *at = (const void *)text; *at; at++)
		if (*at < ' ' || *at == 0x7f)
			return error_set(error, -EINVAL, "the %s name holds a control character",
					 kind);
	return 0;
}

void identities_clear(struct identities *identities)
{
	strtab_clear(&identities->texts);
	idmap_clear(&identities->services);
}

static int read_services(struct identities *identities, struct error *error)
{
	AUTO_CLEAR(service_list) struct service_list services = {};
	int64_t now_ns = clock_monotonic_ns(), newest = 0;

	if (identities->services_read_ns &&
	    now_ns < identities->services_read_ns + SERVICES_FRESH_NS)
		return 0;
	int err = store_list_services(identities->store, &services, error);
	if (err)
		return err;
	idmap_clear(&identities->services);
	LIST_EACH(service, &services)
		newest = MAX(newest, MIN(service->last_seen, clock_unix_s()));
	LIST_EACH(service, &services)
		if (service->last_seen >= newest - SERVICE_RETIRED_S)
			idmap_add(&identities->services, hash_text(service->name, 0), 0);
	identities->services_read_ns = now_ns;
	return 0;
}

static int admit_service(struct identities *identities, const char *service, struct error *error)
{
	uint64_t hash = hash_text(service, 0);

	if (identities->services.count >= LIMIT_SERVICES &&
	    idmap_get(&identities->services, hash) == IDMAP_NONE)
		return error_set(error, -EFBIG,
				 "'%s' would be one more than the limit of %u services", service,
				 LIMIT_SERVICES);
	idmap_add(&identities->services, hash, 0);
	return 0;
}

/* One binary may be registered for several services; then the process's own claim picks one. */
static int apply_registration(struct identities *identities, const char *build_id,
			      bool keeps_service, struct slice *slice, struct error *error)
{
	AUTO_CLEAR(release_list) struct release_list releases = {};
	const struct release *chosen = NULL;

	int err = store_find_build(identities->store, build_id, &releases, error);
	if (err)
		return err;
	LIST_EACH(release, &releases) {
		if (strcmp(release->service, slice->service) != 0)
			continue;
		if (!chosen || !strcmp(release->name, slice->release))
			chosen = release;
	}
	if (!chosen && !keeps_service)
		chosen = releases.items;
	if (!chosen)
		return 0;
	slice->service = strtab_keep(&identities->texts, chosen->service);
	slice->release = strtab_keep(&identities->texts, chosen->name);
	slice->source = SOURCE_REGISTERED;
	return 0;
}

/* A source is one word, or SERVICE_SOURCE+RELEASE_SOURCE. `half` starts at one of these words. */
static bool outranks_registration(const char *half)
{
	AUTO_FREE char *word = xstrndup(half, strcspn(half, "+"));

	return !strcmp(word, WIRE_SOURCE_FLAG) || !strcmp(word, WIRE_SOURCE_RULE);
}

static int identify(struct identities *identities, const struct profile *profile,
		    const struct profile_group *group, const struct ingest_labels *labels,
		    struct slice *slice, struct error *error)
{
	*slice = (struct slice){
		.service = labels->service ?: profile_text(profile, group->service),
		.release = labels->release ?: profile_text(profile, group->release),
		.commit = labels->commit ?: profile_text(profile, group->commit),
		.source = labels->release ? WIRE_SOURCE_FLAG : profile_text(profile, group->source),
	};

	const char *plus = strchr(slice->source, '+');
	if (!group->build_id || outranks_registration(plus ? plus + 1 : slice->source))
		return 0;
	return apply_registration(identities, profile_text(profile, group->build_id),
				  labels->service || outranks_registration(slice->source), slice,
				  error);
}

static int check_identity(struct identities *identities, struct slice *slice, struct error *error)
{
	if (!*slice->service)
		return error_set(error, -EINVAL, "the profile does not name its service");

	int err = ingest_check_label("service", slice->service, error);
	if (!err && *slice->release)
		err = ingest_check_label("release", slice->release, error);
	if (ingest_check_label("commit", slice->commit, NULL))
		slice->commit = "";
	if (ingest_check_label("source", slice->source, NULL))
		slice->source = "";
	return err ? err : admit_service(identities, slice->service, error);
}

static uint32_t place_slice(struct strtab *texts, struct window *window, struct idmap *positions,
			    const struct slice *identity)
{
	uint64_t key = (uint64_t)strtab_add(texts, identity->service) << 32 |
		       strtab_add(texts, identity->release);
	uint32_t at = idmap_add(positions, key, (uint32_t)window->slices.count);

	if (at == window->slices.count)
		*LIST_ADD(&window->slices) = (struct slice){ strtab_keep(texts, identity->service),
							     strtab_keep(texts, identity->release),
							     strtab_keep(texts, identity->source),
							     "" };
	if (!*window->slices.items[at].commit)
		window->slices.items[at].commit = strtab_keep(texts, identity->commit);
	return at;
}

static void warn_rarely(struct identities *identities, const char *host, const char *cause)
{
	int64_t now_ns = clock_monotonic_ns();

	if (identities->warned_ns && now_ns < identities->warned_ns + WARNING_INTERVAL_NS)
		return;
	identities->warned_ns = now_ns;
	log_warn("some samples of %s count as the service " SERVICE_UNKNOWN ": %s", host, cause);
}

int identities_assign(struct identities *identities, const struct profile *profile,
		      const struct ingest_labels *labels, struct window *window,
		      uint32_t *slice_of_group, struct error *error)
{
	static const struct slice unknown = { SERVICE_UNKNOWN, "", "", "" };
	AUTO_FREE bool *has_samples = xcalloc(profile->groups.count, sizeof(bool));
	AUTO_CLEAR(idmap) struct idmap positions = {};
	struct error cause = {};
	bool any_accepted = false;
	int refusal = 0;

	int err = read_services(identities, error);
	LIST_EACH(sample, &profile->samples)
		has_samples[sample->group] = true;
	for (size_t i = 0; !err && i < profile->groups.count; i++) {
		struct slice slice;

		if (!has_samples[i])
			continue;
		err = identify(identities, profile, &profile->groups.items[i], labels, &slice,
			       error);
		int verdict = err ? err : check_identity(identities, &slice, &cause);
		refusal = verdict ? verdict : refusal;
		any_accepted |= !verdict;
		slice_of_group[i] = place_slice(&identities->texts, window, &positions,
						verdict ? &unknown : &slice);
	}
	if (err || !refusal)
		return err;
	if (!any_accepted)
		return error_set(error, refusal, "%s", cause.text);
	warn_rarely(identities, window->host, cause.text);
	return 0;
}
