#include "detector/source/web_address.h"
#include "tests/support/unit.h"

static void remotes_give_their_web_address_without_credentials(void **state)
{
	static const char *const cases[][2] = {
		{ "https://github.com/a/shop.git", "https://github.com/a/shop" },
		{ "https://ci:s3cret@gitlab.example.com:8443/a/b/shop.git/",
		  "https://gitlab.example.com:8443/a/b/shop" },
		{ "https://s3cret@github.com/a/shop", "https://github.com/a/shop" },
		{ "https://ci:s3/cr@et@github.com/a/shop", "https://github.com/a/shop" },
		{ "http://forge/a/shop", "http://forge/a/shop" },
		{ "git@github.com:a/shop.git", "https://github.com/a/shop" },
		{ "git@example.com:/a/shop", "https://example.com/a/shop" },
		{ "ssh://git:s3cret@example.com:2222/a/shop.git", "https://example.com/a/shop" },
		{ "ssh://git@ssh.github.com:443/a/shop.git", "https://github.com/a/shop" },
		{ "git://example.com/shop.git", "https://example.com/shop" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *address = web_address_of_remote(cases[i][0]);

		assert_string_equal(address ?: cases[i][0], cases[i][1]);
	}
}

static void what_is_no_plain_address_gives_none(void **state)
{
	static const char *const remotes[] = {
		"",
		"/srv/git/shop.git",
		"../shop",
		"file:///srv/git/shop.git",
		"work:a/shop",
		"https://example.com",
		"https://example.com/.git",
		"javascript://example.com/%0aalert",
		"https://example.com/a/shop?token=s3cret",
		"https://ci:1234/s3cret@example.com/a/shop",
		"ci:s3cret@example.com/a/shop",
		"https://example.com/a|b><!channel>",
	};

	for (size_t i = 0; i < ARRAY_SIZE(remotes); i++) {
		AUTO_FREE char *address = web_address_of_remote(remotes[i]);

		assert_string_equal(address ?: "none", "none");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(remotes_give_their_web_address_without_credentials),
		cmocka_unit_test(what_is_no_plain_address_gives_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
