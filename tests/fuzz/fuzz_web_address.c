/* A repository's remote, which ends up as a link in alerts and on the page. */
#include "base/http_client.h"
#include "detector/source/web_address.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seed(void)
{
	fuzz_add_text("https://ci:secret@gitlab.example.com:8443/a/b/shop.git/");
	fuzz_add_text("ssh://git@ssh.github.com:443/a/shop.git");
	fuzz_add_text("git@example.com:a/shop");
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = xstrndup((const char *)data, size);
	AUTO_FREE char *address = web_address_of_remote(text);
	const char *link;

	assert(!address || (!parse_link(address, &link, NULL) && !strchr(address, '@')));
}
