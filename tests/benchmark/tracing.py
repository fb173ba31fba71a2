"""The parts of the benchmark that trace programs. They need nvcc, PyTorch, JAX and CuPy."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import Bench, alternate, output_of
from terminals import ENVIRONMENT, TMUX, InTmux

HERE = Path(__file__).resolve().parent
TRACED = (sys.executable, str(HERE / "traced.py"))
EXAMPLE = (sys.executable, str(HERE.parent.parent / "examples/train.py"), "--seconds=3")
MIB = 2**20


def trace(bench: Bench, *command: str) -> tuple[Any, str]:
    """Give the report and what the program printed."""
    with tempfile.NamedTemporaryFile(dir=bench.keep, suffix=".json", delete=not bench.keep) as file:
        options = ("--format=json", f"--output={file.name}")
        printed = output_of(bench.bwscope, "trace", *options, "--", *command)
        return json.loads(Path(file.name).read_text(encoding="utf-8")), printed


def expect_sites(bench: Bench, what: str, report: Any, *expected: tuple[Any, ...]) -> None:
    keys = ("direction", "memory", "copies", "bytes")
    sites = report["trace"]["sites"]
    found = [s for s in sites if tuple(s[key] for key in keys) in expected]
    figure = "; ".join(f"{s['site']} {s['direction']} {s['copies']}" for s in sites[:6])
    exact = len(found) == len(expected) and not report["trace"]["dropped"]
    bench.row(f"Counts and bytes: {what}", figure, "exact", exact if expected else None)


def counts(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        output_of("nvcc", "-O2", "-o", f"{folder}/traced", str(HERE / "traced.cu"))
        report, _ = trace(bench, f"{folder}/traced")
    expect_sites(
        bench,
        "C++",
        report,
        ("h2d", "pageable", 5000, 5000 * MIB),
        ("d2h", "pinned", 5000, 2500 * MIB),
        ("d2d", None, 5000, 5000 * 4096),
    )
    bench.at_most("Before the program starts", report["trace"]["began_ns"] / 1e9, 1, " s")
    torchrun = ("torchrun", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2")
    for what, times, command in (("PyTorch", 1, TRACED), ("torchrun", 2, (*torchrun, TRACED[1]))):
        expect_sites(
            bench,
            what,
            trace(bench, *command, "counts")[0],
            ("h2d", "pageable", 300 * times, 300 * 1024 * times),
            ("h2d", "pinned", 70 * times, 70 * 64 * MIB * times),
            ("d2h", "pageable", 70 * times, 70 * 64 * MIB * times),
        )
    for name in ("cupy", "jax"):
        expect_sites(bench, f"{name}, 50 each way", trace(bench, *TRACED, name)[0])


def expect_finding(bench: Bench, what: str, report: Any, wanted: str, idle: bool = False) -> None:
    found = [finding["id"] for finding in report["findings"]]
    right = found == [wanted] and ("sits idle" in report["verdict"]) == idle
    bench.row(f"Finding: {what}", f"{', '.join(found)}: {report['verdict']}", wanted, right)


def findings(bench: Bench) -> None:
    (slow, slow_said), (_, mended_said) = trace(bench, *EXAMPLE), trace(bench, *EXAMPLE, "--mended")
    expect_finding(bench, "a pageable loader", slow, "pageable-copies")
    worst = slow["trace"]["sites"][0]
    gained_ms = float(slow_said.split()[-4]) - float(mended_said.split()[-4])
    stated_ms = worst["gain_at_most_ns"] / worst["copies"] / 1e6
    bench.ratio("Its stated gain against the real one, ms a step", stated_ms, gained_ms, 1, 1.25)
    expect_finding(bench, "400 tiny copies", trace(bench, *TRACED, "tiny")[0], "small-copies")
    expect_finding(bench, "starved", trace(bench, *TRACED, "starved")[0], "copies-fine", idle=True)
    expect_finding(bench, "GPU-bound", trace(bench, *TRACED, "healthy")[0], "copies-fine")


def cost(bench: Bench) -> None:
    plain, traced = alternate(
        min(bench.rounds, 3),
        lambda: json.loads(output_of(*TRACED, "paces")),
        lambda: json.loads(trace(bench, *TRACED, "paces")[1]),
    )
    profiled = json.loads(output_of(*TRACED, "profiled"))
    limits = {"training": 1, "tiny kernels": 20, "tiny copies": 20, "graph replay": 15}
    for name, most in limits.items():
        theirs = 100 * (1 - profiled[name] / plain[name])
        what = f"Trace's cost to {name} (torch.profiler's: {theirs:.0f}%)"
        bench.at_most(what, 100 * (1 - traced[name] / plain[name]), most, "%")
    memory = json.loads(trace(bench, *TRACED, "memory")[1])
    bench.at_most("The injection library's memory", memory["library"], 16, " MiB")
    bench.at_most("The rest's growth in 12 s of tiny copies", memory["growth"], 1, " MiB")


def delay(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.mkfifo(f"{folder}/orders")
        line = shlex.join([bench.bwscope, "trace", "--", *TRACED, "probes"]) + f" <{folder}/orders"
        subprocess.run([*TMUX, "new", "-d", "-x120", "-y70", line], check=True, env=ENVIRONMENT)
        explorer, delays_ms = InTmux(folder), []
        with open(f"{folder}/orders", "w", encoding="utf-8", buffering=1) as orders:
            for number in range(1, 10):
                began = time.monotonic()
                print(number - 1, file=orders)
                while f"probe.py:{number} " not in explorer.screen():
                    assert time.monotonic() - began < 30, explorer.screen()
                delays_ms.append(1e3 * (time.monotonic() - began))
                time.sleep(0.237)
        subprocess.run([*TMUX, "kill-server"], check=False, capture_output=True)
    bench.at_most("A copy reaches the screen, the longest of 8", max(delays_ms[1:]), 300, " ms")
