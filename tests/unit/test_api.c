#include <string.h>

#include "api/access.h"
#include "api/request.h"
#include "tests/support/unit.h"

static struct access_options listening_on(const char *text)
{
	struct access_options options = {};

	assert_int_equal(parse_address(text, &options.listen, NULL), 0);
	return options;
}

static void addresses_are_read_without_any_lookup(void **state)
{
	static const char *const good[][2] = { { "127.0.0.1:80", "127.0.0.1:80" },
					       { "LocalHost:0", "127.0.0.1:0" },
					       { "8080", "127.0.0.1:8080" },
					       { ":80", "0.0.0.0:80" },
					       { "[::1]:65535", "[::1]:65535" } };
	static const char *const bad[] = {
		"",	  "127.0.0.1", "127.0.0.1:",	    "127.0.0.1:65536",
		"::1:80", "[::1]",     "example.invalid:80"
	};
	char text[ADDRESS_TEXT_SIZE];
	union address address;

	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		address = listening_on(good[i][0]).listen;
		assert_string_equal(address_format(&address, text), good[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(parse_address(bad[i], &address, NULL), -EINVAL);
}

static void only_loopback_may_be_listened_on(void **state)
{
	static const char *const addresses[] = { "127.0.0.1:1", "127.8.8.8:1", "[::1]:1",
						 ":1",		"[::]:1",      "192.0.2.1:1" };

	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		struct access_options options = listening_on(addresses[i]);

		assert_int_equal(access_check_options(&options, NULL), i < 3 ? 0 : -EPERM);
	}
}

static void other_sites_are_turned_away(void **state)
{
	static const struct {
		const char *host, *origin;
		bool is_allowed;
	} cases[] = {
		{ "127.0.0.1:7480", NULL, true },
		{ "localhost:9000", "http://localhost:9000", true },
		{ "[::1]", NULL, true },
		{ NULL, NULL, true },
		{ "Proxy.invalid:443", NULL, true },
		{ "127.0.0.1:7480", "https://proxy.invalid", true },
		{ "other.invalid:7480", NULL, false },
		{ "other.invalid:7480", "http://other.invalid:7480", false },
		{ "127.0.0.1.other.invalid", NULL, false },
		{ "localhost:7480", "http://localhost:3000", false },
		{ "localhost:7480", "null", false },
		{ NULL, "http://other.invalid", false },
	};
	struct access_options options = listening_on("127.0.0.1:7480");

	options.allowed_hosts = (struct string_list){ (const char *[]){ "proxy.invalid" }, 1 };
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(access_check_provenance(&options,
							 &(struct provenance){ cases[i].host,
									       cases[i].origin },
							 NULL),
				 cases[i].is_allowed ? 0 : -EPERM);
}

static void a_query_string_fills_a_settings_table(void **state)
{
	struct query {
		const char *service;
		uint64_t limit;
		struct string_list hosts;
	} query = {};
	const struct setting table[] = {
		{ "service", parse_text, offsetof(struct query, service), NULL, "whose",
		  .required = true },
		{ "limit", parse_count, offsetof(struct query, limit), "20" },
		{ "host", parse_list, offsetof(struct query, hosts) },
		{},
	};
	const struct setting_group groups[] = { { table, &query }, {} };
	AUTO_CLEAR(request) struct request request = request_new();
	struct error error;

	assert_int_equal(parameters_parse(&request.parameters, groups, &error), -EINVAL);
	assert_string_equal(error.text, "the parameter service is required: whose");
	parameters_add(&request.parameters, "service", "shop");
	parameters_add(&request.parameters, "host", "a");
	assert_int_equal(parameters_parse(&request.parameters, groups, &error), 0);
	assert_string_equal(query.service, "shop");
	assert_int_equal(query.limit, 20);
	assert_int_equal(query.hosts.count, 1);

	query = (struct query){};
	parameters_add(&request.parameters, "limt", "5");
	request_fail(&request, parameters_parse(&request.parameters, groups, &error), &error);
	assert_int_equal(request.reply.status, 400);
	assert_non_null(strstr(buf_text(&request.reply.bytes), "did you mean limit?"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_are_read_without_any_lookup),
		cmocka_unit_test(only_loopback_may_be_listened_on),
		cmocka_unit_test(other_sites_are_turned_away),
		cmocka_unit_test(a_query_string_fills_a_settings_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
