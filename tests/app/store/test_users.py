from datetime import timedelta

import pytest

from sdr_app.store import users
from sdr_app.store.users import User
from sdr_core.errors import InputError
from tests.app.store.samples import add_film, add_review, add_run

READER = User("reader-a", admin=False)


def test_a_session_lasts_until_it_is_ended(store, monkeypatch):
    store.users.add(READER, "long enough", "test")
    assert store.users.sign_in("reader-a", "wrong") is store.users.sign_in("nobody", "long enough") is None
    endings = [
        store.users.sign_out,
        lambda _: store.users.set_password("reader-a", "long enough", "test"),
        lambda _: store.users.remove("reader-a", "test"),
    ]
    for end in endings:
        token = store.users.sign_in("reader-a", "long enough")
        assert store.users.get_session_user(token) == READER
        with monkeypatch.context() as patch:
            patch.setattr(users, "SESSION_LIFETIME", timedelta(0))
            assert store.users.get_session_user(token) is None
        end(token)
        assert store.users.get_session_user(token) is None


@pytest.mark.parametrize("database_url", [None])
def test_neither_password_nor_token_is_on_disk(store, data_dir):
    store.users.add(READER, "long enough", "test")
    token = store.users.sign_in("reader-a", "long enough")
    on_disk = b"".join(path.read_bytes() for path in data_dir.glob("sdr.sqlite*"))
    assert b"$argon2id$" in on_disk
    assert b"long enough" not in on_disk
    assert token.encode() not in on_disk


def test_a_duplicate_or_invalid_name_and_a_short_password_are_refused(store):
    store.users.add(READER, "long enough", "test")
    for name, password in [("Reader-A", "long enough"), ("=a b", "long enough"), ("", "long enough"), ("b", "short")]:
        with pytest.raises(InputError):
            store.users.add(User(name, admin=True), password, "test")
    assert store.users.list_all() == [READER]


def test_the_name_of_a_removed_account_is_free_only_if_it_has_no_stored_work(store):
    for _ in range(2):
        store.users.add(READER, "long enough", "test")
        store.users.remove(READER.name, "test")
    add_review(store, add_run(store, add_film(store)), READER.name)
    with pytest.raises(InputError, match="removed account"):
        store.users.add(User("Reader-A", admin=False), "long enough", "test")
