"""`stackshift predict` on real repositories, with models trained on planted causes."""
import random
import re

import planted
from collector import Collector, DataCase, folded
from harness import Repository
from planted import CULPRIT, costly_call, function, rows
from training_case import TrainingCase

BODY = ["read_cart(cart, 1);", "cart->price += 2;", "copy_user(user, 3);", "tax->item += 4;"]


class PredictCase(TrainingCase):
    def setUp(self):
        super().setUp()
        self.repo = Repository(self.work / "repo")

    def source(self, **bodies):
        return "\n\n".join(function(name, body) for name, body in bodies.items()) + "\n"

    def change(self, before, after, path="src/cart/main.c"):
        self.repo.commit({path: before})
        self.repo.commit({path: after})

    def add(self, *lines):
        self.change(self.source(total=BODY), self.source(total=[*BODY[:2], *lines, *BODY[2:]]))

    def arguments(self, *more):
        return "predict", "--model", self.model, "--repo", self.repo.path, *more

    def predict(self, *flags, code):
        return self.ask(*self.arguments("HEAD~", "HEAD", *flags), code=code)

    def edits(self, *flags):
        found = self.predict(*flags, code=1)["functions"][0]["counterfactual"]
        return [(each["action"], each["name"], each["replacement"], each["lines"])
                for each in found["edits"]]


