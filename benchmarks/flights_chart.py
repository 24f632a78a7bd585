"""The chart of flights.py: each pilot's position error in each flight, on a logarithmic axis."""

import math
from collections.abc import Mapping

import chart

Errors = Mapping[str, Mapping[str, float]]  # by pilot and flight, in metres; infinite for a crash

WIDTH, LEFT, RIGHT, CRASH, TOP, ROW = 500, 205, 440, 472, 48, 15
CENTIMETRES = (0.1, 1, 10, 100)


def place(metres: float) -> float:
    if math.isinf(metres):
        return CRASH
    low, high = CENTIMETRES[0], 2 * CENTIMETRES[-1]
    share = math.log(min(max(100 * metres, low), high) / low) / math.log(high / low)
    return LEFT + (RIGHT - LEFT) * share


def panel(vehicle: str, errors: Errors, flights: list[str]) -> str:
    bottom = TOP + ROW * len(flights)
    parts = [chart.text(10, 18, vehicle, font_weight="bold")]
    for x, label in [*((place(cm / 100), f"{cm:g} cm") for cm in CENTIMETRES), (CRASH, "crash")]:
        parts.append(f'<path class="grid" d="M{x:.1f} {TOP - 8}V{bottom - 6}"/>')
        parts.append(chart.text(x, TOP - 12, label, text_anchor="middle"))
    for row, flight in enumerate(flights):
        parts.append(f'<path class="grid" d="M{LEFT} {TOP + ROW * row}H{CRASH}"/>')
        parts.append(chart.text(LEFT - 8, TOP + ROW * row + 4, flight, text_anchor="end"))
    for index, (pilot, own) in enumerate(errors.items()):
        color = chart.COLORS[index]
        style = (
            f'fill="{color}"' if index == 0 else f'fill="none" stroke="{color}" stroke-width="2"'
        )
        parts.append(
            chart.text(LEFT + 90 * index, 18, f"{'○' if index else '●'} {pilot}", fill=color)
        )
        for row, flight in enumerate(flights):
            if not math.isnan(own[flight]):
                x, y = place(own[flight]), TOP + ROW * row
                parts.append(f'<circle cx="{x:.1f}" cy="{y}" r="3.5" {style}/>')
    return "\n".join(parts)


def svg(vehicles: Mapping[str, Errors]) -> str:
    """Leaves out the flights that are given no position."""
    ours = next(iter(next(iter(vehicles.values())).values()))
    flights = [flight for flight, error in ours.items() if not math.isnan(error)]
    panels = [panel(vehicle, errors, flights) for vehicle, errors in vehicles.items()]
    caption = "Root mean square position error, of the worst seed. The axis spans 0.1 to 200 cm."
    return chart.document(panels, 2, WIDTH, TOP + ROW * len(flights), caption)
