"""Writes flight logs from the formats' descriptions. It shares no code with Alula.

`rows` are those of a CSV log with four motors: time, commands, gyro and accelerometer.

    python log_files.py FOLDER    # small logs for the fuzzers to start from
"""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np

CSV_HEADER = "time_s,motor_0,motor_1,motor_2,motor_3,gyro_x,gyro_y,gyro_z,accel_x,accel_y,accel_z"
FLIP = np.array([1, -1, -1])  # between forward, left, up and forward, right, down


def message(kind, payload):
    return struct.pack("<Hc", len(payload), kind.encode()) + payload


def parameter(name, value):
    key, letter = (f"float {name}", "f") if isinstance(value, float) else (f"int32_t {name}", "i")
    return message("P", struct.pack(f"<B{len(key)}s{letter}", len(key), key.encode(), value))


def subscription(number, name, instance=0):
    return message("A", struct.pack("<BH", instance, number) + name.encode())


def data(number, layout, *values):
    return message("D", struct.pack("<H" + layout, number, *values))


# As in PX4 1.15, in the order of their ids.
PX4_FORMATS = {
    "actuator_motors": "uint64_t timestamp;uint64_t timestamp_sample;float[12] control;"
    "uint16_t reversible_flags;uint8_t[6] _padding0;",
    "sensor_combined": "uint64_t timestamp;float[3] gyro_rad;uint32_t gyro_integral_dt;"
    "int32_t accelerometer_timestamp_relative;float[3] accelerometer_m_s2;"
    "uint32_t accelerometer_integral_dt;uint8_t accelerometer_clipping;uint8_t gyro_clipping;"
    "uint8_t accel_calibration_count;uint8_t gyro_calibration_count;",
    "vehicle_angular_velocity": "uint64_t timestamp;uint64_t timestamp_sample;float[3] xyz;"
    "float[3] xyz_derivative;",
    "vehicle_acceleration": "uint64_t timestamp;uint64_t timestamp_sample;float[3] xyz;"
    "uint8_t[4] _padding0;",
}


def ulog_start(parameters=None, formats=PX4_FORMATS, flags=0, appended=(0, 0, 0)):
    """All that comes before the data. The first four formats are subscribed to."""
    parts = [
        b"ULog\x01\x12\x35\x01",
        bytes(8),
        message("B", struct.pack("<5Q", 0, flags, *appended)),
    ]
    parts.append(message("I", b"\x10char[3] sys_namePX4"))
    parts += [message("F", f"{name}:{fields}".encode()) for name, fields in formats.items()]
    parts += [parameter(*each) for each in (parameters or {}).items()]
    parts += [subscription(*each) for each in enumerate(list(formats)[:4])]
    return b"".join(parts)


def px4_rotors(forward, left, clockwise):
    parameters = {"CA_AIRFRAME": 0, "CA_ROTOR_COUNT": len(forward)}
    for i, (x, y, spin) in enumerate(zip(forward, left, clockwise, strict=True)):
        own = {"PX": x, "PY": -y, "PZ": 0, "AX": 0, "AY": 0, "AZ": -1, "KM": -0.05 * spin}
        parameters |= {f"CA_ROTOR{i}_{name}": float(value) for name, value in own.items()}
    return parameters


def packed(count, *fields):
    """`count` records, from a NumPy type and the values of each field."""
    records = np.zeros(count, [(str(i), kind) for i, (kind, _) in enumerate(fields)])
    for name, (_, values) in zip(records.dtype.names, fields, strict=True):
        records[name] = values
    return records.tobytes()


def ulog_records(rows):
    """actuator_motors and sensor_combined."""
    time = ("<u8", np.round(rows[:, 0] * 1e6))
    motors = [("<u2", 68), ("S1", "D"), ("<u2", 0), time, time]
    motors += [("<4f4", rows[:, 1:5]), ("<8f4", np.nan), ("<u2", 0)]
    sensors = [("<u2", 50), ("S1", "D"), ("<u2", 1), time, ("<3f4", rows[:, 5:8] * FLIP)]
    sensors += [("<2u4", 0), ("<3f4", rows[:, 8:] * FLIP), ("<2u4", 0)]
    return packed(len(rows), *motors, *sensors)


