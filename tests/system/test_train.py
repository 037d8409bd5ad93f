"""`stackshift train` on data whose truth is known."""
import random

import planted
from planted import call_in_loop, costly_call, rows
from test_page import browse, needs_chromium
from training_case import QUICK, TrainingCase, areas, verdicts

PARTS = ("train", "validation", "test")


def sizes(report):
    return [report["parts"][part]["rows"] for part in PARTS]


def careless_team(team):
    def cause(rng):
        name = rng.choice([team, "search", "pay", "feed", f"rare {rng.random()}"])
        return *planted.edit(rng), name == team, {"team": name, "tenure": rng.randrange(9)}
    return cause


class Learning(TrainingCase):
    def test_the_models_that_read_code_find_a_planted_call(self):
        report = self.train(planted.required_only(rows(costly_call)))
        self.assertEqual(verdicts(report), {"size": "chance", "opaque": "chance",
                                            "bow": "better_than_size",
                                            "structure": "better_than_size"})
        bow = report["models"]["bow"]
        self.assertGreater(min(bow["roc_auc"], bow["average_precision"], bow["f1"]), 0.95)
        self.assertEqual({each["name"] for each in bow["features"][:2]}, {"+compile", "+regex"})
        self.assertIn("beats `size`", report["summary"])

    def test_structure_tells_a_call_in_a_loop_from_one_after_it(self):
        for table in rows(call_in_loop), planted.required_only(rows(call_in_loop)):
            report = self.train(table)
            self.assertEqual(verdicts(report)["bow"], "chance")
            self.assertAlmostEqual(areas(report)["bow"], 0.5, delta=0.12)
            self.assertGreater(areas(report)["structure"], 0.99)
            self.assertEqual(report["chosen"], "structure")

    def test_structure_uses_what_production_knows(self):
        report = self.train(rows(planted.hot_callee))
        self.assertGreater(areas(report)["structure"], 0.95)
        self.assertEqual([verdicts(report)[name] for name in ("bow", "syntax")], ["chance"] * 2)
        self.assertEqual(report["models"]["structure"]["features"][0]["name"],
                         "GCPU of new callees")

    def test_opaque_finds_a_team_a_tenure_and_rare_folders(self):
        def newcomer(rng):
            months = rng.randrange(60)
            return *planted.edit(rng), months < 10, {"tenure": months}

        def side_project(rng):
            is_rare = rng.random() < 0.2
            third = rng.random() if is_rare else rng.randrange(3)
            return *planted.edit(rng), is_rare, {"path": f"a/b/{third}/{rng.random()}/main.c"}

        for cause, term in ((careless_team("cart"), "team cart"), (newcomer, "tenure + 1"),
                            (side_project, "a rare third folder")):
            opaque = self.train(rows(cause), "--models", "opaque")["models"]["opaque"]
            self.assertGreater(opaque["roc_auc"], 0.99)
            self.assertEqual(opaque["features"][0]["name"], term)

    def test_the_sweep_finds_how_far_away_the_cause_is(self):
        def near_a_lock(rng):
            before = [planted.statement(rng) for _ in range(16)]
            is_regression = rng.random() < 0.3
            if is_regression:
                before[4] = "acquire_mutex();"
            return before, [*before[:8], "wait();", *before[8:]], is_regression, {}

        report = self.ask("train", self.table(rows(near_a_lock)), "--trees", 20, "--models", "bow")
        self.assertEqual([(each["context"], each["roc_auc"] > 0.95)
                          for each in report["context_sweep"]],
                         [(lines, lines >= 4) for lines in range(1, 8)])
        self.assertGreaterEqual(report["context"], 4)


