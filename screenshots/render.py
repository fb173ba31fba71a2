#!/usr/bin/env python3
"""Draw captures of `tmux capture-pane -e -p -N` as a PNG or, given several, as a GIF.

Usage: render.py [--light] OUTPUT CAPTURE...

Braille, blocks and lines are drawn as shapes, so that they join up whatever the font.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]
Cell = tuple[str, Colour, Colour, bool]

WIDTH, HEIGHT, MARGIN, FRAME_MS = 10, 20, 10, 200
FONTS = [ImageFont.truetype(f"DejaVuSansMono{weight}.ttf", 16) for weight in ("", "-Bold")]
DARK: tuple[Colour, Colour] = ((220, 223, 228), (18, 20, 26))
LIGHT: tuple[Colour, Colour] = ((32, 32, 32), (255, 255, 255))
BRAILLE_DOTS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]
LINES = {
    "─": "lr",
    "│": "ud",
    "┤": "udl",
    "├": "udr",
    "╭": "rd",
    "╮": "ld",
    "╰": "ur",
    "╯": "ul",
}


def palette(index: int) -> Colour:
    """Give one of xterm's 256 colours."""
    if index < 16:
        return (40 + 180 * (index & 1), 40 + 90 * (index & 2), 40 + 45 * (index & 4))
    if index >= 232:
        grey = 8 + 10 * (index - 232)
        return (grey, grey, grey)
    levels = [0, 95, 135, 175, 215, 255]
    index -= 16
    return (levels[index // 36], levels[index // 6 % 6], levels[index % 6])


def cells(text: str, default: tuple[Colour, Colour]) -> Iterator[list[Cell]]:
    """Yield each line's cells. Attributes carry on from one line to the next."""
    colours, bold, reverse = list(default), False, False
    for line in text.splitlines():
        row: list[Cell] = []
        for match in re.finditer(r"\x1b\[([\d;]*)m|([^\x0e\x0f])", line):
            if match[2] is not None:
                row.append((match[2], colours[reverse], colours[not reverse], bold))
                continue
            codes = [int(code or 0) for code in match[1].split(";")]
            while codes:
                code = codes.pop(0)
                if code == 0:
                    colours, bold, reverse = list(default), False, False
                bold = code == 1 or (bold and code != 22)
                reverse = code == 7 or (reverse and code != 27)
                if code in (38, 48) and codes[0] == 2:
                    colours[code // 10 - 3], codes = (codes[1], codes[2], codes[3]), codes[4:]
                elif code in (38, 48):
                    colours[code // 10 - 3], codes = palette(codes[1]), codes[2:]
                elif 30 <= code < 50:
                    layer = code // 10 - 3
                    colours[layer] = default[layer] if code % 10 == 9 else palette(code % 10)
        yield row


def draw_cell(draw: ImageDraw.ImageDraw, x: int, y: int, cell: Cell) -> None:
    character, colour, _, bold = cell
    code = ord(character)
    right, bottom = x + WIDTH - 1, y + HEIGHT - 1
    if 0x2800 <= code <= 0x28FF:
        for bit, (column, row) in enumerate(BRAILLE_DOTS):
            if code >> bit & 1:
                left, top = x + 1 + 5 * column, y + 1 + 5 * row
                draw.rectangle((left, top, left + 2, top + 2), colour)
    elif 0x2581 <= code <= 0x2588:
        draw.rectangle((x, y + HEIGHT - HEIGHT * (code - 0x2580) // 8, right, bottom), colour)
    elif character == "▀":
        draw.rectangle((x, y, right, y + HEIGHT // 2 - 1), colour)
    elif character in LINES:
        middle = (x + WIDTH // 2, y + HEIGHT // 2)
        ends = {
            "l": (x, middle[1]),
            "r": (right, middle[1]),
            "u": (middle[0], y),
            "d": (middle[0], bottom),
        }
        for side in LINES[character]:
            draw.line((middle, ends[side]), colour)
    elif character != " ":
        draw.text((x, y), character, colour, FONTS[bold])


def render(text: str, default: tuple[Colour, Colour]) -> Image.Image:
    rows = list(cells(text, default))
    size = (max(map(len, rows)) * WIDTH + 2 * MARGIN, len(rows) * HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, rows[-1][0][2] if rows[-1] else default[1])
    draw = ImageDraw.Draw(image)
    for line, row in enumerate(rows):
        for column, cell in enumerate(row):
            x, y = MARGIN + column * WIDTH, MARGIN + line * HEIGHT
            draw.rectangle((x, y, x + WIDTH - 1, y + HEIGHT - 1), cell[2])
            draw_cell(draw, x, y, cell)
    return image


def main() -> None:
    output, *captures = [word for word in sys.argv[1:] if word != "--light"]
    default = LIGHT if "--light" in sys.argv else DARK
    frames = [
        render(Path(name).read_text(encoding="utf-8"), default).quantize(255, dither=0)
        for name in captures
    ]
    frames[0].save(
        output,
        save_all=len(frames) > 1,
        append_images=frames[1:],
        duration=FRAME_MS,
        loop=0,
        optimize=True,
    )


if __name__ == "__main__":
    main()
