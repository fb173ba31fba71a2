"""Running the programs, and printing a row for each figure."""

import json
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


def timed(measure: Callable[[], Figures]) -> Figures:
    """Add how long a measurement took, as "seconds"."""
    began = time.monotonic()
    return {**measure(), "seconds": time.monotonic() - began}


def alternate(rounds: int, *measures: Callable[[], Figures]) -> list[Figures]:
    """Run the measurements in turn, and give the median of each one's figures."""
    runs = []
    for turn in range(rounds):
        # Every other round goes backwards, so that none always follows the same one.
        way = -1 if turn % 2 else 1
        runs.append([timed(measure) for measure in measures[::way]][::way])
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

    def at_most(self, what: str, value: float, most: float, unit: str) -> None:
        self.row(what, f"{value:.3g}{unit}", f"at most {most}{unit}", value <= most)
