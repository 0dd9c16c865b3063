#!/usr/bin/env python3
"""Measure `softid corpus attribute`: accuracy, calibration, time and memory.

DATA holds train/ and dev/, as corpus_layout.py writes them. The method `scikit-learn`
runs the paper's recipe on that library instead, to compare with. A method may
carry flags, as in 'paper --cost 1'.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def link_subset(data: Path, out: Path, authors: int | None, tune: int | None) -> None:
    """Links the first authors' files into out/train and out/dev."""
    for author in sorted((data / "train").iterdir())[:authors]:
        train = sorted(author.iterdir())
        dev = train[tune:] if tune else sorted((data / "dev" / author.name).iterdir())
        for part, files in (("train", train[:tune]), ("dev", dev)):
            (out / part / author.name).mkdir(parents=True)
            for file in files:
                os.link(file, out / part / author.name / file.name)


def run_scikit_learn(data: Path) -> None:
    """Prints what softid would, with the settings of its `--method paper --cost 1`."""
    text, linear, multiclass = (
        importlib.import_module(f"sklearn.{name}") for name in ("feature_extraction.text", "linear_model", "multiclass")
    )
    train, dev = (sorted((data / part).glob("*/*")) for part in ("train", "dev"))
    vectoriser = text.TfidfVectorizer(
        input="filename",
        decode_error="replace",
        preprocessor=lambda source: source.replace("\r\n", "\n"),
        analyzer="char",
        ngram_range=(2, 7),
        min_df=3,
        max_df=0.25,
        binary=True,
    )
    model = multiclass.OneVsRestClassifier(linear.LogisticRegression(solver="liblinear", C=1, max_iter=100, tol=1e-4))
    model.fit(vectoriser.fit_transform(train), [file.parent.name for file in train])
    for file, author in zip(dev, model.predict(vectoriser.transform(dev)), strict=True):
        print(json.dumps({"path": str(file), "author": author, "candidates": []}))


def measure(name: str, command: list[str]) -> None:
    start = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        rows = [json.loads(line) for line in process.stdout or []]
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{name} failed")
    elapsed = time.monotonic() - start
    right = [row["author"] == Path(row["path"]).parent.name for row in rows]
    print(
        f"{name}: accuracy {sum(right) / len(rows):.4f} on {len(rows)} files, {elapsed:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 2**20:.2f} GiB"
    )
    claims = [
        (row["candidates"][0]["probability"], hit) for row, hit in zip(rows, right, strict=True) if row["candidates"]
    ]
    for low, high in ((0, 0.5), (0.5, 0.9), (0.9, 0.99), (0.99, 1)):
        if band := [(claim, hit) for claim, hit in claims if low < claim <= high]:
            claimed, actual = (sum(column) / len(band) for column in zip(*band, strict=True))
            print(f"  probability {low} to {high}: {len(band)} files, claimed {claimed:.3f}, right {actual:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("methods", nargs="*", default=["style"])
    parser.add_argument("--softid", default="target/release/softid")
    parser.add_argument("--authors", type=int, help="use only this many authors")
    parser.add_argument(
        "--tune", type=int, metavar="N", help="learn N train files each, and test on the other train files"
    )
    parser.add_argument("--child", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        run_scikit_learn(args.data)
        return
    with tempfile.TemporaryDirectory(dir=args.data) as subset:
        link_subset(args.data, Path(subset), args.authors, args.tune)
        ours = [args.softid, "corpus", "attribute", "--known", f"{subset}/train", f"{subset}/dev", "--format", "jsonl"]
        for method in args.methods:
            theirs = [sys.executable, __file__, subset, "--child"]
            measure(method, theirs if method == "scikit-learn" else [*ours, "--method", *method.split()])


if __name__ == "__main__":
    main()
