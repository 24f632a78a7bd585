import pytest
from sweep_support import TINY, Program


@pytest.fixture
def alula(tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    return Program(tmp_path)
