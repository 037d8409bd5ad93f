#include "api/agent_routes.h"

#include "base/clock.h"
#include "base/compress.h"
#include "profile/formats.h"
#include "profile/pprof.h"
#include "schema/limits.h"

static int decode_window(const struct buf *body, struct profile **out, struct error *error)
{
	AUTO_CLEAR(buf) struct buf plain = {};
	int err = compress_expand(body->data, body->size, LIMIT_WINDOW_EXPANDED_BYTES, &plain);

	if (err == -EFBIG)
		return error_set(error, err,
				 "the window expands to more than the limit of %u bytes",
				 LIMIT_WINDOW_EXPANDED_BYTES);
	if (err)
		return error_set(
			error, err,
			"the body is not a whole pprof profile compressed with zstd or gzip");
	return pprof_decode(plain.data, plain.size, NS_PER_S / FORMAT_ASSUMED_HZ, out, error);
}

int post_window(struct request *request, struct worker *worker, struct error *error)
{
	AUTO(profile) struct profile *profile = NULL;
	int err = decode_window(&request->body, &profile, error);

	if (!err)
		err = worker_ingest(worker, profile, NULL, error);
	if (err)
		return err;
	request_reply_json(request, json_pack("{ss}", "status", "stored"));
	return 0;
}

int head_binary(struct request *request, struct worker *worker, struct error *error)
{
	bool wanted;
	int err = binaries_wanted(worker->store, request->rest, &wanted, error);

	if (err)
		return err == -EINVAL ? err : -EIO;
	if (wanted)
		return error_set(error, -ENOENT, "the collector lacks this binary");
	request_reply_json(request, json_pack("{ss}", "status", "stored"));
	return 0;
}

int put_binary(struct request *request, struct worker *worker, struct error *error)
{
	int err = binaries_add_upload(worker->shared->binaries, worker->store, request->rest,
				      request->body_fd, error);

	if (err)
		return err == -ENOENT ? -EIO : err;
	request_reply_json(request, json_pack("{ss}", "status", "stored"));
	return 0;
}
