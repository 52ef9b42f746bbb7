"""Comparisons as lines for the terminal, and as the tables and the chart of the docs."""
import math
import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

from .comparison import CLUSTER, PEER_NAMES, Comparison

HEADINGS = ["Job", "Processes", "Iskra", "Peer", "Peer's time", "Ratio", "Target", "Iskra's memory", "Peer's memory"]
WIDTHS = [46, 9, 9, 11, 11, 7, 14, 14, 13]


def significant(number: float) -> str:
    return f"{number:.{max(0, 2 - math.floor(math.log10(number)))}f}"


def duration(seconds: float) -> str:
    return f"{significant(seconds)} s" if seconds >= 1 else f"{significant(seconds * 1000)} ms"


def size(peak_bytes: int) -> str:
    return f"{peak_bytes >> 20:,} MiB" if peak_bytes else "-"


def cells(row: Comparison) -> list[str]:
    target = "-" if row.target is None else f"{round(row.target, 2):g}x" + (", missed" if row.misses else "")
    return [
        row.iskra.name,
        "3" if row.master == CLUSTER else "1",
        duration(row.iskra.seconds),
        PEER_NAMES[row.peer.engine],
        duration(row.peer.seconds),
        f"{significant(row.ratio)}x",
        target,
        size(row.iskra.peak_bytes),
        size(row.peer.peak_bytes),
    ]


def line(texts: Sequence[str]) -> str:
    return "  ".join(text.ljust(width) for text, width in zip(texts, WIDTHS)).rstrip()


def table(rows: Sequence[Comparison]) -> str:
    lines = [HEADINGS, ["---"] * len(HEADINGS)]
    for row in rows:
        name, *rest = cells(row)
        lines.append([f"`{name}`", *(f"**{text}**" if text.endswith("missed") else text for text in rest)])
    return "".join(f"| {' | '.join(texts)} |\n" for texts in lines)


def chart(rows: Sequence[Comparison]) -> str:
    """A bar for each ratio, on a logarithmic scale from a ratio of 1, with a mark at its target."""
    left, width, top, step = 290, 440, 44, 22
    ends = [1.0, *(row.ratio for row in rows), *(row.target or 1 for row in rows)]
    low, high = min(ends) / 1.3, max(ends) * 1.3
    bottom = top + step * len(rows)

    def x(ratio: float) -> float:
        return round(left + width * math.log(ratio / low) / math.log(high / low), 1)

    def text(at: float, y: float, words: str, anchor: str) -> str:
        return f'<text x="{at}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 {bottom + 30}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(400, 22, "The peer's time divided by Iskra's. A black mark is the target; a red bar misses it.", "middle"),
    ]
    for tick in (tick for tick in (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000) if low <= tick <= high):
        parts.append(f'<path d="M{x(tick)} {top - 4}V{bottom}" stroke="{"#555" if tick == 1 else "#ddd"}"/>')
        parts.append(text(x(tick), bottom + 16, f"{tick}x", "middle"))
    for index, row in enumerate(rows):
        y = top + step * index
        where = ", 3 processes" if row.master == CLUSTER else ""
        parts.append(text(left - 10, y + 12, f"{row.iskra.name} against {PEER_NAMES[row.peer.engine]}{where}", "end"))
        parts.append(f'<path d="M{x(1)} {y + 8}H{x(row.ratio)}" stroke-width="14" stroke="{"#c0392b" if row.misses else "#4c8dc9"}"/>')
        if row.target is not None:
            parts.append(f'<path d="M{x(row.target)} {y - 1}v18" stroke-width="2" stroke="black"/>')
        parts.append(text(x(max(row.ratio, row.target or 1, 1)) + 6, y + 12, f"{significant(row.ratio)}x", "start"))
    return "\n".join([*parts, "</svg>\n"])


def replace_table(page: Path, rows: Sequence[Comparison]) -> None:
    """Replaces the page's one table that has our headings."""
    pattern = re.escape(f"| {' | '.join(HEADINGS)} |\n") + r"(\|.*\n)*"
    text, count = re.subn(pattern, lambda _: table(rows), page.read_text())
    if count != 1:
        raise ValueError(f"{page} has {count} tables of comparisons, not one")
    page.write_text(text)


def write_docs(docs: Path, rows: Sequence[Comparison]) -> None:
    """Leaves a page as it is if there are no rows for it."""
    if workloads := [row for row in rows if not row.is_wide]:
        replace_table(docs / "performance.md", workloads)
        (docs / "performance.svg").write_text(chart([row for row in workloads if row.target is not None]))
    if cases := [row for row in rows if row.is_wide]:
        replace_table(docs / "operator-times.md", cases)
