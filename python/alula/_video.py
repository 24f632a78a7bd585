"""Films the first episode of an evaluation."""

import multiprocessing
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from alula import _core
from alula._arguments import Parameters
from alula._batch import Options
from alula._shutdown import stop_if_exiting
from alula._source import EnvLike, Source

_MOST_FRAMES = 10_000
_MOST_FRAMES_OF_SMALL = 500
_SECONDS_FOR_SMALL = 120


class _FullError(Exception):
    pass


def can_film() -> bool:
    return find_spec("imageio_ffmpeg") is not None


def film(
    policy: _core.Policy,
    env: EnvLike,
    parameters: Parameters,
    seed: int,
    most_frames: int = _MOST_FRAMES,
) -> bytes:
    """As an MP4 file. An id is made so that it renders; anything else must be already."""
    if not can_film():
        raise ValueError("videos need an optional extra: pip install 'alula[video]'")
    rendering: Parameters = {"render_mode": "rgb_array"} if isinstance(env, str) else {}
    with ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "video.mp4")
        source = stack.enter_context(closing(Source(env, parameters | rendering, policy.data.seed)))
        subject = source.first
        if getattr(subject, "render_mode", None) not in ("rgb_array", "rgb_array_list"):
            advice = "it does not keep the" if rendering else "make it with"
            raise ValueError(
                f"for a video, the environment must render: {advice} render_mode='rgb_array'"
            )
        batch = source.batch(1, Options.from_metadata(policy.data.metadata))
        with ExitStack() as filming, suppress(_FullError):
            batch.before_step = _camera(subject, path, most_frames, filming)
            _core.evaluate(policy, batch, {}, 1, seed, stop_if_exiting)
        return path.read_bytes()


def film_apart(policy: _core.Policy, env_id: str, parameters: Parameters, seed: int) -> bytes:
    """A short one, in a process of its own, since a renderer without a display may abort."""
    context = multiprocessing.get_context("fork")
    results, sender = context.Pipe(duplex=False)

    def work() -> None:
        try:
            sender.send(film(policy, env_id, parameters, seed, _MOST_FRAMES_OF_SMALL))
        except Exception as error:
            sender.send(str(error))

    process = context.Process(target=work)
    process.start()
    sender.close()
    try:
        result = results.recv() if results.poll(_SECONDS_FOR_SMALL) else "rendering took too long"
    except EOFError:
        result = "its renderer crashed"
    finally:
        process.kill()
        process.join()
        results.close()
    if not isinstance(result, bytes):
        raise ValueError(result)
    return result


def _camera(env: Any, path: Path, most_frames: int, stack: ExitStack) -> Callable[[], None]:
    writer, frames = None, 0

    def shoot() -> None:
        nonlocal writer, frames
        frame = _picture(env)
        if writer is None:
            rate = env.metadata.get("render_fps") or 30
            writer = import_module("imageio_ffmpeg").write_frames(
                str(path), frame.shape[1::-1], fps=rate, macro_block_size=2
            )
            stack.callback(writer.close)
            writer.send(None)
        writer.send(frame)
        if (frames := frames + 1) == most_frames:
            raise _FullError

    return shoot


def _picture(env: Any) -> Any:
    try:
        frame = env.render()
    except Exception as error:
        is_mujoco = hasattr(env.unwrapped, "mujoco_renderer")
        advice = "; without a display, set MUJOCO_GL to egl or osmesa" * is_mujoco
        raise ValueError(f"the environment cannot render: {error}{advice}") from error
    while (
        isinstance(frame, tuple | list) and frame
    ):  # Of a vector, or of all frames since the last.
        frame = frame[0] if isinstance(frame, tuple) else frame[-1]
    picture = np.asarray(frame)
    if picture.ndim != 3 or picture.shape[2] < 3 or picture.dtype != np.uint8:
        raise ValueError(
            f"render must give height × width × 3 bytes, not {picture.dtype} of {picture.shape}"
        )
    height, width = (size - size % 2 for size in picture.shape[:2])  # H.264 takes no odd sizes.
    return np.ascontiguousarray(picture[:height, :width, :3])
