import resource
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's RLIMIT_AS")


def within_500_megabytes():
    resource.setrlimit(resource.RLIMIT_AS, (500_000_000, 500_000_000))


def test_a_run_does_without_threads_that_the_system_refuses(alula):
    def with_no_room_for_a_stack():
        within_500_megabytes()
        resource.setrlimit(resource.RLIMIT_STACK, (2**30, 2**30))

    alula.run("train", "tiny.toml", "--out", "a")
    alula.run(
        "train", "tiny.toml", "--out", "b", "--threads", 4, preexec_fn=with_no_room_for_a_stack
    )
    policies = {(alula.folder / run / "policy.safetensors").read_bytes() for run in "ab"}
    assert len(policies) == 1


def test_running_out_of_memory_says_what_to_lower(alula):
    command = ["train", "tiny.toml", "--set", "buffer_size=3e7"]
    result = alula.run(*command, status=1, preexec_fn=within_500_megabytes)
    assert "out of memory; lower buffer_size" in result.stderr
    assert not (alula.folder / "runs").exists()
