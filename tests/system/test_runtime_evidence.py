"""Which commits and tuples answer for a runtime's frames, in the layouts that services have."""
import math

from collector import CPU_TYPES, message, varint
from fleet import HZ, START, STEP, FleetCase


def runtime_pprof(module, stacks):
    """A frame is "NAME VARIANT", or a native "NAME"; in Java, every frame is a name."""
    strings, ids = {"": 0}, {}

    def string(text):
        return strings.setdefault(text, len(strings))

    fields = [(1, message((1, string(name)), (2, string(unit)))) for name, unit, _ in CPU_TYPES]
    fields += [(3, message((1, number), (5, string(path)), (7, 1)))
               for number, path in ((1, module), (2, "/usr/bin/python3"))]
    for stack, count in stacks.items():
        frames = [ids.setdefault(frame, len(ids) + 1) for frame in reversed(stack.split(";"))]
        fields.append((2, message((1, b"".join(map(varint, frames))), (2, count),
                                  (2, count * 10**9 // HZ))))
    for frame, number in ids.items():
        name, _, variant = frame.partition(" ")
        fields += [(4, message((1, number), (2, 1 if variant or module == "[jvm]" else 2),
                               (4, message((1, number))))),
                   (5, message((1, number), (2, string(name)), (1000, string(variant)),
                               (4, string(variant and f"/srv/app/{variant}"))))]
    return message(*fields, *((6, text.encode()) for text in strings))


class EvidenceCase(FleetCase):
    hosts = 3

    def suspects(self, files, edits, before, after):
        """Each edit is a commit of (path, old, new). The stacks' costs are in percent.

        Returns the confidence in each edit.
        """
        self.repo.commit(files)
        self.run_release("v2", before)
        commits = []
        for path, old, new in edits:
            self.assertIn(old, files[path])
            files = {**files, path: files[path].replace(old, new)}
            commits.append(self.repo.commit(files))
        self.run_release("v3", {**before, **after})
        self.findings = self.ask("detect", "--data", self.data)
        self.assertEqual(len(self.of_kind("regression")), 1, self.summary())
        self.finding, = self.of_kind("regression")
        confidences = {each["commit"]: each["confidence"] for each in self.finding["suspects"]}
        return [confidences[commit] for commit in commits]

    def run_release(self, release, stacks):
        self.release(release)
        stacks = {**stacks, **{self.STEADY.format(number): 3 for number in range(25)}}
        rows = ["path,time,duration,hz,service,release,host"]
        for self.steps in range(self.steps + 1, self.steps + 17):
            for host in self.running:
                path = self.work / f"{len(rows)}.pprof"
                path.write_bytes(runtime_pprof(self.MODULE, {
                    stack: round(self.rng.gauss(1000 * cost, math.sqrt(1000 * cost)))
                    for stack, cost in stacks.items()}))
                rows.append(f"{path},{START + self.steps * STEP},{STEP},,shop,{release},{host}")
        (self.work / "manifest.csv").write_text("\n".join(rows))
        self.stackshift("import", "--data", self.data, "--manifest", self.work / "manifest.csv")


class Java(EvidenceCase):
    MODULE, STEADY = "[jvm]", "shop.Main.main;shop.Other.part{}"
    FILES = {
        "shop/Cart.java": """package shop;
            class Cart {
                int total() { int price = 1; return price; }
                void later() { pool.execute(new Runnable() { public void run() { spin(1); } }); }
                int size() { return 1; }
            }""",
        "shop/Invoice.java": "package shop; class Invoice { int price() { return 1; } }",
        "shop/Shop.java": "package shop; class Shop { void open(int[] all) { new Cart(); } }",
    }

    def test_a_method_named_like_a_variable_is_not_taken_to_be_inlined(self):
        stack = "shop.Main.main;shop.Cart.total"
        own, namesake = self.suspects(
            self.FILES, [("shop/Cart.java", "price = 1", "price = 2"),
                         ("shop/Invoice.java", "1", "2")], {stack: 5}, {stack: 10})
        self.assertGreater(own, 0.9)
        self.assertLess(namesake, 0.05)
        self.assertEqual((self.finding["module"], self.finding["variant"]), ("[jvm]", None))

    def test_a_constructor_in_a_new_loop(self):
        stack = "shop.Main.main;shop.Shop.open;shop.Cart.<init>"
        loop, = self.suspects(
            self.FILES, [("shop/Shop.java", "new Cart();", "for (int one : all) new Cart();")],
            {stack: 5, "shop.Main.main;shop.Shop.open": 9}, {stack: 10})
        self.assertGreater(loop, 0.9)

    def test_a_call_is_not_followed_through_a_library_by_its_name(self):
        files = {"shop/Main.java": "package shop; class Main { void main() { serve(); } }"}
        stack = "shop.Main.main;java.util.Optional.orElseGet;shop.Prices.get"
        other, = self.suspects(files, [("shop/Main.java", "serve();", "serve(); config.get();")],
                               {stack: 5}, {stack: 10})
        self.assertLess(other, 0.6)

    def test_an_anonymous_class_points_to_the_method_around_it(self):
        stack = "java.lang.Thread.run;shop.Cart$1.run"
        around, beside = self.suspects(
            self.FILES, [("shop/Cart.java", "spin(1)", "spin(2)"),
                         ("shop/Cart.java", "return 1", "return 2")], {stack: 5}, {stack: 10})
        self.assertTrue(3 * beside < around < 0.6, (around, beside))


class Node(EvidenceCase):
    MODULE, STEADY = "[node]", "main main.js;part{} other.js"

    def test_typescript_that_was_inlined_is_found_by_its_call(self):
        files = {"src/cart.ts": "export function total(): number { let tax = price(); return tax }",
                 "src/prices.ts": "export function price() { return 1 }\n"
                                  "export function tax() { return 3 }\n"}
        stack = "main main.js;total dist/cart.js"
        called, namesake = self.suspects(
            files, [("src/prices.ts", "1", "2"), ("src/prices.ts", "3", "4")],
            {stack: 5}, {stack: 10})
        self.assertGreater(called, 0.9)
        self.assertLess(namesake, 0.05)

    def assert_handler_is_told_from(self, namesake_path, path, variant):
        files = {"package.json": "{}", path: "app.get('/', () => spin(1));\n",
                 namesake_path: "export const limit = 1;\n"}
        stack = f"<anonymous> {variant}"
        own, namesake = self.suspects(files, [(path, "1", "2"), (namesake_path, "1", "2")],
                                      {stack: 5}, {stack: 10})
        self.assertGreater(own, 0.5)
        self.assertLess(namesake, 0.15)

    def test_a_handler_is_not_put_down_to_a_file_of_the_same_name(self):
        self.assert_handler_is_told_from("lib/orders/index.js", "index.js", "index.js")

    def test_nor_to_typescript_of_the_same_name(self):
        self.assert_handler_is_told_from("src/models/index.ts", "src/index.ts", "dist/index.js")

    def test_a_named_value_points_to_the_function_around_it(self):
        files = {"routes.js": "function routes(app) { const list = () => spin(1); app.get(list) }\n"
                              "function other() { return 3 }\n"}
        stack = "main main.js;list routes.js"
        around, beside = self.suspects(
            files, [("routes.js", "1", "2"), ("routes.js", "3", "4")], {stack: 5}, {stack: 10})
        self.assertTrue(3 * beside < around < 0.6, (around, beside))


class Python(EvidenceCase):
    MODULE, STEADY = "[python]", "main main.py;part{} other.py"

    def test_a_decorated_function_in_a_new_loop(self):
        files = {"cart.py": "def total(lines):\n    price(lines)\n"}
        caller = "main main.py;total cart.py"
        stack = f"{caller};_PyFunction_Vectorcall;timed.<locals>.wrapper timing.py;price prices.py"
        loop, = self.suspects(
            files, [("cart.py", "price(lines)", "for line in lines:\n        price(lines)")],
            {stack: 5, caller: 9}, {stack: 10})
        self.assertGreater(loop, 0.9)

    def test_a_helper_counts_once_in_its_functions_tuple(self):
        files = {"cart.py": "def total():\n    def helper():\n        spin(1)\n    helper()\n"}
        stack = "main main.py;total cart.py;total.<locals>.helper cart.py"
        self.suspects(files, [("cart.py", "1", "2")], {stack: 5}, {stack: 25})
        self.assertAlmostEqual(self.tuples("v3")["total"]["share_after"], 0.25, delta=0.01)

    def test_one_that_runs_in_another_thread_counts_too(self):
        files = {"cart.py": "def total():\n    def helper():\n        spin(1)\n    run(helper)\n"}
        stack = "work pool.py;total.<locals>.helper cart.py"
        self.suspects(files, [("cart.py", "1", "2")],
                      {stack: 5, "main main.py;total cart.py;run pool.py": 10}, {stack: 15})
        self.assertAlmostEqual(self.tuples("v3")["total"]["share_after"], 0.25, delta=0.01)

    def test_a_base_classs_constructor(self):
        files = {"cart.py": "class Cart:\n    def __init__(self):\n        super().__init__(1)\n"}
        caller = "main main.py;Cart.__init__ cart.py"
        stack = f"{caller};Base.__init__ base.py"
        own, = self.suspects(files, [("cart.py", "1", "100")], {stack: 5, caller: 9}, {stack: 10})
        self.assertGreater(own, 0.9)

    def test_a_project_in_a_folder_is_not_taken_for_a_script_at_the_top(self):
        files = {"app.py": "def run(): pass\n", "backend/requirements.txt": "",
                 "backend/app.py": "def run():\n    spin(1)\n"}
        own, = self.suspects(files, [("backend/app.py", "1", "2")], {"run app.py": 5},
                             {"run app.py": 10})
        self.assertGreater(own, 0.9)

    def test_the_last_of_many_routes_counts_in_its_factorys_tuple(self):
        files = {"app.py": "def make():\n" + "".join(
            f"    def route{number}():\n        spin({number})\n" for number in range(20))}
        routes = [f"main main.py;make.<locals>.route{number} app.py" for number in range(20)]
        own, = self.suspects(files, [("app.py", "spin(9)", "spin(99)")],
                             dict.fromkeys(routes, 0.5), {routes[9]: 8})
        self.assertGreater(own, 0.9)
        self.assertEqual(self.tuples("v3")["make"]["label"], "regression")
