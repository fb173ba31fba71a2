#!/usr/bin/env python3
"""Find a CUDA Toolkit that can build bwscope, and compile the kernels with it.

    toolkit.py find                        prints its nvcc, then the folder of cuda.h
    toolkit.py compile NVCC SOURCE PTX

nvcc compiles through the host's C++ compiler, and fails with one that is newer than itself. So it
is only asked where its toolkit is. NVRTC, which needs no host compiler, does the compiling.
"""

import ctypes
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

OLDEST_RELEASE = 12
SCRIPTS = Path(__file__).resolve().parent
OTHER_PLACES = [
    Path("/usr/local/cuda/bin"),
    Path("/opt/cuda/bin"),
    SCRIPTS.parent / ".toolkit/nvidia/cu13/bin",
]


class Unfit(Exception):
    """A toolkit cannot do the job. The message says why."""


@dataclass
class Toolkit:
    headers: Path
    nvrtc: ctypes.CDLL


def first_file(folders: list[Path], name: str) -> Path:
    for folder in folders:
        if (folder / name).is_file():
            return folder / name
    raise Unfit(f"its toolkit has no {name}")


def open_toolkit(nvcc: Path) -> Toolkit:
    # nvcc may be a script that calls the real one. A dry run prints the real one's folders.
    command = [str(nvcc), "--dryrun", "-ccbin", str(SCRIPTS / "preprocess-as-c"), "-E", "-x", "cu"]
    dry_run = subprocess.run([*command, os.devnull], capture_output=True, errors="replace")
    told = dict(re.findall(r"^#\$ (\w+)=(.*)$", dry_run.stderr, re.MULTILINE))
    if "_HERE_" not in told:
        raise Unfit(f"its dry run failed: {dry_run.stderr.strip()}")
    here = Path(told["_HERE_"])

    def folders(variable: str) -> list[Path]:
        return [Path(path) for path in re.findall(r'"-[IL]([^"]+)"', told.get(variable, ""))]

    # A distribution's own nvcc names no folder, since its headers are among the system's.
    header = first_file(folders("INCLUDES") or [Path("/usr/include")], "cuda.h")
    version = re.search(rb"#define CUDA_VERSION +(\d+)", header.read_bytes())
    release, minor = divmod(int(version[1]) // 10 if version else 0, 100)
    if release < OLDEST_RELEASE:
        raise Unfit(f"it is CUDA {release}.{minor}, and {OLDEST_RELEASE}.0 or newer is needed")
    libraries = [folder for folder in folders("LIBRARIES") if folder.name != "stubs"]
    # The nvcc of NVIDIA's wheels names a lib64 that they do not have, and Debian's only stubs.
    libraries += [here.parent / "lib", Path("/usr/lib", f"{os.uname().machine}-linux-gnu")]
    nvrtc = first_file(libraries, f"libnvrtc.so.{release}")
    # NVRTC opens this by its bare name, which finds it only if it is loaded already.
    for builtins in nvrtc.parent.glob(f"libnvrtc-builtins.so.{release}.*"):
        ctypes.CDLL(str(builtins))
    return Toolkit(header.parent.resolve(), ctypes.CDLL(str(nvrtc)))


def find() -> int:
    places = [*map(Path, os.get_exec_path()), *OTHER_PLACES]
    # nvcc finds its toolkit only when it is called by its real path.
    for nvcc in dict.fromkeys((place / "nvcc").resolve() for place in places):
        if not os.access(nvcc, os.X_OK):
            continue
        try:
            print(nvcc, open_toolkit(nvcc).headers, sep="\n")
            return 0
        except (Unfit, OSError) as reason:
            print(f"passing over {nvcc}: {reason}", file=sys.stderr)
    return 1


def oldest_architecture(nvrtc: ctypes.CDLL) -> int:
    count = ctypes.c_int()
    nvrtc.nvrtcGetNumSupportedArchs(ctypes.byref(count))
    supported = (ctypes.c_int * count.value)()
    nvrtc.nvrtcGetSupportedArchs(supported)
    return int(min(supported))


def compile_to_ptx(nvrtc: ctypes.CDLL, source: Path) -> str:
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), source.read_bytes(), os.fsencode(source), 0, None, None
    )

    def fetch(what: str) -> str:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        data = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, data)
        return data.value.decode(errors="replace")

    target = f"--gpu-architecture=compute_{oldest_architecture(nvrtc)}"
    if nvrtc.nvrtcCompileProgram(program, 1, (ctypes.c_char_p * 1)(target.encode())) != 0:
        sys.exit(fetch("ProgramLog"))
    return fetch("PTX")


def compile_kernels(nvcc: Path, source: Path, output: Path) -> int:
    """Write PTX that every driver from 470 on compiles for every card from Maxwell on.

    A toolkit marks its PTX as needing a driver as new as itself, whatever the code uses. The
    kernels use only old instructions, so the marks are lowered. CI checks that with old assemblers.
    """
    ptx = compile_to_ptx(open_toolkit(nvcc).nvrtc, source)
    ptx = re.sub(r"^\.version .*$", ".version 6.0", ptx, flags=re.MULTILINE)
    ptx = re.sub(r"^\.target .*$", ".target sm_50", ptx, flags=re.MULTILINE)
    output.write_text(ptx, encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(find() if sys.argv[1] == "find" else compile_kernels(*map(Path, sys.argv[2:])))
