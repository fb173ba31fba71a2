"""The commands of bwscope.exe print what the Linux build's do."""

import json
import re
import shutil
import subprocess
from itertools import zip_longest
from math import isclose
from pathlib import Path

from wine import EXE, LINUX, SOURCE, environment, main, report, run

TO_ASCII = str.maketrans("µ─├╰│◀", "u-++|<")


def words_of(output):
    text = output.decode().translate(TO_ASCII).replace("\\u00B5", "u")
    return re.sub(r'"unix_time_s": \d+|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d', "", text).split("\n")


def differ_by_rounding(*lines):
    """The two C libraries' logarithms differ in their last bit, which can show in a sixth digit."""
    parts = [re.split(r"(\d+\.?\d*(?:e\d+)?)", line) for line in lines]
    numbers = zip(parts[0][1::2], parts[1][1::2])
    return parts[0][::2] == parts[1][::2] and all(
        isclose(float(a), float(b), rel_tol=1e-5) for a, b in numbers
    )


def assert_alike(*words):
    ours = run(*words)
    plain = environment(LC_ALL="C", XDG_CONFIG_HOME="/nonexistent")
    theirs = subprocess.run([LINUX, *map(str, words)], capture_output=True, env=plain)
    assert ours.returncode == theirs.returncode, (words, ours.stderr)
    assert ours.stdout.isascii(), words
    for mine, other in ((ours.stdout, theirs.stdout), (ours.stderr, theirs.stderr)):
        for line, reference in zip_longest(words_of(mine), words_of(other), fillvalue=""):
            assert line == reference or differ_by_rounding(line, reference), words


def test_every_command():
    for command in ("measure", "sizes", "latency", "stalls", "overlap", "host", "peers", "doctor"):
        for form in ("table", "csv", "json"):
            assert_alike(command, "--demo", "--format", form)
    assert_alike("bandwidthTest", "--demo")
    assert_alike("--demo=windows", "--duration=12")
    assert_alike("replay", "--sample")
    assert_alike("--help")
    assert_alike("measure", "--size", "many")


def test_every_scenario_and_paste():
    for scenario in sorted((SOURCE / "scenarios").glob("*.ini")):
        assert_alike("doctor", f"--demo={scenario.stem}")
    for paste in sorted((SOURCE / "tests/doctor/pastes").iterdir()):
        assert_alike("doctor", paste)


def test_what_is_missing_is_said():
    assert b"preview" in run("--version").stdout
    traced = run("trace", "--", "python")
    assert traced.returncode == 2 and b"needs Linux or WSL2" in traced.stderr
    assert_alike("doctor", SOURCE / "samples/trace.jsonl")


def test_recordings_in_any_script_and_as_powershell_saves_them():
    name = "запись 記録.jsonl"
    assert run("record", name, "--demo=windows", "--duration=12").returncode == 0
    assert run("record", name, "--demo", "--duration=1").returncode == 2
    events = run("events", name).stdout
    assert b"dwm.exe" in events
    assert run("events", "-", given=Path(name).read_bytes()).stdout == events
    Path("wide.jsonl").write_bytes(Path(name).read_text().replace("\n", "\r\n").encode("utf-16"))
    assert run("events", "wide.jsonl").stdout == events
    assert len(report("doctor", "*.jsonl")["sources"]) == 2


def test_config_and_themes_are_under_appdata():
    told = subprocess.run(["wine", "cmd", "/c", "echo %APPDATA%"], capture_output=True, text=True)
    path = subprocess.run(["winepath", told.stdout.strip()], capture_output=True, text=True)
    folder = Path(path.stdout.strip(), "bwscope")
    (folder / "themes").mkdir(parents=True)
    try:
        (folder / "config.ini").write_bytes("size = 2M\r\ntheme = mine\r\n".encode("utf-16"))
        assert report("measure", "--demo")["results"][0]["size_bytes"] == 2**21
        assert run("--demo").returncode == 2
        (folder / "themes/mine.theme").write_text('theme[main_fg]="#d0d0d0"\r\n')
        assert run("--demo").returncode == 0
    finally:
        shutil.rmtree(folder)


def test_a_copy_named_bandwidthtest():
    shutil.copy(EXE, "bandwidthTest.exe")
    assert b"Result = PASS" in run("--demo", exe=Path.cwd() / "bandwidthTest.exe").stdout
    assert json.loads(run("measure", "--demo", "--format=json").stdout)["simulated"]


main(globals())
