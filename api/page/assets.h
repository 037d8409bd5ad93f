/* The page's script and style sheet, which mk/page.mk bundles from web/ and compiles in. */
#pragma once

#include <stddef.h>

struct asset {
	const unsigned char *data;
	size_t size;
};

extern const struct asset page_js, page_js_gz, page_css, page_css_gz;
