/* The collector's small parsers: Pyroscope's names, token files and listening addresses. */
#include "api/address.h"
#include "api/pyroscope_name.h"
#include "api/tokens.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seed(void)
{
	fuzz_add_text("shop.cpu{region=eu,version=\"1.4\",service_git_ref=abc,hostname=a}");
	fuzz_add_text("\xef\xbb\xbf# readers\r\n0123456789abcdef0123\r\n\r\n");
	fuzz_add_text("[::1]:80");
	fuzz_add_text("localhost:7480");
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO_CLEAR(tokens) struct tokens tokens = {};
	union address address = {}, again = {};
	char written[ADDRESS_TEXT_SIZE];
	struct error error = {};

	if (!tokens_parse(data, size, &tokens, &error))
		assert(!tokens_have(&tokens, ""));
	if (!parse_address(text, &address, &error)) {
		assert(!parse_address(address_format(&address, written), &again, &error));
		assert(address_is_loopback(&again) == address_is_loopback(&address));
	}
	pyroscope_name_parse(text, &(struct ingest_labels){}, &error);
}
