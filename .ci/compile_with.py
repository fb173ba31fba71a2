#!/usr/bin/env python3
"""Check the product's sources with another compiler, by the options of a configured build.

    compile_with.py BUILD COMPILER [OPTION...]
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main() -> int:
    build, *compiler = sys.argv[1:]
    root = Path.cwd()

    def check(entry: dict[str, str]) -> int:
        source = Path(build, entry["file"]).resolve()
        if not source.is_relative_to(root) or source.is_relative_to(root / "tests"):
            return 0
        words = shlex.split(entry["command"])
        options = [word for word in words if word.startswith(("-I", "-D", "-std", "-W"))]
        options += [f"-isystem{path}" for flag, path in zip(words, words[1:]) if flag == "-isystem"]
        command = [*compiler, *options, "-fsyntax-only", str(source)]
        return subprocess.run(command, cwd=build, check=False).returncode

    entries = json.loads(Path(build, "compile_commands.json").read_text(encoding="utf-8"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return int(any(list(pool.map(check, entries))))


if __name__ == "__main__":
    sys.exit(main())
