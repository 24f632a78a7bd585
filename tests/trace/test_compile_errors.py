"""The compiler's first error names what is wrong with a differentiable task."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).parents[2] / "include"
SOUND = """
#include <alula/batch_env.h>
struct Point {
  template <class T> struct State { T x; };
  alula::EnvSpec spec() const;
  int time_limit() const;
  void reset(State<float>&, alula::Random&) const;
  template <class T> alula::StepOf<T> step(State<T>& s, std::span<const T> action) const {
    s.x += action[0];
    return {s.x};
  }
  template <class T> void observe(const State<T>&, std::span<T>) const {}
};
auto env = alula::make_env(Point{}, 1);
"""


def errors_in(code):
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    command = [*compiler, "-std=c++20", "-fsyntax-only", f"-I{INCLUDE}", "-xc++", "-"]
    return subprocess.run(command, input=code, capture_output=True, text=True, check=False).stderr


def test_the_sound_task_compiles():
    assert errors_in(SOUND) == ""


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("T x;", "T x; int count;", "State<T> may hold only T"),
        ("T x;", "T x; alula::math::Flag<T> has_landed;", "cannot hold a math::Flag<T>"),
        ("reset(State<float>&", "reset(State<float>", "needs: void reset(State<float>&"),
        ("step(State<T>& s", "step(State<T> s", "alula::StepOf<T> step(State<T>&"),
        ("alula::Random&) const", "int) const", "needs: void reset(State<float>&"),
        ("action) const", "action)", "alula::StepOf<T> step(State<T>&"),
        ("observe(const State", "observe(State", "void observe(const State<T>&"),
        ("time_limit() const", "time_limit()", "int time_limit() const"),
        ("s.x += action[0];", "if (s.x > 0) s.x = action[0];", "use math::select"),
    ],
)
def test_a_mistake_is_named(right, wrong, message):
    errors = errors_in(SOUND.replace(right, wrong))
    assert message in errors.split("error: ")[1]