class PlantedCall(PredictCase):
    def setUp(self):
        super().setUp()
        self.train(rows(costly_call))

    def test_the_risky_function_is_flagged_and_the_counterfactual_names_the_call(self):
        self.change(
            "#define LIMIT 1\n" + self.source(safe=BODY, risky=BODY, same=BODY),
            "#define LIMIT 2\n" + self.source(
                safe=[*BODY, "mark_page(page, 5);"],
                risky=["trim_note(note, 1);", f"{CULPRIT}(user, 7);", *BODY, "add_tax(tax, 1);"],
                same=BODY))
        answer = self.predict(code=1)
        risky, safe = answer["functions"]
        self.assertEqual([(each["function"], each["flagged"]) for each in (risky, safe)],
                         [("risky", True), ("safe", False)])
        self.assertGreater(risky["risk"], answer["threshold"])
        self.assertLess(risky["counterfactual"].pop("risk"), answer["threshold"])
        self.assertEqual(risky["counterfactual"], {"exhaustive": True, "edits": [
            {"action": "remove", "kind": "call", "name": CULPRIT, "replacement": None,
             "in_loop": False, "lines": [14]}]})
        self.assertEqual((safe["counterfactual"], answer["unjudged_paths"], answer["new"]),
                         (None, ["src/cart/main.c"], self.repo.git("rev-parse", "HEAD")))
        self.assertIn(f"after removing the call of {CULPRIT} (line 14).",
                      self.stackshift(*self.arguments("HEAD~..HEAD"), code=1).stdout)

    def test_a_harmless_change_and_no_change_pass(self):
        self.add("mark_page(page, 5);", "note->tax += 1;")
        self.assertEqual(self.predict(code=0)["verdict"], "passed")
        self.assertIn("no changed function", self.stackshift(*self.arguments()).stdout)

    def test_a_filter_does_not_clear_what_it_cannot_judge(self):
        self.repo.commit({"a.c": self.source(a=BODY)})
        self.repo.commit({"docs/a.md": "Words", "cart.rb": "loop { slow }",
                          "tests/a.c": self.source(check=[f"{CULPRIT}(user, 7);"])})
        flags = ("--ignore", "docs", "--ignore", "tests")
        self.assertEqual(self.predict(*flags, code=0)["unjudged_paths"], ["cart.rb"])
        text = self.stackshift(*self.arguments("HEAD~", "--recall", 0.9, *flags), code=3).stdout
        self.assertRegex(text, r"(?s)some changes cannot be judged.*changes in cart\.rb\.")
        self.predict("--recall", 0.9, *flags, "--ignore", "*.rb", code=0)

    def test_a_recall_that_the_data_cannot_support_is_said_so_and_is_never_laxer(self):
        self.add(f"{CULPRIT}(user, 7);")
        usual, strict = self.predict(code=1), self.predict("--recall", "99.9%", code=1)
        self.assertLessEqual(strict["threshold"], usual["threshold"])
        self.assertIsNone(strict["model"]["recall"])
        self.assertIn("to aim at keeping 99.9%; expect 93.3%", self.stackshift(
            *self.arguments("HEAD~", "--recall", "99.9%"), code=1).stdout)

    def test_a_call_among_another_calls_arguments(self):
        self.add(f"mark_page(rules.{CULPRIT}(user, \")\"), 5);", "add_tax(tax, 1);")
        self.assertEqual(self.edits(), [("remove", CULPRIT, None, [5])])

    def test_a_swapped_call_is_replaced_with_the_old_one(self):
        self.change(self.source(total=BODY),
                    self.source(total=[f"{CULPRIT}(cart, 1);", *BODY[1:]]))
        self.assertEqual(self.edits(), [("replace", CULPRIT, "read_cart", [3])])

    def test_no_call_is_blamed_for_a_flag_that_no_call_causes(self):
        self.add(f"cart->{CULPRIT} = 1;", "mark_page(page, 5);")
        self.assertEqual(self.predict(code=1)["functions"][0]["counterfactual"],
                         {"edits": [], "risk": None, "exhaustive": True})

    def test_an_import(self):
        before = "def total(cart):\n    read_cart(cart)\n    return cart\n"
        self.change(before, before.replace(
            "    return", f"    import {CULPRIT}\n    add_tax(cart)\n    return"), "cart.py")
        self.assertEqual(self.edits(), [("remove", f"import {CULPRIT}", None, [3])])

    def test_the_work_tree_with_staged_unstaged_new_and_ignored_files(self):
        risky = [*BODY, f"{CULPRIT}(user, 7);"]
        self.repo.commit({".gitignore": "built.c\n", "gone.c": self.source(gone=["exit(1);"]),
                          **{f"{name}.c": self.source(**{name: BODY})
                             for name in ("staged", "unstaged", "undone")}})
        for name in "staged", "undone":
            (self.repo.path / f"{name}.c").write_text(self.source(**{name: risky}))
        self.repo.git("add", "-A")
        for name, body in (("unstaged", risky), ("undone", BODY), ("built", risky),
                           ("new", [f"{CULPRIT}(user, 7);"])):
            (self.repo.path / f"{name}.c").write_text(self.source(**{name: body}))
        (self.repo.path / "gone.c").unlink()

        def git_files():
            return {path: path.read_bytes() for path in (self.repo.path / ".git").rglob("*")
                    if path.is_file()}

        untouched = git_files()
        answer = self.ask(*self.arguments(), code=1)
        self.assertEqual({each["function"]: each["flagged"] for each in answer["functions"]},
                         {"staged": True, "unstaged": True, "new": True, "gone": False})
        self.assertEqual((answer["new"], git_files()), (None, untouched))
        self.assertIn("has no work tree", self.refused(
            "predict", "--model", self.model, "--repo", self.bare_clone()))

    def bare_clone(self):
        self.repo.git("clone", "-q", "--bare", ".", self.work / "bare")
        return self.work / "bare"

    def test_three_dots_leave_out_what_the_main_branch_did_meanwhile(self):
        self.repo.commit({"a.c": self.source(a=[*BODY, f"{CULPRIT}(user, 7);"])})
        self.repo.git("branch", "topic")
        self.repo.commit({"a.c": self.source(a=BODY)})
        self.repo.git("checkout", "-q", "topic")
        self.repo.commit({"b.c": self.source(b=["add_tax(tax, 1);"])})
        self.ask(*self.arguments("main..topic"), code=1)
        self.assertEqual([each["function"] for each in self.ask(
            *self.arguments("main..."))["functions"]], ["b"])

    def test_markdown_keeps_names_as_text_and_fits_a_comment(self):
        path = "a`|<img src=x>\\|@team\n#.c"
        many = {f"f{n}_{'x' * 150}": [f"n += {n};"] for n in range(400)}
        self.change(self.source(risky=BODY), self.source(
            risky=[*BODY, f"{CULPRIT}(user, 7);"], **many), path)
        text = self.stackshift(*self.arguments("HEAD~", "HEAD", "--markdown"), code=1).stdout
        self.assertRegex(text, r"^### 1 of 401 changed functions is flagged")
        self.assertIn("| `risky` | `a'\\|<img src=x>/\\|@team #.c:1` | Would pass, at 0.", text)
        self.assertNotRegex(re.sub(r"`[^`\n]*`|</?(details|summary)>", "", text), "[<@`]")
        self.assertRegex(text, r"And \d+ more")
        self.assertLess(len(text), 65536)

    def test_a_damaged_or_newer_model_is_refused(self):
        self.add("add_tax(tax, 1);")
        good = self.model.read_bytes()
        for content, message in ((good[:-1], "damaged or cut short"), (b"{}", "is not a model"),
                                 (good[:500] + bytes([good[500] ^ 4]) + good[501:], "damaged"),
                                 (good[:17] + b"\2" + good[18:], "has version 2")):
            self.model.write_bytes(content)
            self.assertRegex(self.refused(*self.arguments()), f"risk.model: .*{message}")


