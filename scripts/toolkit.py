#!/usr/bin/env python3
"""Find a CUDA Toolkit that can build bwscope, and compile the kernels with it.

    toolkit.py find                        prints its nvcc, then the folder of cuda.h
    toolkit.py compile NVCC SOURCE FATBIN

nvcc compiles through the host's C++ compiler, and fails with one that is newer than itself. So it
is only asked where its toolkit is. NVRTC, which needs no host compiler, does the compiling.
"""

import ctypes
import os
import re
import subprocess
import sys
import tempfile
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
    fatbinary: Path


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
    programs = [here, *map(Path, told.get("PATH", "").split(os.pathsep))]
    fatbinary = first_file(programs, "fatbinary")
    return Toolkit(header.parent.resolve(), ctypes.CDLL(str(nvrtc)), fatbinary)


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


def architectures(nvrtc: ctypes.CDLL) -> list[int]:
    """Return the first of each major architecture, whose code runs on the rest of it."""
    count = ctypes.c_int()
    nvrtc.nvrtcGetNumSupportedArchs(ctypes.byref(count))
    supported = (ctypes.c_int * count.value)()
    nvrtc.nvrtcGetSupportedArchs(supported)
    return sorted({arch // 10: arch for arch in sorted(supported, reverse=True)}.values())


def compile_for(nvrtc: ctypes.CDLL, source: Path, target: str, product: str) -> bytes:
    """Compile for a target such as sm_90, and return its "CUBIN" or its "PTX"."""
    program = ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(
        ctypes.byref(program), source.read_bytes(), os.fsencode(source), 0, None, None
    )

    def fetch(what: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        data = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, data)
        return data.raw

    options = (ctypes.c_char_p * 1)(f"--gpu-architecture={target}".encode())
    if nvrtc.nvrtcCompileProgram(program, len(options), options) != 0:
        sys.exit(fetch("ProgramLog").rstrip(b"\0").decode(errors="replace"))
    return fetch(product)


def compile_fatbin(nvcc: Path, source: Path, fatbin: Path) -> int:
    toolkit = open_toolkit(nvcc)
    archs = architectures(toolkit.nvrtc)
    images = [("elf", arch, compile_for(toolkit.nvrtc, source, f"sm_{arch}", "CUBIN"))
              for arch in archs]
    # The driver compiles this for GPUs that are newer than the toolkit.
    ptx = compile_for(toolkit.nvrtc, source, f"compute_{archs[-1]}", "PTX")
    images.append(("ptx", archs[-1], ptx.rstrip(b"\0")))
    command = [str(toolkit.fatbinary), "-64", f"--create={fatbin.resolve()}"]
    with tempfile.TemporaryDirectory() as folder:
        for kind, arch, image in images:
            Path(folder, f"{arch}.{kind}").write_bytes(image)
            command.append(f"--image3=kind={kind},sm={arch},file={arch}.{kind}")
        return subprocess.run(command, cwd=folder).returncode


if __name__ == "__main__":
    sys.exit(find() if sys.argv[1] == "find" else compile_fatbin(*map(Path, sys.argv[2:])))
