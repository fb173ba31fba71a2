"""bwscope.exe on stand-ins for the driver, PDH and the configuration manager."""

import contextlib
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from wine import EXE, environment, install_standins, main, report, run

SMALL = ("--size=128K",)


def test_rates_are_right_though_the_driver_holds_work_back():
    measured = report("measure", *SMALL, "--duration=1", STANDIN_BATCHES="50")
    assert measured["machine"]["windows"] and not measured["simulated"]
    for result, true in zip(measured["results"], (1, 1, 4), strict=True):
        assert abs(result["gb_per_s"] / true - 1) < 0.015, result
    stalls = report("stalls", STANDIN_BATCHES="600")["stalls"]
    assert [row["stalled_percent"] for row in stalls] == [0, 0, 0]


def test_every_kind_of_memory_that_there_is():
    results = report("measure", *SMALL, "--memory=all", "--direction=h2d")["results"]
    assert len(results) == 5 and all(result["gb_per_s"] > 0 for result in results), results
    assert run("measure", *SMALL, "--memory=all", "--engine=all").returncode == 0
    refused = run("measure", "--memory=huge-pages")
    assert refused.returncode == 3 and b"no transparent huge pages" in refused.stderr


def test_the_bridges_above_the_gpu():
    def hops(**variables):
        gpu = report("measure", *SMALL, **variables)["gpus"][0]
        assert gpu["card_link"] == {"gen": 4, "width": 16}
        return [(hop["pci"], hop["link"]["gen"], hop["link"]["width"]) for hop in gpu["hops"]]

    assert hops() == [("fafe:02:08.0", 4, 16), ("fafe:00:1c.4", 3, 4)]
    assert hops(STANDIN_ROOT="mute") == [("fafe:02:08.0", 4, 16)]


@contextlib.contextmanager
def running(exe, *words):
    """Give the folder in which each of its contexts appears as a file, named for its process."""
    os.mkdir("contexts")
    variables = environment(STANDIN_FOLDER=str(Path("contexts").resolve()))
    with subprocess.Popen(["wine", str(exe), *words], env=variables) as process:
        try:
            yield Path("contexts")
        finally:
            process.kill()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def recorded_use(**variables):
    """Give the processes, and their last use by id."""
    done = run("record", "-", *SMALL, "--duration=2", **variables)
    assert done.returncode == 0, (done.returncode, done.stderr)
    events = [json.loads(line) for line in done.stdout.splitlines()[1:]]
    listed, use = ([e for e in events if e["event"] == kind][-1] for kind in ("processes", "use"))
    return listed["processes"], {it["pid"]: it["use_percent"] for it in use["processes"]}


def test_programs_are_named_from_their_busiest_engine():
    shutil.copy(EXE, "dwm.exe")
    with running("./dwm.exe", "record", "NUL", "--pace=gentle", *SMALL) as contexts:
        dwm = wait_for(lambda: list(contexts.iterdir()))[0].suffix[1:]
        listed, use = recorded_use(STANDIN_DWM=dwm, STANDIN_CUDA="60000")
        assert use == {int(dwm): 30, 60000: 50}
        assert {it["name"]: it["graphics"] for it in listed} == {"dwm.exe": True, None: False}
        listed, use = recorded_use(STANDIN_DWM=dwm, STANDIN_CROWD="2")
        assert len(listed) == 16 and use[int(dwm)] == 30


def test_a_load_runs_in_a_child_that_ends_with_its_parent():
    def has_child():
        return subprocess.run(["pgrep", "-f", "load.*--tethered"], capture_output=True).stdout

    with running(EXE, "record", "out.jsonl", *SMALL, "--load=compute") as contexts:
        wait_for(lambda: any(file.stat().st_size for file in contexts.iterdir()))
        assert has_child()
    wait_for(lambda: not has_child())
    failed = run("measure", *SMALL, "--load=compute", STANDIN_FAIL="cuModuleLoadData")
    assert failed.returncode == 3 and b"the compute load stopped: could not" in failed.stderr


install_standins()
main(globals())
