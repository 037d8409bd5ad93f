#include "api/question_route.h"

#include "api/question.h"
#include "api/response.h"
#include "base/file.h"

/* A download up to this size needs no disk, and so works when the disk is full. */
#define DOWNLOAD_MEMORY_BYTES (16u << 20)

/* A download is made whole before it is sent, so that an error can still be the reply. */
struct download {
	struct store *store;
	struct buf bytes;
	int fd;
	struct error failure;
};

static void download_clear(struct download *download)
{
	buf_clear(&download->bytes);
	fd_close(&download->fd);
}

static int move_to_disk(struct download *download)
{
	int err = download->fd < 0 ?
			  binaries_open_upload(download->store, &download->fd, &download->failure) :
			  0;

	if (!err && fd_write_all(download->fd, download->bytes.data, download->bytes.size))
		err = error_from_errno(&download->failure, "cannot keep the download");
	download->bytes.size = 0;
	return err;
}

static ssize_t download_write(void *context, const char *data, size_t size)
{
	struct download *download = context;

	if (*download->failure.text)
		return 0;
	buf_add(&download->bytes, data, size);
	if (download->bytes.size > DOWNLOAD_MEMORY_BYTES && move_to_disk(download))
		return 0;
	return (ssize_t)size;
}

static int reply_download(struct request *request, struct store *store, struct answer *answer,
			  struct error *error)
{
	AUTO_CLEAR(download) struct download download = { store, .fd = -1 };

	answer->stream = fopencookie(&download, "w",
				     (cookie_io_functions_t){ .write = download_write });
	if (!answer->stream)
		return error_from_errno(error, "cannot start the download");

	int err = question_answer(request->question, &request->parameters, store, answer, error);
	fclose(MOVE(answer->stream));
	if (*download.failure.text || (!err && download.fd >= 0 && move_to_disk(&download)))
		return error_set(error, -EIO, "%s", download.failure.text);
	if (err)
		return err;
	if (download.fd < 0)
		request_reply_bytes(request, answer->type, &download.bytes);
	else
		request_reply_file(request, answer->type, download.fd);
	download.fd = -1;
	return 0;
}

static int reply_json(struct request *request, struct worker *worker, struct answer *answer,
		      struct error *error)
{
	const struct question *question = request->question;
	int err = question_answer(question, &request->parameters, worker->store, answer, error);

	if (err)
		return err;
	if (question->amend)
		question->amend(answer->json, worker->shared);
	request_reply_json(request, MOVE(answer->json));
	response_compress(request);
	return 0;
}

/* NULL for NULL. */
static char *header_of(const json_t *value)
{
	return json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
}

/* The collector's settings are the defaults of the parameters that share their tables. */
static void add_own_settings(struct request *request, struct settings_in_force *settings)
{
	const struct question *question = request->question;

	pthread_mutex_lock(&settings->lock);
	for (size_t i = 0; i < QUESTION_MAX_TABLES && question->tables[i].table; i++)
		parameters_add_given(&request->parameters, settings->line,
				     question->tables[i].table);
	pthread_mutex_unlock(&settings->lock);
}

int answer_question(struct request *request, struct worker *worker, struct error *error)
{
	const struct question *question = request->question;
	AUTO_CLEAR(answer) struct answer answer = {};

	add_own_settings(request, worker->shared->settings);

	int err = question->is_download ? reply_download(request, worker->store, &answer, error) :
					  reply_json(request, worker, &answer, error);
	if (err)
		return err;

	AUTO(json) json_t *note = answer.note ? json_text(answer.note) : NULL;
	request->reply.note = header_of(note);
	request->reply.manifest = header_of(answer.json);
	return 0;
}
