"""The explorer of bwscope.exe, on the stand-in for a console."""

import contextlib
import os
import re
import select
import subprocess
import time
from pathlib import Path

from wine import BUILD, environment, install_standins, main, run

AS_FOUND = "console: input 1f7 output 3 page 437"
SEQUENCE = re.compile(r"\x1b\[([?\d;]*)([A-Za-z])|([^\x1b])", re.S)


class Console:
    def __init__(self, words, variables):
        pipe = subprocess.PIPE
        command = ["wine", str(BUILD / "tests/windows/piped.exe"), *words]
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment(**variables), bufsize=0
        )
        self.written = self.errors = b""

    def type(self, keys):
        self.process.stdin.write(keys)

    def screen(self):
        """Give the cells as the painter has left them. It only moves the cursor and writes."""
        rows, x, y = {}, 0, 0
        for arguments, command, character in SEQUENCE.findall(self.written.decode(errors="ignore")):
            if command == "H":
                y, x = (int(number) - 1 for number in (arguments or "1;1").split(";"))
            elif character:
                rows.setdefault(y, {})[x] = character
                x += 1
        return ["".join(rows[y][x] for x in sorted(rows[y])) for y in sorted(rows)]

    def wait_for(self, wanted):
        deadline = time.monotonic() + 60
        streams = [self.process.stdout, self.process.stderr]
        while not wanted(self):
            assert time.monotonic() < deadline, "\n".join(self.screen()) + self.errors.decode()
            for stream in select.select(streams, [], [], 1)[0]:
                read = os.read(stream.fileno(), 1 << 20)
                self.written += read if stream is streams[0] else b""
                self.errors += read if stream is streams[1] else b""

    def shows(self, text):
        self.wait_for(lambda it: text in "\n".join(it.screen()))

    def ends(self, status):
        written, errors = self.process.communicate(timeout=60)
        self.written += written
        self.errors += errors
        assert self.process.returncode == status, self.errors
        assert re.findall("console: .*[0-9]", self.errors.decode())[-1] == AS_FOUND
        for mode in (b"1049", b"1000", b"1006", b"2004"):
            assert self.written.count(mode + b"h") == self.written.count(mode + b"l")


@contextlib.contextmanager
def console(*words, **variables):
    opened = Console(words, variables)
    try:
        yield opened
    finally:
        opened.process.kill()


def test_colour_keys_the_mouse_and_resizing():
    with console("--demo=windows", WT_SESSION="1") as it:
        it.shows("dwm.exe")
        it.wait_for(lambda it: re.search("[⠁-⣿]", "".join(it.screen())))
        assert b";38;2;" in it.written and b"input 298 output 7 page 65001" in it.errors
        it.type(b"m")
        it.shows("memory pageable")
        tabs = next(row for row in it.screen() if "Sizes" in row)
        it.type(bytes([0x81, tabs.index("Doctor"), it.screen().index(tabs)]))
        it.shows("Is this normal?")
        it.type(f"\x1b[<0;{tabs.index('Live') + 1};{it.screen().index(tabs) + 1}M".encode())
        it.shows("GPU → host")
        it.type(b"\x1bOP")
        it.shows("Ctrl-R")
        it.type(bytes([0x80, 140, 44]))
        it.wait_for(lambda it: len(it.screen()) == 44 and len(it.screen()[0]) == 140)
        it.type(b"\x03")
        it.ends(0)


def test_the_classic_console_gets_no_braille_and_no_colour_if_asked():
    with console("--demo", NO_COLOR="1") as it:
        it.shows("█")
        it.type(b"\x1a")
        it.shows("cannot suspend")
        it.type(b"q")
        it.ends(0)
        assert not re.search("[⠀-⣿╭]|;38;2;", it.written.decode())


def test_closing_the_window_finishes_the_recording():
    with console("--demo", "--record=kept.jsonl") as it:
        it.shows("GB/s")
        it.wait_for(lambda _: b'"sample"' in Path("kept.jsonl").read_bytes())
        it.type(b"\x82\x02")
        it.ends(0)
    read = run("events", "kept.jsonl")
    assert read.returncode == 0 and not read.stderr


def test_ctrl_c_ends_a_command_and_gives_the_console_back():
    with console("load", "host", "--demo") as it:
        it.wait_for(lambda it: b"Ctrl-C stops it" in it.errors)
        it.type(b"\x82\x00")
        it.ends(0)


def test_an_error_stays_readable_after_a_double_click():
    with console(STANDIN_ALONE="1", STANDIN_LEGACY="1") as it:
        it.wait_for(lambda it: b"Press a key" in it.errors)
        assert b"legacy console" in it.errors and it.process.poll() is None
        it.type(b"xx")
        it.ends(2)


install_standins()
main(globals())
