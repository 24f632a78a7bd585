import time


def test_a_moved_sweep_leaves_the_next_at_its_path_alone(alula):
    def files():
        return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    out = alula.folder / "out"
    command = ["sweep", "tiny.toml", "--seeds", 3, "--jobs", 1, "--out", "out", "--quiet"]
    with alula.start(*command, "--steps", 30000) as first:
        while not any(out.glob("*/metrics.jsonl")):
            assert first.poll() is None
            time.sleep(0.002)
        out.rename(alula.folder / "moved")
        out.mkdir()
        (out / "sweep.json").write_text("another sweep's")
        before = files()
        assert "moved or deleted" in first.communicate(timeout=100)[1]
    assert first.returncode == 1
    assert files() == before
    assert len(list(alula.folder.glob("moved/*/score.json"))) == 1