class OtherCauses(PredictCase):
    def test_both_of_two_causes_must_go(self):
        self.train(rows(lambda rng: costly_call(rng, rng.choice([CULPRIT, "sort_all"]), 0.3)))
        self.add("sort_all(cart, 1);", "add_tax(tax, 1);", f"{CULPRIT}(user, 7);")
        self.assertEqual([name for _, name, *_ in self.edits()], ["sort_all", CULPRIT])

        many = [f"step{n}(cart);" for n in range(70)]
        self.add(*["sort_all(cart, 1);", f"{CULPRIT}(user, 7);"] * 9, *many)
        found = self.predict(code=1)["functions"][0]["counterfactual"]
        self.assertEqual({each["name"] for each in found["edits"]}, {"sort_all", CULPRIT})

    def test_the_same_call_in_a_loop_and_after_it(self):
        self.train(rows(planted.call_in_loop))
        for is_inside in True, False:
            before, after = planted.loop_edit(random.Random(1), is_inside)
            self.change(self.source(total=before), self.source(total=after))
            answer = self.predict(code=int(is_inside))
            self.assertEqual(answer["model"]["name"], "structure")
        self.change(self.source(total=before), self.source(total=[
            after[0], "query_database(cart, 1);", *after[1:]]))
        self.assertEqual(self.edits(), [("remove", "query_database", None, [4])])
        self.assertEqual(self.predict("--use", "bow", code=3)["model"]["verdict"], "chance")

    def test_a_model_at_chance_gives_no_verdict(self):
        self.train(planted.shuffled(rows(costly_call), 1))
        self.add(f"{CULPRIT}(user, 7);")
        text = self.stackshift(*self.arguments("HEAD~", "HEAD"), code=3).stdout
        self.assertIn("not known to beat chance", text)
        self.assertIn("no model named 'syntax'", self.refused(*self.arguments("--use", "syntax")))

    def test_a_filter_flags_more_as_its_recall_rises(self):
        report = self.train(rows(planted.long_change), "--recall", 1)["models"]["size"]
        self.add(*["shop++;"] * 17)
        self.predict(code=0)
        self.assertAlmostEqual(self.predict("--recall", "100%", code=1)["threshold"],
                               report["filter"]["threshold"])

    def test_size_blames_no_call_and_flags_no_removal(self):
        self.train(rows(planted.long_change))
        self.add(*BODY * 10)
        self.assertIsNone(self.predict(code=1)["functions"][0]["counterfactual"])
        self.repo.commit({"src/cart/main.c": None})
        self.assertEqual(self.predict(code=0)["functions"][0]["risk"], 0)


class Production(DataCase, PredictCase):
    def test_a_new_callee_that_is_costly_in_production(self):
        self.train(rows(planted.hot_callee))
        self.load(folded({"main;total": 50, "main;feed;mark_page": 400, "main;add_tax": 5,
                          "main;other": 545}), service="shop")
        self.add("add_tax(tax, 1);", "mark_page(page, 5);")
        for target in ("--data", self.data), ("--collector", Collector(self).url):
            self.assertEqual(self.edits(*target), [("remove", "mark_page", None, [6])])
        answer = self.predict("--data", self.data, "--service", "shop", code=1)
        self.assertAlmostEqual(answer["functions"][0]["gcpu_before"], 0.05)

        self.predict(code=3)
        for flags, message in ((("--use", "structure"), "give --data or --collector"),
                               (("--data", self.data, "--service", "x"), "no samples")):
            self.assertIn(message, self.refused(*self.arguments(*flags)))
