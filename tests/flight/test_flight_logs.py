"""Logs of each format and of any length, through the whole of `alula identify`."""

import json
import os
import subprocess

import log_files
import numpy as np
import pytest
import simulated_flight as truth

PROGRAM = os.path.abspath(os.environ["ALULA_PROGRAM"])
TRUE_FIGURES = {
    "hover_command": truth.HOVER,
    "lag_up": truth.LAG,
    **dict(zip(["inertia_x", "inertia_y", "inertia_z"], truth.INERTIA, strict=True)),
    "torque_ratio": truth.TORQUE_RATIO,
    "gyro_noise": truth.NOISE,
}


def flown(folder, **how):
    return np.loadtxt(truth.write_log(folder / "flown.csv", **how), delimiter=",", skiprows=1)


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    return flown(tmp_path_factory.mktemp("flight"))


def identify(log, airframe=truth.BARE_AIRFRAME):
    log.with_name("given.toml").write_text(airframe)
    command = [PROGRAM, "identify", log.name, "--airframe=given.toml", "--out=mine.toml", "--json"]
    return subprocess.run(command, cwd=log.parent, capture_output=True, text=True, check=False)


def assert_finds_the_vehicle(run):
    assert run.returncode == 0, run.stderr
    found = {each["name"]: each["values"] for each in json.loads(run.stdout)["figures"]}
    for name, value in TRUE_FIGURES.items():
        assert found[name] == [pytest.approx(value, rel=0.1)], name


@pytest.mark.parametrize("kind", log_files.FORMATS)
def test_each_format_gives_the_vehicle_though_cut_short(tmp_path, rows, kind):
    log = log_files.write(tmp_path / "log", kind, [rows])
    os.truncate(log, log.stat().st_size - 1001)
    assert_finds_the_vehicle(identify(log))


def test_a_ulog_needs_only_the_mass(tmp_path, rows):
    rotors = log_files.px4_rotors(
        truth.ARM * truth.FORWARD, truth.ARM * truth.LEFT, truth.CLOCKWISE
    )
    (tmp_path / "log").write_bytes(log_files.ulog_start(rotors) + log_files.ulog_records(rows))
    assert_finds_the_vehicle(identify(tmp_path / "log", f"mass = {truth.MASS}"))


def test_a_ulog_with_slow_motors_says_what_to_change(tmp_path, rows):
    run = identify(log_files.write(tmp_path / "log", "ulog", [rows[::50]]))
    assert run.returncode == 2
    assert "10 Hz" in run.stderr
    assert "SDLOG_PROFILE from 1 to 25" in run.stderr


@pytest.mark.parametrize("place", [0, 60])
def test_the_flight_in_a_long_log_is_kept_at_its_full_rate(tmp_path, rows, place):
    # For the rest of the time, the vehicle stands or is tossed about with its motors off.
    standing = np.resize(rows[:400], rows.shape)
    carried = rows * [1, 0, 0, 0, 0, 3, 3, 3, 3, 3, 3]
    pieces = [standing, carried] * 55
    pieces.insert(place, rows)
    whole = np.vstack(pieces)
    whole[:, 0] = truth.PERIOD * np.arange(len(whole))
    log = log_files.write(tmp_path / "log", "crazyflie", [whole])
    run = identify(log)
    log.unlink()
    assert_finds_the_vehicle(run)
    assert "only the liveliest 55% of it was kept" in run.stderr


def test_the_size_limit(tmp_path):
    log = tmp_path / "log"
    log.write_bytes(log_files.ulog_start(flags=2))
    os.truncate(log, 2_000_000_000)
    assert "incompatible flags" in identify(log).stderr
    os.truncate(log, 2_000_000_001)
    assert "larger than the 2 GB that a flight log may have" in identify(log).stderr
    log.unlink()
