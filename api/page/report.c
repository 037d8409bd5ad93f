#include "api/page/report.h"

#include <nettle/base64.h>
#include <nettle/sha2.h>
#include <time.h>

#include "api/page/assets.h"

/* Appends the source expression that lets a policy admit exactly this text. */
static void add_digest(struct buf *out, const struct asset *asset)
{
	uint8_t digest[SHA256_DIGEST_SIZE];
	char text[BASE64_ENCODE_RAW_LENGTH(SHA256_DIGEST_SIZE) + 1] = {};
	struct sha256_ctx context;

	sha256_init(&context);
	sha256_update(&context, asset->size, asset->data);
	sha256_digest(&context, sizeof(digest), digest);
	base64_encode_raw(text, sizeof(digest), digest);
	buf_printf(out, "'sha256-%s'", text);
}

static void add_element(struct buf *out, const char *name, const struct asset *asset)
{
	buf_printf(out, "<%s>", name);
	buf_add(out, asset->data, asset->size);
	buf_printf(out, "</%s>\n", name);
}

static void add_head(struct buf *out)
{
	buf_add_text(out, "<meta http-equiv=\"Content-Security-Policy\" content=\"" POLICY_BASE
			  "; script-src ");
	add_digest(out, &page_js);
	buf_add_text(out, "; style-src ");
	add_digest(out, &page_css);
	buf_add_text(out, "\">\n");
	add_element(out, "style", &page_css);
}

/* In JSON a '<' can only be in a string, and without one nothing ends the element. */
static int add_escaped(const char *text, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			buf_add_text(out, "\\u003c");
		else
			buf_add_u8(out, (uint8_t)text[i]);
	}
	return 0;
}

void html_report_write(const char *kind, json_t *content, FILE *stream)
{
	AUTO(json)
	json_t *report = json_pack("{si ss so sO}", "version", HTML_REPORT_VERSION, "kind", kind,
				   "written_at", json_time(time(NULL)), "content", content);
	AUTO_CLEAR(buf) struct buf head = {};
	AUTO_CLEAR(buf) struct buf scripts = {};
	AUTO_CLEAR(buf) struct buf html = {};

	add_head(&head);
	buf_add_text(&scripts, "<script type=\"application/json\" id=\"report\">");
	json_dump_callback(report, add_escaped, &scripts,
			   JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
	buf_add_text(&scripts, "</script>\n");
	add_element(&scripts, "script", &page_js);
	document_write(buf_text(&head), buf_text(&scripts), &html);
	fwrite(html.data, 1, html.size, stream);
}