def deck_variables(motor_letter="H"):
    sensors = [f"{sensor}.{axis}(f)" for sensor in ("acc", "gyro") for axis in "xyz"]
    return sensors + [f"motor.m{i}({motor_letter})" for i in range(1, 5)]


def deck_start(version=2, events=None):
    """The header of a Crazyflie's log. `events` has the variables for each id."""
    events = events or {0xFFFF: deck_variables()}
    start = struct.pack("<BHH", 0xBC, version, len(events))
    for number, variables in events.items():
        name = b"fixedFrequency" if number == 0xFFFF else b"event%d" % number
        start += struct.pack("<H", number) + name + struct.pack("<xH", len(variables))
        start += b"".join(variable.encode() + b"\0" for variable in variables)
    return start


def deck_records(rows):
    time = ("<u8", np.round(rows[:, 0] * 1e6))
    sensors = ("<3f4", rows[:, 8:] / 9.81), ("<3f4", np.degrees(rows[:, 5:8]))
    motors = ("<4u2", np.round(rows[:, 1:5] * 65535))
    return packed(len(rows), ("<u2", 0xFFFF), time, *sensors, motors)


def with_crc(contents):
    return contents + struct.pack("<I", zlib.crc32(contents))


def csv_records(rows):
    return ((",".join(["%.5f"] * 11) + "\n") * len(rows) % tuple(rows.flat)).encode()


FORMATS = {
    "ulog": (ulog_start(), ulog_records),
    "crazyflie": (deck_start(), deck_records),
    "csv": (f"{CSV_HEADER}\n".encode(), csv_records),
}


def write(path, kind, pieces):
    """A whole log, from any number of arrays of rows."""
    start, records = FORMATS[kind]
    with open(path, "wb") as file:
        file.write(start)
        crc = zlib.crc32(start)
        for piece in map(records, pieces):
            file.write(piece)
            crc = zlib.crc32(piece, crc)
        if kind == "crazyflie":
            file.write(struct.pack("<I", crc))
    return path


def write_seeds(folder):
    import simulated_flight as truth

    for name in (*FORMATS, "fit"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    flight = truth.write_log(folder / "flight.csv", seconds=10)
    rows = np.loadtxt(flight, delimiter=",", skiprows=1)
    write(folder / "fit/flight", "crazyflie", [rows[::5]])
    few = rows[1000:1020]
    for kind in FORMATS:
        write(folder / kind / "plain", kind, [few])

    rotors = px4_rotors(truth.FORWARD, truth.LEFT, truth.CLOCKWISE) | {"THR_MDL_FAC": 0.3}
    formats = PX4_FORMATS | {"outer": "uint64_t timestamp;vehicle_acceleration[2] inner;"}
    others = [subscription(4, "outer"), data(4, "Q64x", 1), message("O", b"\x1e\0")]
    others += [data(2, "QQ24x", 9, 8), data(3, "QQ12x", 9, 8), message("L", b"6" + bytes(9))]
    start = ulog_start(rotors, formats, flags=1, appended=(3000, 0, 0))
    (folder / "ulog/full").write_bytes(start + b"".join(others) + ulog_records(few))

    old = deck_start(1, {0: deck_variables("I"), 7: ["range(e)"]})
    old += b"".join(struct.pack("<HI6f4I", 0, i, *range(10)) for i in range(20))
    (folder / "crazyflie/old").write_bytes(with_crc(old))

    text = (folder / "csv/plain").read_text().replace(",", '";"').replace(".", ",")
    text = "".join(f'"{line}"\r\n' for line in text.splitlines())
    (folder / "csv/spreadsheet").write_bytes(f"A title\r\n{text}".encode("utf-16"))


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]))
