"""The ULog reader beside pyulog, on logs that are written here."""

import io
import struct

import numpy as np
import pytest
from log_files import (
    FLIP,
    PX4_FORMATS,
    data,
    message,
    parameter,
    px4_rotors,
    subscription,
    ulog_start,
)
from log_reading import COLUMNS, assert_has_rows, read, read_each, refusal, some_rows
from pyulog import ULog

ROWS = some_rows(60)
ROTORS = px4_rotors([0.15, -0.15, 0.15, -0.15], [-0.25, 0.19, 0.25, -0.19], [-1, -1, 1, 1])
START = ulog_start(ROTORS)
MOTOR_BYTES, SENSOR_BYTES = 71, 53  # of a message
ROW_BYTES = MOTOR_BYTES + SENSOR_BYTES


def micros(row):
    return round(row[0] * 1e6)


def motors(row, commands=None, number=0, padding=""):
    commands = [*(row[1:5] if commands is None else commands), *[np.nan] * 12][:12]
    return data(number, "QQ12fH" + padding, micros(row), micros(row) - 700, *commands, 0)


def sensors(row, offset=0, number=1):
    gyro, accelerometer = row[5:8] * FLIP, row[8:] * FLIP
    return data(number, "Q3fIi3fI4x", micros(row), *gyro, 2000, offset, *accelerometer, 2000)


def both(rows):
    return b"".join(motors(row) + sensors(row) for row in rows)


def by_pyulog(contents, topic, field, width, time="timestamp", instance=0):
    found = [
        each.data
        for each in ULog(io.BytesIO(contents)).data_list
        if (each.name, each.multi_id) == (topic, instance)
    ]
    if not found:
        return np.array([])
    values = np.column_stack([found[0][f"{field}[{i}]"] for i in range(width)])
    values = np.nan_to_num(values) if topic == "actuator_motors" else values * FLIP
    return np.column_stack([found[0][time] / 1e6, values])


def assert_same(series, expected):
    assert series.shape == expected.shape
    if len(expected) > 0:
        np.testing.assert_array_equal(series[:, 0], expected[:, 0])
        np.testing.assert_array_equal(np.float32(series[:, 1:]), np.float32(expected[:, 1:]))


def assert_like_pyulog(log, contents, width=4):
    assert_same(log.motors, by_pyulog(contents, "actuator_motors", "control", width))
    assert_same(log.gyro, by_pyulog(contents, "sensor_combined", "gyro_rad", 3))
    assert_same(log.accelerometer, by_pyulog(contents, "sensor_combined", "accelerometer_m_s2", 3))


def read_like_pyulog(contents, width=4):
    log = read(contents)
    assert_like_pyulog(log, contents, width)
    return log


def test_a_plain_log_has_its_rows_and_rotors_forward_left_and_up():
    log = read_like_pyulog(ulog_start(ROTORS | {"CA_ROTOR3_PZ": -0.02}) + both(ROWS))
    assert_has_rows(log, ROWS)
    assert log.notes == ""
    assert log.rotors == [
        [0.15, -0.25, 0, -1],
        [-0.15, 0.19, 0, -1],
        [0.15, 0.25, 0, 1],
        [-0.15, -0.19, 0.02, 1],
    ]


def test_fields_are_found_behind_nested_types_and_padding():
    formats = PX4_FORMATS | {
        "sensor_combined": "uint64_t timestamp;bool odd;outer[2] nested;uint8_t[3] _padding0;"
        "float[3] accelerometer_m_s2;char[5] text;double[3] gyro_rad;uint8_t[2] _padding1;",
        "outer": "int16_t a;inner[3] b;uint8_t[1] _padding0;",
        "inner": "int64_t c;int8_t d;uint8_t[7] _padding0;",
    }
    short = padded = ulog_start(ROTORS, formats)
    for row in ROWS:
        values = [micros(row), b"\x55" * 106, *row[8:] * FLIP, b"hello", *row[5:8] * FLIP]
        short += motors(row) + data(1, "Q106s3f5s3d", *values)
        padded += motors(row, padding="6x") + data(1, "Q106s3f5s3d2x", *values)
    assert_has_rows(read_like_pyulog(short), ROWS)
    # The format allows the last padding to be logged, but pyulog drops such messages.
    assert_has_rows(read(padded), ROWS)


def test_other_messages_and_topics_are_skipped():
    others = [
        message("L", struct.pack("<cQ", b"6", 1) + b"Takeoff detected"),
        message("C", struct.pack("<cHQ", b"4", 3, 1) + b"tagged"),
        message("S", bytes([0x2F, 0x73, 0x13, 0x20, 0x25, 0x0C, 0xBB, 0x12])),
        message("M", b"\0\x0cchar[2] perfok"),
        message("Q", b"\x01\x11float THR_MDL_FAC" + struct.pack("<f", 0.5)),
        message("Z", b"of a later version"),
        subscription(4, "cpuload") + data(4, "Qf", 1, 0.5),
        data(99, "Q", 1),
    ]
    start = ulog_start(ROTORS, PX4_FORMATS | {"cpuload": "uint64_t timestamp;float load;"})
    body = b"".join(both(ROWS[i : i + 1]) + other for i, other in enumerate(others))
    log = read_like_pyulog(start + body + both(ROWS[len(others) :]))
    assert_has_rows(log, ROWS)
    assert log.notes == ""


