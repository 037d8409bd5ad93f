/* ClickHouse's address, as users write it. */
#include <string.h>

#include "store/clickhouse/address.h"
#include "tests/support/mutate.h"
#include "tests/support/unit.h"

static void what_is_left_out_has_a_default(void **state)
{
	AUTO_CLEAR(ch_address) struct ch_address plain = {};
	AUTO_CLEAR(ch_address) struct ch_address full = {};

	assert_int_equal(ch_address_parse("http://ch/", &plain, NULL), 0);
	assert_string_equal(plain.servers.items[0], "http://ch:8123");
	assert_string_equal(plain.user, "default");
	assert_string_equal(plain.database, "stackshift");
	assert_null(plain.cluster);

	assert_int_equal(
		ch_address_parse(
			"https://me@a.example.com,[::1],[::1]:9/cpu/?takeover=1m&cluster=c-1",
			&full, NULL),
		0);
	assert_int_equal(full.servers.count, 3);
	assert_string_equal(full.servers.items[0], "https://a.example.com:8443");
	assert_string_equal(full.servers.items[1], "https://[::1]:8443");
	assert_string_equal(full.servers.items[2], "https://[::1]:9");
	assert_string_equal(full.user, "me");
	assert_string_equal(full.database, "cpu");
	assert_string_equal(full.cluster, "c-1");
	assert_int_equal(full.takeover_s, 60);
}

static void a_mistake_is_named_and_a_password_never_repeated(void **state)
{
	static const char *const cases[][2] = {
		{ "clickhouse://ch", "HTTP address" },
		{ "http://me:hunter2@ch", "--store-password-file" },
		{ "http://me:hunter2/?@x@ch", "--store-password-file" },
		{ "http://ch?password=hunter2", "only cluster" },
		{ "http://", "HOST:PORT" },
		{ "http://a,,b", "HOST:PORT" },
		{ "http://a:99999", "HOST:PORT" },
		{ "http://a,http://b", "HOST:PORT" },
		{ "http://ch/a`b", "database's name" },
		{ "http://ch?cluster=a'b", "cluster's name" },
		{ "http://ch?takeover=1s", "from 6s" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ch_address address;
		struct error error = {};

		assert_int_equal(ch_address_parse(cases[i][0], &address, &error), -EINVAL);
		if (!strstr(error.text, cases[i][1]) || strstr(error.text, "hunter2"))
			fail_msg("%s: %s", cases[i][0], error.text);
	}
}

static void whatever_is_accepted_can_stand_in_sql(void **state)
{
	static const char seed[] = "http://me@a:1,b/cpu?cluster=c&takeover=9s";
	struct rng rng = { 1 };

	for (int round = 0; round < 20000; round++) {
		AUTO_CLEAR(ch_address) struct ch_address address = {};
		size_t size;
		AUTO_FREE uint8_t *bytes = mutate_copy(seed, sizeof(seed) - 1, &rng, &size);
		AUTO_FREE char *url = xstrndup((const char *)bytes, size);

		if (ch_address_parse(url, &address, NULL))
			continue;
		assert_null(strpbrk(address.database, "'`\\ &"));
		assert_null(strpbrk(address.cluster ?: "", "'`\\ &"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_left_out_has_a_default),
		cmocka_unit_test(a_mistake_is_named_and_a_password_never_repeated),
		cmocka_unit_test(whatever_is_accepted_can_stand_in_sql),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
