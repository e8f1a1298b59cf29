"""`sdr audit`"""

import json

import click

from sdr_app.cli.store_options import with_existing_store
lazy from sdr_app.store.store import Store


@click.command()
@with_existing_store
def audit(store: Store) -> None:
    """Print the audit log as JSON lines, oldest first."""
    for entry in store.audit.list_entries():
        fields = {"who": entry.actor, "action": entry.action, "subject": entry.subject}
        click.echo(json.dumps({"created": entry.created.isoformat(timespec="seconds"), **fields}))