def test_a_log_from_before_the_flags_message_is_read():
    assert_has_rows(read_like_pyulog(START[:16] + START[16 + 43 :] + both(ROWS)), ROWS)


@pytest.mark.parametrize("cut", [0, 1, 30, 50])
def test_appended_data_resumes_after_a_cut_message(cut):
    first, second = (both(rows)[: 20 * ROW_BYTES - cut] for rows in (ROWS[:20], ROWS[20:40]))
    offsets = (len(START + first), len(START + first + second), 0)
    start = ulog_start(ROTORS, flags=1, appended=offsets)
    log = read(start + first + second + both(ROWS[40:]))
    # pyulog forgets its subscriptions at each offset, so it gets the whole messages in one piece.
    kept = 20 * ROW_BYTES - (SENSOR_BYTES if cut else 0)
    assert_like_pyulog(log, START + first[:kept] + second[:kept] + both(ROWS[40:]))
    assert (len(log.motors), len(log.gyro)) == (60, 58 if cut else 60)


def test_dropouts_leave_gaps_and_are_counted():
    dropouts = [message("O", struct.pack("<H", length)) for length in (30, 12)]
    contents = START + both(ROWS[:10]) + dropouts[0] + both(ROWS[25:40])
    log = read_like_pyulog(contents + dropouts[1] + both(ROWS[46:]))
    assert log.notes == "The logger had dropouts: 2, of 0.042 s in all."


def test_of_several_instances_the_fullest_is_read():
    others = some_rows(60, seed=2)
    contents = START + subscription(4, "actuator_motors", instance=1)
    contents += b"".join(motors(row, number=4) for row in others) + both(ROWS[::20])
    log = read(contents)
    assert_same(log.motors, by_pyulog(contents, "actuator_motors", "control", 4, instance=1))
    assert len(log.motors) == 60


def test_the_filtered_topics_serve_if_sensor_combined_is_slow():
    contents = START + sensors(ROWS[0])
    for row in ROWS:
        times = micros(row) + 400, micros(row)
        contents += motors(row) + data(2, "QQ3f12x", *times, *row[5:8] * FLIP)
        contents += data(3, "QQ3f", *times, *row[8:] * FLIP)
    log = read(contents)
    assert_has_rows(log, ROWS)
    for name, topic in [("gyro", "angular_velocity"), ("accelerometer", "acceleration")]:
        expected = by_pyulog(contents, f"vehicle_{topic}", "xyz", 3, "timestamp_sample")
        assert_same(getattr(log, name), expected)
    assert "which IMU_GYRO_CUTOFF delays" in log.notes


def test_the_accelerometer_has_its_own_time_and_may_be_marked_invalid():
    body = b"".join(sensors(row, -300) for row in ROWS[:-1]) + sensors(ROWS[-1], 0x7FFFFFFF)
    log = read(START + body)
    np.testing.assert_allclose(log.accelerometer[:, 0], ROWS[:-1, 0] - 0.0003, rtol=0, atol=1e-9)
    assert len(log.gyro) == len(ROWS)


def test_motors_that_are_not_a_number_are_stopped():
    idle = b"".join(motors(row, [np.nan] * 4) + sensors(row) for row in ROWS[:30])
    log = read_like_pyulog(START + idle + both(ROWS[30:]))
    assert not log.motors[:30, 1:].any()


def test_without_parameters_the_motors_are_those_that_run():
    body = b"".join(motors(row, [*row[1:5], 0.2, 0.3, 0, 0]) + sensors(row) for row in ROWS)
    log = read_like_pyulog(ulog_start() + body, width=6)
    assert (log.rotors, "CA_ROTOR_COUNT is missing" in log.notes) == ([], True)


def test_the_thrust_model_is_undone_with_the_factor_of_the_moment():
    contents = ulog_start(ROTORS | {"THR_MDL_FAC": 0.3}) + both(ROWS[:20])
    contents += parameter("THR_MDL_FAC", 1.0) + both(ROWS[20:])
    log, reference = read(contents), ULog(io.BytesIO(contents))
    [(changed_at, _, later)] = reference.changed_parameters
    first = reference.initial_parameters["THR_MDL_FAC"]
    factor = np.where(log.motors[:, :1] > changed_at / 1e6, later, first)
    signal = log.motors[:, 1:]
    np.testing.assert_allclose(factor * signal**2 + (1 - factor) * signal, ROWS[:, 1:5], atol=1e-6)
    assert "THR_MDL_FAC changed during the log to 1" in log.notes