class Honesty(TrainingCase):
    def test_shuffled_labels_are_at_chance_and_the_report_says_so(self):
        for seed in range(3):
            report = self.train(planted.shuffled(rows(costly_call, 1200), seed))
            self.assertEqual({report["verdict"], *verdicts(report).values()}, {"chance"})
            self.assertIn("does not support a model", report["summary"])
            for area in areas(report).values():
                self.assertAlmostEqual(area, 0.5, delta=0.2)

    def test_it_says_when_no_model_beats_size(self):
        text = self.stackshift("train", self.table(rows(planted.long_change)), *QUICK).stdout
        self.assertIn("No model beats `size`", text)
        self.assertRegex(text, r"\nsize +0\.[89]\d \(0\.\d\d-0\.\d\d\).* better_than_chance\n")

    def test_it_says_when_there_are_too_few_regressions(self):
        table = list(rows(costly_call))
        for few in (table[:150], table[:7], table[:1],
                    [{**row, "label": "benign"} for row in table],
                    [{**row, "timestamp": planted.START} for row in table]):
            report = self.train(few)
            self.assertEqual(report["verdict"], "too_few_regressions")
            self.assertIn("too few regressions", report["summary"])

    def test_being_cold_does_not_give_the_label_away(self):
        def as_exported(rng):
            is_cold = rng.random() < 0.15
            return *planted.edit(rng), is_cold or rng.random() < 0.2, {
                "samples_before": 0 if is_cold else 900,
                "gcpu_before": 0 if is_cold else rng.uniform(0.01, 0.1)}

        self.assertEqual(self.train(rows(as_exported))["verdict"], "chance")

    def test_a_cause_that_ended_before_the_test_part_earns_nothing(self):
        table = [*rows(costly_call, 480),
                 *planted.shuffled(rows(costly_call, 120, seed=2, first_release=96), 1)]
        bow = self.train(table)["models"]["bow"]
        self.assertEqual((bow["validation_roc_auc"], bow["verdict"]), (1, "chance"))

    def test_a_model_must_work_where_its_threshold_is_chosen(self):
        table = list(rows(costly_call))
        table[360:480] = planted.shuffled(table[360:480], 1)
        bow = self.train(table)["models"]["bow"]
        self.assertEqual((bow["roc_auc"], bow["verdict"]), (1, "chance"))

    def test_nothing_is_learned_or_chosen_from_the_test_part(self):
        table = list(rows(lambda rng: costly_call(rng, rate=0.3)))
        other = table[:480] + list(rows(call_in_loop, 120, first_release=96))
        chosen = [{name: (model["threshold"], model["filter"]["threshold"], model["features"])
                   for name, model in self.train(each)["models"].items()}
                  for each in (table, other)]
        self.assertEqual(*chosen)

    def test_intervals_count_releases_and_not_rows(self):
        table = planted.shuffled(rows(costly_call), 1)
        copies = [{**row, "id": f"{row['id']}-{n}"} for row in table for n in range(8)]
        first, second = (self.train(each, "--models", "size")["models"]["size"]
                         for each in (table, copies))
        self.assertEqual(first["roc_auc_interval"], second["roc_auc_interval"])

    def test_the_filter_is_measured_on_held_out_rows(self):
        table = list(rows(planted.long_change, 1500))
        size = self.train(table, "--models", "size", "--recall", "90%")["models"]["size"]
        chosen = size["filter"]

        def is_skipped(row):
            lines = sum(line[:2] == "+\t" for line in row["diff"].split("\n"))
            return lines / (lines + 10) < chosen["threshold"] - 1e-6

        test = table[1200:]
        missed = sum(is_skipped(row) for row in test if row["label"] == "regression")
        self.assertEqual((chosen["target_recall"], chosen["missed"]), (0.9, missed))
        self.assertAlmostEqual(chosen["skipped"], sum(map(is_skipped, test)) / 300)
        self.assertAlmostEqual(chosen["skipped_releases"], sum(
            all(map(is_skipped, test[at:at + 5])) for at in range(0, 300, 5)) / 60)
        self.assertAlmostEqual(chosen["recall"], 0.9, delta=0.1)
        self.assertGreater(chosen["skipped"], 0.3)


