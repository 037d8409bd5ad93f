"""scikit-learn's random forest on the split that `stackshift train` made of a JSON Lines file.

Usage: /usr/bin/python3 sklearn_peer.py TUPLES.jsonl REPORT.json [SEED]
It has its own tokenizer and BM25, and takes only the parts' times and the context from the report.
"""
import json
import re
import sys
from datetime import datetime

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import average_precision_score, roc_auc_score

K1, B = 1.2, 0.75
NUMBER = re.compile(r"\b\d\w*")
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def hunks(diff):
    return [hunk.splitlines() for hunk in re.split(r"^@@.*\n", diff, flags=re.M)[1:]]


def words(diff, context):
    for lines in hunks(diff):
        for at, line in enumerate(lines):
            if any(near[:1] in ("+", "-") for near in lines[max(at - context, 0):at + context + 1]):
                for word in WORD.findall(NUMBER.sub("", line[1:])):
                    yield line[0].strip() + word.lower()


def bm25(counts, lengths, is_train):
    rows = (counts[is_train] > 0).sum(axis=0).A1
    rarity = np.log1p((is_train.sum() - rows + 0.5) / (rows + 0.5))
    saturation = K1 * (1 - B + B * lengths / lengths[is_train].mean())
    cells = counts.tocoo().astype(float)
    cells.data *= rarity[cells.col] * (K1 + 1) / (cells.data + saturation[cells.row])
    return cells.tocsr()


def seconds(time):
    return time if isinstance(time, int) else datetime.fromisoformat(time).timestamp()


def main(tuples, report, seed=1):
    with open(tuples) as lines, open(report) as text:
        rows, report = [json.loads(line) for line in lines], json.load(text)
    times = np.array([seconds(row["timestamp"]) for row in rows])
    is_train = times <= seconds(report["parts"]["train"]["last"])
    is_test = times >= seconds(report["parts"]["test"]["first"])
    assert [is_train.sum(), is_test.sum()] == [report["parts"][part]["rows"]
                                               for part in ("train", "test")]
    labels = np.array([row["label"] == "regression" for row in rows])
    bags = [list(words(row["diff"], report["context"])) for row in rows]
    counter = CountVectorizer(analyzer=list, min_df=2, max_features=20000)
    counter.fit(bag for bag, is_used in zip(bags, is_train) if is_used)
    table = bm25(counter.transform(bags), np.array([len(bag) for bag in bags]), is_train)
    forest = RandomForestClassifier(100, class_weight="balanced", random_state=int(seed))
    sizes = np.array([sum(line[:1] in ("+", "-") for lines in hunks(row["diff"]) for line in lines)
                      for row in rows])
    scores = {"bow": forest.fit(table[is_train], labels[is_train]).predict_proba(
        table[is_test])[:, 1], "size": sizes[is_test]}
    json.dump({name: {"roc_auc": roc_auc_score(labels[is_test], each),
                      "average_precision": average_precision_score(labels[is_test], each)}
               for name, each in scores.items()}, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
