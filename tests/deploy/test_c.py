"""Compiles exported C and runs it."""

import ctypes
import re

import numpy as np
import pytest
from export_support import KINDS, QUADROTOR, export, needs, run

WARNINGS = [
    "-Werror",
    "-Wall",
    "-Wextra",
    "-Wpedantic",
    "-Wdouble-promotion",
    "-Wconversion",
    "-Wshadow",
    "-Wfloat-equal",
    "-Wcast-qual",
    "-Wundef",
]
NOT_FINITE, TOO_LARGE, SELF_TEST_FAILED = 1, 2, 3
LARGEST = np.finfo(np.float32).max


class Compiled:
    """The policy.c of a folder, as a shared library."""

    def __init__(self, folder, sample, flags=("-O0",)):
        library = folder / "policy.so"
        run(
            "gcc",
            "-std=c99",
            *WARNINGS,
            *flags,
            "-fPIC",
            "-c",
            "-o",
            folder / "policy.o",
            folder / "policy.c",
        )
        run("gcc", "-shared", "-o", library, folder / "policy.o")
        self.library = ctypes.CDLL(str(library))
        self.state = np.full(max(1, sample.memories.shape[1]), np.nan, np.float32)
        self.action = np.full_like(sample.low, 123)
        self.reset()

    def reset(self):
        self.library.policy_reset(self.state.ctypes)

    def step(self, observation, function="policy_step"):
        observation = np.asarray(observation, np.float32)
        return self.library[function](self.state.ctypes, observation.ctypes, self.action.ctypes)

    def replay(self, sample):
        actions, memories = [], []
        for starts, observation in zip(sample.starts, sample.observations, strict=True):
            if starts:
                self.reset()
            assert self.step(observation) == 0
            actions.append(self.action.copy())
            memories.append(self.state[: sample.memories.shape[1]].copy())
        return actions, memories


def compiled(sample, folder, *flags):
    export(sample.path, folder)
    return Compiled(folder, sample, flags)


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_the_policy(samples, kind, tmp_path):
    sample = samples(kind)
    policy = compiled(sample, tmp_path)
    actions, memories = policy.replay(sample)
    sample.assert_agrees(actions)
    np.testing.assert_allclose(memories, sample.memories, atol=2e-5)
    assert policy.library.policy_self_test() == 0


@needs("clang")
@pytest.mark.parametrize("kind", KINDS)
def test_clang_has_no_warnings(samples, kind, tmp_path):
    export(samples(kind).path, tmp_path)
    run("clang", "-std=c99", *WARNINGS, "-fsyntax-only", tmp_path / "policy.c")


def test_the_samples_both_saturate_and_do_not(samples):
    sample = samples("relu")
    at_bound = np.isclose(sample.actions, sample.low) | np.isclose(sample.actions, sample.high)
    assert 0.02 < at_bound.mean() < 0.5


@pytest.mark.parametrize("flags", [["-O2"], ["-O2", "-march=native", "-ffast-math"]])
def test_optimised_code_agrees_and_still_refuses_bad_input(samples, flags, tmp_path):
    sample = samples("gelu_gru")
    policy = compiled(sample, tmp_path, *flags)
    sample.assert_agrees(policy.replay(sample)[0])
    assert policy.library.policy_self_test() == 0

    state, action = policy.state.copy(), policy.action.copy()
    for bad in [np.nan, -np.nan, np.inf, -np.inf]:
        for index in [0, -1]:
            observation = sample.observations[0].copy()
            observation[index] = bad
            assert policy.step(observation) == NOT_FINITE
            assert policy.step(observation, "policy_peek") == NOT_FINITE
    np.testing.assert_array_equal(policy.state, state)
    np.testing.assert_array_equal(policy.action, action)


def test_peek_gives_the_next_action_and_keeps_the_memory(samples, tmp_path):
    sample = samples("stacked_gru")
    policy = compiled(sample, tmp_path)
    for observation in sample.observations[:3]:
        state = policy.state.copy()
        assert policy.step(observation, "policy_peek") == 0
        np.testing.assert_array_equal(policy.state, state)
        peeked = policy.action.copy()
        policy.action[:] = 123
        assert policy.step(observation) == 0
        np.testing.assert_array_equal(policy.action, peeked)


@pytest.mark.parametrize("kind", ["relu", "gelu", "stacked_gru"])
def test_huge_observations_are_computed_or_refused_but_never_overflow(samples, kind, tmp_path):
    sample = samples(kind)
    policy = compiled(sample, tmp_path)
    for signs in np.sign(sample.observations[:20]):
        # Far out, only the direction matters.
        policy.reset()
        assert policy.step(signs * 1e12) == 0
        expected = policy.action.copy()
        policy.reset()
        assert policy.step(signs * 1e30) == 0
        np.testing.assert_allclose(policy.action, expected, atol=1e-5)

        state, action = policy.state.copy(), policy.action.copy()
        assert policy.step(signs * LARGEST) == TOO_LARGE
        np.testing.assert_array_equal(policy.state, state)
        np.testing.assert_array_equal(policy.action, action)


