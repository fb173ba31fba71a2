"""What the tests of bwscope.exe share. $BUILD is its build, and $BWSCOPE_LINUX the Linux binary."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
SOURCE = Path(__file__).resolve().parents[2]
EXE = BUILD / "cli/bwscope.exe"
LINUX = os.environ["BWSCOPE_LINUX"]


def environment(**more):
    return {**os.environ, "LANG": "C.UTF-8", "LC_ALL": "C.UTF-8", **more}


def run(*words, exe=EXE, given=b"", **variables):
    command = ["wine", str(exe), *map(str, words)]
    return subprocess.run(command, input=given, capture_output=True, env=environment(**variables))


def report(*words, **variables):
    done = run(*words, "--format=json", **variables)
    assert done.returncode in (0, 1), done.stderr
    return json.loads(done.stdout)


def install_standins():
    """Put them where the program looks, and have Wine prefer them to its own."""
    system = Path(os.environ["WINEPREFIX"], "drive_c/windows/system32")
    for name in ("nvcuda", "nvml", "pdh", "cfgmgr32"):
        (system / f"{name}.dll").unlink(missing_ok=True)
        shutil.copy(BUILD / f"tests/windows/{name}.dll", system)
    os.environ["WINEDLLOVERRIDES"] = "pdh,cfgmgr32=n"


def main(names):
    """Run each function named test_..., in a folder of its own, and print TAP."""
    tests = [function for name, function in names.items() if name.startswith("test_")]
    print(f"1..{len(tests)}")
    for number, test in enumerate(tests, 1):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            try:
                test()
                print(f"ok {number} - {test.__name__}", flush=True)
            except AssertionError:
                traceback.print_exc(file=sys.stderr)
                print(f"not ok {number} - {test.__name__}", flush=True)
