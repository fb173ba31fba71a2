#!/usr/bin/env python3
"""Write files as C data: embed.py OUTPUT.c SYMBOL FILE... (see engine/base/embedded.h)."""

import sys
from pathlib import Path


def array(name: str, data: bytes) -> str:
    """Define a NUL-terminated array."""
    data += b"\0"
    rows = (",".join(map(str, data[at : at + 32])) for at in range(0, len(data), 32))
    return f"static const unsigned char {name}[] = {{\n" + ",\n".join(rows) + "};\n"


def main() -> None:
    output, symbol, *names = sys.argv[1:]
    paths = [Path(name) for name in names]
    text = '#include "engine/base/embedded.h"\n'
    text += "".join(array(f"file{i}", path.read_bytes()) for i, path in enumerate(paths))
    text += "static const struct embedded_file files[] = {\n"
    for i, path in enumerate(paths):
        text += f'{{"{path.stem}", (const char *)file{i}, sizeof file{i} - 1}},\n'
    text += f"}};\nconst struct embedded_folder {symbol} = {{files, {len(paths)}}};\n"
    Path(output).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
