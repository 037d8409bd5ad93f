#include "api/pyroscope_route.h"

#include <math.h>
#include <string.h>

#include "api/pyroscope_name.h"
#include "base/clock.h"
#include "base/text.h"
#include "collector/import.h"
#include "profile/formats.h"
#include "schema/limits.h"

/* How often the SDKs upload unless told otherwise. */
#define USUAL_DURATION_S 10

struct upload {
	const char *name;
	int64_t from, until;
	double hz;
};

static int parse_format(const char *text, void *field, struct error *error)
{
	static const char *const known[] = { "folded", "collapsed", "pprof", NULL };

	return parse_choice(text, known, error) < 0 ? -EMEDIUMTYPE : 0;
}

static int parse_units(const char *text, void *field, struct error *error)
{
	if (!strcmp(text, "samples"))
		return 0;
	return error_set(error, -EMEDIUMTYPE, "this is not a CPU profile: it counts '%.60s'", text);
}

#define FIELD(name) offsetof(struct upload, name)
static const struct setting settings[] = {
	{ "name", parse_text, FIELD(name), NULL, "the service, as in shop.cpu{version=1.4}",
	  .required = true },
	{ "from", parse_timestamp, FIELD(from) },
	{ "until", parse_timestamp, FIELD(until) },
	{ "sampleRate", parse_number, FIELD(hz) },
	/* These two are only checked: a body's format is told by its content. */
	{ "format", parse_format },
	{ "units", parse_units },
	{},
};

/* SDKs add parameters of their own, and leave ours empty or zero. */
static int read_parameters(const struct request *request, struct parameters *known,
			   struct upload *upload, struct error *error)
{
	for (const struct setting *setting = settings; setting->name; setting++) {
		const char *value = parameters_get(&request->parameters, setting->name);

		parameters_add(known, setting->name, value && *value ? value : NULL);
	}

	int err = parameters_parse(known, (struct setting_group[]){ { settings, upload }, {} },
				   error);
	if (!err && upload->until && upload->until < upload->from)
		return error_set(error, -EINVAL, "until is before from");
	return err || !upload->hz ? err : import_check_hz(upload->hz, error);
}

/* The body is the profile, or a form that has it. */
static int read_profile(const struct request *request, const struct upload *upload,
			struct profile **out, struct error *error)
{
	struct format_options options = { LIMIT_WINDOW_EXPANDED_BYTES,
					  upload->hz ? llround(NS_PER_S / upload->hz) : 0 };
	const char *type = request_header(request, "Content-Type");
	AUTO_CLEAR(buf) struct buf field = {};
	const struct buf *bytes = &request->body;
	struct format_facts facts;

	if (type && !strncasecmp(type, "multipart/", strlen("multipart/"))) {
		int err = request_form_field(request, "profile", &field, error);

		if (err)
			return err;
		bytes = &field;
	}
	return format_read(bytes->data, bytes->size, &options, out, &facts, error);
}

/*
 * The Node SDK renames a function to FILE:NAME:LINE, and calls one without a name
 * (anonymous:L#3:C#9). An edit above it would change either.
 */
static uint32_t restore_node_name(struct profile *profile, uint32_t string)
{
	const char *name = profile_text(profile, string);
	const char *line = strrchr(name, ':');
	const char *before = line ? memrchr(name, ':', (size_t)(line - name)) : NULL;

	if (strstr(name, "(anonymous"))
		return strtab_add(&profile->strings, "<anonymous>");
	if (!before || before + 1 == line || !line[1] || line[1 + strspn(line + 1, "0123456789")])
		return string;
	return strtab_add_span(&profile->strings, before + 1, (size_t)(line - before - 1));
}

static void restore_node_names(struct profile *profile)
{
	LIST_EACH(frame, &profile->frames)
		frame->name = restore_node_name(profile, frame->name);
	/* The index holds hashes of the former names. */
	idmap_clear(&profile->frame_index);
	format_drop_idle(profile);
}

static void set_time(const struct upload *upload, const struct profile *profile,
		     struct ingest_labels *labels)
{
	if (upload->from && upload->until)
		labels->duration_s = MAX(upload->until - upload->from, 1);
	else if (!profile->duration_ns)
		labels->duration_s = USUAL_DURATION_S;
	if (upload->from || !profile->start_ns)
		labels->start = upload->from ?:
					       (upload->until ?: clock_unix_s()) -
						(labels->duration_s ?:
							 profile->duration_ns / NS_PER_S);
}

int post_pyroscope(struct request *request, struct worker *worker, struct error *error)
{
	AUTO_CLEAR(parameters) struct parameters known = {};
	AUTO(profile) struct profile *profile = NULL;
	struct ingest_labels labels = {};
	struct upload upload = {};
	int err = read_parameters(request, &known, &upload, error);

	if (err)
		return err;

	AUTO_FREE char *name = xstrdup(upload.name);
	AUTO_FREE char *address = xstrndup(request->peer,
					   strrchr(request->peer, ':') - request->peer);
	err = pyroscope_name_parse(name, &labels, error);
	if (!err)
		err = read_profile(request, &upload, &profile, error);
	if (err)
		return err;
	if (!strcmp(parameters_get(&request->parameters, "spyName") ?: "", "nodespy"))
		restore_node_names(profile);
	labels.host = labels.host ?: address;
	set_time(&upload, profile, &labels);
	profile->window_id = (struct hash128){};
	if (profile->samples.count)
		err = worker_ingest(worker, profile, &labels, error);
	if (!err)
		request_reply_json(request, json_pack("{ss}", "status", "stored"));
	return err;
}
