"""Tells how softid would run on more cores than the machine has, with the scheduler in bench/cores."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from speed_histories import git
from speed_timing import Cost, once

TOP = Path(__file__).resolve().parent.parent
BUILD = TOP / "target/simulated"


@cache
def build() -> Path:
    """From a copy of the source, since replacing a crate rewrites Cargo.lock."""
    source = BUILD / "source"
    shutil.rmtree(source, ignore_errors=True)
    for name in git(TOP, "ls-files").splitlines():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(TOP / name, source / name)
    options = ["--target-dir", str(BUILD), "--config", 'patch.crates-io.rayon-core.path="bench/cores"']
    subprocess.run(["cargo", "build", "--quiet", "--release", "--bin", "softid", *options], cwd=source, check=True)
    return BUILD / "release/softid"


def simulate(cores: int, *arguments: str | Path) -> tuple[Cost, Cost]:
    """The time on one core, and on `cores`. What the scheduler did not see, such as exiting, is taken to be serial."""
    run = once([build(), *arguments, "--threads", str(cores)])
    if not (times := re.search(r"nanoseconds: (\d+) recorded, (\d+) simulated, (\d+) simulating", run.stderr)):
        raise RuntimeError(f"the scheduler reported no times: {run.stderr[-500:]}")
    recorded, simulated, simulating = (int(time) / 1e9 for time in times.groups())
    return Cost(run.wall - simulating), Cost(run.wall - simulating - recorded + simulated)
