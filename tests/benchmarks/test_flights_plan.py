"""The part of the RotorPy benchmark that needs no RotorPy: what its flights ask for."""

import runpy
from pathlib import Path

import numpy as np
import pytest

FLIGHTS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/flights_plan.py"))["FLIGHTS"]


@pytest.mark.parametrize("name", FLIGHTS)
def test_velocity_and_acceleration_are_the_derivatives_of_the_path(name):
    flight, step = FLIGHTS[name], 1e-5
    for t in np.arange(0.013, flight.seconds, 0.25):  # between the jumps
        slopes = (flight.goal(t + step) - flight.goal(t - step)) / (2 * step)
        np.testing.assert_allclose(flight.goal(t)[1:], slopes[:2], atol=1e-5)


def test_the_orbit_faces_its_centre():
    for t in range(8):
        x, y, _, yaw = FLIGHTS["Tilted orbit, facing its centre"].goal(t)[0]
        np.testing.assert_allclose([x + 1.2 * np.cos(yaw), y + 1.2 * np.sin(yaw)], 0, atol=1e-9)
