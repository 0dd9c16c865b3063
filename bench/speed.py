#!/usr/bin/env python3
"""Times each softid command as a whole process beside its peer, and prints one Markdown table.

The repositories are only read. A short command is repeated, and its median is given. Linux only.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import speed_histories as histories
from corpus_attribute import link_subset
from speed_cores import simulate
from speed_histories import back, count, git
from speed_timing import Cost, measure, median, once

ROWS = ("train", "ridge", "paper", "update", "audit", "scan", "push", "threads", "cores", "other", "scaling", "corpus")
BRIEF_ROWS = ("train", "ridge", "paper", "update", "audit", "scan", "threads", "cores")
HOOK_DEADLINE = 4.0
PUSHES = 7
THREAD_ROUNDS = 6
MANY_CORES = 32
GENERATED = {"commits": 3000, "members": 4, "files": 1}
CORPUS_AUTHORS = 50


def duration(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def row(work: str, on: str, cost: Cost, peer: tuple[str, Cost] | None = None, target: float | None = None) -> None:
    cells = [work, on, duration(cost.wall), "", "", "", "", "", ""]
    if cost.cpu:
        cells[3:5] = [duration(cost.cpu), f"{cost.megabytes:.0f} MB"]
    if peer:
        ratio = cost.wall / peer[1].wall
        cells[5:8] = [peer[0], duration(peer[1].wall), f"{ratio:.2f}"]
        cells[8] = f"{target:.2g}, {'met' if ratio <= target else '**missed**'}" if target else ""
    print("|", " | ".join(cells), "|", flush=True)


@dataclass
class Bench:
    softid: Path
    scratch: Path
    baseline: Path | None

    def time(self, *arguments: str | Path, before: Callable[[], object] = lambda: None) -> Cost:
        return measure([self.softid, *arguments], self.softid, before)

    def train(self, repo: Path, *arguments: str) -> Cost:
        """From nothing."""
        model = repo / "softid/model"
        return self.time("train", "--repo", repo, *arguments, before=lambda: model.unlink(missing_ok=True))

    def scaling(self) -> None:
        def costs(name: str, sizes: dict[str, int]) -> dict[str, Cost]:
            repo = histories.generate(self.scratch / f"generated-{name}", **sizes)
            return {"train": self.train(repo), "audit": self.time("audit", repo)}

        small = costs("small", GENERATED)
        for work, cost in small.items():
            row(f"`{work}`", "generated, {commits:,} commits, {members} members".format(**GENERATED), cost)
        for name, size in GENERATED.items():
            for work, cost in costs(name, GENERATED | {name: 10 * size}).items():
                row(f"`{work}`", f"generated, 10 times the {name}", cost, ("the small one", small[work]), 10)

    def corpus(self, data: Path) -> None:
        subset = self.scratch / "corpus"
        link_subset(data, subset, CORPUS_AUTHORS, None)
        known, asked = (len(list(subset.glob(f"{part}/*/*"))) for part in ("train", "dev"))
        for work in ("attribute", "check"):
            cost = self.time("corpus", work, "--known", subset / "train", subset / "dev")
            row(f"`corpus {work}`", f"{asked:,} files, {known:,} known", cost)
        row("`corpus evaluate`", f"{known:,} files", self.time("corpus", "evaluate", "--known", subset / "train"))


class History:
    """The rows of one repository. Its branch is set back, so that the model lacks its last 10 commits."""

    def __init__(self, bench: Bench, source: Path) -> None:
        self.bench, self.name = bench, Path(os.path.abspath(source)).name
        self.repo = histories.view(source, Path(tempfile.mkdtemp(dir=bench.scratch)) / "view.git")
        self.tip = git(self.repo, "rev-parse", "HEAD")
        git(self.repo, "update-ref", "HEAD", back(self.repo, self.tip, 10))
        self.model, self.findings = self.repo / "softid/model", self.repo.with_name("findings.jsonl")

    @cached_property
    def for_peers(self) -> Path:
        return histories.without_gaps(self.repo, self.repo.with_name("peers.git"))

    @cached_property
    def git_log(self) -> tuple[str, Cost]:
        return "`git log -p -U0 -M`", measure(["git", "-C", self.for_peers, "log", "-p", "-U0", "-M"])

    @cached_property
    def trained(self) -> tuple[str, Cost]:
        return "`train`", self.bench.train(self.repo)

    @cached_property
    def audited(self) -> tuple[str, Cost]:
        return "`audit`", self.bench.time("audit", self.repo, "--output", self.findings)

    def train(self) -> None:
        commits, peer, cost = count(self.repo, "HEAD"), self.git_log, self.trained[1]
        work = f"`train`, to a model of {self.model.stat().st_size / 1e6:.0f} MB"
        row(work, f"{self.name}, {commits:,} commits", cost, peer, 1 if commits >= 10_000 else None)

    def ridge(self) -> None:
        self.baseline("ridge")

    def paper(self) -> None:
        self.baseline("paper")

    def baseline(self, detector: str) -> None:
        if script := self.bench.baseline:
            files = ["--repo", str(self.for_peers), "--model", str(self.repo.with_name("baseline"))]
            peer = once([sys.executable, script, detector, "train", *files])
            row("`train`", self.name, self.trained[1], (f"scikit-learn, {detector}", peer), 1 / 3)

    def update(self) -> None:
        peer, copy = self.trained, self.repo.with_name("updated")

        def reset() -> None:
            shutil.copy(self.model, copy)
            with copy.open() as file:
                os.fsync(file)

        cost = self.bench.time("train", "--repo", self.repo, "--rev", self.tip, "--model", copy, before=reset)
        row(f"`train`, {count(self.repo, f'HEAD..{self.tip}')} new commits", self.name, cost, peer, 0.1)

    def audit(self) -> None:
        row("`audit`", self.name, self.audited[1], self.git_log, 3)

    def scan(self) -> None:
        _ = self.trained
        commit = git(self.repo, "rev-list", "--no-merges", "--max-count=1", f"HEAD..{self.tip}")
        peer = "`git show`", measure(["git", "-C", self.repo, "show", commit])
        for work in ("scan", "explain"):
            row(f"`{work}`, 1 new commit", self.name, self.bench.time(work, "--repo", self.repo, commit), peer, 5)
        commits = git(self.repo, "rev-list", "--no-merges", "HEAD").split()
        half = commits[len(commits) // 2]
        peer = "`git show`", measure(["git", "-C", self.repo, "show", half])
        model = Path(shutil.copy(self.model, self.repo.with_name("revisited")))
        command: list[str | Path] = ["scan", "--repo", self.repo, "--model", model, half]
        first = once([self.bench.softid, *command], self.bench.softid)
        if "Going back" in first.stderr:
            work = f"`scan`, the first skimmed commit, to a model of {model.stat().st_size / 1e6:.0f} MB"
            row(work, self.name, first, peer, 5)
        row("`scan`, 1 old commit", self.name, self.bench.time(*command), peer, 5)

    def push(self) -> None:
        softid, tips = self.bench.softid, [self.tip]
        for commits in [10] * PUSHES + [1000]:
            tips.insert(0, back(self.repo, tips[0], commits))
        plain = histories.server(self.repo, tips[0], self.repo.with_name("plain.git"))
        hooked = Path(shutil.copytree(plain, plain.with_name("hooked.git")))
        once([softid, "install", hooked])
        os.sync()

        def push(server: Path, number: int) -> Cost:
            command = ["git", "-C", str(self.repo), "push", str(server), f"{tips[number]}:refs/heads/main"]
            cost = once(command, softid if server == hooked and number <= 2 else None)
            if server == hooked:
                # Lets the learning start in the background, so that the next command waits for it.
                time.sleep(0.1)
                once([softid, "hook", "catch-up", "--repo", hooked])
                if " suspect, " not in cost.stderr:
                    raise RuntimeError(f"the hook did not judge the push: {cost.stderr[-500:]}")
            return cost

        pairs = [(push(plain, number), push(hooked, number)) for number in range(1, len(tips))]
        without, with_hooks = (median(costs) for costs in zip(*pairs[1:]))
        each = count(self.repo, f"{tips[1]}..{self.tip}") / PUSHES
        row(f"push of {each:.0f} commits", self.name, with_hooks, ("with no hooks", without), 2)
        work = f"push of {count(self.repo, f'{tips[0]}..{tips[1]}'):,} commits"
        row(work, self.name, pairs[0][1], ("the deadline", Cost(HOOK_DEADLINE)), 0.5)
        row("`log --all`, after those", self.name, self.bench.time("log", "--all", "--repo", hooked))

    def threads(self) -> None:
        """In turns, since the target is closer than the machine's speed drifts between two runs."""
        model = self.repo.with_name("threaded")

        def train(threads: str, turn: int) -> Cost:
            model.unlink(missing_ok=True)
            softid = self.bench.softid
            watch = None if turn else softid
            return once([softid, "train", "--repo", self.repo, "--model", model, "--threads", threads], watch)

        turns = [(train("1", turn), train("2", turn)) for turn in range(THREAD_ROUNDS)]
        one, two = (median(costs) for costs in zip(*turns))
        row("`train`, 2 threads", self.name, two, ("1 thread", one), 1 / 1.7)

    def cores(self) -> None:
        one, many = simulate(MANY_CORES, "audit", self.repo)
        row(f"`audit`, simulated on {MANY_CORES} cores", self.name, many, ("1 core", one))

    def other(self) -> None:
        trained, audited = self.trained, self.audited
        row("`evaluate`", self.name, self.bench.time("evaluate", "--repo", self.repo), trained)
        row("`report`, as HTML", self.name, self.bench.time("report", self.findings, "--format", "html"), audited)
        row("`team`", self.name, self.bench.time("team", "--repo", self.repo))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repos", nargs="*", type=Path, metavar="REPO", help="a repository for every row")
    only = ", ".join(BRIEF_ROWS)
    parser.add_argument("--brief", action="append", type=Path, default=[], metavar="REPO", help=f"one for {only} only")
    parser.add_argument("--rows", default=",".join(ROWS), help="which rows to time (default: %(default)s)")
    parser.add_argument("--skip", default="", metavar="ROWS", help="which of them to leave out")
    parser.add_argument("--softid", type=Path, default=Path("target/release/softid"))
    parser.add_argument("--baseline", type=Path, help="a script run as `SCRIPT paper|ridge train --repo R --model M`")
    parser.add_argument("--corpus", type=Path, help="a folder with train/ and dev/, as corpus_layout.py writes it")
    options = parser.parse_args()
    rows, skipped = (set(names.replace(",", " ").split()) for names in (options.rows, options.skip))
    if unknown := (rows | skipped) - set(ROWS):
        parser.error(f"there is no row {unknown.pop()}")
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    print("| work | on | time | CPU | memory | peer | its time | ratio | target |\n" + "|---" * 9 + "|", flush=True)
    failures = []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        bench = Bench(options.softid.resolve(), Path(scratch), options.baseline)

        def attempt(name: str, work: Callable[[], None]) -> None:
            try:
                if name in rows - skipped:
                    work()
            except (RuntimeError, OSError, subprocess.CalledProcessError) as error:
                failures.append(f"{name}: {error}")

        for source in options.repos + options.brief:
            history = History(bench, source)
            for name in ROWS[:-2] if source in options.repos else BRIEF_ROWS:
                attempt(name, getattr(history, name))
        attempt("scaling", bench.scaling)
        if options.corpus:
            attempt("corpus", lambda: bench.corpus(options.corpus))
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
