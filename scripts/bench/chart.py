"""The headline ratios as bars on a logarithmic scale."""

import math
from html import escape

from common import Row

LEFT, BARS, RIGHT, TOP, STEP = 300, 400, 70, 56, 28


def target_of(row: Row) -> float:
    return float(row.target[:-1]) if row.target.endswith("×") else 1


def draw(rows: list[Row]) -> str:
    largest = max(max(row.ratio, target_of(row)) for row in rows)
    decades = max(1, math.ceil(math.log10(largest)))
    bottom = TOP + STEP * len(rows)

    def place(ratio: float) -> float:
        return round(LEFT + BARS * math.log10(max(ratio, 1)) / decades, 1)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + BARS + RIGHT}" '
        f'height="{bottom + 30}" font-family="system-ui, sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="#fdfcfa"/>',
        '<text x="12" y="24" font-size="16" font-weight="600">'
        "How many times less perflet needs than its peer</text>",
        '<text x="12" y="43" fill="#6b6259">bar: median of the runs; black mark: target</text>']
    for tick in [step * 10 ** power for power in range(decades) for step in (1, 3)] + [10**decades]:
        parts.append(f'<path d="M{place(tick)} {TOP}V{bottom}" stroke="#ddd6cc"/>'
                     f'<text x="{place(tick)}" y="{bottom + 18}" text-anchor="middle" '
                     f'fill="#6b6259">{tick}×</text>')
    for index, row in enumerate(rows):
        y = TOP + STEP * index
        target = target_of(row)
        # Short of its target, a figure stands inside its bar, clear of the mark.
        anchor, shift = ("end", -6) if row.ratio < target else ("start", 6)
        parts.append(
            f'<text x="{LEFT - 10}" y="{y + 18}" text-anchor="end">{escape(row.chart)}</text>'
            f'<rect x="{LEFT}" y="{y + 5}" width="{place(row.ratio) - LEFT:.1f}" height="18" '
            f'fill="#e8823a"/><path d="M{place(target)} {y + 2}v24" stroke="#000" '
            f'stroke-width="2"/><text x="{place(row.ratio) + shift:.1f}" y="{y + 18}" '
            f'text-anchor="{anchor}">{row.ratio:.3g}×</text>')
    return "\n".join([*parts, "</svg>\n"])
