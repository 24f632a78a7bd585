"""Whatever has been released is still there."""

import json

from surface import RELEASED, current, lost


def test_nothing_is_lost():
    assert lost(json.loads(RELEASED.read_text()), current()) == []


def test_additions_are_allowed_and_nothing_else():
    released = {"key a": ["int"], "key b": ["sac"]}
    assert lost(released, {"key a": ["int"], "key new": [], "key b": ["sac", "td3"]}) == []
    assert lost(released, {"key a": ["int"]}) == ["key b"]
    assert lost(released, {"key a": ["double"], "key b": ["sac"]}) == ["key a: int"]
    assert lost(released, {"key b": ["sac"], "key a": ["int"]}) == ["the order of the keys"]
