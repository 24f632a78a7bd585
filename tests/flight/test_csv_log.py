"""The reader of CSV logs, on files as programs, spreadsheets and power losses leave them."""

import gzip
import io
import re

import numpy as np
import pytest
from log_files import CSV_HEADER, csv_records
from log_reading import assert_has_rows, read, read_each, refusal, some_rows

ROWS = some_rows(60)


def text_of(rows):
    return f"{CSV_HEADER}\n{csv_records(rows).decode()}"


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def changed(columns, factor):
    rows = ROWS.copy()
    rows[:, columns] *= factor
    return text_of(rows)


def with_cell(line, column, cell):
    lines = [each.split(",") for each in TEXT.splitlines()]
    lines[line - 1][column - 1] = cell
    return "".join(",".join(cells) + "\n" for cells in lines)


def with_units(time="s", gyro="rad/s", accel="m/s^2", form="{} [{}]"):
    units = [time, *["0..1"] * 4, *[gyro] * 3, *[accel] * 3]
    return TEXT.replace(CSV_HEADER, ",".join(map(form.format, CSV_HEADER.split(","), units)))


def by_numpy():
    file = io.StringIO()
    np.savetxt(file, ROWS, header=CSV_HEADER.replace(",", " "))
    return file.getvalue()


TEXT = text_of(ROWS)
EUROPEAN = TEXT.replace(",", ";").replace(".", ",")
SPELLINGS = {
    "plain": TEXT,
    "windows": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "old mac": TEXT.replace("\n", "\r"),
    "no last line end": TEXT[:-1],
    "decimal commas": "sep=;\n" + EUROPEAN,
    "quoted decimal commas": each_line(EUROPEAN, lambda line: f'"{line}"').replace(";", '","'),
    "tabs": TEXT.replace(",", "\t"),
    "spaces": TEXT.replace(",", " ,  "),
    "numpy": by_numpy(),
    "title": "Flight 3, with time_s in seconds\n,,,\n\n" + TEXT,
    "comments that name columns": "# Has time_s, gyro_x, gyro_y, gyro_z\n"
    "# gyro_x gyro_y gyro_z gyro_x are in rad/s\n" + TEXT,
    "units": with_units(),
    "units in words": with_units("seconds", "Rad/sec", "m/s²", form="{}({})"),
    "units in whole words": with_units("second", "radians / second", "m/second^2"),
    "units with negative powers": with_units("secs", "rad s^-1", "m s-2"),
    "the same column in another unit": each_line(with_units(), lambda line: "7," + line).replace(
        "7", "gyro_x [deg/s]", 1
    ),
    "empty rows and columns": each_line(TEXT, lambda line: f",{line},,\n,,,"),
    "other order": each_line(TEXT, lambda line: ",".join(line.split(",")[::-1])),
    "more columns": each_line(TEXT, lambda line: f'"say ""a,b""\nand more",{line},x'),
    "capitals": TEXT.replace(CSV_HEADER, CSV_HEADER.replace("_", " ").title()),
    "typography": TEXT.replace("-", "\u2212").replace(",", "\u00a0,"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_read_like_the_plain_file(spelling):
    log = read(SPELLINGS[spelling].encode())
    assert_has_rows(log, ROWS)
    assert log.notes == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be"])
def test_characters_and_line_ends_may_straddle_the_pieces_that_are_read(encoding):
    # The text is decoded 64 kB at a time. The line number shows a line end that counted twice.
    width = len("aa".encode(encoding)) - len("a".encode(encoding))
    text = "\U0001f681\r\n" + with_cell(40, 6, "?").replace("\n", "\r\n")
    files = [("a" * (65536 // width - shift) + text).encode(encoding) for shift in range(8)]
    for message in read_each(files):
        assert ":41: column 6 (gyro_x): '?' is not a number" in message


def test_other_columns_may_be_in_a_windows_code_page():
    assert_has_rows(read(each_line(TEXT, lambda line: line + ",Höhe").encode("cp1252")), ROWS)


def test_units_may_be_in_a_windows_code_page():
    assert_has_rows(read(with_units(accel="m/s²").encode("cp1252")), ROWS)


@pytest.mark.parametrize("unit", ["deg/s", "[DPS]", "°/s"])
def test_a_row_of_units_gives_away_slow_turns_in_degrees(unit):
    text = TEXT.replace("\n", f"\ns,,,,,{unit},{unit},{unit},m/s2,m/s2,m/s2\n", 1)
    assert f"log0:2: column 6 (gyro_x): the unit is '{unit}'" in refusal(text.encode())


def test_commands_may_be_formatted_as_percentages():
    assert read(with_cell(2, 2, "12.5%").encode()).motors[0, 1] == 0.125


def test_any_number_of_motors():
    lines = TEXT.splitlines()
    lines = [lines[0] + ",motor_5,motor_4", *(line + ",0.25,0.75" for line in lines[1:])]
    assert (read("\n".join(lines).encode()).motors[:, 5:] == [0.75, 0.25]).all()


def test_sources_with_rates_of_their_own_leave_cells_blank():
    rows = ROWS.copy()
    rows[1::2, 1:5] = np.nan
    for blank in ("", "NaN", "#N/A"):
        log = read(text_of(rows).replace("nan", blank).encode())
        np.testing.assert_allclose(log.motors, ROWS[::2, :5], atol=1e-6)
        assert (len(log.gyro), log.notes) == (60, "")


def test_rows_of_text_are_left_out_and_counted():
    lines = TEXT.splitlines()
    lines[1:1] = ["s,,,,,rad/s,rad/s,rad/s,m/s2,m/s2,m/s2"]
    lines[30:30] = [CSV_HEADER, "landed"]
    log = read("\n".join(lines).encode())
    assert_has_rows(log, ROWS)
    assert "left out: 3, the first on line 2" in log.notes


@pytest.mark.parametrize("tail", [b"", bytes(4096)], ids=["cut", "zeros"])
def test_a_log_cut_at_any_byte_has_no_half_numbers(tail):
    whole = text_of(ROWS[:12]).encode()
    sizes = range(len(whole) - 150, len(whole))
    for size, log in zip(sizes, read_each([whole[:size] + tail for size in sizes]), strict=True):
        assert len(log.gyro) >= whole[:size].count(b"\n") - 1
        assert_has_rows(log, ROWS[: len(log.gyro)])


def test_times_that_a_spreadsheet_rounded_are_spaced_evenly():
    rows = np.delete(some_rows(1000), np.s_[400:500], axis=0)
    rounded = rows.copy()
    rounded[:, 0] = (rows[:, 0] + 1e-7).round(2)
    log = read(text_of(rounded).encode())
    np.testing.assert_allclose(log.gyro[:, 0], rows[:, 0], rtol=0, atol=2e-4)
    assert "Gyro times repeat, in steps of 0.01 s" in log.notes


def test_the_few_rows_of_a_crash_that_are_out_of_range_are_left_out():
    rows = some_rows(300)
    rows[100, 5], rows[200, 1] = 80, 1.02
    log = read(text_of(rows).encode())
    assert_has_rows(log, np.delete(rows, [100, 200], axis=0))
    assert "left out: 2, as in log0:102: column 6 (gyro_x)" in log.notes


def test_a_row_that_was_written_twice_counts_once():
    log = read(text_of(np.insert(ROWS, 20, ROWS[20], axis=0)).encode())
    assert_has_rows(log, ROWS)
    assert "repeated times were left out: 1 of 61" in log.notes


REFUSALS = {
    "log0:1: the header lacks gyro_z; a log needs": TEXT.replace("gyro_z", "yaw"),
    "the header lacks motor_0": TEXT.replace("motor_0", "motor_4"),
    "2 columns are named motor_1": TEXT.replace("motor_2", "motor_1"),
    "log0:2: the header lacks gyro_z": "gyro_x gyro_y gyro_z\n" + TEXT.replace("gyro_z", "yaw"),
    "(gyro_x): the unit is 'deg/s'; convert the column to rad/s": with_units(gyro="deg/s"),
    "log0:1: column 1 (time_s): the unit is 'µs'": with_units(time="µs"),
    "(accel_x): the unit is 'ft/s^2'": with_units(accel="ft/s^2"),
    "no complete row of numbers follows": CSV_HEADER,
    "log0:2: the row has only 1 of the header's 11 cells": by_numpy().replace(" ", ",", 11)[2:],
    "log0:9: column 7 (gyro_y): '#DIV/0!' is not a number": with_cell(9, 7, "#DIV/0!"),
    "log0:9: a quote is never closed": with_cell(9, 7, '"1'),
    "decimal commas need semicolons": TEXT.replace(".", ","),
    "(motor_2): it holds no numbers": changed(3, np.nan),
    "commands go from 0 to 1": changed(np.s_[1:5], 2000),
    "convert degrees to radians": changed(np.s_[5:8], 57.3),
    "m/s^2, not in g": changed(np.s_[8:], 1 / 9.81),
    "negate y and z": changed([6, 7, 9, 10], -1),
    "times are in seconds, not ms": changed(0, 1000),
    "times have too few digits": re.sub(r"(?m)^20\.\d+", "1.71E+09", TEXT),
    "log0:62: column 1 (time_s): the time goes back by 0.118 s": text_of(np.vstack([ROWS, ROWS])),
    "not a PX4 ULog, a Crazyflie micro-SD log, or CSV": "t,x,y\n1,2,3\n",
    "the file is empty": "",
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusals(cause):
    assert cause in refusal(REFUSALS[cause].encode())


def test_workbooks_and_archives_are_named():
    for contents in (b"PK\x03\x04" + bytes(30), gzip.compress(TEXT.encode())):
        assert "save it as CSV, or unpack it" in refusal(contents)
