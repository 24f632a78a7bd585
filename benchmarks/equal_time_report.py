"""The table and the chart of equal_time.py."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable

import chart
from equal_time_runs import Run

PANEL_WIDTH, PANEL_HEIGHT, PANELS_PER_ROW = 340, 260, 3
POINTS = 40


def grouped(runs: Iterable[Run], key: Callable[[Run], str]) -> list[list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return list(groups.values())


def rounded(value: float) -> str:
    return f"{value:,.{1 if abs(value) < 100 else 0}f}"


def table(runs: list[Run]) -> list[list[str]]:
    rows = [["Task", "Contender", "Return by seed", "Median", "Steps", "Seconds", "Yardsticks"]]
    for seeds in grouped(runs, lambda run: run.case):
        rows.append(
            [
                seeds[0].task,
                seeds[0].contender,
                "; ".join(f"{run.seed}: {rounded(run.mean_return or 0)}" for run in seeds),
                rounded(statistics.median(run.mean_return or 0 for run in seeds)),
                f"{statistics.median(run.steps_taken for run in seeds):,.0f}",
                f"{max(run.seconds for run in seeds):.0f}",
                f"{max(run.seconds / run.yardstick_seconds for run in seeds):.0f}",
            ]
        )
    return rows


def smoothed(run: Run) -> list[tuple[float, float]]:
    """The mean second and return in each of some equal stretches of time."""
    stretches = defaultdict(list)
    for point in run.curve:
        stretches[int(POINTS * point[0] / run.limit)].append(point)
    return [
        (statistics.fmean(t for t, _ in points), statistics.fmean(value for _, value in points))
        for points in stretches.values()
    ]


def panel(runs: list[Run], contenders: list[str]) -> str:
    """A line for each run of one task."""
    left, right, top, bottom = 55, PANEL_WIDTH - 20, 30, PANEL_HEIGHT - 55
    values = [value for run in runs for _, value in smoothed(run)] or [0]
    levels = chart.ticks(min(values), max(values))
    end = max(run.seconds for run in runs)

    def x(second: float) -> float:
        return left + (right - left) * second / end

    def y(value: float) -> float:
        return bottom - (bottom - top) * (value - levels[0]) / (levels[-1] - levels[0])

    def color(contender: str) -> str:
        return chart.COLORS[contenders.index(contender) % len(chart.COLORS)]

    parts = [chart.text(left, 18, runs[0].task, font_weight="bold")]
    for level in levels:
        parts.append(f'<path class="grid" d="M{left} {y(level):.1f}H{right}"/>')
        parts.append(chart.text(left - 5, y(level) + 4, f"{level:,g}", text_anchor="end"))
    for second in chart.ticks(0, end):
        if second <= end:
            parts.append(chart.text(x(second), bottom + 15, f"{second:g} s", text_anchor="middle"))
    for run in runs:
        points = " ".join(f"{x(second):.1f},{y(value):.1f}" for second, value in smoothed(run))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{color(run.contender)}"/>')
    for index, name in enumerate(dict.fromkeys(run.contender for run in runs)):
        row, column = divmod(index, 3)
        parts.append(chart.text(left + 90 * column, bottom + 32 + 13 * row, name, fill=color(name)))
    return "\n".join(parts)


def svg(runs: list[Run]) -> str:
    contenders = list(dict.fromkeys(run.contender for run in runs))
    panels = [panel(own, contenders) for own in grouped(runs, lambda run: run.task)]
    caption = "Return in training, with exploration, against wall time. A line is one seed."
    return chart.document(panels, PANELS_PER_ROW, PANEL_WIDTH, PANEL_HEIGHT, caption)
