"""Evidence in the context against its budget, as an SVG file with a panel for each data set."""

import math
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from benchmarks.recall_data import Line
from benchmarks.recall_quality import BUDGETS

_PANEL_WIDTH, _HEIGHT = 400, 350
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 372, 62, 272
# Colour and dashes, so that the lines also differ in grey.
_STROKES = {
    "memsteward": ("#0b62b0", "none"),
    "memsteward, keywords only": ("#0b62b0", "2 4"),
    "Mem0": ("#c2570c", "8 4"),
    "LangGraph": ("#57606a", "8 3 2 3"),
}
_TITLE = "Share of a question's evidence that is in the context"


def draw(lines: Sequence[Line], file: Path) -> None:
    panels: dict[str, dict[str, list[tuple[int, float]]]] = {}
    for line in lines:
        if line.point:
            data, budget = line.point
            panels.setdefault(data, {}).setdefault(line.system, []).append((budget, line.value))
    if not panels:
        raise SystemExit("The chart needs the row locomo or beam.")
    width = _PANEL_WIDTH * max(len(panels), 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {_HEIGHT}" role="img" '
        'font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">',
        f"<title>{_TITLE}</title>",
        f'<rect width="{width}" height="{_HEIGHT}" fill="#fff"/>',
        _text(width / 2, 24, _TITLE, 'font-size="15" font-weight="600"'),
    ]
    for place, (data, systems) in enumerate(panels.items()):
        parts += [f'<g transform="translate({place * _PANEL_WIDTH})">', *_panel(data, systems), "</g>"]
    left = _LEFT
    for system in dict.fromkeys(system for systems in panels.values() for system in systems):
        parts += [_curve([(left, 331), (left + 30, 331)], system), _text(left + 36, 335, system, anchor="start")]
        left += 66 + 7 * len(system)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join([*parts, "</svg>\n"]))


def _panel(data: str, systems: dict[str, list[tuple[int, float]]]) -> Iterator[str]:
    middle = (_LEFT + _RIGHT) / 2
    yield _text(middle, _TOP - 12, data, 'font-weight="600"')
    for percent in range(0, 101, 20):
        yield f'<path d="M{_LEFT} {_y(percent):.1f}H{_RIGHT}" stroke="#d8dee4"/>'
        yield _text(_LEFT - 8, _y(percent) + 4, f"{percent}%", anchor="end")
    for budget in BUDGETS:
        yield _text(_x(budget), _BOTTOM + 18, f"{budget:,}")
    yield _text(middle, _BOTTOM + 36, "Budget in tokens")
    for system, points in systems.items():
        yield _curve([(_x(budget), _y(percent)) for budget, percent in points], system)


def _x(budget: int) -> float:
    return _LEFT + (_RIGHT - _LEFT) * math.log(budget / BUDGETS[0]) / math.log(BUDGETS[-1] / BUDGETS[0])


def _y(percent: float) -> float:
    return _BOTTOM - (_BOTTOM - _TOP) * percent / 100


def _curve(points: Sequence[tuple[float, float]], system: str) -> str:
    colour, dashes = _STROKES[system]
    listed = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{listed}" fill="none" stroke="{colour}" stroke-width="2.5" stroke-dasharray="{dashes}"/>'


def _text(x: float, y: float, text: str, style: str = "", anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {style}>{escape(text)}</text>'
