#!/usr/bin/env python3
"""Fit src/model/fusion.json to forgeries replayed on the repositories in fit.tsv.

    bench/fit.py collect target/release/softid --clones 'clones/{owner}/{name}' --cases cases
    bench/fit.py fit --cases cases --output src/model/fusion.json
    bench/fit.py ablate --cases cases --fusion src/model/fusion.json

`collect` runs `softid evaluate --cases`. Needs numpy and scipy.
"""

import argparse
import csv
import json
import subprocess
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import rankdata

Array = NDArray[Any]
Json = dict[str, Any]

TRACKS = ("careless", "careful", "mimic", "graft")
# Each channel learns from the track on which it is forged.
CHANNELS = {"message": "careful", "code": "careful", "clock": "careless", "passage": "graft"}
# The channels that each kind of forger leaves in their own hand. The last kind is the pasted passage.
KINDS = np.array([[1, 1, 1, 0], [1, 1, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
# How much catching each track counts, against passing genuine commits at 1, and how much ranking it above them does.
TRACK_WEIGHTS = {"careless": 0.068, "careful": 0.044, "mimic": 0.004, "graft": 0.001}
RANK_WEIGHTS = {"careless": 0.0, "careful": 0.25, "mimic": 0.15, "graft": 0.036}
PAIRS, RANK_SHARPNESS = 40_000, 3
# Too few attacks are public to fit their hypotheses, so these weights of the message, code, clock, passage,
# traits and stamps are a judgement. Each bias is fitted: by itself it flags its share of genuine commits.
ATTACKS = np.array([[0.6, 0.5, 0.9, 0.5, 1, 1], [0, 0, 0, 0.4, 1, 0.9]])
ATTACK_SHARES = np.array([0.0011, 0.0011])
HIDDEN, STEPS, BATCH = 16, 2500, 512
# With less weight decay, the first three learn to recognise the repositories.
DECAY = {"message": 0.002, "code": 0.004, "clock": 0.0006, "passage": 0.001}
# Genuine commits count this many times more, since it is their tail that sets the threshold.
CAUTION = 8
# Constants must hold for a model that is well behind, as in a long push or a cached CI job.
STALE = 250
COMMITS = 3000
# Each repository is also replayed as a team of one of these sizes that takes no outside commits.
CLOSED_TEAMS, CLOSED_WEIGHT = (1, 2, 1, 5), 0.2
CLOSED = ".closed-to-"
SUBSTANTIAL_LINES = 5
PASSAGES = 4


@dataclass
class Cases:
    repos: list[Array]  # the indices of each replay's cases
    team_size: Array  # 0 for an open project
    track: Array
    substantial: Array
    by_colleague: Array
    inputs: dict[str, Array]  # case, instance, input; NaN where there is no instance
    attack: Array  # the evidence of traits and of stamps
    comparable: Array  # for the message, the code and the clock
    traits: list[list[int]]


def collect(options: argparse.Namespace) -> None:
    def clone(repo: str) -> str:
        owner, name = repo.split("/")
        return str(options.clones.format(owner=owner, name=name))

    options.cases.mkdir(parents=True, exist_ok=True)
    with options.corpus.open() as corpus:
        for at, row in enumerate(csv.DictReader(corpus, delimiter="\t")):
            where = ["--repo", clone(row["repo"]), "--rev", row["tip"], "--stale", str(STALE), "--commits", str(COMMITS)]
            size = str(CLOSED_TEAMS[at % len(CLOSED_TEAMS)])
            for suffix, variant in (("", ["--foreign", clone(row["foreign"])]), (CLOSED + size, ["--closed-to", size])):
                cases = options.cases / f"{row['repo'].replace('/', '+')}{suffix}.jsonl"
                command = [options.softid, "evaluate", *where, *variant, "--cases", str(cases)]
                subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def read_cases(folder: Path) -> Cases:
    rows = [(path.stem, json.loads(line)) for path in sorted(folder.glob("*.jsonl")) for line in path.open()]
    measured = [row["measurements"] for _, row in rows]
    inputs = {}
    for name in CHANNELS:
        instances = [m["passages"] if name == "passage" else [m[name]] * bool(m[name]) for m in measured]
        width = len(next(found for found in instances if found)[0])
        inputs[name] = np.full((len(rows), PASSAGES if name == "passage" else 1, width), np.nan, np.float32)
        for at, found in enumerate(instances):
            if found:
                inputs[name][at, : len(found)] = found
    return Cases(
        repos=[np.array([at for at, _ in group]) for _, group in groupby(enumerate(rows), lambda row: row[1][0])],
        team_size=np.array([int(repo.partition(CLOSED)[2] or 0) for repo, _ in rows]),
        track=np.array([row["track"] for _, row in rows]),
        substantial=np.array([row["source_lines"] >= SUBSTANTIAL_LINES for _, row in rows]),
        by_colleague=np.array([row["by_colleague"] for _, row in rows]),
        inputs=inputs,
        attack=np.array([[m["firsts"], m["stamps"]] for m in measured]),
        comparable=np.array([m["comparable"] for m in measured]),
        traits=[row["traits"] for _, row in rows],
    )


def balanced(cases: Cases, track: str, usable: Array) -> Array:
    """Weights under which neither the repository nor a commit's being small says whether it is forged."""
    weights = np.zeros(len(cases.track))
    trust = np.where(cases.by_colleague, 0.02, 1.0) * usable
    for repo in cases.repos:
        for substantial, share in ((True, 0.75), (False, 0.25)):
            group = repo[cases.substantial[repo] == substantial]
            sides = [trust[group] * (cases.track[group] == side) for side in ("genuine", track)]
            size = min(side.sum() for side in sides)
            if size > 0:
                weights[group] = sum(side / side.sum() for side in sides) * share * size / (size + 100)
    weights[cases.team_size > 0] *= CLOSED_WEIGHT
    return np.asarray(weights / weights.sum())


def fit_channel(x: Array, forged: Array, weights: Array, decay: float) -> Json:
    """A network with one hidden layer and a direct path. A case's evidence is its strongest instance's."""
    rng = np.random.default_rng(0)
    weights = weights * np.where(forged, 1, CAUTION)
    mean, scale = np.nanmean(x, axis=(0, 1)), np.nanstd(x, axis=(0, 1)) + 1e-3
    absent = np.isnan(x[..., 0])
    x = np.concatenate([np.ones((*absent.shape, 1), np.float32), np.nan_to_num((x - mean) / scale)], axis=2)
    width = x.shape[2]
    parameters = [rng.normal(0, width**-0.5, (width, HIDDEN)), rng.normal(0, 0.1, HIDDEN), np.zeros(width)]
    first, second = ([np.zeros_like(p) for p in parameters] for _ in range(2))
    for step, batch in enumerate(rng.choice(len(x), (STEPS, BATCH), p=weights / weights.sum()), 1):
        inner, outer, direct = parameters
        flat = x[batch].reshape(-1, width)
        sums = flat @ inner
        damping = (1 + sums * sums) ** -0.5
        evidence = np.where(absent[batch], -1e9, ((sums * damping) @ outer + flat @ direct).reshape(BATCH, -1))
        top = np.arange(BATCH) * x.shape[1] + evidence.argmax(axis=1)
        error = (expit(evidence.max(axis=1) - np.log(CAUTION)) - forged[batch]) / BATCH
        flat, sums, damping = flat[top], sums[top], damping[top]
        gradients = [flat.T @ (error[:, None] * outer * damping**3), error @ (sums * damping), error @ flat]
        for p, g, m, v in zip(parameters, gradients, first, second, strict=True):
            g += decay * p
            m += 0.1 * (g - m)
            v += 0.01 * (g * g - v)
            p -= 0.01 * (1 - step / STEPS) * m / (np.sqrt(v / (1 - 0.99**step)) + 1e-8)

    def unscaled(w: Array) -> list[float]:
        return [float(f"{value:.4g}") for value in (w[0] - w[1:] @ (mean / scale), *(w[1:] / scale))]

    inner, outer, direct = parameters
    units = [unscaled(column) for column in inner.T]
    units = [[u[0], round(float(o), 4), *u[1:]] for u, o in zip(units, outer, strict=True) if abs(o) > 0.01]
    return {"units": units, "direct": unscaled(direct)}


def evidence_of(fusion: Json, cases: Cases) -> Array:
    """As src/judge/weighing.rs weighs them."""
    columns = []
    for name, x in cases.inputs.items():
        units, direct = np.array(fusion[name]["units"]).reshape(-1, x.shape[2] + 2), np.array(fusion[name]["direct"])
        sums = x @ units[:, 2:].T + units[:, 0]
        values = (sums / np.sqrt(1 + sums * sums)) @ units[:, 1] + x @ direct[1:] + direct[0]
        columns.append(np.nan_to_num(values, nan=-8 if name == "passage" else 0).max(axis=1))
    personal = np.column_stack(columns[:3])
    return np.column_stack([np.minimum(personal, personal * cases.comparable), columns[3]])


def pairs(cases: Cases, track: str) -> tuple[Array, Array]:
    """Random forgeries, each with a genuine commit of the same repository and size."""
    rng = np.random.default_rng(0)
    weights = balanced(cases, track, np.ones(len(cases.track), bool)) * (cases.track == track)
    forged = rng.choice(len(weights), PAIRS, p=weights / weights.sum())
    group = 2 * np.repeat(range(len(cases.repos)), [len(repo) for repo in cases.repos]) + cases.substantial
    genuine = np.zeros_like(forged)
    for key in np.unique(group[forged]):
        chosen = group[forged] == key
        genuine[chosen] = rng.choice(np.flatnonzero((group == key) & (cases.track == "genuine")), chosen.sum())
    return genuine, forged


def fit_kinds(cases: Cases, evidence: Array) -> list[Json]:
    """Minimises a logistic loss, which shapes the top of the ranking, plus a smooth AUC, which shapes the rest."""
    forged = cases.track != "genuine"
    everything = np.ones(len(forged), bool)
    weights = sum(balanced(cases, t, everything) * np.where(forged, w, 0.25) for t, w in TRACK_WEIGHTS.items())
    low, high = np.concatenate([pairs(cases, track) for track in RANK_WEIGHTS], axis=1)
    pair_weights = np.repeat(list(RANK_WEIGHTS.values()), PAIRS) / PAIRS

    def loss(flat: Array) -> tuple[float, Array]:
        odds = evidence @ (flat[4:].reshape(4, 4) * KINDS).T + flat[:4]
        total = np.logaddexp.reduce(odds, axis=1)
        swapped = expit(RANK_SHARPNESS * (total[low] - total[high]))
        pull = pair_weights * RANK_SHARPNESS * swapped * (1 - swapped)
        slope = weights * (expit(total) - forged) + np.bincount(low, pull, len(total)) - np.bincount(high, pull, len(total))
        error = slope[:, None] * np.exp(odds - total[:, None])
        gradient = np.concatenate([error.sum(axis=0), (error.T @ evidence * KINDS).ravel()])
        return 100 * float(weights @ (np.logaddexp(0, total) - forged * total) + pair_weights @ swapped), 100 * gradient

    best = minimize(loss, np.concatenate([np.full(4, -3.5), KINDS.ravel()]), jac=True, method="L-BFGS-B").x.round(4)
    return [{"bias": b, "weights": [*w, 0, 0]} for b, w in zip(best[:4], best[4:].reshape(4, 4), strict=True)]


def attack_signals(evidence: Array, attack: Array) -> Array:
    return np.concatenate([evidence[:, :3], evidence[:, 3:].clip(0), attack], axis=1)


def log_odds(fusion: Json, evidence: Array, attack: Array) -> Array:
    kinds = [kind["bias"] + evidence @ kind["weights"][:4] for kind in fusion["forgers"]]
    kinds += [kind["bias"] + attack_signals(evidence, attack) @ kind["weights"] for kind in fusion["attacks"]]
    return np.asarray(np.logaddexp.reduce(kinds, axis=0))


def fit(options: argparse.Namespace) -> None:
    cases = read_cases(options.cases)
    fusion: Json = {}
    for name, track in CHANNELS.items():
        weights = balanced(cases, track, ~np.isnan(cases.inputs[name][:, 0, 0]))
        used = weights > 0
        fusion[name] = fit_channel(cases.inputs[name][used], cases.track[used] == track, weights[used], DECAY[name])
    evidence = evidence_of(fusion, cases)
    fusion |= {"forgers": fit_kinds(cases, evidence), "attacks": []}
    genuine = [repo[cases.track[repo] == "genuine"] for repo in cases.repos if cases.team_size[repo[0]] == 0]

    substantial = [group[cases.substantial[group]] for group in genuine]

    def typical(values: Array, share: float, groups: list[Array] = genuine) -> float:
        return round(float(np.median([np.quantile(values[group], share) for group in groups])), 4)

    threshold = typical(log_odds(fusion, evidence, cases.attack), 0.99 + ATTACK_SHARES.sum(), substantial)
    attacks = attack_signals(evidence, cases.attack) @ ATTACKS.T
    # Without the two highest, so that one repository's routine does not set what is typical.
    ordinary = sorted(genuine, key=lambda group: float(np.quantile(attacks[group, 1], 0.99)))[:-2]
    limits = np.quantile(attacks[np.concatenate(ordinary)], 1 - ATTACK_SHARES, axis=0).diagonal()
    fusion["attacks"] = [{"bias": round(threshold - v, 4), "weights": list(w)} for v, w in zip(limits, ATTACKS, strict=True)]
    odds = log_odds(fusion, evidence, cases.attack)
    q90, q99 = typical(odds, 0.9), typical(odds, 0.99)
    slope = np.log(499 / 19) / (typical(odds, 0.998) - typical(odds, 0.95))
    margin = round(typical(odds, 0.99, substantial) - q99, 4)
    fusion["tail"] = {"q90": q90, "q99": q99, "margin": margin, "slope": round(slope, 4)}
    count = 1 + max(max(traits, default=0) for traits in cases.traits)
    has = np.array([np.bincount(np.array(traits, int), minlength=count) for traits in cases.traits])
    rates = np.sort([has[group].mean(axis=0) for group in genuine], axis=0)[:-2].mean(axis=0)
    fusion["trait_rates"] = [float(f"{rate + 1e-4:.3g}") for rate in rates]
    options.output.write_text("{\n" + ",\n".join(f'"{k}": {json.dumps(v)}' for k, v in fusion.items()) + "\n}\n")
    print("fitted |", figures(cases, odds))


def figures(cases: Cases, score: Array, team_size: int = 0) -> str:
    """For each track: AUC and the share caught at 1% false alarms, on substantial commits, as means over repositories."""
    counted = cases.substantial & ~cases.by_colleague & (cases.team_size == team_size)
    cells = []
    for track in TRACKS:
        found = []
        for group in (repo[counted[repo]] for repo in cases.repos):
            genuine, forged = (score[group[cases.track[group] == side]] for side in ("genuine", track))
            if min(len(genuine), len(forged)) >= 30:
                ranks = rankdata(np.concatenate([forged, genuine]))[: len(forged)]
                auc = (ranks.mean() - (len(forged) + 1) / 2) / len(genuine)
                found.append((auc, np.mean(forged > np.quantile(genuine, 0.99))))
        cells.append("{:.3f}, {:.0%}".format(*np.mean(found, axis=0)) if found else "")
    return " | ".join(cells)


def ablate(options: argparse.Namespace) -> None:
    cases, fusion = read_cases(options.cases), json.loads(options.fusion.read_text())
    evidence = evidence_of(fusion, cases)

    def fused(evidence: Array, attack: Array) -> str:
        return figures(cases, log_odds(fusion, evidence, attack))

    print("| signals |", " | ".join(TRACKS), "|\n|---|---|---|---|---|")
    print("| all |", fused(evidence, cases.attack), "|")
    for at, name in enumerate(CHANNELS):
        without = np.where(np.arange(4) == at, -8 if name == "passage" else 0, evidence)
        print(f"| without {name} |", fused(without, cases.attack), "|")
    print("| without traits and stamps |", fused(evidence, 0 * cases.attack), "|")
    for at, name in enumerate(CHANNELS):
        print(f"| {name} alone |", figures(cases, evidence[:, at]), "|")
    for size in sorted(set(CLOSED_TEAMS)):
        print(f"| all, closed to {size} |", figures(cases, log_odds(fusion, evidence, cases.attack), size), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    parsers = {command: commands.add_parser(command.__name__) for command in (collect, fit, ablate)}
    for command, subparser in parsers.items():
        subparser.add_argument("--cases", type=Path, required=True, help="a folder with one file per repository")
        subparser.set_defaults(run=command)
    parsers[collect].add_argument("softid")
    parsers[collect].add_argument("--clones", required=True, help="where the clones are")
    parsers[collect].add_argument("--corpus", type=Path, default=Path(__file__).with_name("fit.tsv"))
    parsers[fit].add_argument("--output", type=Path, required=True)
    parsers[ablate].add_argument("--fusion", type=Path, required=True)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
