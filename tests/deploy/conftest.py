import functools
import os
from pathlib import Path

import pytest
from export_support import Sample, run


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """A function from a kind of policy to its `Sample`."""
    folder = tmp_path_factory.mktemp("samples")
    run(Path(os.environ["ALULA_BUILD_DIR"]) / "tests/write_export_samples", folder)
    return functools.cache(lambda kind: Sample.read(folder, kind))
