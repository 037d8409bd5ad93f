#include <string.h>

#include "api/access.h"
#include "api/pyroscope_name.h"
#include "api/request.h"
#include "api/tokens.h"
#include "tests/support/mutate.h"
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

static void the_network_takes_credentials_and_tls_or_a_waiver(void **state)
{
	static const struct {
		struct access_options options;
		int expected;
	} cases[] = {
		{ { .token_files = { "t" }, "c", "k" }, 0 },
		{ { .cert_file = "c", "k", "ca" }, 0 },
		{ { .token_files = { "t" }, .allow_plaintext = true }, 0 },
		{ { .allow_unauthenticated = true }, 0 },
		{ { .token_files = { "t" } }, -EPERM },
		{ { .cert_file = "c", "k" }, -EPERM },
		{ { .allow_plaintext = true }, -EPERM },
		{ { .client_ca_file = "ca", .allow_plaintext = true }, -EINVAL },
		{ { .token_files = { "t" }, .allow_unauthenticated = true }, -EINVAL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct access_options options = cases[i].options;

		options.listen = listening_on(":1").listen;
		assert_int_equal(access_check_options(&options, NULL), cases[i].expected);
	}
}

static void only_a_whole_token_is_one(void **state)
{
	static const char file[] =
		"# 0123456789abcdef\r\n 0123456789abcdefg \r\n\r\nanother-long-token";
	static const char *const others[] = { "", "0123456789abcdef", "0123456789abcdefgh",
					      "# 0123456789abcdef", "ANOTHER-LONG-TOKEN" };
	AUTO_CLEAR(tokens) struct tokens tokens = {};

	assert_int_equal(tokens_parse("two long enough words", 21, &tokens, NULL), -EINVAL);
	assert_int_equal(tokens_parse(file, strlen(file), &tokens, NULL), 0);
	assert_true(tokens_have(&tokens, "0123456789abcdefg"));
	assert_true(tokens_have(&tokens, "another-long-token"));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_false(tokens_have(&tokens, others[i]));
}

static void a_collector_s_own_settings_yield_to_the_request(void **state)
{
	static const struct setting table[] = { { "a" }, { "b" }, {} }, other[] = { { "c" }, {} };
	struct given_setting given[] = { { &table[0], "1" },
					 { &table[1], "x&y=é" },
					 { other, "3" } };
	AUTO_CLEAR(parameters) struct parameters parameters = {};
	AUTO_CLEAR(buf) struct buf query = {};

	parameters_add(&parameters, "a", "1 + 1");
	parameters_add_given(&parameters, &(struct command_line){ .given = { given, 3 } }, table);
	parameters_format(&parameters, &query);
	assert_string_equal(buf_text(&query), "?a=1%20%2B%201&b=x%26y%3D%C3%A9");
}

static void a_pyroscope_name_gives_the_labels(void **state)
{
	static const char seed[] = "a.b.itimer{ pod = p-1,version=,x,service_git_ref=HEAD,host=h}";
	AUTO_FREE char *name = xstrdup(seed);
	struct ingest_labels labels = {};
	struct rng rng = { 1 };

	assert_int_equal(pyroscope_name_parse(name, &labels, NULL), 0);
	assert_string_equal(labels.service, "a.b");
	assert_string_equal(labels.host, "h");
	assert_null(labels.commit);
	for (size_t round = 0, size; round < 20000; round++) {
		AUTO_FREE uint8_t *bytes = mutate_copy(seed, strlen(seed), &rng, &size);
		AUTO_FREE char *text = xstrndup((char *)bytes, size);

		if (!pyroscope_name_parse(text, &labels, NULL))
			assert_non_null(
				memmem(bytes, size, labels.service, strlen(labels.service)));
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
		cmocka_unit_test(the_network_takes_credentials_and_tls_or_a_waiver),
		cmocka_unit_test(only_a_whole_token_is_one),
		cmocka_unit_test(a_collector_s_own_settings_yield_to_the_request),
		cmocka_unit_test(a_pyroscope_name_gives_the_labels),
		cmocka_unit_test(other_sites_are_turned_away),
		cmocka_unit_test(a_query_string_fills_a_settings_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
