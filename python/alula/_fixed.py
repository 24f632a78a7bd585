"""Keeps an assignment that changes nothing from looking as if it did."""

import warnings
from collections.abc import Collection
from typing import TYPE_CHECKING, ClassVar


class Fixed:
    """Once `_setting_names` is set, assigning one of them raises, and any other new name warns."""

    _how_to_change: ClassVar[str]
    _setting_names: Collection[str] | None = None

    if not TYPE_CHECKING:  # Or type checkers would accept every name.

        def __setattr__(self, name: str, value: object) -> None:
            is_new = not (name.startswith("_") or name in vars(self) or hasattr(type(self), name))
            is_ours = type(self).__module__.partition(".")[0] == "alula"  # Not a user's subclass.
            if is_new and is_ours and self._setting_names is not None:
                message = f"assigning {name!r} has no effect; {self._how_to_change}"
                if name in self._setting_names:
                    raise AttributeError(message)
                warnings.warn(message, stacklevel=2)
            super().__setattr__(name, value)
