"""The repositories that speed.py times: views of real ones, and generated ones of any size."""

import bisect
import random
import subprocess
from pathlib import Path

FILES = 400
FILE_LINES = 60
EDITED_LINES = 10


def git(repo: Path, *arguments: str | Path, text: str = "") -> str:
    command = ["git", "-C", repo, *arguments]
    return subprocess.run(command, input=text, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def empty(repo: Path) -> Path:
    git(repo.parent, "init", "--quiet", "--bare", "--initial-branch=main", repo)
    git(repo, "config", "receive.autogc", "false")
    return repo


def view(source: Path, repo: Path) -> Path:
    """A bare repository that borrows the objects of `source`, which is then never written to."""
    return borrow(source, empty(repo))


def borrow(source: Path, repo: Path) -> Path:
    objects = git(source, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (repo / "objects/info/alternates").write_text(objects + "\n")
    git(repo, "update-ref", "HEAD", git(source, "rev-parse", "HEAD"))
    return repo


def without_gaps(source: Path, repo: Path) -> Path:
    """A view in which git reads each file that the clone lacks as an empty one, where it would otherwise stop."""
    # Written first, since git would otherwise touch the source's copy.
    nothing = git(empty(repo), "hash-object", "-w", "--stdin")
    objects = git(borrow(source, repo), "rev-list", "--objects", "--no-object-names", "--missing=print", "HEAD").split()
    replacements = (f"create refs/replace/{name[1:]} {nothing}\n" for name in objects if name.startswith("?"))
    git(repo, "update-ref", "--stdin", text="".join(replacements))
    return repo


def server(source: Path, tip: str, repo: Path) -> Path:
    """A bare repository that holds the history of `tip` and nothing newer."""
    pack = empty(repo) / "objects/pack/pack"
    git(
        source, "pack-objects", "--quiet", "--revs", "--delta-base-offset", "--missing=allow-any", pack, text=tip + "\n"
    )
    git(repo, "update-ref", "HEAD", tip)
    return repo


def count(repo: Path, revisions: str) -> int:
    return int(git(repo, "rev-list", "--count", revisions))


def back(repo: Path, tip: str, commits: int) -> str:
    """The nearest first-parent ancestor of `tip` that lacks at least this many of its commits."""
    line = git(repo, "rev-list", "--first-parent", f"--max-count={commits + 1}", tip).split()
    return line[min(len(line) - 1, bisect.bisect_left(line, commits, key=lambda old: count(repo, f"{old}..{tip}")))]


def generate(repo: Path, commits: int, members: int, files: int) -> Path:
    """A seeded history of random words, in which each commit rewrites some lines in each of `files` files."""
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(3, 9))) for _ in range(5000)]

    def line() -> str:
        return "    {} = {}({}, {});\n".format(*rng.choices(words, k=4))

    def data(text: str) -> str:
        return f"data {len(text)}\n{text}\n"

    texts = [[line() for _ in range(FILE_LINES)] for _ in range(FILES)]
    stream = []
    for number in range(commits):
        member = words[rng.randrange(members)]
        stream.append(
            f"commit refs/heads/main\ncommitter {member} <{member}@example.org> {10**9 + 7200 * number} +0000\n"
        )
        stream.append(data(" ".join(rng.choices(words, k=12))))
        for file in rng.sample(range(FILES), files):
            start = rng.randrange(FILE_LINES - EDITED_LINES)
            texts[file][start : start + EDITED_LINES] = [line() for _ in range(EDITED_LINES)]
            stream.append(f"M 644 inline part{file % 20}/file{file}.c\n{data(''.join(texts[file]))}")
    git(empty(repo), "-c", "pack.compression=1", "fast-import", "--quiet", text="".join(stream))
    return repo
