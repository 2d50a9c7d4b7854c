"""Holds DuckDB's verdicts against Countersign's, then times the two in turn, and prints Markdown."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median
from typing import NamedTuple

SHARED = ("approval_missing", "approval_expired", "disputed", "in_flight", "already_paid", "outcome_unknown")
LOGS = {"uuids.jsonl": "UUIDs", "shop.jsonl": "ids that count up"}

# The verdict and its reasons, by the id of the request.
Verdicts = dict[str, tuple[str, frozenset[str]]]


class Cost(NamedTuple):
    """Times are in seconds."""

    wall: float
    cpu: float
    megabytes: float


def measure(command: list[str | Path], output: Path, exits: tuple[int, ...] = (0,)) -> Cost:
    """GNU time starts the command. A direct child would inherit this process's peak memory as its own."""
    gnu_time = shutil.which("gtime") or shutil.which("time") or sys.exit("error: GNU time is needed")
    usage = output.with_name("usage")
    with output.open("wb") as out:
        start = time.perf_counter()
        run = subprocess.run([gnu_time, "-q", "-f", "%U %S %M", "-o", usage, *command], stdout=out, check=False)
        wall = time.perf_counter() - start
    if run.returncode not in exits:
        sys.exit(f"error: {' '.join(map(str, command))} ended with exit code {run.returncode}")
    user, system, kibibytes = map(float, usage.read_text(encoding="utf-8").split())
    return Cost(wall, user + system, kibibytes * 1024 / 1e6)


def run_countersign(binary: Path, log: Path, verdicts: Path) -> Cost:
    # 1 says that the log holds a violation.
    return measure([binary, "replay", "--format", "json", log], verdicts, exits=(0, 1))


def run_duckdb(log: Path, verdicts: Path) -> tuple[Cost, Cost]:
    """The cost of the query alone, and of the whole process."""
    # Neither contender pays for freeing the last run's file.
    verdicts.unlink(missing_ok=True)
    printed, script = verdicts.with_name("times"), Path(__file__).with_name("duckdb_query.py")
    process = measure([sys.executable, script, log, verdicts], printed)
    return process._replace(**json.loads(printed.read_bytes())), process


def countersign_verdicts(path: Path) -> Verdicts:
    """As they would be with the shared checks alone."""
    verdicts: Verdicts = {}
    for record in map(json.loads, path.read_bytes().splitlines()):
        if record["type"] == "decision":
            reasons = frozenset(reason["reason"] for reason in record["reasons"]).intersection(SHARED)
            verdicts[record["observation"]] = (record["verdict"] if reasons else "allow", reasons)
    return verdicts


def duckdb_verdicts(path: Path) -> Verdicts:
    records = map(json.loads, path.read_bytes().splitlines())
    return {record["observation"]: (record["verdict"], frozenset(record["reasons"].split())) for record in records}


def agreement(ours: Verdicts, theirs: Verdicts) -> str:
    """A sentence on what agreed. It exits if anything differs, or if a kind of verdict never occurs."""
    if differing := sorted(key for key in ours.keys() | theirs.keys() if ours.get(key) != theirs.get(key)):
        first = differing[0]
        sys.exit(
            f"error: the verdicts differ on {len(differing):,} requests. "
            f"On {first}, Countersign gives {ours.get(first)} and DuckDB {theirs.get(first)}."
        )
    counts = Counter(kind for verdict, reasons in ours.values() for kind in reasons or [verdict])
    kinds = ("allow", *SHARED)
    if absent := [kind for kind in kinds if not counts[kind]]:
        sys.exit(f"error: the log has no {', '.join(absent)}, so the agreement shows too little")
    tally = ", ".join(f"{counts[kind]:,} `{kind}`" for kind in kinds)
    return f"On the shared checks, the two agree on the verdict and reasons of all {len(ours):,} requests: {tally}."


def show(ids: str, agreed: str, replay: Cost, query: Cost, process: Cost) -> list[str]:
    """Prints the costs, and returns the rows for the table of targets."""
    print(f"\n## Against DuckDB: {ids}\n")
    print(
        "DuckDB reads the shop log on all cores, with the column types given, and runs `benches/peers/checks.sql`: "
        "only the approval, expiry, dispute and retry checks. Countersign runs every rule, and reports every ticket "
        f"too. Both write JSON Lines to a file. {agreed}\n"
    )
    print("| | Wall | CPU | Peak memory of the process |\n|---|---|---|---|")
    rows = {"`replay --format json`": replay, "DuckDB, the query alone": query, "DuckDB, with Python": process}
    for name, cost in rows.items():
        print(f"| {name} | {cost.wall:.3f} s | {cost.cpu:.2f} s | {cost.megabytes:.0f} MB |")
    times = f"{replay.wall / query.wall:.2f} times: {replay.wall:.3f} s against {query.wall:.3f} s"
    memory = f"{replay.megabytes:.0f} MB against {process.megabytes:.0f} MB"
    targets = [
        ("Replay takes at most 0.8 times the wall time of DuckDB's query", times, replay.wall <= 0.8 * query.wall),
        ("The goal beyond that: half of DuckDB's time", times, replay.wall <= query.wall / 2),
        ("Replay takes no more memory than DuckDB", memory, replay.megabytes <= process.megabytes),
    ]
    return [f"| {target}, with {ids} | {figure} | {'met' if met else 'MISSED'} |" for target, figure, met in targets]


def race(binary: Path, log: Path, ids: str, runs: int) -> list[str]:
    with tempfile.TemporaryDirectory(dir=log.parent) as scratch:
        ours, theirs = Path(scratch, "countersign.jsonl"), Path(scratch, "duckdb.jsonl")

        def lap() -> tuple[Cost, Cost, Cost]:
            return run_countersign(binary, log, ours), *run_duckdb(log, theirs)

        lap()
        agreed = agreement(countersign_verdicts(ours), duckdb_verdicts(theirs))
        laps = [lap() for _ in range(runs)]
    return show(ids, agreed, *(Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*laps, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("countersign", type=Path, help="the release binary")
    parser.add_argument("shop", type=Path, help="the folder that `cargo bench --bench replay -- --write` filled")
    parser.add_argument("--runs", type=int, choices=range(1, 100), default=7, metavar="N")
    args = parser.parse_args()
    targets = [row for log, ids in LOGS.items() for row in race(args.countersign, args.shop / log, ids, args.runs)]
    print("\n## Targets\n\n| Target | Figure | Result |\n|---|---|---|", *targets, sep="\n")


if __name__ == "__main__":
    main()
