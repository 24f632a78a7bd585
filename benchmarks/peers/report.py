"""The tables and the chart."""

from statistics import median

import chart
from harness import markdown_table

from peers.job import RLTOOLS
from peers.results import NAMES, Case, Run, summaries

ORDER = ["sac-32", "sac-64", "sac-256", "td3-64", "ppo-64", "sac-gru"]
PANEL_WIDTH, BARS_LEFT, BARS_RIGHT, BARS_TOP, BAR_PITCH = 440, 175, 340, 30, 17


def place(case: Case) -> tuple[int, str, int, str, int]:
    position = [*ORDER, case.workload].index(case.workload)
    return position, case.workload, list(NAMES).index(case.library), case.changes, case.threads


def figure(value: float) -> str:
    """Three digits, without an exponent."""
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:.{2 if value >= 0.1 else 3}f}×"


class Report:
    def __init__(self, runs: list[Run]) -> None:
        self.runs = sorted(runs, key=lambda run: place(run.case))
        self.cases = summaries(self.runs)
        self.peaks = [run.peak_gflops for run in runs]
        self.workloads = list(dict.fromkeys(case.workload for case in self.cases))

    def share(self, case: Case) -> float:
        return self.cases[case].gflops / median(self.peaks)

    def speed(self, case: Case) -> float | None:
        """Over RLtools on one thread, with the faster of its BLAS libraries."""
        rivals = [Case(case.workload, library, 1) for library in RLTOOLS]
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
        return f"{self.times()}\n\n{self.notes()}\n"

    def panel(self, workload: str) -> str:
        cases = [case for case in self.cases if case.workload == workload]
        fastest = max(self.cases[case].gflops for case in cases)
        parts = [chart.text(10, 20, workload, font_weight="bold", font_size="13")]
        for index, case in enumerate(cases):
            top, summary = BARS_TOP + index * BAR_PITCH, self.cases[case]
            width = (BARS_RIGHT - BARS_LEFT) * summary.gflops / fastest
            color = chart.COLORS[list(NAMES).index(case.library)]
            values = case.changes.split()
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
