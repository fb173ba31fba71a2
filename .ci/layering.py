#!/usr/bin/env python3
"""Check that each folder includes only those below it, and only the headers that are its own."""

import re
import sys
from pathlib import Path

# From the lowest to the highest. A file belongs to the longest of these that its path starts with.
LAYERS = """
    injection
    engine/base engine/os engine/types engine/host engine/model engine/formats engine/device
    engine/measure engine/experiments engine/run engine/trace engine/import engine/compare
    engine/doctor engine
    tui/draw tui/terminal tui/app tui/widgets tui/views tui/keys tui/overlays tui/frame tui
    cli
""".split()

# Headers that only one folder may include.
OWNERS = {
    r"cuda|nvml": "engine/device/cuda/",
    r"engine/device/cuda/": "engine/device/",
    r"(ncursesw/)?n?curses|term(cap|key)?\.h": "tui/terminal/",
}
# Only these may know which system they run on.
SYSTEMS_OWN = re.compile(r"^injection/|/(posix|linux|windows|trace)/|^cli/commands/trace\.c")
PORTABLE_HEADERS = """
    assert ctype errno float inttypes limits math stdalign stdarg stdatomic stdbool stddef stdint
    stdio stdlib string time getopt immintrin jansson termkey cuda cudaTypedefs
""".split()
SYSTEM_TEST = re.compile(r"(?m)^#\s*(el)?if.*(_WIN|MINGW|MSC_VER|linux|unix|APPLE|GLIBC)")
WAYS_IN = {"engine": {"engine", "feed", "meson"}, "tui": {"tui", "meson"}}
LOCALE_CASE = re.compile(r"\b(strn?casecmp|strcasestr|tolower|toupper)\(")


def layer_of(path: str) -> int:
    folder = max((layer for layer in LAYERS if path.startswith(layer + "/")), key=len)
    return LAYERS.index(folder)


def complaints(path: Path) -> list[str]:
    name, text = str(path), path.read_text(encoding="utf-8")
    found = [f"{call} follows the locale: see text.h" for call in LOCALE_CASE.findall(text)]
    top = LAYERS[layer_of(name)]
    if top in WAYS_IN and (path.parent != Path(top) or path.stem not in WAYS_IN[top]):
        found.append("it is in no layer")
    is_portable = not SYSTEMS_OWN.search(name)
    if is_portable and SYSTEM_TEST.search(text):
        found.append("it tests for a system")
    for bracket, header in re.findall(r'^#include ([<"])([^>"]+)', text, re.MULTILINE):
        if bracket == '"' and layer_of(header) > layer_of(name):
            found.append(f"{header} is in a higher layer")
        is_systems = SYSTEMS_OWN.search(header) or bracket == "<"
        if is_portable and is_systems and header.removesuffix(".h") not in PORTABLE_HEADERS:
            found.append(f"{header} is not there on every system: see engine/os/")
        for pattern, owner in OWNERS.items():
            if re.match(pattern, header) and not name.startswith(owner):
                found.append(f"{header} belongs to {owner}")
    return [f"{name}: {complaint}" for complaint in found]


def main() -> int:
    tops = ("injection", "engine", "tui", "cli")
    paths = [path for top in tops for path in Path(top).rglob("*.[ch]")]
    found = [complaint for path in sorted(paths) for complaint in complaints(path)]
    print(*found, sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
