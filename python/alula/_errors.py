"""Bad settings and arguments raise ValueError, and a file that cannot be written OSError."""


class TrainingError(RuntimeError):
    """A run met a number that is not finite. The weights are those from before it."""


class FileError(OSError, ValueError):
    """An input file is damaged, foreign or from a newer release. Nothing has been changed."""