class Rows(TrainingCase):
    def test_a_release_stays_in_one_part(self):
        table = [{**row, "timestamp": planted.START + n, "release": f"v{n // 250}", "commits": []}
                 for n, row in enumerate(rows(costly_call))]
        self.assertEqual(sizes(self.train(table, "--models", "size")), [250, 250, 100])

    def test_a_commit_that_comes_again_is_not_held_out(self):
        table = list(rows(costly_call))
        table[-1]["commits"] = ["new", *table[0]["commits"]]
        table[-2]["commits"] = table[400]["commits"]
        table[450]["commits"] = table[7]["commits"]
        report = self.train(table, "--models", "size")
        self.assertEqual((sizes(report), report["left_out"]["seen_before"]), ([360, 119, 118], 3))

    def test_the_parts_can_be_given_as_times(self):
        report = self.train(rows(costly_call), "--models", "size", "--validate-at", "2026-01-02",
                            "--split-at", "2026-01-04")
        self.assertEqual(sizes(report), [120, 240, 240])

    def test_unfit_rows_are_left_out_and_counted(self):
        table = list(rows(costly_call))
        table[0] |= {"filtered": "unstable"}
        table[1] |= {"label": None}
        table[2] |= {"label": "regression", "is_cause": False}
        table[3] |= {"label": "regression", "feedback": "false_alarm"}
        table[4] |= {"label": "improvement", "is_cause": False}
        table[6] |= {"label": "regression", "is_cause": False, "new_callees": ["slow"]}
        table[7] |= {"diff": None}
        table[8] |= {"kind": "removed"}
        table[9] |= {"samples_before": 49}
        table[10] |= {"samples_before": 50, "filtered": False}
        later = self.table([{**table[5], "filtered": "cost_shift"},
                            {**table[-1], "service": "search", "commits": []}], "later.jsonl")
        report = self.ask("train", self.table(table), later, "--models", "size")
        self.assertEqual(report["left_out"], {
            "replaced": 1, "filtered": 2, "unlabelled": 1, "no_diff": 1, "removed": 1,
            "cold_before": 1, "not_cause": 1, "false_alarm": 1, "seen_before": 0})
        self.assertEqual(sum(sizes(report)), 593)
        self.assertIn("no usable row; left out: 1 filtered, 1 unlabelled",
                      self.refused("train", self.table(table[:2])))

    def test_a_release_name_that_is_used_again_is_pointed_out(self):
        table = self.table({**row, "release": "latest"} for row in rows(costly_call))
        self.assertIn("give each release a name of its own",
                      self.stackshift("train", table, "--models", "size").stderr)

    def test_the_same_data_and_seed_give_the_same_bytes(self):
        table = list(rows(planted.hot_callee))
        first = self.model_of(self.table(table), "--threads", 1)
        random.Random(1).shuffle(table)
        self.assertEqual(self.model_of(self.table(table), "--threads", 5), first)
        self.assertNotEqual(self.model_of(self.table(table), "--seed", 2), first)

    def test_mistakes_are_named_and_cost_no_file(self):
        table = list(rows(costly_call, 20))
        good = self.table(table, "good.jsonl")
        self.model.write_text("the earlier model")
        for row, message in (({"label": "slow"}, "line 3: the label 'slow' is not"),
                             ({"timestamp": "2h"}, "line 3: column timestamp: '2h' is not a time"),
                             ({"timestamp": None}, "line 3: column timestamp is empty"),
                             ({"gcpu_before": "x"}, "line 3: column gcpu_before: 'x' is not a")):
            path = self.table([*table[:2], table[2] | row])
            self.assertIn(message, self.refused("train", path, "-o", self.model))
        self.assertEqual(self.model.read_text(), "the earlier model")
        for flags, message in ((("-o", good), "is the data set"), (("--context", 0), "1 to 7"),
                               (("--split-at", "2027-01-01"), "the test part without rows"),
                               (("--models", "bow,gpt"), "'gpt' is not"), (("--trees", 0), "1 to"),
                               (("-o", self.work / "no/such"), "cannot write"),
                               (("--continue-from", self.model), "is not a model")):
            self.assertIn(message, self.refused("train", good, *flags))
        self.assertEqual(len(list(self.work.iterdir())), 3)


