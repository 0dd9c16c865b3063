"""Times whole processes: wall time, CPU time and peak anonymous memory. Linux only."""

import os
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

# softid is named by a Path, any other program by a str.
Command = Sequence[str | Path]
# A short command is repeated until it has run for this many seconds, or this many times.
ENOUGH_SECONDS = 2.0
ENOUGH_ROUNDS = 21


@dataclass
class Cost:
    wall: float
    cpu: float = 0.0
    megabytes: float = 0.0
    stderr: str = ""


def descendants(pid: int) -> Iterator[Path]:
    process = Path(f"/proc/{pid}")
    yield process
    for children in process.glob("task/*/children"):
        for child in children.read_text().split():
            yield from descendants(int(child))


def anonymous_megabytes(pid: int, program: Path) -> float:
    """Of the largest process at or under `pid` that runs `program`. Mapped files are left out."""
    kilobytes = [0]
    try:
        for process in descendants(pid):
            if (process / "exe").readlink() == program:
                lines = (process / "status").read_text().splitlines()
                kilobytes += [int(line.split()[1]) for line in lines if line.startswith("RssAnon")]
    except OSError:
        pass  # It has just ended.
    return max(kilobytes) * 1024 / 1e6


def once(command: Command, watch: Path | None = None) -> Cost:
    """Runs a command, and samples the memory of the program `watch` in it."""
    samples, ended = [0.0], threading.Event()
    with tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=stderr)

        def sample() -> None:
            while watch and not ended.wait(min(0.1, (time.perf_counter() - start) / 30)):
                samples.append(anonymous_megabytes(process.pid, watch))

        sampler = threading.Thread(target=sample)
        sampler.start()
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        ended.set()
        sampler.join()
        stderr.seek(0)
        said = stderr.read().decode(errors="replace")
    # softid exits 1 when it flags something, and 2 when it ran to the end but could not read some file.
    is_verdict = isinstance(command[0], Path) and (process.returncode == 1 or " suspect, " in said)
    if process.returncode != 0 and not is_verdict:
        raise RuntimeError(f"{' '.join(map(str, command))} failed with status {process.returncode}: {said[-500:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, max(samples), said)


def median(costs: Sequence[Cost]) -> Cost:
    """The first of several runs warms the caches and gives the memory; the others give the time."""
    timed = costs[1:] or costs
    wall, cpu = statistics.median(cost.wall for cost in timed), statistics.median(cost.cpu for cost in timed)
    return Cost(wall, cpu, costs[0].megabytes, costs[0].stderr)


def measure(command: Command, watch: Path | None = None, before: Callable[[], object] = lambda: None) -> Cost:
    costs: list[Cost] = []
    while sum(cost.wall for cost in costs) < ENOUGH_SECONDS and len(costs) < ENOUGH_ROUNDS:
        before()
        costs.append(once(command, None if costs else watch))
    return median(costs)
