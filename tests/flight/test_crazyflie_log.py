"""The reader of the Crazyflie's micro-SD logs, on logs that are written here."""

import struct

import numpy as np
import pytest
from log_files import deck_start, deck_variables, with_crc
from log_reading import assert_has_rows, read, read_each, refusal, some_rows

ROWS = some_rows(60)


def record(row, version=2, motor_letter="H", number=0xFFFF):
    time = round(row[0] * (1e3 if version == 1 else 1e6))
    values = [*row[8:] / 9.81, *np.degrees(row[5:8]), *(round(c * 65535) for c in row[1:5])]
    return struct.pack(f"<H{'IQ'[version - 1]}6f4{motor_letter}", number, time, *values)


def records(rows, *how):
    return b"".join(record(row, *how) for row in rows)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("letter", "HI")
def test_both_versions_and_widths_of_commands_are_read_in_si_units(version, letter):
    start = deck_start(version, {0xFFFF: deck_variables(letter)})
    log = read(with_crc(start + records(ROWS, version, letter)))
    assert_has_rows(log, ROWS)
    assert (log.notes, log.rotors) == ("", [])


def test_signals_are_found_among_other_variables_and_events():
    events = {
        3: ["gyro.z(f)", "a(b)", "b(B)", "gyro.y(f)", "c(h)", "gyro.x(f)", "d(i)"],
        4: ["acc.x(e)", "acc.y(e)", "acc.z(e)"],
        5: [],
        0xFFFF: deck_variables(),
    }
    contents = deck_start(2, events)
    for i, row in enumerate(ROWS):
        time, (x, y, z) = round(row[0] * 1e6), np.degrees(row[5:8])
        contents += struct.pack("<HQfbBfhfi", 3, time, z, -1, 1, y, -1, x, -1)
        contents += struct.pack("<HQ3eHQ", 4, time, *row[8:] / 9.81, 5, time)
        contents += record(row) if i % 2 else b""
    log = read(with_crc(contents))
    np.testing.assert_allclose(log.motors, ROWS[1::2, :5], atol=1e-5)
    np.testing.assert_allclose(log.gyro[:, 1:], ROWS[:, 5:8], atol=1e-6)
    halves = (ROWS[:, 8:] / 9.81).astype(np.float16).astype(float)
    np.testing.assert_allclose(log.accelerometer[:, 1:], 9.81 * halves, atol=1e-6)


def test_a_wrong_checksum_is_told_and_the_log_is_read():
    log = read(deck_start() + records(ROWS) + b"\1\2\3\4")
    assert_has_rows(log, ROWS)
    assert "checksum does not match" in log.notes


@pytest.mark.parametrize("version", [1, 2])
def test_a_log_cut_at_any_byte_has_its_whole_records(version):
    start, length = deck_start(version), len(record(ROWS[0], version))
    whole = with_crc(start + records(ROWS[:4], version))
    logs = read_each([whole[:size] for size in range(1, len(whole))])
    for size, log in enumerate(logs, start=1):
        if size < len(start):
            assert "its header is cut short" in log
            continue
        count = (size - len(start)) // length
        assert len(log.gyro) == count
        assert "cut short" in log.notes or "checksum" in log.notes
        if count > 0:
            assert_has_rows(log, ROWS[:count])


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("number", "filling"), [(0xFFFF, b"\0"), (0xFFFF, b"\xff"), (0, b"\0")])
def test_a_tail_that_was_never_written_adds_nothing(version, number, filling):
    whole = deck_start(version, {number: deck_variables()})
    whole += records(ROWS[:12], version, "H", number)
    sizes = range(len(whole) - 76, len(whole))
    for log in read_each([whole[:size] + filling * 4096 for size in sizes]):
        assert len(log.gyro) >= 9
        assert_has_rows(log, ROWS[: len(log.gyro)])
        assert "cut short" in log.notes


def test_reading_goes_on_after_a_damaged_block():
    random = np.random.default_rng(1)
    whole = with_crc(deck_start() + records(ROWS))
    places = random.integers(400, len(whole) - 800, 40)
    files = [whole[:at] + random.bytes(512) + whole[at + 512 :] for at in places]
    files += [whole[:at] + whole[at + 512 :] for at in places]
    for log in read_each(files):
        kept = np.isin(ROWS[:, 0].round(3), log.gyro[:, 0].round(3))
        assert 45 <= kept.sum() < 60
        assert_has_rows(log, ROWS[kept])
        assert "Damaged stretches were skipped: 1," in log.notes


def test_commands_beyond_the_range_are_left_out():
    rows = ROWS.copy()
    rows[7, 2] = 1.5
    log = read(with_crc(deck_start(2, {0xFFFF: deck_variables("I")}) + records(rows, 2, "I")))
    assert (len(log.motors), len(log.gyro)) == (59, 60)
    assert "Motor samples with missing or impossible values were left out: 1 of 60." in log.notes


def test_missing_variables_are_named():
    start = deck_start(2, {0xFFFF: deck_variables()[:6]})
    log = read(with_crc(start + b"".join(record(row)[:-8] for row in ROWS)))
    assert (len(log.motors), len(log.gyro)) == (0, 60)
    assert log.notes == "The log has no records with motor.m1, motor.m2, motor.m3, motor.m4."
    assert "config.txt" in log.advice


def test_refusals():
    assert "has version 3; versions 1 and 2 can be read" in refusal(with_crc(deck_start(3)))
    assert "'acc.x(z)' has no known type" in refusal(deck_start(2, {1: ["acc.x(z)"]}))
