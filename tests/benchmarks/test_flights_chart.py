import math
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest


def test_errors_lie_on_a_logarithmic_axis_and_crashes_apart(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    import flights_chart

    ours = {"Hover": 0.01, "A <gust>": 0.1, "Velocity alone": math.nan}
    theirs = {"Hover": math.sqrt(0.01 * 0.1), "A <gust>": math.inf, "Velocity alone": math.inf}
    picture = ET.fromstring(flights_chart.svg({"Mine": {"Alula": ours, "SE3": theirs}}))
    labels = {each.text: float(each.get("x")) for each in picture.findall(".//{*}text")}
    assert "A <gust>" in labels and "Velocity alone" not in labels
    one, ten = labels["1 cm"], labels["10 cm"]
    dots = [float(each.get("cx")) for each in picture.findall(".//{*}circle")]
    assert dots == pytest.approx([one, ten, (one + ten) / 2, labels["crash"]], abs=0.1)
