"""Running the programs, and printing a row for each figure."""

import json
import random
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any

Figures = dict[str, float]


def output_of(*command: str) -> str:
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} gave {done.returncode}: {done.stderr[-2000:]}"
    return done.stdout


def gpu_mib(pid: int) -> float:
    """Give the GPU memory that a process holds."""
    query = ("--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits", "--id=0")
    held = dict(line.split(", ") for line in output_of("nvidia-smi", *query).splitlines())
    return float(held[str(pid)])


def timed(measure: Callable[[], Figures]) -> Figures:
    """Add how long a measurement took, as "seconds"."""
    began = time.monotonic()
    return {**measure(), "seconds": time.monotonic() - began}


def alternate(rounds: int, *measures: Callable[[], Figures]) -> list[Figures]:
    """Run the measurements in a new random order each round, and give each one's medians."""
    runs = []
    for _ in range(rounds):
        order = random.sample(range(len(measures)), len(measures))
        runs.append({i: timed(measures[i]) for i in order})
    return [
        {key: median(run[i][key] for run in runs) for key in runs[0][i]}
        for i in range(len(measures))
    ]


@dataclass
class Bench:
    bwscope: str
    nvbandwidth: str | None
    bandwidth_test: str | None
    stream: str | None
    gl_load: str | None
    windows: str | None
    keep: str | None
    rounds: int
    idle_seconds: int
    missed: int = 0

    def report(self, command: str, *options: str) -> Any:
        return json.loads(output_of(self.bwscope, command, "--gpu=0", "--format=json", *options))

    def rates(self, *options: str) -> Figures:
        """Give `measure`'s rates, by direction and by direction and memory."""
        figures = {}
        for row in self.report("measure", *options)["results"]:
            figures[row["direction"]] = row["gb_per_s"]
            figures[f"{row['direction']} {row['memory']}"] = row["gb_per_s"]
            figures[f"{row['direction']} {row['memory']} cores"] = row["cpu_cores"] or 0
        return figures

    def row(self, what: str, figure: str, target: str = "", met: bool | None = None) -> None:
        self.missed += met is False
        verdict = {None: "", True: "met", False: "MISSED"}[met]
        print(f"| {what} | {figure} | {target} | {verdict} |", flush=True)

    def ratio(self, what: str, ours: float, theirs: float, least: float, most: float = 0) -> None:
        ratio = ours / theirs
        self.row(
            what,
            f"{ours:.4g} / {theirs:.4g} = {ratio:.3f}",
            f"{least} to {most}" if most else f"at least {least}",
            least <= ratio <= (most or ratio),
        )

    def against_peer(
        self, what: str, ours: float, peer: float, control: float, within: float
    ) -> None:
        """The control is the peer again, which shows how far the machine drifts."""
        drift = control / peer
        margin = round(max(within, abs(drift - 1)), 3)
        what += f" (against itself: {drift:.3f})"
        self.ratio(what, ours, peer, round(1 - margin, 3), round(1 + margin, 3))

    def at_most(self, what: str, value: float, most: float, unit: str) -> None:
        self.row(what, f"{value:.3g}{unit}", f"at most {most}{unit}", value <= most)
