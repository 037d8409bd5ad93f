"""`stackshift shifts` on tables as people have them."""
import math
import random

from harness import Case

START = 1780272000


class Shifts(Case):
    def table(self, rows, head="time,value\n", end="\n"):
        path = self.work / "series.csv"
        path.write_text(head + "".join(f"{time},{value}{end}" for time, value in rows), newline="")
        return path

    def series(self, level, count=300):
        rng = random.Random(self.id())
        return [(START + 3600 * n, round(level(n) + rng.gauss(0, 1), 3)) for n in range(count)]

    def edges(self, rows, **options):
        return [(s["index"], s["kind"]) for s in self.ask("shifts", self.table(rows, **options))]

    def test_a_step_and_an_excursion(self):
        rows = self.series(lambda n: 50 + 10 * (n >= 80) + 20 * (150 <= n < 180))
        self.assertEqual(self.edges(rows), [(80, "shift"), (150, "transient"), (180, "transient")])
        first = self.ask("shifts", self.table(rows))[0]
        self.assertEqual(first["time"], "2026-06-04T08:00:00Z")
        self.assertAlmostEqual(first["after"] - first["before"], 10, delta=0.6)
        self.assertIn("transient", self.stackshift("shifts", self.table(rows)).stdout)

    def test_a_step_smaller_than_the_daily_swing(self):
        rows = self.series(lambda n: 12 * math.sin(n * math.pi / 12) + 6 * (n >= 200))
        self.assertEqual(self.edges(rows), [(200, "shift")])

    def test_spikes_are_no_shifts_even_at_the_ends(self):
        self.assertEqual(self.edges(self.series(lambda n: 90 * (n in (0, 1, 140, 298, 299)))), [])

    def test_empty_values_keep_their_row_numbers(self):
        rows = [(time, "" if n % 3 == 0 else value)
                for n, (time, value) in enumerate(self.series(lambda n: 20 * (n >= 100)))]
        self.assertEqual(self.edges(rows, head="\ufeffTime,Value\r\n", end="\r\n"),
                         [(100, "shift")])

    def test_the_newest_row_may_come_first(self):
        self.assertEqual(self.edges(self.series(lambda n: 20 * (n >= 100))[::-1]), [(199, "shift")])

    def test_short_and_constant_series(self):
        for count in range(6):
            self.assertEqual(self.edges(self.series(lambda n: 100 * n, count)), [])
        self.assertEqual(self.edges([(n, 7) for n in range(50)]), [])
        self.assertEqual(self.edges([(n, 7 + (n >= 30)) for n in range(50)]), [(30, "shift")])

    def test_a_bad_cell_is_named(self):
        message = self.refused("shifts", self.table([(START, 1), (START + 1, "fast")]))
        self.assertRegex(message, "series.csv.*line 3.*fast")
