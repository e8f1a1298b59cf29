"""`sdr user`"""

import sys

import click

from sdr_app.cli.store_options import get_operator_name, with_existing_store, with_store
lazy from sdr_app.store.store import Store
lazy from sdr_app.store.users import User

_password_stdin = click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")


@click.group()
def user() -> None:
    """Manage accounts. Once one exists, everybody must sign in."""


@user.command("add")
@click.argument("name")
@click.option("--admin", is_flag=True, help="May see results, export and delete studies.")
@_password_stdin
@with_store
def add_user(store: Store, name: str, admin: bool, password_stdin: bool) -> None:
    """Add a reader or an admin."""
    store.users.add(User(name, admin), _read_password(password_stdin), get_operator_name())
    click.echo(f"Added {name} as {'an admin' if admin else 'a reader'}.")


@user.command("list")
@with_existing_store
def list_users(store: Store) -> None:
    """List the accounts."""
    for account in store.users.list_all():
        click.echo(f"{account.name}\t{'admin' if account.admin else 'reader'}")


@user.command("passwd")
@click.argument("name")
@_password_stdin
@with_existing_store
def set_password(store: Store, name: str, password_stdin: bool) -> None:
    """Set a password, and sign the user out."""
    store.users.set_password(name, _read_password(password_stdin), get_operator_name())
    click.echo(f"Set the password of {name}.")


@user.command("remove")
@click.argument("name")
@with_existing_store
def remove_user(store: Store, name: str) -> None:
    """Remove an account. Its reviews and answers are kept, and they reserve its name."""
    store.users.remove(name, get_operator_name())
    click.echo(f"Removed {name}.")


def _read_password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    return click.prompt("Password", hide_input=True, confirmation_prompt=True)
