#!/usr/bin/env python3
"""Lay out the two public data sets of docs/corpus.md with one folder per author.

From a checkout of AliOsm/AI-SOCO it writes OUT/train and OUT/dev. From one of
tipaek/GPT-Java-GCJ-Dataset it writes OUT itself, keeping one submission per author
and problem, since a resubmission is nearly a copy.
"""

import argparse
import csv
import shutil
from pathlib import Path
from urllib.parse import quote


def ai_soco(data: Path) -> dict[Path, Path]:
    sources = {}
    for part in ("train", "dev"):
        with (data / f"{part}.csv").open(newline="") as labels:
            for row in csv.DictReader(labels):
                sources[Path(part, row["uid"], f"{row['pid']}.cpp")] = data / part / row["pid"]
    return sources


def code_jam(data: Path) -> dict[Path, Path]:
    sources = {}
    for source in sorted(data.glob("*_*_*_*")):
        author, _, _, problem = source.name.rsplit("_", 3)
        # The prefix keeps a name that starts with a dot from being hidden.
        sources[Path("u" + quote(author, safe="")[:100], problem)] = source
    return sources


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    data = args.checkout / "data_dir"
    sources = ai_soco(data) if data.is_dir() else code_jam(args.checkout / "dataset")
    if not sources:
        parser.error(f"{args.checkout} is a checkout of neither data set")
    for name, source in sources.items():
        (args.out / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, args.out / name)


if __name__ == "__main__":
    main()