def test_rotors_have_the_last_values_of_their_parameters():
    log = read(START + both(ROWS[:20]) + parameter("CA_ROTOR0_PX", 0.5) + both(ROWS[20:]))
    assert log.rotors[0][0] == 0.5
    assert "CA_ROTOR* changed during the log" in log.notes


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"CA_AIRFRAME": 2}, "CA_AIRFRAME is 2"),
        ({"CA_ROTOR_COUNT": 3}, "CA_ROTOR_COUNT is 3, but 4 motors"),
        ({"CA_ROTOR2_AX": 0.5}, "CA_ROTOR2_AX, _AY and _AZ do not point up"),
        ({"CA_ROTOR1_KM": 0.0}, "CA_ROTOR1_KM is missing or 0"),
        ({f"CA_ROTOR{i}_P{axis}": 0.0 for i in range(4) for axis in "XY"}, "all in one place"),
    ],
)
def test_rotors_that_are_no_plain_multirotors_are_not_given(changes, cause):
    log = read(ulog_start(ROTORS | changes) + both(ROWS))
    assert log.rotors == []
    assert cause in log.notes


def test_a_log_cut_at_any_byte_has_what_pyulog_finds():
    start = ulog_start({"CA_ROTOR_COUNT": 4})
    whole = start + both(ROWS[:3])
    ends = {len(start) + ROW_BYTES * row + part for row in range(3) for part in (0, MOTOR_BYTES)}
    for size, log in enumerate(read_each([whole[:size] for size in range(len(whole))])):
        if size < 16:
            assert isinstance(log, str)
        elif size < len(start):
            assert len(log.motors) == len(log.gyro) == 0
        else:
            assert_like_pyulog(log, whole[:size])
            assert ("cut short" in log.notes) == (size not in ends)


@pytest.mark.parametrize("filling", [b"\0", b"\xff"])
def test_a_tail_that_was_never_written_adds_nothing(filling):
    whole = START + both(ROWS[:12])
    sizes = range(len(whole) - 2 * ROW_BYTES, len(whole))
    for log in read_each([whole[:size] + filling * 4096 for size in sizes]):
        assert "cut short" in log.notes
        for name, columns in COLUMNS.items():
            series = getattr(log, name)
            assert len(series) >= 9
            np.testing.assert_allclose(series[:, 1:], ROWS[: len(series), columns], atol=1e-6)


def test_reading_goes_on_after_a_damaged_block():
    random = np.random.default_rng(1)
    whole = START + both(ROWS)
    places = random.integers(len(START) + 500, len(whole) - 1500, 40)
    files = [whole[:at] + random.bytes(512) + whole[at + 512 :] for at in places]
    files += [whole[:at] + bytes(512) + whole[at + 512 :] for at in places]
    for log in read_each(files):
        kept = np.isin(ROWS[:, 0].round(3), log.gyro[:, 0].round(3))
        assert 54 <= kept.sum() == len(log.gyro) < 60
        np.testing.assert_allclose(log.gyro[:, 1:], ROWS[kept, 5:8], atol=1e-6)
        assert "Damaged stretches were skipped: 1," in log.notes


@pytest.mark.parametrize(("index", "time"), [(0, 0), (0, 1194), (30, 0), (30, 1194), (59, 1194)])
def test_a_stray_time_costs_only_its_own_sample(index, time):
    rows = ROWS.copy()
    rows[index, 0] = time + 0.001
    log = read(START + both(rows))
    assert_has_rows(log, np.delete(ROWS, index, axis=0))
    assert "Gyro samples with stray times were left out: 1 of 60." in log.notes


def test_times_since_1970_start_from_their_first_second():
    rows = ROWS.copy()
    rows[:, 0] += 1_710_773_330
    log = read(START + both(rows))
    np.testing.assert_allclose(log.motors[:, 0], ROWS[:, 0] - 20, rtol=0, atol=1e-6)


def test_formats_that_nest_without_end_or_are_too_large_are_skipped():
    formats = PX4_FORMATS | {
        "vehicle_angular_velocity": "uint64_t timestamp;vehicle_angular_velocity again;",
        "vehicle_acceleration": "uint64_t timestamp;float[4000000000] xyz;",
    }
    odd = data(2, "Q", 1) + data(3, "Q3f", 1, 2, 3, 4)
    assert_has_rows(read(ulog_start(ROTORS, formats) + odd + both(ROWS)), ROWS)


@pytest.mark.parametrize(
    ("contents", "advice"),
    [
        (START + both(ROWS), "Change SDLOG_PROFILE from 1 to 25"),
        (ulog_start({"SDLOG_PROFILE": 131}) + both(ROWS), "Change SDLOG_PROFILE from 131 to 155"),
        (ulog_start({"SDLOG_PROFILE": 25}) + both(ROWS), "SDLOG_PROFILE is 25, which asks for"),
        (ulog_start() + sensors(ROWS[0]), "Fly with PX4 1.14 or later"),
    ],
    ids=["default", "own", "full", "old"],
)
def test_the_advice_fits_the_log(contents, advice):
    assert read(contents).advice.startswith(advice)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (ulog_start(flags=2), "incompatible flags 0x2"),
        (ulog_start(flags=1 << 40), "incompatible flags"),
        (b"ULogEnc\x01" + bytes(100), "encrypted"),
        (START[:10], "header is cut short"),
    ],
    ids=["flag", "later flag", "encrypted", "cut"],
)
def test_refusals(contents, cause):
    assert cause in refusal(contents)
