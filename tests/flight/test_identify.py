"""`alula identify` and `alula.identify`, on the logs of simulated_flight.py."""

import dataclasses
import json
import os
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import simulated_flight as truth

import alula

PROGRAM = os.path.abspath(os.environ["ALULA_PROGRAM"])
ESTIMATES = (
    "inertia = [0.003, 0.006, 0.0075]\nthrust_curve = [0, 0, 9]\ntorque_ratio = 0.02\n"
    "lag_up = 0.1\nlag_down = 0.1\n"
)


def run(*words, status=0):
    result = subprocess.run(
        [PROGRAM, *words], capture_output=True, errors="replace", timeout=120, check=False
    )
    assert result.returncode == status, result.stderr
    return result


def identify(*logs, airframe="bare.toml", out="mine.toml"):
    words = ["identify", *logs, "--airframe", airframe, "--out", out, "--json"]
    result = json.loads(run(*words).stdout)
    return result | {"figures": {each.pop("name"): each for each in result["figures"]}}


def refusal(*logs, airframe="bare.toml", out="mine.toml", status=2):
    """The message, once it is clear that nothing has changed."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before = files()
    result = run("identify", *logs, "--airframe", airframe, "--out", out, status=status)
    assert (result.stdout, files()) == ("", before)
    return result.stderr


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    truth.write_inputs(folder)
    truth.write_log(folder / "no-roll.csv", seconds=10, roll=0, yaw=0)
    truth.write_log(folder / "hover.csv", seconds=5, climb=0, roll=0, pitch=0, yaw=0)
    (folder / "full.toml").write_text(ESTIMATES + truth.BARE_AIRFRAME)
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "copy"))


def test_the_file_has_the_simulated_vehicle_and_the_uncertainties():
    result = identify("flight.csv", airframe="full.toml", out="new/mine.toml")
    assert (result["file"], result["page"]) == ("new/mine.toml", "new/mine.html")
    text = Path("new/mine.toml").read_text()
    written = tomllib.loads(text)
    assert written | tomllib.loads(truth.BARE_AIRFRAME) == written
    assert written["inertia"] == pytest.approx(truth.INERTIA, rel=0.1)
    assert written["torque_ratio"] == pytest.approx(truth.TORQUE_RATIO, rel=0.1)
    assert [written["lag_up"], written["lag_down"]] == pytest.approx([truth.LAG] * 2, rel=0.15)
    c0, c1, c2 = written["thrust_curve"]
    hover_thrust = c0 + c1 * truth.HOVER + c2 * truth.HOVER**2
    assert hover_thrust == pytest.approx(truth.MASS * 9.81 / 4, rel=0.02)

    lag = result["figures"]["lag_up"]
    assert (lag["source"], lag["values"]) == ("log", [written["lag_up"]])
    assert f"  # measured, ± {lag['uncertainties'][0]} s\nlag_down" in text


def test_the_printed_command_trains_with_the_measured_delay_and_noise():
    truth.write_log("rough.csv", yaw=2, delay=0.044, noise=0.08)
    printed = run("identify", "rough.csv", "--airframe=bare.toml", "--out=my $drone.toml").stdout
    command = printed.partition("To train on it: alula ")[2].strip()
    short = " --steps 600 --quiet --set eval_episodes=1 --set n_envs=2 --out run"
    subprocess.run(f"{shlex.quote(PROGRAM)} {command}{short}", shell=True, check=True, timeout=120)
    env = tomllib.loads(Path("run/config.toml").read_text())["env"]
    text = Path("my $drone.toml").read_text()
    assert env["airframe"]["inertia"] == tomllib.loads(text)["inertia"]
    assert env["delay_steps"] == [0, 6]  # 4.4 steps, and one to spare
    assert env["body_rate_noise"] == pytest.approx(0.08, rel=0.1)
    assert command.partition("toml'")[2] in text


def test_a_given_figure_serves_where_the_log_has_none_and_is_marked():
    result = identify("no-roll.csv", airframe="full.toml")
    roll, pitch = result["figures"]["inertia_x"], result["figures"]["inertia_y"]
    assert (roll["source"], roll["values"], roll["uncertainties"]) == ("airframe", [0.003], [])
    assert (pitch["source"], pitch["reason"]) == ("log", "")
    assert "roll" in roll["reason"].lower()
    assert sum(roll["reason"] in warning for warning in result["warnings"]) == 1
    text = Path("mine.toml").read_text()
    assert "0.003,  # about x: as given, NOT measured" in text
    assert roll["reason"] in text


def test_a_flat_body_is_assumed_aloud_and_only_if_no_inertia_is_given():
    truth.write_log("no-yaw.csv", seconds=10, roll=0.5, pitch=0.5, yaw=0)
    Path("ratio.toml").write_text("torque_ratio = 0.02\n" + truth.BARE_AIRFRAME)
    result = identify("no-yaw.csv", airframe="ratio.toml")
    about_z = result["figures"]["inertia_z"]
    assert about_z["source"] == "assumed"
    assert about_z["values"] == pytest.approx([sum(truth.INERTIA[:2])], rel=0.05)
    assert any("flat body" in warning for warning in result["warnings"])
    assert "# about z: assumed, NOT measured" in Path("mine.toml").read_text()
    assert identify("no-yaw.csv", airframe="full.toml")["figures"]["inertia_z"]["values"] == [
        0.0075
    ]


def test_a_figure_that_nothing_gives_is_not_guessed():
    message = refusal("no-roll.csv", out="new/mine.toml")
    assert message.startswith("alula: neither the logs nor the airframe give inertia_x")
    assert "roll" in message.lower()
    assert "Measured inertia_y: 0.00" in message


def test_logs_that_tell_nothing_do_not_pass_the_given_airframe_off_as_measured():
    assert "the logs determine no figure" in refusal("hover.csv", airframe="full.toml")


def test_rotors_that_the_flight_contradicts_are_refused_though_every_figure_is_given():
    swapped = truth.BARE_AIRFRAME.replace('"cw', '"x').replace("ccw", "cw").replace('"x', '"ccw')
    Path("swapped.toml").write_text(ESTIMATES + swapped)
    assert "check their directions" in refusal("flight.csv", airframe="swapped.toml")

    rotors = truth.ROTORS.splitlines(keepends=True)
    shuffled = truth.BARE_AIRFRAME.replace(truth.ROTORS, "".join(rotors[i] for i in (0, 2, 3, 1)))
    Path("shuffled.toml").write_text(ESTIMATES + shuffled)
    assert "drive the rotors 0, 3, 1, 2" in refusal("flight.csv", airframe="shuffled.toml")


def test_a_mass_in_grams_gets_a_warning():
    Path("grams.toml").write_text(truth.BARE_AIRFRAME.replace("mass = 0.8", "mass = 800"))
    assert any(
        "grams" in each for each in identify("flight.csv", airframe="grams.toml")["warnings"]
    )


def test_figures_that_fit_no_body_are_not_written():
    Path("odd.toml").write_text(ESTIMATES.replace("0.003", "0.3") + truth.BARE_AIRFRAME)
    assert "no body has this" in refusal("no-roll.csv", airframe="odd.toml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mass = 0.8", "neither the airframe nor a log tells the rotors"),
        (
            truth.BARE_AIRFRAME.replace("mass", "lag_up"),
            "given.toml: the airframe lacks env.airframe.mass",
        ),
        ("lag_upp = 1\n" + truth.BARE_AIRFRAME, "given.toml:1: unknown key"),
        ('mass = "0,8"', "write a decimal point"),
        (truth.BARE_AIRFRAME.replace("ccw", "cw"), "given.toml: the airframe cannot hover"),
        ("mass = 1\nrotors = [{ position = [0, 1, 0] }]", "lacks env.airframe.rotors.0.direction"),
        (truth.BARE_AIRFRAME.replace(truth.ROTORS, truth.ROTORS * 2), "motors"),
    ],
)
def test_a_bad_airframe_is_refused(text, cause):
    Path("given.toml").write_text(text)
    assert cause in refusal("hover.csv", airframe="given.toml")


@pytest.mark.parametrize(
    ("out", "cause", "status"),
    [
        ("", "ends in .toml", 2),
        ("flight.csv", "ends in .toml", 2),
        ("./bare.toml", "would replace the given airframe", 2),
        ("link.toml", "would replace a log", 2),
        ("log.toml", "'log.html' would replace a log", 2),
        ("full.toml", "something that identify did not write", 2),
        ("notes.toml", "'notes.html' would replace something", 2),
        ("folder.toml", "something that identify did not write", 2),
        ("flight.csv/below/mine.toml", "flight.csv", 1),
    ],
)
def test_an_out_that_would_lose_something_is_refused_before_a_log_is_read(out, cause, status):
    Path("log.html").write_text("no log at all")
    Path("link.toml").symlink_to("log.html")
    Path("notes.html").write_text("<title>Notes</title>")
    Path("folder.toml").mkdir()
    assert cause in refusal("log.html", out=out, status=status)


def test_a_missing_or_repeated_log_is_refused():
    assert "lost.csv" in refusal("flight.csv", "lost.csv")
    assert "given twice" in refusal("flight.csv", "./flight.csv")


def test_a_result_is_replaced_by_the_next_but_not_while_it_is_the_given_airframe():
    first = identify("flight.csv")
    assert "would replace the given airframe" in refusal("no-roll.csv", airframe="mine.toml")
    shutil.copy("mine.toml", "first.toml")
    second = identify("no-roll.csv", airframe="first.toml")
    assert second["figures"]["inertia_x"]["values"] == first["figures"]["inertia_x"]["values"]
    assert "NOT measured" in Path("mine.toml").read_text()


def test_a_logs_name_stays_text():
    name = os.fsdecode(b"a\nmass = 9\r\x0b\xff\xe2\x80\xa8\xc2\x85 <script>{{data}}.csv")
    Path("no-roll.csv").rename(name)
    identify(name, airframe="full.toml")
    assert tomllib.loads(Path("mine.toml").read_text())["mass"] == truth.MASS
    assert Path("mine.html").read_text().count("<script") == 2
    run("config", "multirotor", "--set", "env.airframe=mine.toml")


def test_python_gives_what_the_command_gives_and_warns():
    expected = identify("no-roll.csv", airframe="full.toml")
    text = Path("mine.toml").read_text()
    with pytest.warns(UserWarning) as caught:
        result = alula.identify(Path("no-roll.csv"), "full.toml", Path("mine.toml"))
    assert [str(each.message) for each in caught] == expected["warnings"]
    paths = {"file": Path("mine.toml"), "page": Path("mine.html")}
    assert dataclasses.asdict(result) == expected | paths
    assert result.file.read_text() == text
    agent = alula.APG("multirotor", env={"airframe": result.file, **result.parameters})
    assert [agent.config["env"]["airframe"]["lag_up"]] == result.figures["lag_up"].values


@pytest.mark.parametrize(
    ("logs", "airframe", "error", "cause"),
    [
        ([], "bare.toml", ValueError, "at least one"),
        (["lost.csv"], "bare.toml", FileNotFoundError, "lost.csv"),
        (["flight.csv"], "lost.toml", FileNotFoundError, "lost.toml"),
        (["flight.csv"], "x5000", ValueError, '"x500"'),
        (["full.toml"], "bare.toml", alula.FileError, "full.toml"),
        (["hover.csv"], "bare.toml", ValueError, "determine no figure"),
    ],
)
def test_python_raises(logs, airframe, error, cause):
    with pytest.raises(error, match=cause):
        alula.identify(logs, airframe, "mine.toml")
    assert not Path("mine.toml").exists()
