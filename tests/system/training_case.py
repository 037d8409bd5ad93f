"""What the tests of `stackshift train` and `stackshift predict` share."""
import planted
from harness import Case

QUICK = ("--context", 3, "--trees", 40)


class TrainingCase(Case):
    def setUp(self):
        super().setUp()
        self.model = self.work / "risk.model"

    def table(self, rows, name="tuples.jsonl"):
        return planted.write(self.work / name, rows)

    def train(self, rows, *flags):
        """Writes self.model and returns the report."""
        return self.ask("train", self.table(rows), "-o", self.model, *QUICK, *flags)

    def model_of(self, *arguments, **options):
        self.stackshift("train", *QUICK, *arguments, "-o", self.model, **options)
        return self.model.read_bytes()


def areas(report):
    return {name: model["roc_auc"] for name, model in report["models"].items()}


def verdicts(report):
    return {name: model["verdict"] for name, model in report["models"].items()}
