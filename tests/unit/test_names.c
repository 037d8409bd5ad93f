#include "base/rng.h"
#include "profile/names.h"
#include "schema/wire.h"
#include "tests/support/unit.h"

#include <string.h>

struct example {
	const char *raw, *text, *parameters;
	bool is_part;
};

static const struct example c_names[] = {
	{ "parse", "parse" },
	{ "parse.part.0.constprop.0.cold", "parse", .is_part = true },
	{ "parse.isra.0", "parse" },
	{ "parse.lto_priv.12", "parse" },
	{ "parse.localalias", "parse" },
	{ "parse.llvm.8123456789", "parse" },
	{ "sha256.constprop.0", "sha256" },
	{ "parse+0x1f", "parse" },
	{ "parse+0x1f/0x80", "parse" },
	{ "memcpy@@GLIBC_2.14", "memcpy" },
	{ "memcpy@plt", "memcpy@plt" },
	{ "do_syscall_64_[k]", "do_syscall_64" },
	{ "[unknown]", "[unknown]" },
	{ "", "[unknown]" },
	{ "python3.11", "python3.11" },
	{ "libz.so.1+0x00003a40", "libz.so.1+0x00003a40" },
	{ "GC Thread #1", "GC Thread #1" },
	{},
};

static const struct example cxx_names[] = {
	{ "_ZN2ns3Map4findEi", "ns::Map::find", "(int)" },
	{ "_ZNK2ns3Map4findEPKc", "ns::Map::find", "(char const*) const" },
	{ "_ZN2ns3Map4findEi.part.0", "ns::Map::find", "(int)", true },
	{ "_ZN2ns1AC1Ev", "ns::A::A", "()" },
	{ "_ZN2ns1AC2Ev", "ns::A::A", "()" },
	{ "_ZN2ns1AD0Ev", "ns::A::~A", "()" },
	{ "_ZThn8_N2ns1A3runEv", "ns::A::run", "()" },
	{ "_Z3sumIiET_S0_S0_", "sum" },
	{ "_Z3sumIdET_S0_S0_", "sum" },
	{ "_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back" },
	{ "_ZN12_GLOBAL__N_14stepEv", "step", "()" },
	{ "_ZN2ns1AlsEi", "ns::A::operator<<", "(int)" },
	{ "_ZN2ns1AclEv", "ns::A::operator()", "()" },
	{ "_Znwm", "operator new", "(unsigned long)" },
	{ "_Z4nameB5cxx11v", "name", "()" },
	{ "_ZZ5outeriENKUliE_clEi", "outer", "(int)", true },
	{ "_ZZ5outeriENK3$_0clEi", "outer", "(int)", true },
	{ "int ns::Map<int>::find[abi:cxx11](int) const", "ns::Map::find" },
	{ "qi::rule<qi::expect_operator<int>, &A::operator< >::parse(int)", "qi::rule::parse" },
	{ "A<int>::operator void (A<int>::*)()() const", "A::operator void (A::*)()" },
	{ "ns::A::run() [clone .cold]", "ns::A::run", "()", true },
	{},
};

static const struct example rust_names[] = {
	{ "_ZN4shop4cart5total17h0123456789abcdefE", "shop::cart::total" },
	{ "_ZN4shop4cart5total17h0123456789abcdefE.llvm.42", "shop::cart::total" },
	{ "_RNvNtCs1234_4shop4cart5total", "shop::cart::total" },
	{ "shop::cart::total::h0123456789abcdef", "shop::cart::total" },
	{ "_ZN4shop3run28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE", "shop::run",
	  .is_part = true },
	{ "_RNCNvCs1234_4shop3run0B3_", "shop::run", .is_part = true },
	{ "<shop::Cart<T> as core::fmt::Debug>::fmt", "shop::Cart::fmt", "as core::fmt::Debug" },
	{ "core::ptr::drop_in_place::<alloc::vec::Vec<u8>>", "core::ptr::drop_in_place" },
	{},
};

static const struct example other_names[] = {
	{ "main.(*Server).handle", "main.Server.handle" },
	{ "gopkg.in/yaml%2ev3.(*Node[...]).Get", "gopkg.in/yaml.v3.Node.Get" },
	{ "main.Sum[go.shape.int]", "main.Sum" },
	{ "main.serve.func1.2", "main.serve", .is_part = true },
	{ "main.func1", "main.func1" },
	{ "net/http.part", "net/http.part" },
	{ "runtime.memmove.abi0", "runtime.memmove" },
	{ "Shop.lambda$buy$0", "Shop.buy", .is_part = true },
	{ "Shop.lambda$static$3", "Shop.<clinit>", .is_part = true },
	{ "shop.Cart$$Lambda$14/0x0000000800c01234.apply", "shop.Cart$$Lambda.apply" },
	{ "shop.Cart$$Lambda.0x00007f3b1c0031f0.apply", "shop.Cart$$Lambda.apply" },
	{ "java.lang.invoke.LambdaForm$MH.0x00007f8c98003000.invoke",
	  "java.lang.invoke.LambdaForm$MH.invoke" },
	{ "jdk.internal.reflect.GeneratedMethodAccessor12.invoke",
	  "jdk.internal.reflect.GeneratedMethodAccessor.invoke" },
	{ "shop.Cart$$EnhancerBySpringCGLIB$$a1b2c3.total",
	  "shop.Cart$$EnhancerBySpringCGLIB$$.total" },
	{ "jdk.proxy2.$Proxy41.total", "jdk.proxy2.$Proxy.total" },
	{ "shop.Cart$ByteBuddyMaker.make", "shop.Cart$ByteBuddyMaker.make" },
	{ "Shop.<init>", "Shop.<init>" },
	{ "Shop.<lambda>", "Shop.<lambda>" },
	{ "Lcom/shop/Cart;::<init>", "Lcom/shop/Cart;::<init>" },
	{ "com/shop/Cart::<clinit>", "com/shop/Cart::<clinit>" },
	{ "Shop.buy (shop.py:12)", "Shop.buy" },
	{ "py::Shop.buy:shop.py", "Shop.buy" },
	{ "JS:*buy /app/shop.js:12:3", "buy" },
	{ "JS:~buy /app/shop.js:12:3", "buy" },
	{ "JS:^buy /app/shop.js:12:3", "buy" },
	{},
};