def test_a_normaliser_clips_any_finite_observation(samples, tmp_path):
    sample = samples("mlp_64")
    policy = compiled(sample, tmp_path)
    signs = np.sign(sample.observations[0])
    assert policy.step(signs * 1000) == 0
    expected = policy.action.copy()
    assert policy.step(signs * LARGEST) == 0
    np.testing.assert_array_equal(policy.action, expected)


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        pytest.param(
            r"(Dense, 23 to 16 \*/\s+-?0\.\d{4})(\d)",
            lambda match: f"{match[1]}{(int(match[2]) + 1) % 10}",
            id="one weight, slightly",
        ),
        pytest.param(r"x \* MULTIPLY_ADD\(x, x, 27", "x * MULTIPLY_ADD(x, x, 28", id="arithmetic"),
        pytest.param(r"step == 0 \|\| step == TEST_RESET_BEFORE", "step == 0", id="no reset"),
        pytest.param(r"after\[0\] = 1\.0f", "after[0] = 0.0f", id="no memory"),
    ],
)
def test_the_self_test_notices_damage(samples, pattern, replacement, tmp_path):
    sample = samples("relu" if "Dense" in pattern else "fast_tanh_gru")
    export(sample.path, tmp_path)
    source = tmp_path / "policy.c"
    damaged, count = re.subn(pattern, replacement, source.read_text())
    assert count == 1
    source.write_text(damaged)
    assert Compiled(tmp_path, sample).library.policy_self_test() == SELF_TEST_FAILED


@needs("nm")
@pytest.mark.parametrize("kind", ["gelu_gru", "elu", "quadrotor", "multirotor"])
def test_it_needs_nothing_but_stdint_and_has_no_variables(samples, kind, tmp_path):
    compiled(samples(kind), tmp_path, "-O0", "-ffreestanding", "-fno-stack-protector")
    code = (tmp_path / "policy.h").read_text() + (tmp_path / "policy.c").read_text()
    code = re.sub(r"/\*.*?\*/", "", code, flags=re.DOTALL)
    assert set(re.findall(r"#include (\S+)", code)) == {"<stdint.h>", '"policy.h"'}
    assert "double" not in code
    symbols = [line.split()[-2:] for line in run("nm", tmp_path / "policy.o").splitlines()]
    assert {letter for letter, name in symbols if name != "_GLOBAL_OFFSET_TABLE_"} <= set("TtRr")


@needs("clang")
def test_several_policies_link_into_one_cpp_program(samples, tmp_path):
    # Keywords and the source's own words are fine as names: a suffix always follows.
    policies = {"int": QUADROTOR, "class": QUADROTOR, "dense": samples("elu_gru").path}
    for name, path in policies.items():
        export(path, tmp_path, "--name", name)
        run(
            "clang",
            "-std=c99",
            *WARNINGS,
            "-c",
            tmp_path / f"{name}.c",
            "-o",
            tmp_path / f"{name}.o",
        )
    run("g++", "-xc++", *WARNINGS, "-fsyntax-only", tmp_path / "int.c", tmp_path / "dense.c")
    (tmp_path / "main.cpp").write_text(
        "".join(f'#include "{name}.h"\n' for name in policies)
        + """
        static_assert(INT_OBSERVATION_SIZE == 37 && DENSE_ACTION_SIZE == 3);
        int main() {
          class_controller controller;
          return int_self_test() | class_self_test() | dense_self_test() |
                 class_controller_reset(&controller, CLASS_FRAME_PX4);
        }
        """
    )
    run("g++", *WARNINGS, tmp_path / "main.cpp", *tmp_path.glob("*.o"), "-o", tmp_path / "main")
    run(tmp_path / "main")


def test_hostile_text_stays_in_its_comment(samples, tmp_path):
    export(samples("hostile").path, tmp_path)
    header = (tmp_path / "policy.h").read_text(encoding="ascii")
    assert "@name@ @end@ @nothing@ {} %s" in header
    assert "broken" in header
    assert "broken" not in run("gcc", "-std=c99", "-E", tmp_path / "policy.c")
    assert max(map(len, header.splitlines())) < 1000


@pytest.mark.parametrize("kind", ["multirotor", "multirotor_gru"])
def test_any_algorithms_multirotor_gets_a_controller_that_is_also_cpp(samples, kind, tmp_path):
    assert export(samples(kind).path, tmp_path, "--name", "hover")["has_controller"]
    source = tmp_path / "hover.c"
    run("g++", "-xc++", *WARNINGS, "-fsyntax-only", source)
    assert not re.search("policy_|POLICY_", run("gcc", "-E", "-P", "-dD", source))


@pytest.mark.parametrize("kind", ["quadrotor", "multirotor_gru"])
def test_no_name_turns_a_public_identifier_into_one_of_the_sources_own(samples, kind, tmp_path):
    export(samples(kind).path, tmp_path)
    code = (tmp_path / "policy.h").read_text() + (tmp_path / "policy.c").read_text()
    words = set(re.findall(r"\w+", re.sub(r"/\*.*?\*/", "", code, flags=re.DOTALL)))
    public = {word for word in words if word.lower().startswith("policy_")}
    endings = tuple(word[len("policy") :] for word in public)
    assert "_estimate" in endings
    assert [word for word in words - public if word.endswith(endings)] == []


def test_the_header_documents_the_policy(samples, tmp_path):
    export(samples("sac").path, tmp_path)
    header = (tmp_path / "policy.h").read_text()
    for fact in ["Task: pendulum", "sac, seed 0, 256 steps", "20 Hz", "[rad/s]", "from -2 to 2"]:
        assert fact in header
    assert "#define POLICY_RATE_HZ 20.0f" in header
    assert "controller" not in header
