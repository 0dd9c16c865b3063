"""Checks the licence of every crate built into softid, and gathers their notices into one file."""

import argparse
import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ALLOWED = {
    "0BSD", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "BSL-1.0", "CDLA-Permissive-2.0", "ISC", "MIT",
    "Unicode-3.0", "Unlicense", "Zlib",
}  # fmt: skip
NOTICE = re.compile(r"licen[cs]e|copying|copyright|notice|unlicense", re.IGNORECASE)
# The Linux archives hold the C library of the Debian or Ubuntu machine that built them.
GLIBC = [Path("/usr/share/doc/libc6/copyright"), Path("/usr/share/common-licenses/LGPL-2.1")]


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], encoding="utf-8")


def is_allowed(expression: str) -> bool:
    """Whether each part of an SPDX expression that is joined by AND offers an allowed choice."""
    return all(ALLOWED.intersection(re.split(r" OR |/", part.strip("()"))) for part in expression.split(" AND "))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", help="a Rust target, or `all`")
    parser.add_argument("output", type=Path, nargs="?", help="where to write the notices")
    args = parser.parse_args()

    tree = cargo("tree", "--edges=normal,no-proc-macro", "--prefix=none", f"--target={args.target}")
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()[1:]}
    crates = {f"{it['name']} v{it['version']}": it for it in json.loads(cargo("metadata", "--format-version=1"))["packages"]}
    licences = {name: crates[name]["license"] or "no licence" for name in sorted(linked)}
    listing = {name: f"{name}: {licence}" for name, licence in licences.items()}
    if refused := [listing[name] for name, licence in licences.items() if not is_allowed(licence)]:
        sys.exit("\n".join(["Replace these crates, or review their licences and add them to ALLOWED:", *refused]))
    print(f"All {len(linked)} crates have an allowed licence.")
    if not args.output:
        return

    # The whole of a crate is searched, to find the notices of the C libraries that it carries.
    files = [(name, path) for name in licences for path in sorted(Path(crates[name]["manifest_path"]).parent.rglob("*"))]
    files += [("glibc", path) for path in GLIBC if args.target.endswith("linux-gnu")]
    holders: dict[str, list[str]] = defaultdict(list)
    for name, path in files:
        if name == "glibc" or (NOTICE.match(path.name) and path.is_file()):
            holders[path.read_text(encoding="utf-8", errors="replace")].append(name)
    notices = [f"{'=' * 79}\n{', '.join(names)}\n\n{text}" for text, names in holders.items()]
    args.output.write_text("\n".join([*listing.values(), "", *notices]), encoding="utf-8")


if __name__ == "__main__":
    main()
