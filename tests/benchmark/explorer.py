"""The parts of the benchmark that drive the explorer. They need tmux, and two need PyTorch."""

import fcntl
import json
import os
import pty
import random
import re
import select
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median
from typing import Any

from harness import Bench, output_of

ENVIRONMENT = {**os.environ, "LANG": "C.UTF-8", "TERM": "xterm-256color"}
TMUX = ("tmux", "-u", "-L", f"bwscope-benchmark-{os.getpid()}", "-f", "/dev/null")


class Explorer:
    """The explorer in tmux."""

    def __init__(self, folder: str) -> None:
        self.recording = Path(folder) / "events.jsonl"

    def screen(self) -> str:
        return output_of(*TMUX, "capture-pane", "-p")

    def press(self, *names: str) -> None:
        output_of(*TMUX, "send-keys", "--", *names)

    def wait_for(self, pattern: str) -> None:
        deadline = time.monotonic() + 30
        while not re.search(pattern, self.screen()):
            assert time.monotonic() < deadline, f"no '{pattern}' in:\n{self.screen()}"
            time.sleep(0.05)

    def proc(self, name: str) -> str:
        pid = output_of(*TMUX, "display", "-p", "#{pane_pid}").strip()
        return Path(f"/proc/{pid}/{name}").read_text(encoding="utf-8")

    def cpu_percent(self, seconds: float) -> float:
        def used() -> float:
            return sum(map(int, self.proc("stat").split()[13:15])) / os.sysconf("SC_CLK_TCK")

        before = used()
        time.sleep(seconds)
        return 100 * (used() - before) / seconds

    def resident_mib(self) -> float:
        return int(self.proc("statm").split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20

    def events(self, kind: str) -> list[Any]:
        lines = self.recording.read_text(encoding="utf-8").split("\n")[1:-1]
        return [event for event in map(json.loads, lines) if event["event"] == kind]


@contextmanager
def running(bench: Bench, size: str, *options: str, record: bool = True) -> Iterator[Explorer]:
    columns, rows = size.split("x")
    with tempfile.TemporaryDirectory() as folder:
        explorer = Explorer(folder)
        command = [bench.bwscope, "--gpu=0", "--pace=full", *options]
        command += [f"--record={explorer.recording}"] if record else []
        subprocess.run(
            [*TMUX, "new", "-d", "-x", columns, "-y", rows, *command], check=True, env=ENVIRONMENT
        )
        try:
            explorer.wait_for(r"D2D .*GB/s")
            yield explorer
        finally:
            output_of(*TMUX, "kill-server")
            time.sleep(0.5)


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


def gpu_mib() -> float:
    query = ("--query-gpu=memory.used", "--format=csv,noheader,nounits", "--id=0")
    return float(output_of("nvidia-smi", *query))


def keys(bench: Bench) -> None:
    """Time the explorer on a bare pty, so that no terminal's own delay is counted."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))

    def read_until(text: bytes, seconds: float) -> float:
        began, seen = time.monotonic(), b""
        while text not in seen and time.monotonic() - began < seconds:
            seen += os.read(ours, 65536) if select.select([ours], [], [], 0.01)[0] else b""
        return 1e3 * (time.monotonic() - began)

    with tempfile.TemporaryDirectory() as folder:
        explorer = Explorer(folder)
        command = [bench.bwscope, "--gpu=0", "--pace=full", f"--record={explorer.recording}"]
        began = time.monotonic()
        with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=ENVIRONMENT):
            read_until(b"Doctor", 5)
            first_frame_ms = 1e3 * (time.monotonic() - began)
            read_until(b"GB/s", 30)
            redraws = []
            for key, sign in [(b"?", b"Keys"), (b"?", b"D2H"), (b"-", b"32"), (b"+", b"64")] * 6:
                read_until(b"never", 0.23)
                os.write(ours, key)
                redraws += [read_until(sign, 1)] if sign == b"Keys" else []
            read_until(b"never", 0.3)
            os.write(ours, b"q")
            read_until(b"\x1b[?1049l", 2)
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


def cost(bench: Bench) -> None:
    without = gpu_mib()
    with running(bench, "200x50", record=False) as explorer:
        time.sleep(1)
        bench.at_most("CPU at 200x50, of one core", explorer.cpu_percent(6), 12, "%")
        bench.at_most("GPU memory, with the context", gpu_mib() - without, 640, " MiB")
        explorer.press("Space")
        time.sleep(0.6)
        bench.at_most("CPU when paused, of one core", explorer.cpu_percent(6), 1, "%")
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
    return sum(line[77] == "#" for line in screen.splitlines()[14:21])


def shown_rate(screen: str, direction: str) -> float:
    return float(re.findall(direction + r" .*? ([\d.]+) GB/s", screen)[0])


def outside(bench: Bench) -> None:
    with running(bench, "80x24", "--graph=ascii") as explorer, pytorch_job() as job:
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
        since = explorer.events("settings")[-1]["t_ns"]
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


def gentle(bench: Bench) -> None:
    with pytorch_job() as job:
        for work in ("multiply", "upload"):
            losses = []
            for _ in range(bench.rounds):
                # The job never rests, so that the GPU's clocks stay as they are.
                order(job, work, 0.7)
                order(job, work, 1.7)
                _, alone = answer(job), answer(job)
                order(job, work, 1)
                order(job, work, 1.7)
                with subprocess.Popen(
                    [bench.bwscope, "record", "--gpu=0", "--pace=gentle", "-"],
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                ) as beside:
                    _, shared = answer(job), answer(job)
                    beside.terminate()
                losses.append(100 * (1 - shared / alone))
            spread = f"{min(losses):.2f} to {max(losses):.2f}%"
            bench.at_most(
                f"What a PyTorch job ({work}) loses to gentle pace ({spread})",
                median(losses),
                1,
                "%",
            )


def suspend(bench: Bench) -> None:
    """Stop the explorer for a minute on a bare pty, since tmux would wake it at once."""
    ours, theirs = pty.openpty()

    def read_for(seconds: float) -> bytes:
        end, seen = time.monotonic() + seconds, b""
        while time.monotonic() < end:
            seen += os.read(ours, 65536) if select.select([ours], [], [], 0.05)[0] else b""
        return seen

    with tempfile.TemporaryDirectory() as folder:
        explorer = Explorer(folder)
        command = [bench.bwscope, "--gpu=0", "--pace=full", f"--record={explorer.recording}"]
        with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=ENVIRONMENT) as process:
            read_for(3)
            process.send_signal(signal.SIGSTOP)
            read_for(60)
            process.send_signal(signal.SIGCONT)
            drawn = read_for(3)
            os.write(ours, b"q")
            read_for(1)
        resumed = max(event["t_ns"] for event in explorer.events("tick") if event["gap"])
        shares = []
        for way in ("h2d", "d2h", "d2d"):
            own = [event for event in explorer.events("sample") if event["direction"] == way]
            usual = median(e["bytes"] / e["elapsed_ns"] for e in own if e["t_ns"] < resumed)
            shares += [e["bytes"] / e["elapsed_ns"] / usual for e in own if e["t_ns"] >= resumed]
    bench.row(
        f"The slowest of {len(shares)} samples after a stop of a minute, against those before",
        f"{min(shares):.3f}",
        "at least 0.85, where a dip is drawn",
        min(shares) >= 0.85 and b"fell" not in drawn and process.returncode == 0,
    )


def idle(bench: Bench) -> None:
    with running(bench, "100x30") as explorer:
        lines = set()
        for _ in range(60):
            time.sleep(5)
            lines |= set(re.findall(r"\w2\w (?:fell|rose) .*?\.", explorer.screen()))
        bench.row(
            "Shifts reported in five idle minutes", "; ".join(lines) or "none", "none", not lines
        )


def soak(bench: Bench) -> None:
    """Change settings at random for eight minutes, coming back to the defaults to be weighed."""
    chance = random.Random(1)
    cycles = {"m": 5, "d": 5, "l": 7, "p": 3, "e": 3}
    weights = []
    with running(bench, "200x50") as explorer:
        for lap_end in [time.monotonic() + 60 * lap for lap in range(1, 9)]:
            names = []
            for key in chance.sample([*cycles, *"23456"], len(cycles) + 5):
                names += [key] * cycles[key] if key in cycles else [key, "1"]
            pauses = [chance.uniform(0.05, 1) for _ in names]
            scale = (lap_end - 6 - time.monotonic()) / sum(pauses)
            for name, pause in zip(names, pauses):
                explorer.press(name)
                time.sleep(pause * scale)
            for name in "+++----+":
                explorer.press(name)
                time.sleep(0.4)
            explorer.wait_for(r"pinned .* 64 MiB .* all .* dma .* no load .* full")
            time.sleep(max(lap_end - time.monotonic(), 2))
            weights.append((explorer.resident_mib(), gpu_mib()))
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
