"""Runs each benchmark in turn, and joins what they print into one page. `benches/run` builds them first."""

import argparse
import os
import platform
import re
import subprocess
import sys
import time
import tomllib
from importlib import metadata
from pathlib import Path

PEERS = Path(__file__).parent
TARGETS_HEAD = "| Target | Figure | Result |\n|---|---|---|\n"


def printed(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def run(name: str, *command: str | Path) -> str:
    print(f"Measuring {name}...", end=" ", file=sys.stderr, flush=True)
    # Otherwise the system would write out the build and the earlier logs during the measurement.
    os.sync()
    start = time.monotonic()
    output = printed(*command)
    print(f"{time.monotonic() - start:.0f} s", file=sys.stderr)
    return output


def cargo_bench(name: str) -> str:
    return run(name, "cargo", "bench", "--quiet", "--bench", name)


def other_bench(name: str) -> str:
    """These fail when they miss a target of their own, which must not cost the rest of the report."""
    try:
        output = cargo_bench(name)
    except subprocess.CalledProcessError as failure:
        output = f"{failure.stdout}FAILED with exit code {failure.returncode}: it missed a target, or could not run."
        print(output, file=sys.stderr)
    return f"## `cargo bench --bench {name}`\n\n```text\n{output}\n```"


def gate_targets(output: str) -> str:
    """A row for each verdict of `benches/gate.rs` on a rate."""
    verdicts = re.findall(r"(\d+) (stored|imported): (.+); the target of (.+) is (met|MISSED)", output)
    return "".join(
        f"\n| The gate, with {int(count):,} {state}: at least {target} | {figure} | {verdict} |"
        for count, state, figure, target, verdict in verdicts
    )


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", listing.read_text(encoding="utf-8")) if listing.exists() else None
    return model[1] if model else platform.machine()


def setting(countersign: Path) -> str:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    lock = tomllib.loads((PEERS / "dogwood/Cargo.lock").read_text(encoding="utf-8"))
    locked = {package["name"]: package["version"] for package in lock["package"]}
    commit = printed("git", "describe", "--always", "--dirty") if Path(".git").exists() else "an unknown commit"
    facts = {
        "Date": time.strftime("%Y-%m-%d", time.gmtime()),
        "Hardware": f"{processor()}, {cores} cores, {memory:.0f} GiB",
        "System": f"{platform.system()} {platform.machine()}, load average {os.getloadavg()[0]:.1f} at the start",
        "Countersign": f"{printed(countersign, '--version')} at {commit}, built by {printed('rustc', '--version')}",
        "DuckDB": f"{metadata.version('duckdb')}, from Python {platform.python_version()}",
        "Dogwood": ", ".join(f"{name} {locked[name]}" for name in ("dogwood-local-engine", "dogwood-language")),
    }
    return "| | |\n|---|---|\n" + "\n".join(f"| {name} | {fact} |" for name, fact in facts.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--countersign", "--dogwood", "--shop", "--out"):
        parser.add_argument(flag, type=Path, required=True)
    args = parser.parse_args()
    machine = setting(args.countersign)
    parts = [
        run("DuckDB", sys.executable, PEERS / "duckdb_race.py", args.countersign, args.shop),
        run("Dogwood", args.dogwood),
        cargo_bench("replay"),
    ]
    sections = [part.partition("## Targets")[0].strip() for part in parts]
    targets = TARGETS_HEAD + "\n".join(part.split(TARGETS_HEAD)[1] for part in parts)
    for name in ("audit", "gate", "mcp"):
        if any(Path("benches", source).exists() for source in (f"{name}.rs", f"{name}/main.rs")):
            sections.append(other_bench(name))
    targets += gate_targets("\n".join(sections))
    method = (
        "Written by `benches/run`. The contenders of a table take turns, and each figure is the median of several "
        "runs. Compare figures within a table, since the machine's speed drifts between them. 1 MB is 1,000,000 bytes."
    )
    page = ["# Benchmark", method, machine, "## Targets", targets, *sections]
    args.out.parent.mkdir(exist_ok=True)
    args.out.write_text("\n\n".join(page) + "\n", encoding="utf-8")
    print(f"{targets}\n\nWrote {args.out}.")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(f"{failure.stdout}\nerror: {' '.join(map(str, failure.cmd))} failed, so no report was written")