class Continuing(TrainingCase):
    def test_an_earlier_model_helps_a_service_with_little_history(self):
        def scarce(rng):
            return costly_call(rng, rate=0)

        table = [*rows(scarce, 360, service="search"),
                 *rows(costly_call, 240, seed=3, service="search", first_release=72)]
        self.assertEqual(areas(self.train(table))["bow"], 0.5)
        self.train(rows(costly_call))
        report = self.train(table, "--continue-from", self.model)
        self.assertEqual((report["verdict"], areas(report)["bow"]), ("better_than_size", 1))

    def test_new_data_adds_a_cause(self):
        def either(rng):
            return costly_call(rng, rng.choice([planted.CULPRIT, "sort_everything"]), 0.3)

        self.train(rows(costly_call))
        table = [*rows(costly_call), *rows(either, 600, seed=2, first_release=120)]
        report = self.train(table, "--continue-from", self.model, "--models", "bow")
        self.assertEqual(sizes(report), [720, 240, 240])
        self.assertGreater(areas(report)["bow"], 0.99)
        self.assertEqual(len(report["models"]["bow"]["generation_weights"]), 2)
        self.assertGreater(report["half_life_seconds"], 0)

    def test_only_rows_after_the_earlier_models_are_held_out(self):
        self.train(rows(costly_call, first_release=138))
        report = self.train(rows(lambda rng: costly_call(rng, rate=0.4), 1200, service="search"),
                            "--continue-from", self.model, "--models", "size")
        self.assertEqual(sizes(report), [1050, 75, 75])

    def test_a_model_that_works_is_not_replaced_with_one_that_cannot_be_measured(self):
        self.train(rows(costly_call))
        working = self.model.read_bytes()
        self.assertIn("keep using it", self.refused(
            "train", self.table(rows(costly_call, 100, first_release=120)), "--continue-from",
            self.model, "-o", self.model))
        self.assertEqual(self.model.read_bytes(), working)

    def test_recent_rows_count_more(self):
        def fixed(rng):
            return *costly_call(rng, rate=0.3)[:2], False, {}

        def newer(rng):
            return costly_call(rng, "sort_everything", 0.3) if rng.random() < 0.5 else fixed(rng)

        table = [*rows(lambda rng: costly_call(rng, rate=0.5), 500),
                 *rows(newer, 600, seed=2, first_release=1000)]
        reliance = [{each["name"]: each["importance"] for each in
                     self.train(table, "--models", "bow", *flags)["models"]["bow"]["features"]}
                    for flags in ((), ("--half-life", "3d"))]
        self.assertGreater(reliance[0]["+compile"], reliance[0]["+sort"])
        self.assertGreater(reliance[1]["+sort"], 5 * reliance[1].get("+compile", 0))

    def test_a_model_remembers_at_most_eight_trainings(self):
        flags = ("--models", "bow", "--trees", 2)
        self.train(rows(costly_call, 100), *flags)
        for night in range(1, 10):
            report = self.train(rows(costly_call, 100, night, first_release=20 * night), *flags,
                                "--continue-from", self.model)
        weights = report["models"]["bow"]["generation_weights"]
        self.assertEqual(len(weights), 8)
        self.assertAlmostEqual(sum(weights), 1, places=5)


@needs_chromium
class Page(TrainingCase):
    def test_the_report_in_a_browser(self):
        team = "'\"></script><img class=planted src=x>"
        table = list(rows(careless_team(team)))
        pages = {}
        for name, each in (("supported", table), ("unsupported", planted.shuffled(table, 1)),
                           ("empty", table[:1])):
            page = self.work / f"{name}.html"
            self.stackshift("train", self.table(each), "--trees", 5, "--report", page)
            pages[name] = page.as_uri()
        browse(self, "training.report", team=team, **pages)