static const struct example *const languages[] = { c_names, cxx_names, rust_names, other_names };

static void test_spellings(void **state)
{
	AUTO_CLEAR(name) struct name name = {};

	for (size_t i = 0; i < ARRAY_SIZE(languages); i++) {
		for (const struct example *example = languages[i]; example->raw; example++) {
			name_parse(&name, example->raw, false);
			assert_string_equal(buf_text(&name.text), example->text);
			assert_string_equal(buf_text(&name.parameters), example->parameters ?: "");
			if (name.is_part != example->is_part)
				fail_msg("is_part is wrong for %s", example->raw);
		}
	}
}

static void test_dots_belong_to_go_names(void **state)
{
	AUTO_CLEAR(name) struct name name = {};

	name_parse(&name, "main.cold", true);
	assert_string_equal(buf_text(&name.text), "main.cold");
	name_parse(&name, "main.cold", false);
	assert_string_equal(buf_text(&name.text), "main");
}

static void test_a_runtimes_names_follow_only_its_own_rules(void **state)
{
	static const char *const examples[][3] = {
		{ MODULE_PYTHON, "Encoder.default", "Encoder.default" },
		{ MODULE_PYTHON, "Job.func1", "Job.func1" },
		{ MODULE_PYTHON, "Cart.total.<locals>.<genexpr>", "Cart.total" },
		{ MODULE_PYTHON, "create_app.<locals>.index", "create_app.<locals>.index" },
		{ MODULE_NODE, "exports.default", "exports.default" },
		{ MODULE_NODE, "get size", "get size" },
		{ MODULE_JVM, "shop.Cart.lambda$total$0", "shop.Cart.total" },
		{ MODULE_JVM, "shop.Cart.cold", "shop.Cart.cold" },
	};
	AUTO_CLEAR(name) struct name name = {};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		assert_true(name_is_of_runtime(examples[i][0]));
		name_parse_runtime(&name, examples[i][1], examples[i][0]);
		assert_string_equal(buf_text(&name.text), examples[i][2]);
	}
}

static void test_location_and_marks(void **state)
{
	AUTO_CLEAR(name) struct name name = {};

	name_parse(&name, "JS:*buy /app/shop.js:12:3", false);
	assert_string_equal(buf_text(&name.file), "/app/shop.js");
	assert_int_equal(name.line, 12);
	name_parse(&name, "schedule_[k]", false);
	assert_true(name.is_kernel);
	assert_string_equal(buf_text(&name.file), "");
}

static void test_unnamed(void **state)
{
	AUTO_FREE char *name = name_of_unnamed("/usr/lib/libz.so.1", 0x3a40);
	uint64_t start;

	assert_string_equal(name, "libz.so.1+0x00003a40");
	assert_true(name_is_unnamed(name, &start));
	assert_int_equal(start, 0x3a40);
	assert_false(name_is_unnamed("parse+0x1f", &start));
}

static const char *any_example(struct rng *rng)
{
	const struct example *examples = languages[rng_below(rng, ARRAY_SIZE(languages))];
	size_t count = 0;

	while (examples[count].raw)
		count++;
	return examples[rng_below(rng, count)].raw;
}

static void test_normalising_twice_changes_nothing(void **state)
{
	struct rng rng = { 1 };

	for (int i = 0; i < 20000; i++) {
		const char *head = any_example(&rng), *tail = any_example(&rng);
		int kept = (int)rng_below(&rng, strlen(head) + 1);
		AUTO_FREE char *raw = xasprintf("%.*s%s", kept, head,
						tail + rng_below(&rng, strlen(tail) + 1));
		AUTO_FREE char *once = name_normalise(raw);
		AUTO_FREE char *twice = name_normalise(once);

		assert_true(*once);
		assert_string_equal(once, twice);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_spellings),
		cmocka_unit_test(test_dots_belong_to_go_names),
		cmocka_unit_test(test_a_runtimes_names_follow_only_its_own_rules),
		cmocka_unit_test(test_location_and_marks),
		cmocka_unit_test(test_unnamed),
		cmocka_unit_test(test_normalising_twice_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
