"""The reports of `ab` and `bisect` in Chromium. The scenarios are in tests/page."""
import test_page
from collector import Collector
from experiment_case import BY_COST, ExperimentCase
from harness import Repository, needs_root
from histories import BUILD_COMMAND, shop_source


@test_page.needs_chromium
class Reports(ExperimentCase):
    @needs_root
    def test_they_stand_alone_with_the_flame_graph_at_the_function_that_grew(self):
        repo, subject = Repository(self.work / "repo"), "Search </script><img src=x> harder"
        repo.commit({"shop.c": shop_source()})
        repo.commit({"shop.c": shop_source(product=8000)}, subject)
        ab, bisect = self.work / "ab.html", self.work / "bisect.html"
        self.stackshift("bisect", "--repo", repo.path, "--good", "HEAD~", "--bad", "HEAD",
                        "--build", BUILD_COMMAND, "--run", "./shop", "--cache", self.cache,
                        "--metric", "cpu", "--profile-time", "0.6", "--debug-dir", self.work,
                        "--html", "-o", bisect)
        self.stackshift("ab", "--baseline", "echo cost 1", "--candidate", "echo cost 1", *BY_COST,
                        "-o", ab)
        test_page.browse(self, "experiments.reports", ab=ab.as_uri(), bisect=bisect.as_uri(),
                         subject=subject)


@test_page.needs_chromium
class Finding(test_page.Shop):
    def test_a_confirmed_commit_takes_the_place_of_the_likely_one(self):
        self.wait(4)
        self.edit("search_read_a", 3)
        self.release("v2")
        self.wait(2)
        collector, finding = Collector(self), self.by_cost()[0]
        collector.send("POST", "/api/v1/confirm", query={
            "id": finding["id"], "commit": "1234567890" * 4, "subject": "The real cause"})
        test_page.browse(self, "experiments.confirmedFinding", url=collector.url, id=finding["id"])
