import pytest

from sdr_app.store.macros import Macro
from sdr_core import limits
from sdr_core.errors import InputError


def test_macros_are_private_and_replaced_by_name(store):
    for reader, name, text in (("a", "Tube", "Old"), ("a", "effusion", "<b>[left/right]"), ("b", "Tube", "Other")):
        store.macros.save(reader, name, text)
    store.macros.save("a", " Tube ", "New")
    assert store.macros.list_for_reader("a") == [Macro("effusion", "<b>[left/right]"), Macro("Tube", "New")]
    store.macros.delete("a", "Tube")
    assert [len(store.macros.list_for_reader(reader)) for reader in "ab"] == [1, 1]


def test_a_macro_past_a_limit_is_refused_and_replaces_nothing(store, monkeypatch):
    monkeypatch.setattr(limits, "MACROS", 1)
    for text in ("First", "Second"):
        store.macros.save("a", "one", text)
    for name, text, cause in (("two", "x", "limit of 1"), (" ", "x", "name"), ("one", "x" * 2001, "text")):
        with pytest.raises(InputError, match=cause):
            store.macros.save("a", name, text)
    assert store.macros.list_for_reader("a") == [Macro("one", "Second")]
