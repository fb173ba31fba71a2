"""The parts of the benchmark that drive the explorer. They need tmux, and two need PyTorch."""

import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median

from harness import Bench, gpu_mib
from terminals import OnPty, in_tmux


@contextmanager
def pytorch_job() -> Iterator[subprocess.Popen[str]]:
    job = Path(__file__).with_name("job.py")
    with subprocess.Popen(
        [sys.executable, job], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as process:
        answer(process)
        yield process


def order(job: subprocess.Popen[str], work: str, seconds: float) -> None:
    print(work, seconds, file=job.stdin)


def answer(job: subprocess.Popen[str]) -> float:
    assert job.stdout
    return float(job.stdout.readline())


def keys(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        explorer = OnPty(bench, folder)
        explorer.ms_until(b"Doctor")
        first_frame_ms = 1e3 * (time.monotonic() - explorer.began)
        explorer.ms_until(b"GB/s")
        redraws = []
        for place, key in enumerate([b"?", b"?", b"-", b"+"] * 6):
            explorer.read_for(0.23)
            explorer.type(key)
            redraws += [explorer.ms_until(b"Keys")] if place % 4 == 0 else []
        explorer.read_for(0.3)
        explorer.quit()
        samples = [event["t_ns"] for event in explorer.events("sample")]
        opened = next(e["t_ns"] for e in explorer.events("status") if e["state"] == "preparing")
        changes = [event["t_ns"] for event in explorer.events("settings")[1:]]
    restarts = [next(t for t in samples if t > change) - change for change in changes[:12]]
    bench.at_most("First frame", first_frame_ms, 50, " ms")
    bench.at_most("First sample, after the context exists", (samples[0] - opened) / 1e6, 150, " ms")
    bench.at_most("Key to redrawn screen at 200x50, median", median(redraws), 5, " ms")
    bench.at_most(
        "Key to first sample, the longest", max(restarts) / 1e6 + max(redraws), 200, " ms"
    )


def ranking(bench: Bench) -> None:
    with in_tmux(bench, "200x50") as explorer:
        began = time.monotonic()
        explorer.press("9")
        explorer.wait_for("Fastest")
        bench.at_most("Ranking's first full table", time.monotonic() - began, 3, " s")
        for keys_pressed, wait_s in ((["1", "s", "8G"], 2), (["s", "64M"], 1.5)):
            explorer.press(*keys_pressed, "Enter")
            time.sleep(wait_s)
        changed_ns = explorer.events("settings")[-1]["t_ns"]
        sampled_ns = next(e["t_ns"] for e in explorer.events("sample") if e["t_ns"] > changed_ns)
    what = "A new setting's first sample, while 8 GiB were being prepared"
    bench.at_most(what, (sampled_ns - changed_ns) / 1e9, 1, " s")


def cost(bench: Bench) -> None:
    with in_tmux(bench, "200x50", record=False) as explorer:
        time.sleep(1)
        bench.at_most("CPU at 200x50, of one core", explorer.cpu_percent(6), 10, "%")
        bench.at_most("GPU memory, with the context", gpu_mib(explorer.pid()), 640, " MiB")
        explorer.press("Space")
        time.sleep(0.6)
        bench.at_most("CPU when paused, of one core", explorer.cpu_percent(6), 1, "%")
    with tempfile.TemporaryDirectory() as folder:
        on_pty = OnPty(bench, folder)
        on_pty.read_for(3)
        kb_per_s = len(on_pty.read_for(6)) / 6e3
        on_pty.quit()
    bench.at_most("Bytes to the terminal at 200x50, in 24-bit colour", kb_per_s, 40, " kB/s")
    for size in ("64M", "256M"):
        counts = [
            row["samples"]
            for row in bench.report("measure", "--duration=1", f"--size={size}")["results"]
        ]
        bench.row(
            f"Samples a second at {size}, the direction with fewest",
            str(min(counts)),
            "at least 25",
            min(counts) >= 25,
        )


def d2d_height(screen: str) -> int:
    """Count the filled cells at the newest edge of the last graph, drawn in ASCII at 80x24."""
    return sum(line[77] == "#" for line in screen.splitlines()[13:18])


def shown_rate(screen: str, direction: str) -> float:
    return float(re.findall(direction + r" .*? ([\d.]+) GB/s", screen)[0])


def outside(bench: Bench) -> None:
    with in_tmux(bench, "80x24", "--graph=ascii", "--pace=full") as explorer, pytorch_job() as job:
        delays = []
        for _ in range(bench.rounds):
            time.sleep(0.7)
            idle_screen = explorer.screen()
            began = time.monotonic()
            order(job, "multiply", 0.6)
            while d2d_height(explorer.screen()) >= d2d_height(idle_screen) - 1:
                assert time.monotonic() - began < 5, explorer.screen()
            delays.append(1e3 * (time.monotonic() - began))
            answer(job)
        bench.at_most("A PyTorch job on the graph, the longest", max(delays), 250, " ms")

        order(job, "multiply", 5.5)
        shown = []
        for _ in range(10):
            time.sleep(0.25)
            shown.append(explorer.screen())
        loaded = {way: mean(shown_rate(s, way) for s in shown[4:]) for way in ("H2D", "D2D")}
        for way, rate in loaded.items():
            bench.row(
                f"{way} beside that job", f"{shown_rate(idle_screen, way):g} to {rate:.4g} GB/s"
            )
        explorer.press("d", "d", "d")
        answer(job)
        since = next(e["t_ns"] for e in explorer.events("settings") if e["directions"] == ["d2d"])
        alone = [e for e in explorer.events("sample") if 3e8 < e["t_ns"] - since < 2.3e9]
        truth = sum(e["bytes"] for e in alone[1:]) / (alone[-1]["t_ns"] - alone[0]["t_ns"])
        bench.ratio(
            "That D2D rate, GB/s against bytes over wall time", loaded["D2D"], truth, 0.9, 1.1
        )
        names = {p.get("name") for e in explorer.events("processes") for p in e["processes"]}
        bench.row(
            "That job is named",
            ", ".join(map(str, names)),
            "python",
            any("python" in str(name) for name in names),
        )


def suspend(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        explorer = OnPty(bench, folder)
        explorer.read_for(3)
        explorer.process.send_signal(signal.SIGSTOP)
        explorer.read_for(60)
        explorer.process.send_signal(signal.SIGCONT)
        drawn = explorer.read_for(3)
        explorer.quit()
        resumed = max(event["t_ns"] for event in explorer.events("tick") if event["gap"])
        before, after = [], []
        for way in ("h2d", "d2h", "d2d"):
            own = [event for event in explorer.events("sample") if event["direction"] == way]
            rates = [event["bytes"] / event["elapsed_ns"] for event in own]
            count = sum(event["t_ns"] < resumed for event in own)
            before += [min(rates[:count]) / median(rates[:count])]
            after += [min(rates[count : count + 5]) / median(rates[:count])]
    bench.row(
        "The slowest sample just after a stop of a minute; before it; both against the median",
        f"{min(after):.3f}; {min(before):.3f}",
        "no dip (0.85) that was not there before",
        min(after) >= min(0.85, *before) and b"fell" not in drawn,
    )


def idle(bench: Bench) -> None:
    with in_tmux(bench, "100x30") as explorer:
        lines = set()
        for _ in range(bench.idle_seconds):
            time.sleep(1)
            lines |= set(re.findall(r"\w2\w (?:fell|rose) [^│\n]*", explorer.screen()))
        lines |= {event["reason"] for event in explorer.events("pace") if event["pace"] != "full"}
        bench.row(
            f"Shifts and changes of pace in {bench.idle_seconds} idle seconds",
            "; ".join(lines) or "none",
            "none",
            not lines,
        )


def soak(bench: Bench) -> None:
    """Change settings at random for eight minutes, coming back to the defaults to be weighed."""
    chance = random.Random(1)
    cycles = {"m": 6, "d": 5, "l": 8, "p": 4, "e": 4}
    weights = []
    with in_tmux(bench, "200x50") as explorer:
        for lap_end in [time.monotonic() + 60 * lap for lap in range(1, 9)]:
            names = []
            for key in chance.sample([*cycles, *"23456789"], len(cycles) + 8):
                names += [key] * cycles[key] if key in cycles else [key, "1"]
            pauses = [chance.uniform(0.05, 1) for _ in names]
            scale = (lap_end - 6 - time.monotonic()) / sum(pauses)
            for name, pause in zip(names, pauses):
                explorer.press(name)
                time.sleep(pause * scale)
            for name in "+++----+":
                explorer.press(name)
                time.sleep(0.4)
            explorer.wait_for(r"pinned .* 64 MiB .* all .* dma .* none .* full")
            time.sleep(max(lap_end - time.monotonic(), 2))
            weights.append((explorer.resident_mib(), gpu_mib(explorer.pid())))
        dropped = max([event["dropped"] for event in explorer.events("tick")], default=0)
        failures = [e for e in explorer.events("status") if e["state"] == "failed"]
        samples = len(explorer.events("sample"))
    for name, series in zip(("host", "GPU"), zip(*weights)):
        figures = ", ".join(f"{mib:.0f}" for mib in series)
        bench.row(
            f"Soak: {name} memory",
            f"{figures} MiB",
            "flat",
            max(series[2:]) <= 1.05 * max(series[:2]),
        )
    bench.row(
        f"Soak: dropped of {samples} samples; failures",
        f"{dropped}; {len(failures)}",
        "0; 0",
        not dropped and not failures,
    )
