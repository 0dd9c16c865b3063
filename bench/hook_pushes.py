#!/usr/bin/env python3
"""Makes real pushes of a real history through the hooks, and prints what was flagged and what it cost."""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

CUT = 100
TIMED_COMMITS = 10
ROUNDS = 15
FORGERIES_PER_DONOR = 5


def git(repo: Path, *arguments: str, text: str | None = None, env: dict[str, str] | None = None) -> str:
    command = ["git", "-C", str(repo), *arguments]
    return subprocess.run(command, input=text, env=env, check=True, capture_output=True, text=True).stdout.strip()


def push(work: Path, server: Path, refspec: str) -> str:
    """Returns the hook's counts by verdict, or nothing if there is no hook."""
    command = ["git", "-C", str(work), "push", str(server), refspec]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return next((line.split("softid: ")[1].strip() for line in lines if " suspect, " in line), "")


def softid(program: Path, server: Path, *arguments: str) -> None:
    subprocess.run([program, *arguments, "--repo", server], check=True, capture_output=True)


def child_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_pushes(program: Path, work: Path, plain: Path, hooked: Path) -> None:
    times: dict[Path, list[tuple[float, float]]] = {plain: [], hooked: []}
    for _ in range(ROUNDS):
        for server, samples in times.items():
            copy = Path(shutil.copytree(server, server.with_name("timed.git")))
            os.sync()
            wall, cpu = time.perf_counter(), child_cpu()
            push(work, copy, f"HEAD~{CUT - TIMED_COMMITS}:refs/heads/main")
            samples.append((time.perf_counter() - wall, child_cpu() - cpu))
            if server == hooked:
                # Lets the background work start, so that the command below waits for it.
                time.sleep(0.2)
                softid(program, copy, "hook", "catch-up")
            shutil.rmtree(copy)
    for server, samples in times.items():
        wall, cpu = (1000 * statistics.median(column) for column in zip(*samples))
        print(f"push of {TIMED_COMMITS} commits, {server.stem}: median {wall:.0f} ms, {cpu:.0f} ms of CPU")


def forge(work: Path, donor: Path, commit: str, pattern: str) -> str:
    """Commits a file that the donor's commit added, with its message and clock, under the busiest member's name."""
    path = git(donor, "show", "--format=", "--name-only", "--diff-filter=A", commit, "--", pattern).splitlines()[0]
    blob = git(work, "hash-object", "-w", "--stdin", text=git(donor, "show", f"{commit}:{path}") + "\n")
    git(work, "read-tree", "HEAD")
    git(work, "update-index", "--add", "--cacheinfo", f"100644,{blob},extra_{Path(path).name}")
    name, email = statistics.mode(git(work, "log", "--format=%an%x09%ae").splitlines()).split("\t")
    date = git(work, "log", "-1", "--format=%cs") + git(donor, "log", "-1", "--format=%aI", commit)[len("yyyy-mm-dd") :]
    stamp = {"NAME": name, "EMAIL": email, "DATE": date}
    env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in stamp.items()}
    message = git(donor, "log", "-1", "--format=%B", commit)
    return git(work, "commit-tree", "-p", "HEAD", git(work, "write-tree"), text=message, env=os.environ | env)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=Path)
    parser.add_argument("donors", type=Path, nargs="*", help="repositories to take foreign files from")
    parser.add_argument("--files", default="*.go", help="which of the donors' files to take")
    parser.add_argument("--softid", type=Path, default=Path("target/release/softid"))
    args = parser.parse_args()
    program = args.softid.resolve()

    with tempfile.TemporaryDirectory() as folder:
        work, plain, hooked = (Path(folder, name) for name in ("work.git", "no hooks.git", "hooks.git"))
        git(Path(folder), "clone", "--bare", "--shared", str(args.repo.resolve()), str(work))
        git(Path(folder), "init", "--bare", "--initial-branch=main", str(plain))
        push(work, plain, f"HEAD~{CUT}:refs/heads/main")
        shutil.copytree(plain, hooked)
        softid(program, hooked, "install")
        time_pushes(program, work, plain, hooked)

        print("the remaining history:", push(work, hooked, "HEAD:refs/heads/main"))
        softid(program, hooked, "hook", "catch-up")
        counts = []
        for donor in args.donors:
            newest = f"--max-count={FORGERIES_PER_DONOR}"
            for commit in git(donor, "log", newest, "--format=%H", "--diff-filter=A", "--", args.files).split():
                counts.append(push(work, hooked, f"{forge(work, donor, commit, args.files)}:refs/heads/{commit}x"))
        print(f"foreign files under a member's name: {sum('1 suspect' in c for c in counts)} of {len(counts)} suspect")
        time.sleep(0.2)
        softid(program, hooked, "hook", "catch-up")


if __name__ == "__main__":
    main()
