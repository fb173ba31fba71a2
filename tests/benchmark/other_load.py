"""The parts of the benchmark that run beside a real OpenGL program, or beside PyTorch.

The OpenGL program is given with --gl-load. It prints a line when it is ready, and ends with its
input. Each line of input sets its work: how many 4K layers it blends in a frame, whether it uploads
and reads back a frame (0 or 1 each), and its frames a second (0 for flat out, -1 for idle). Its
argument names a file, to which it adds a line for each frame that begins with its monotonic time.
"""

import json
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from multiprocessing import Process
from pathlib import Path
from typing import Any

from explorer import answer, order, pytorch_job
from harness import Bench, alternate, output_of
from terminals import in_tmux

WORK = {
    "idle": "0 0 0 -1",
    "compositor": "4 0 0 60",
    "heavy compositor": "9 0 0 60",
    "game": "19 0 0 60",
    "streaming": "0 1 1 0",
}
HOLD_S = 3.5


@contextmanager
def opengl(bench: Bench, log: str = "/dev/null") -> Iterator[Callable[[str], None]]:
    """Give a function that sets the program's work."""
    assert bench.gl_load
    with subprocess.Popen(
        [bench.gl_load, log], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout
        process.stdout.readline()
        yield lambda work: print(work, file=process.stdin, flush=True)


def game(bench: Bench) -> None:
    if not bench.gl_load:
        return
    with opengl(bench) as draw:
        for name in ("compositor", "game"):
            draw(WORK[name])
            in_turn, alone = alternate(
                min(bench.rounds, 3),
                lambda: bench.rates("--duration=1.5"),
                lambda: bench.rates("--duration=1", "--direction=d2d"),
            )
            what = f"D2D beside a {name}: in turn against alone"
            bench.ratio(what, in_turn["d2d"], alone["d2d"], 0.85, 1.15)


def watch(bench: Bench) -> None:
    """Each run holds a whole number of bursts, and begins at a random point between two."""
    with pytorch_job() as job:
        for every_ms in (4, 100, 125, 375, 500, 1000):
            order(job, str(every_ms), 3.6)
            time.sleep(0.1 + 0.2 * random.random())
            seen = bench.rates("--pace=watch", "--duration=3")["h2d"]
            what = f"Watch pace against bytes over time, for a burst every {every_ms} ms"
            bench.ratio(what, seen, answer(job), 0.95, 1.15)


def mean_rate(samples: list[Any], direction: str, from_s: float, to_s: float) -> float:
    own = [s for s in samples if s["direction"] == direction and from_s < s["t_ns"] / 1e9 < to_s]
    return float(sum(s["bytes"] for s in own) / sum(s["elapsed_ns"] for s in own))


def judge_shifts(bench: Bench, recording: Path, changes_s: list[float]) -> None:
    """Compare the shifts that were reported with the samples' own means around each change."""
    events = [json.loads(line) for line in recording.read_text().splitlines()]
    samples = [event for event in events if event.get("event") == "sample"]
    listed = json.loads(output_of(bench.bwscope, "events", "--format=json", str(recording)))
    shifts = [event for event in listed["events"] if event["kind"] == "shift"]
    due, right, errors = 0, 0, [0.0]
    for at in changes_s:
        for direction in ("h2d", "d2h", "d2d"):
            before = mean_rate(samples, direction, at - HOLD_S + 0.5, at - 0.2)
            ratio = mean_rate(samples, direction, at + 0.5, at + HOLD_S - 0.2) / before
            told = [
                s for s in shifts if s["direction"] == direction and abs(s["t_ns"] / 1e9 - at) < 1
            ]
            error = [abs(s["after_gb_per_s"] / s["before_gb_per_s"] / ratio - 1) for s in told]
            good = len(told) == 1 and error[0] < 0.15 and told[0]["process"] is not None
            if good:
                shifts.remove(told[0])
                errors += error
            if abs(ratio - 1) >= 0.2:
                due, right = due + 1, right + good
    what = "Changes of a fifth or more that were told with their size and the program's name"
    figure = f"{right} of {due}; sizes within {100 * max(errors):.0f}%"
    bench.row(what, figure, "all", right == due)
    bench.row("Other shifts", "; ".join(s["text"] for s in shifts) or "none", "none", not shifts)


def shifts(bench: Bench) -> None:
    """Go through the kinds of work in a new random order each time."""
    if not bench.gl_load:
        return
    names = ["idle"]
    while len(names) < 15:
        names.append(random.choice([name for name in WORK if name != names[-1]]))
    changes_s, delays_s = [], []
    with opengl(bench) as draw, in_tmux(bench, "120x40", "--pace=full") as explorer:
        draw(WORK["idle"])
        time.sleep(HOLD_S + 1)
        ahead_s = explorer.clock_ahead_s()
        for _, name in pairwise(names):
            known = explorer.logged_shifts()
            began = time.monotonic()
            draw(WORK[name])
            changes_s.append(began - ahead_s)
            while time.monotonic() - began < HOLD_S - 0.2 and explorer.logged_shifts() <= known:
                time.sleep(0.03)
            delays_s += [time.monotonic() - began] if explorer.logged_shifts() - known else []
            time.sleep(max(began + HOLD_S - time.monotonic(), 0))
        time.sleep(0.6)
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(shutil.copy(explorer.recording, folder))
            copy.write_text(copy.read_text().rpartition("\n")[0] + "\n")
            bench.row("The order of work", ", ".join(names))
            judge_shifts(bench, copy, changes_s)
    what = f"At full pace, until the screen tells, the longest of {len(delays_s)}"
    bench.at_most(what, max(delays_s), 2, " s")


def stalls(bench: Bench) -> None:
    def d2d_stalls(*options: str) -> Any:
        return bench.report("stalls", "--direction=d2d", *options)["stalls"][0]

    for load in ("desktop", "game"):
        hertz = 1e9 / (d2d_stalls(f"--load={load}")["period_ns"] or float("inf"))
        bench.ratio(f"Stalls: the {load} load's frequency, Hz", hertz, 60, 0.99, 1.01)
    if not bench.gl_load:
        return
    with opengl(bench) as draw:
        alone = bench.rates("--direction=d2d", "--duration=0.5")["d2d"]
        # Beside D2D copies the program cannot draw four layers 144 times a second.
        for layers, fps in ((4, 30), (4, 60), (4, 90), (1, 144)):
            draw(f"{layers} 0 0 {fps}")
            seen = d2d_stalls()
            fall = 100 * (1 - bench.rates("--direction=d2d", "--duration=1.5")["d2d"] / alone)
            hertz = 1e9 / (seen["period_ns"] or float("inf"))
            bench.ratio(f"Stalls: OpenGL at {fps} frames a second", hertz, fps, 0.99, 1.01)
            what = f"Its {seen['stalled_percent']:.1f}% stalled, against D2D's fall of {fall:.1f}%"
            bench.at_most(what, abs(seen["stalled_percent"] - fall), 3, " points")


def copy_in_bursts(until_s: float) -> None:
    source, target = bytearray(b"x" * 2**27), bytearray(2**27)
    while time.monotonic() < until_s:
        time.sleep(1.5 - time.monotonic() % 1.5)
        while time.monotonic() % 1.5 < 0.2:
            part = slice(start := random.randrange(32) * 2**22, start + 2**22)
            memoryview(target)[part] = memoryview(source)[part]


def host_bursts(bench: Bench) -> None:
    copies = ("--memory=pageable", "--size=32M", "--direction=d2h")
    until_s = time.monotonic() + 17
    workers = [
        Process(target=copy_in_bursts, args=(until_s,)) for _ in range((os.cpu_count() or 2) - 1)
    ]
    for worker in workers:
        worker.start()
    time.sleep(1)
    seen = bench.report("latency", *copies, "--duration=5")["latency"][0]
    findings = bench.report("doctor", *copies)["findings"]
    for worker in workers:
        worker.terminate()
    every_ns = seen["slow_every_ns"]
    period = f"every {every_ns / 1e9:.2f} s" if every_ns else "no period found"
    figure = f"{seen['slow_cause']}, {period}"
    figure += f"; {seen['p50_ns'] / 1e6:.1f} to {seen['worst_ns'] / 1e6:.1f} ms"
    bench.row("Latency beside bursts on the host", figure, "host", seen["slow_cause"] == "host")
    titles = "; ".join(finding["title"] for finding in findings)
    bench.row("Doctor beside them", titles, "the host", "while the host is busy" in titles)


def idle_stalls(bench: Bench) -> None:
    with in_tmux(bench, "100x30") as explorer:
        explorer.press("8")
        periodic = 0
        for _ in range(3 * bench.idle_seconds):
            time.sleep(1 / 3)
            periodic += bool(re.search(r"stalled +(frames|time slices)", explorer.screen()))
        sweeps = explorer.events("sweep")
        kb_per_s = explorer.recording.stat().st_size / 1e3 / bench.idle_seconds
    count = sum(len(sweep["stalls"]) for sweep in sweeps)
    what = f"Screens with a period in {bench.idle_seconds} idle seconds"
    bench.row(f"{what} ({count} stalls in {len(sweeps)} sweeps)", str(periodic), "0", not periodic)
    bench.at_most("Their recording", kb_per_s, 50, " kB/s")
