"""The part of the benchmark that needs no GPU: ten times the input in ten times the time."""

import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import Bench, Figures, alternate, output_of

Command = list[str]


def recording(bench: Bench, folder: Path, times: int, command: str) -> Command:
    path = folder / f"{times}.jsonl"
    if not path.exists():
        output_of(bench.bwscope, "record", "--demo=gen4", f"--duration={times}m", str(path))
    return [command, str(path)]


def paste(bench: Bench, folder: Path, times: int, command: str) -> Command:
    path = folder / f"{times}.txt"
    sizes = ("--mode=range", "--start=1M", "--increment=100K", f"--end={924 + 20000 * times}K")
    path.write_text(output_of(bench.bwscope, "bandwidthTest", "--demo=gen4", *sizes))
    return [command, str(path), str(path)]


def fleet(bench: Bench, folder: Path, times: int) -> Command:
    path = folder / "node.json"
    path.write_text(output_of(bench.bwscope, "measure", "--demo=shared-uplink", "--format=json"))
    return ["doctor", *[str(path)] * 100 * times]


def machine(_bench: Bench, folder: Path, times: int) -> Command:
    path = folder / f"{times}.ini"
    path.write_text(f"[machine]\ngpus = {6 * times}\n")
    return ["measure", f"--demo={path}"]


CASES: dict[str, Callable[[Bench, Path, int], Command]] = {
    "`replay` of 10 minutes, and of 1": partial(recording, command="replay"),
    "`doctor` on those recordings": partial(recording, command="doctor"),
    "`doctor` on pastes of 6000 rates, and of 600": partial(paste, command="doctor"),
    "`compare` on those pastes": partial(paste, command="compare"),
    "`doctor` on 1000 reports of eight GPUs, and on 100": fleet,
    "`measure` on 60 simulated GPUs, and on 6": machine,
}


def scale(bench: Bench) -> None:
    def run(command: Command) -> Figures:
        subprocess.run([bench.bwscope, *command], check=True, stdout=subprocess.DEVNULL)
        return {}

    with tempfile.TemporaryDirectory() as folder:
        for what, prepare in CASES.items():
            runs = [partial(run, prepare(bench, Path(folder), times)) for times in (10, 1)]
            large, usual = (figures["seconds"] for figures in alternate(bench.rounds, *runs))
            figure = f"{1e3 * large:.0f} / {1e3 * usual:.1f} ms = {large / usual:.1f}"
            bench.row(what, figure, "at most 10", large <= 10 * usual)
