#include "api/import_route.h"

#include "collector/import.h"
#include "schema/limits.h"

int post_import(struct request *request, struct worker *worker, struct error *error)
{
	AUTO(profile) struct profile *profile = NULL;
	struct import_options options = {};
	struct ingest_counts counts = {};
	int err = parameters_parse(&request->parameters,
				   (struct setting_group[]){ { import_settings, &options }, {} },
				   error);

	if (!err)
		err = import_read(&request->body, LIMIT_WINDOW_EXPANDED_BYTES, &options, &profile,
				  NULL, error);
	if (!err && profile->samples.count)
		err = worker_ingest(worker, profile, &options.labels, error);
	if (!err)
		err = worker_commit(worker, &counts, error);
	if (err)
		return err;
	request_reply_json(request,
			   json_pack("{sI sI sI si}", "imported", (json_int_t)counts.stored,
				     "samples", (json_int_t)counts.samples, "duplicates",
				     (json_int_t)counts.duplicates, "empty",
				     !profile->samples.count));
	return 0;
}
