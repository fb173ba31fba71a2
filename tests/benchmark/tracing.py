"""The parts of the benchmark that trace programs. They need nvcc, PyTorch, JAX and CuPy."""

import json
import os
import re
import shlex
import shutil
import signal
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


def trace(bench: Bench, *command: str, options: tuple[str, ...] = ()) -> tuple[Any, str]:
    """Give the report and what the program printed."""
    with tempfile.NamedTemporaryFile(dir=bench.keep, suffix=".json", delete=not bench.keep) as file:
        options += ("--format=json", f"--output={file.name}")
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


def expect_finding(bench: Bench, what: str, report: Any, wanted: str) -> None:
    found = [finding["id"] for finding in report["findings"]]
    right = found[:1] == [wanted]
    bench.row(f"Finding: {what}", f"{', '.join(found)}: {report['verdict']}", wanted, right)


def findings(bench: Bench) -> None:
    (slow, slow_said), (_, mended_said) = trace(bench, *EXAMPLE), trace(bench, *EXAMPLE, "--mended")
    expect_finding(bench, "a pageable loader", slow, "pageable-copies")
    real = 100 * (1 - float(mended_said.split()[-4]) / float(slow_said.split()[-4]))
    stated = slow["findings"][0]["gain_percent"]
    what = f"Its stated gain of {stated:.1f}% against the real one of {real:.1f}%"
    bench.at_most(what, abs(stated - real), 10, " points")
    expect_finding(bench, "400 tiny copies", trace(bench, *TRACED, "tiny")[0], "small-copies")
    expect_finding(bench, "a wait", trace(bench, *TRACED, "starved")[0], "waits")
    expect_finding(bench, "GPU-bound", trace(bench, *TRACED, "healthy")[0], "copies-fine")


def under_profiler(*command: str) -> Any:
    """Give the program's figures, or None. Writing the profile takes long, so it is cut short."""
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/printed", "wb") as file:
        process = subprocess.Popen(command, cwd=folder, stdout=file, start_new_session=True)
        deadline, found = time.monotonic() + 30, None
        while not found and time.monotonic() < deadline:
            time.sleep(0.1)
            found = re.search(rb"\{.*\}", Path(file.name).read_bytes())
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    return json.loads(found[0]) if found else None


def cost(bench: Bench) -> None:
    plain, traced = alternate(
        bench.rounds,
        lambda: json.loads(output_of(*TRACED, "paces")),
        lambda: json.loads(trace(bench, *TRACED, "paces")[1]),
    )
    peers = {
        "CUPTI doing nothing": under_profiler(*TRACED, "subscribed"),
        "torch.profiler": under_profiler(*TRACED, "profiled"),
    }
    if nsys := shutil.which("nsys"):
        options = ("--trace=cuda", "--sample=none", "--cpuctxsw=none")
        peers["Nsight Systems"] = under_profiler(nsys, "profile", *options, *TRACED, "peer")
    for peer in [peer for peer, paces in peers.items() if not paces]:
        bench.row(f"Cost of {peer}", "none within 30 s", "a figure", False)
        del peers[peer]
    limits = {"training": 2, "tiny kernels": 15, "tiny copies": 15, "graph replay": 20}
    for name, most in limits.items():
        theirs = {peer: 100 * (1 - paces[name] / plain[name]) for peer, paces in peers.items()}
        limit = min(most, theirs.get("Nsight Systems", 100) / 2) if "tiny" in name else most
        beside = ", ".join(f"{peer}: {percent:.0f}%" for peer, percent in theirs.items())
        ours = 100 * (1 - traced[name] / plain[name])
        bench.at_most(f"Trace's cost to {name} ({beside})", ours, round(limit, 1), "%")


def weigh(bench: Bench, work: str, seconds: int) -> None:
    with tempfile.NamedTemporaryFile(dir=bench.keep, suffix=".jsonl", delete=not bench.keep) as own:
        options = (f"--record={own.name}", "--overwrite")
        report, printed = trace(bench, *TRACED, "memory", work, str(seconds), options=options)
        kb_per_s = Path(own.name).stat().st_size / 1e3 / seconds
    memory = json.loads(printed)
    bench.at_most("The injection library's memory", memory["library"], 32, " MiB")
    during = f"in the second half of {seconds} s of {work}"
    bench.at_most(f"The rest of the program's growth {during}", memory["program"], 1, " MiB")
    bench.at_most("The growth of the GPU's memory meanwhile", memory["gpu"], 1, " MiB")
    bench.at_most("bwscope's own growth meanwhile", memory["bwscope"], 1, " MiB")
    bench.at_most("The recording", kb_per_s, 20, " kB/s")
    bench.at_most("Records that were dropped", report["trace"]["dropped"], 0, "")


def memory(bench: Bench) -> None:
    mixes = ("graph replay and default copies", "graph replay and tiny kernels")
    for work in ("tiny copies", "tiny kernels", "graph replay", *mixes):
        weigh(bench, work, 24)


def soak(bench: Bench) -> None:
    weigh(bench, "graph replay", 600)


def delay(bench: Bench) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.mkfifo(f"{folder}/orders")
        line = shlex.join([bench.bwscope, "trace", "--", *TRACED, "probes", f"{folder}/orders"])
        subprocess.run([*TMUX, "new", "-d", "-x120", "-y70", line], check=True, env=ENVIRONMENT)
        explorer, delays_ms = InTmux(folder), []
        with open(f"{folder}/orders", "w", encoding="utf-8", buffering=1) as orders:
            for number in range(1, 9):
                began = time.monotonic()
                print(number - 1, file=orders)
                while f"probe.py:{number} " not in explorer.screen():
                    assert time.monotonic() - began < 30, explorer.screen()
                delays_ms.append(1e3 * (time.monotonic() - began))
                time.sleep(0.237)
        subprocess.run([*TMUX, "kill-server"], check=False, capture_output=True)
    bench.at_most("A copy reaches the screen, the longest of 7", max(delays_ms[1:]), 300, " ms")
