"""The tables and the chart."""

from dataclasses import replace
from statistics import median

import chart
from harness import markdown_table

from peers.job import RLTOOLS
from peers.results import NAMES, Case, Run, summaries

# Our speed over RLtools' on one thread, at 1 and 2 threads, and the share of peak at 1 thread.
# None asks only that two threads be no slower than one.
TARGETS = {
    "sac-32": (2.5, None, 0.70),
    "sac-64": (1.7, 2.7, 0.80),
    "sac-256": (1.4, 2.5, 0.82),
    "td3-64": (1.7, 2.5, 0.76),
    "ppo-64": (1.4, 2.2, 0.66),
    "sac-gru": (2.2, 3.0, 0.64),
}
BF16_CASE, BF16_TARGET = Case("sac-256", "alula", 2, "precision=bf16"), 4.0

PANEL_WIDTH, BARS_LEFT, BARS_RIGHT, BARS_TOP, BAR_PITCH = 420, 155, 320, 30, 17


def place(case: Case) -> tuple[int, str, int, str, int]:
    position = [*TARGETS, case.workload].index(case.workload)
    return position, case.workload, list(NAMES).index(case.library), case.changes, case.threads


def figure(value: float) -> str:
    """Three digits, without an exponent."""
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:.{2 if value >= 0.1 else 3}f}×"


def verdict(value: float | None, target: float, unit: str = "×") -> str:
    if value is None:
        return f"- ({target:g}{unit}: not measured)"
    shown = ratio(value) if unit == "×" else f"{value:.1f}{unit}"
    return f"{shown} ({target:g}{unit}: {'met' if value >= target else 'missed'})"


class Report:
    def __init__(self, runs: list[Run]) -> None:
        self.runs = sorted(runs, key=lambda run: place(run.case))
        self.cases = summaries(self.runs)
        self.peaks = [run.peak_gflops for run in runs]
        self.workloads = list(dict.fromkeys(case.workload for case in self.cases))

    def share(self, case: Case) -> float:
        return self.cases[case].gflops / median(self.peaks)

    def speed(self, case: Case, over: Case | None = None) -> float | None:
        """By default over RLtools on one thread, with the faster of its BLAS libraries."""
        rivals = [over] if over else [Case(case.workload, library, 1) for library in RLTOOLS]
        rates = [self.cases[rival].gflops for rival in rivals if rival in self.cases]
        return self.cases[case].gflops / max(rates) if rates and case in self.cases else None

    def times(self) -> str:
        header = ["Workload", "Library", "Threads", "Runs", "Seconds", "Range"]
        rows = [[*header, "Over RLtools", "Of one core's peak", "Return"]]
        for case, summary in self.cases.items():
            times = summary.times
            spread = f"{figure(min(times))} to {figure(max(times))}" if len(times) > 1 else "-"
            row = [f"`{case.workload}`", case.name, str(case.threads), str(len(times))]
            row += [figure(summary.seconds), spread, ratio(self.speed(case))]
            row += [f"{self.share(case):.1%}", f"{summary.mean_return:,.0f}".replace("-", "−")]
            rows.append(row)
        return markdown_table(rows)

    def targets(self) -> str:
        rows = [["Workload", "1 thread", "Of one core's peak", "2 threads"]]
        for workload, (one_target, two_target, share_target) in TARGETS.items():
            one = Case(workload, "alula", 1)
            two = replace(one, threads=2)
            if one not in self.cases and two not in self.cases:
                continue
            share = 100 * self.share(one) if one in self.cases else None
            row = [f"`{workload}`", verdict(self.speed(one), one_target)]
            row.append(verdict(share, 100 * share_target, "%"))
            if two_target is None:
                row.append(f"{verdict(self.speed(two, over=one), 1)} over our 1 thread")
            else:
                row.append(verdict(self.speed(two), two_target))
            rows.append(row)
        if BF16_CASE in self.cases:
            cell = verdict(self.speed(BF16_CASE), BF16_TARGET)
            rows.append([f"`{BF16_CASE.workload}` in bf16", "-", "-", cell])
        return markdown_table(rows)

    def notes(self) -> str:
        low, high = min(self.peaks), max(self.peaks)
        lines = [
            f"One core's peak: {median(self.peaks):.0f} GFLOP/s ({low:.0f} to {high:.0f}).",
            "Figures are medians. Speeds are over RLtools on one thread, with its faster BLAS.",
        ]
        for run in self.runs:
            if run.outcome.version:
                lines.append(f"{NAMES[run.case.library]}: {run.outcome.version}.")
        for library, name in NAMES.items():
            seconds = [s.compile_seconds for c, s in self.cases.items() if c.library == library]
            if any(seconds):
                lines.append(f"{name} compiles for {median(seconds):.1f} s a run, not counted.")
        for run in self.runs:
            if failure := run.outcome.failure:
                lines.append(f"{run.case.name} did not run `{run.case.workload}`: {failure}.")
        return "\n".join(f"- {line}" for line in dict.fromkeys(lines))

    def markdown(self) -> str:
        return f"{self.times()}\n\nAgainst the targets:\n\n{self.targets()}\n\n{self.notes()}\n"

    def panel(self, workload: str) -> str:
        cases = [case for case in self.cases if case.workload == workload]
        fastest = max(self.cases[case].gflops for case in cases)
        parts = [chart.text(10, 20, workload, font_weight="bold", font_size="13")]
        for index, case in enumerate(cases):
            top, summary = BARS_TOP + index * BAR_PITCH, self.cases[case]
            width = (BARS_RIGHT - BARS_LEFT) * summary.gflops / fastest
            color = chart.COLORS[list(NAMES).index(case.library)]
            values = (change.rpartition("=")[2] for change in case.changes.split())
            name = " ".join([NAMES[case.library].replace("Stable-Baselines", "SB"), *values])
            threads = f"{case.threads} thread{'s' * (case.threads > 1)}"
            speed = self.speed(case)
            label = f"{figure(summary.seconds)} s" + (f", {ratio(speed)}" if speed else "")
            parts += [
                chart.text(BARS_LEFT - 6, top + 10, f"{name}, {threads}", text_anchor="end"),
                f'<rect x="{BARS_LEFT}" y="{top}" width="{width:.1f}" height="13" fill="{color}"/>',
                chart.text(BARS_LEFT + width + 4, top + 10, label),
            ]
        return "\n".join(parts)

    def svg(self) -> str:
        bars = max(sum(case.workload == name for case in self.cases) for name in self.workloads)
        panels = list(map(self.panel, self.workloads))
        caption = "Longer is faster. × is speed over RLtools on 1 thread, with its faster BLAS."
        return chart.document(panels, 2, PANEL_WIDTH, BARS_TOP + bars * BAR_PITCH + 8, caption)
