#include "api/page/routes.h"

#include <inttypes.h>
#include <string.h>

#include "api/page/assets.h"
#include "api/page/document.h"
#include "api/response.h"
#include "base/hash.h"

static const struct {
	const char *name, *type;
	const struct asset *plain, *gzipped;
} files[] = {
	{ "page.js", "text/javascript; charset=utf-8", &page_js, &page_js_gz },
	{ "page.css", "text/css; charset=utf-8", &page_css, &page_css_gz },
};

/* It is in the assets' addresses, so that browsers may keep them and still see an upgrade. */
static char *assets_version(char out[HASH64_TEXT_SIZE])
{
	uint64_t hash = 0;

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		hash = hash_bytes(files[i].plain->data, files[i].plain->size, hash);
	snprintf(out, HASH64_TEXT_SIZE, "%016" PRIx64, hash);
	return out;
}

/* Every address is relative, so a proxy may put the page under any prefix without saying so. */
int get_page(struct request *request, struct worker *worker, struct error *error)
{
	const char *root = *request->rest ? "../" : "./";
	char version[HASH64_TEXT_SIZE];
	AUTO_CLEAR(buf) struct buf html = {};
	AUTO_FREE char *style =
		xasprintf("<link rel=\"stylesheet\" href=\"%sassets/page.css?v=%s\">\n", root,
			  assets_version(version));
	AUTO_FREE char *script = xasprintf("<script src=\"%sassets/page.js?v=%s\"></script>\n",
					   root, version);

	document_write(style, script, &html);
	request_reply_bytes(request, HTML_TYPE, &html);
	request->reply.policy = POLICY_BASE "; script-src 'self'; style-src 'self'; "
					    "connect-src 'self'; frame-ancestors 'none'";
	return 0;
}

int get_asset(struct request *request, struct worker *worker, struct error *error)
{
	const char *wanted = parameters_get(&request->parameters, "v") ?: "";
	bool is_gzipped = response_may_be_gzipped(request);
	char version[HASH64_TEXT_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		const struct asset *asset = is_gzipped ? files[i].gzipped : files[i].plain;
		struct buf bytes = {};

		if (strcmp(files[i].name, request->rest) != 0)
			continue;
		buf_add(&bytes, asset->data, asset->size);
		request_reply_bytes(request, files[i].type, &bytes);
		request->reply.is_gzipped = is_gzipped;
		request->reply.is_immutable = !strcmp(wanted, assets_version(version));
		return 0;
	}
	return error_set(error, -ENOENT, "the page has no such file");
}
