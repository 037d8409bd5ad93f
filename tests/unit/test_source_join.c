#include "tests/support/unit.h"

#include "detector/blame/inner.h"
#include "detector/source/join.h"
#include "profile/names.h"
#include "profile/profile.h"
#include "schema/wire.h"

/* A name as a profiler gives it, and a function of the source, on lines 10 to 20. */
struct pair {
	const char *raw, *file;
	const char *name, *path, *parameters;
};

static int score(const struct pair *pair, uint32_t line)
{
	const struct function_version source = { pair->name, pair->parameters ?: "()", pair->path,
						 .first_line = 10, .last_line = 20 };
	AUTO_CLEAR(name) struct name name = {};

	name_parse(&name, pair->raw, false);
	const struct function sampled = {
		.name = buf_text(&name.text),
		.variant = buf_text(&name.parameters),
		.file = pair->file ?: buf_text(&name.file),
		.module = "",
		.line = line,
		.flags = name.is_kernel ? FRAME_FLAG_KERNEL : 0,
	};
	int result = join_score(&sampled, &source);

	if (result)
		assert_int_equal(join_key(sampled.name), join_key(source.name));
	return result;
}

static void test_profilers_names_join_to_the_source(void **state)
{
	static const struct pair pairs[] = {
		{ "parse.part.0.cold", NULL, "parse", "src/a.c" },
		{ "parse", "/build/shop-1.2/src/a.c", "parse", "src/a.c" },
		{ "parse", "../src/a.c", "parse", "src/a.c" },
		{ "_ZNK4shop3MapIiE4findEi", NULL, "shop::Map::find", "map.h", "(int key) const" },
		{ "_ZN4shop3MapD2Ev", NULL, "shop::Map::~Map", "map.cc" },
		{ "_ZN4shop3MaplsEPKc", NULL, "shop::Map::operator<<", "map.cc",
		  "(const char *s)" },
		{ "_ZN4shop12_GLOBAL__N_14sortEv", NULL, "shop::sort", "map.cc" },
		{ "_ZZN4shop3buyEvENKUliE_clEi", NULL, "shop::buy", "buy.cc" },
		{ "absl::lts_20240722::Hash", NULL, "absl::Hash", "hash.cc" },
		{ "_ZN4shop4cart5total28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE", NULL,
		  "shop::cart::total", "src/cart.rs" },
		{ "<shop::cart::Line as core::fmt::Debug>::fmt", NULL, "shop::print::Line::fmt",
		  "src/print.rs", "(&self) as fmt::Debug" },
		{ "<shop::Line as shop::tax::Taxed>::rate", NULL, "shop::tax::Taxed::rate",
		  "src/tax.rs" },
		{ "gopkg.in/yaml%2ev3.(*Node[...]).Get.func1", NULL, "gopkg.in/yaml.v3.Node.Get",
		  "node.go" },
		{ "main.init.0", NULL, "main.init", "main.go" },
		{ "example.com/shop/cart.Total", NULL, "cart.Total", "cart/total.go" },
		{ "com/shop/Cart$Line.lambda$total$0", NULL, "com.shop.Cart$Line.total",
		  "Cart.java" },
		{ "Lcom/shop/Cart;::total", NULL, "com.shop.Cart.total", "Cart.java" },
		{ "com.shop.Cart.<init>", NULL, "com.shop.Cart.<init>", "Cart.java" },
		{ "com.shop.Cart$1.run", NULL, "com.shop.Cart.run", "Cart.java" },
		{ "py::Shop.buy.<locals>.<lambda>:/srv/app/shop.py", NULL, "Shop.buy",
		  "app/shop.py" },
		{ "buy (shop.py:12)", NULL, "Shop.buy", "app/shop.py" },
		{ "JS:*buy /srv/shop.js:12:3", NULL, "Shop.buy", "shop.js" },
		{ "JS:~get size /srv/shop.js:12:3", NULL, "Shop.size", "shop.js" },
		{ "JS:^buy /srv/dist/shop.js:80:3", NULL, "Shop.buy", "src/shop.ts" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (!score(&pairs[i], 0))
			fail_msg("%s does not join to %s", pairs[i].raw, pairs[i].name);
}

static void test_namesakes_do_not_join(void **state)
{
	static const struct pair pairs[] = {
		{ "parse_all", NULL, "parse", "a.c" },
		{ "parse", "/build/src/b.c", "parse", "src/a.c" },
		{ "schedule_[k]", NULL, "schedule", "a.c" },
		{ "memcpy@plt", NULL, "memcpy", "a.c" },
		{ "Map::find", NULL, "find", "a.cc" },
		{ "shop::Set::find", NULL, "shop::Map::find", "a.cc" },
		{ "_ZN4shop4findEd", NULL, "shop::find", "a.cc", "(int key)" },
		{ "_ZN4shop4findEii", NULL, "shop::find", "a.cc", "(int key)" },
		{ "_ZN4shop3Map4findEi", NULL, "shop::Map::find", "a.cc", "(int key) const" },
		{ "<shop::Line as core::fmt::Debug>::fmt", NULL, "shop::Line::fmt", "src/lib.rs",
		  "(&self) as Display" },
		{ "<shop::Line as shop::tax::Taxed>::rate", "src/lib.rs", "shop::tax::Taxed::rate",
		  "src/tax.rs" },
		{ "malloc", NULL, "example.com/shop.malloc", "a.go" },
		{ "example.com/other/cart.Total", NULL, "example.com/shop/cart.Total", "a.go" },
		{ "main.serve", "/src/cmd/a/a.go", "main.serve", "cmd/b/b.go" },
		{ "py::Shop.buy:/srv/other.py", NULL, "Shop.buy", "shop.py" },
		{ "JS:*buy /srv/node_modules/x/dist/a.js:1:1", NULL, "buy", "src/shop.ts" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (score(&pairs[i], 0))
			fail_msg("%s joins to %s", pairs[i].raw, pairs[i].name);
}

static void test_more_evidence_scores_higher(void **state)
{
	const struct pair copying = { "A::set(B&&)", NULL, "A::set", "a.h", "(const B &b)" };
	const struct pair moving = { "A::set(B&&)", NULL, "A::set", "a.h", "(B &&b)" };
	const struct pair by_name = { "parse", NULL, "parse", "src/a.c" };
	const struct pair by_base_name = { "parse", "/build/lib/a.c", "parse", "src/a.c" };
	const struct pair by_file = { "parse", "/build/src/a.c", "parse", "src/a.c" };

	assert_true(score(&copying, 0) < score(&moving, 0));
	assert_true(score(&by_name, 0) < score(&by_base_name, 0));
	assert_true(score(&by_base_name, 0) < score(&by_file, 0));
	assert_true(score(&by_file, 21) < score(&by_file, 20));
}

static void test_runtimes_frames_join_by_their_package(void **state)
{
	static const struct {
		bool joins;
		const char *module, *name, *file, *variant, *source_name, *path;
	} examples[] = {
		{ true, MODULE_PYTHON, "index", "/srv/v41/orders/views.py", "orders/views.py",
		  "index", "src/orders/views.py" },
		{ false, MODULE_PYTHON, "index", "/srv/v41/users/views.py", "users/views.py",
		  "index", "src/orders/views.py" },
		{ true, MODULE_PYTHON, "make.<locals>.index", "/srv/app.py", "app.py", "make",
		  "app.py" },
		{ false, MODULE_PYTHON, "make.<locals>.index", "/srv/app.py", "app.py", "index",
		  "app.py" },
		{ true, MODULE_PYTHON, "run", "/venv/site-packages/shop/app.py", "shop/app.py",
		  "run", "src/shop/app.py" },
		{ false, MODULE_PYTHON, "run", "/venv/site-packages/flask/app.py", "flask/app.py",
		  "run", "app.py" },
		{ false, "python3.11", "main", "", "", "main", "app.py" },
		{ false, MODULE_PYTHON, "parse", "<string>", "<string>", "parse", "a.c" },
		{ true, MODULE_NODE, "total", "/srv/lib/cart.js", "lib/cart.js", "Cart.total",
		  "lib/cart.js" },
		{ true, MODULE_NODE, "total", "/srv/dist/cart.js", "dist/cart.js", "Cart.total",
		  "src/cart.ts" },
		{ false, MODULE_NODE, "escape", "/srv/node_modules/x/lib/text.js", "x/lib/text.js",
		  "escape", "lib/text.js" },
		{ true, MODULE_NODE, "findAll", "/srv/dist/orders/service.js",
		  "dist/orders/service.js", "Orders.findAll", "src/orders/service.ts" },
		{ false, MODULE_NODE, "findAll", "/srv/dist/orders/service.js",
		  "dist/orders/service.js", "Users.findAll", "src/users/service.ts" },
		{ false, MODULE_NODE, "findAll", "/srv/dist/orders.js", "dist/orders.js",
		  "Users.findAll", "src/users.ts" },
		{ true, MODULE_NODE, "findAll", "/srv/app.bundle.js", "app.bundle.js",
		  "Users.findAll", "src/users.ts" },
		{ false, MODULE_PYTHON, "get", "/srv/users/api/views.py", "users/api/views.py",
		  "get", "orders/api/views.py" },
		{ true, MODULE_NODE, "load", "/srv/dist/index.js", "dist/index.js", "load",
		  "apps/shop/src/index.ts" },
		{ true, MODULE_NODE, "load", "/srv/dist/src/a/b.js", "dist/src/a/b.js", "load",
		  "src/a/b.ts" },
		{ false, MODULE_NODE, "load", "/srv/lib/orders/index.js", "lib/orders/index.js",
		  "load", "index.js" },
		{ false, MODULE_PYTHON, "load", "/srv/orders/utils.py", "orders/utils.py", "load",
		  "utils.py" },
		{ true, MODULE_JVM, "shop.Cart$Line.total", "", "", "shop.Cart$Line.total",
		  "src/shop/Cart.java" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		const struct function sampled = { .name = examples[i].name,
						  .variant = examples[i].variant,
						  .file = examples[i].file,
						  .module = examples[i].module };
		const struct function_version source = { examples[i].source_name, "()",
							 examples[i].path };

		if ((join_score(&sampled, &source) > 0) != examples[i].joins ||
		    (examples[i].joins && join_key(sampled.name) != join_key(source.name)))
			fail_msg("wrong about %s in %s", sampled.name, sampled.file);
	}
}

static void test_an_edit_to_one_route_of_a_factory_spares_the_others(void **state)
{
	const struct function index = { .name = "make.<locals>.index" };
	const struct function search = { .name = "make.<locals>.search" };
	const struct function_change change = {
		.before = { "make",
			    .text = "def make():\n  def index(\n  ):\n    a()\n\n  def search():\n    b()\n" },
		.after = { "make",
			   .text = "def make():\n  def index(\n  ):\n    a()\n\n  def search():\n\n    c()\n" },
	};

	assert_true(inner_is_spared(&index, &change));
	assert_false(inner_is_spared(&search, &change));
	assert_false(inner_is_spared(&(struct function){ .name = "make" }, &change));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_profilers_names_join_to_the_source),
		cmocka_unit_test(test_namesakes_do_not_join),
		cmocka_unit_test(test_runtimes_frames_join_by_their_package),
		cmocka_unit_test(test_an_edit_to_one_route_of_a_factory_spares_the_others),
		cmocka_unit_test(test_more_evidence_scores_higher),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
