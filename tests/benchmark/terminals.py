"""Two ways of running the explorer."""

import fcntl
import json
import os
import pty
import re
import select
import shutil
import struct
import subprocess
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import Bench, output_of

ENVIRONMENT = {**os.environ, "LANG": "C.UTF-8", "TERM": "xterm-256color", "COLORTERM": "truecolor"}
TMUX = ("tmux", "-u", "-L", f"bwscope-benchmark-{os.getpid()}", "-f", "/dev/null")


class Recorded:
    """An explorer that records."""

    def __init__(self, folder: str) -> None:
        self.recording = Path(folder) / "events.jsonl"

    def events(self, kind: str) -> list[Any]:
        lines = self.recording.read_text(encoding="utf-8").split("\n")[1:-1]
        return [event for event in map(json.loads, lines) if event["event"] == kind]


class InTmux(Recorded):
    """One whose screen can be read."""

    def screen(self) -> str:
        return output_of(*TMUX, "capture-pane", "-p")

    def press(self, *names: str) -> None:
        output_of(*TMUX, "send-keys", "--", *names)

    def wait_for(self, pattern: str) -> None:
        deadline = time.monotonic() + 30
        while not re.search(pattern, self.screen()):
            assert time.monotonic() < deadline, f"no '{pattern}' in:\n{self.screen()}"
            time.sleep(0.05)

    def logged_shifts(self) -> set[str]:
        """Give the times of the shifts in the box of events."""
        return set(re.findall(r"(\d+:\d\d) [▼▲]", self.screen()))

    def clock_ahead_s(self) -> float:
        """Say how far the monotonic clock is ahead of the recording's."""
        gaps_s = []
        while self.recording.read_bytes().count(b"\n") < 3:
            time.sleep(0.01)
        for _ in range(20):
            newest_ns = json.loads(self.recording.read_bytes().rsplit(b"\n", 2)[1])["t_ns"]
            gaps_s.append(time.monotonic() - newest_ns / 1e9)
            time.sleep(0.03)
        return float(min(gaps_s))

    def pid(self) -> int:
        return int(output_of(*TMUX, "display", "-p", "#{pane_pid}"))

    def proc(self, name: str) -> str:
        return Path(f"/proc/{self.pid()}/{name}").read_text(encoding="utf-8")

    def cpu_percent(self, seconds: float) -> float:
        def used() -> float:
            return sum(map(int, self.proc("stat").split()[13:15])) / os.sysconf("SC_CLK_TCK")

        before = used()
        time.sleep(seconds)
        return 100 * (used() - before) / seconds

    def resident_mib(self) -> float:
        return int(self.proc("statm").split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


@contextmanager
def in_tmux(bench: Bench, size: str, *options: str, record: bool = True) -> Iterator[InTmux]:
    columns, rows = size.split("x")
    with tempfile.TemporaryDirectory() as folder:
        explorer = InTmux(folder)
        command = [bench.bwscope, "--gpu=0", *options]
        command += [f"--record={explorer.recording}"] if record else []
        subprocess.run(
            [*TMUX, "new", "-d", "-x", columns, "-y", rows, *command], check=True, env=ENVIRONMENT
        )
        try:
            explorer.wait_for(r"D2D .*GB/s")
            yield explorer
        finally:
            status = Path(f"/proc/{explorer.pid()}/stat")
            explorer.press("q")
            deadline = time.monotonic() + 5
            while status.exists() and time.monotonic() < deadline:
                time.sleep(0.05)
            subprocess.run([*TMUX, "kill-server"], check=False, capture_output=True)
            if bench.keep and record:
                shutil.copy(explorer.recording, f"{bench.keep}/{time.time():.0f}.jsonl")


class OnPty(Recorded):
    """One at 200x50 on a bare pty, where no terminal adds a delay or wakes it from a stop."""

    def __init__(self, bench: Bench, folder: str) -> None:
        super().__init__(folder)
        self.ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, 200, 0, 0))
        command = [bench.bwscope, "--gpu=0", f"--record={self.recording}"]
        self.began = time.monotonic()
        self.process = subprocess.Popen(command, stdin=theirs, stdout=theirs, env=ENVIRONMENT)

    def read_some(self) -> bytes:
        return os.read(self.ours, 65536) if select.select([self.ours], [], [], 0.01)[0] else b""

    def read_for(self, seconds: float) -> bytes:
        end, seen = time.monotonic() + seconds, b""
        while time.monotonic() < end:
            seen += self.read_some()
        return seen

    def ms_until(self, text: bytes) -> float:
        began, seen = time.monotonic(), b""
        while text not in seen:
            assert time.monotonic() - began < 30, f"no {text!r}"
            seen += self.read_some()
        return 1e3 * (time.monotonic() - began)

    def type(self, keys: bytes) -> None:
        os.write(self.ours, keys)

    def quit(self) -> None:
        self.type(b"q")
        self.ms_until(b"\x1b[?1049l")
        assert self.process.wait() == 0
