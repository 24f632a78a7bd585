"""examples/distillation, with a few updates of teacher and student."""

import subprocess
from pathlib import Path

from safetensors.numpy import load_file

EXAMPLE = Path(__file__).parents[2] / "examples/distillation"
SHORT = ["--steps", 8192, "--set", "eval_episodes=0"]


def test_the_student_is_a_small_gru_on_the_sensors_and_passes_its_self_test(alula):
    alula.run("train", EXAMPLE / "teacher.toml", *SHORT, "--out", "teacher")
    alula.run(
        "train", EXAMPLE / "student.toml", *SHORT, "--set=teacher=teacher", "--out", "student"
    )
    assert "imitation/error" in (alula.folder / "student/metrics.jsonl").read_text()

    teacher = load_file(alula.folder / "teacher/policy.safetensors")
    student = load_file(alula.folder / "student/policy.safetensors")
    assert (teacher["observation_mean"].size, student["observation_mean"].size) == (55, 37)
    assert any(name.startswith("gru.") for name in student)
    assert sum(array.size for array in student.values()) <= 3000

    alula.run("export", "student", "--format", "c", "--out", ".")
    (alula.folder / "main.c").write_text(
        '#include "policy.h"\nint main(void) { return policy_self_test(); }\n'
    )
    subprocess.run(["cc", "main.c", "policy.c", "-lm", "-o", "check"], cwd=alula.folder, check=True)
    assert subprocess.run([alula.folder / "check"], check=False).returncode == 0
