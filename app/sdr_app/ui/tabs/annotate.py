"""Annotate: rank drafts and mark their errors, blinded."""

from sdr_app.ui.components.annotation import create_annotation
from sdr_app.ui.shell import Shell, Tab
from sdr_app.web.access import BLINDED_TAB, Access


def build_tab(shell: Shell) -> None:
    create_annotation()


TAB = Tab(BLINDED_TAB, "Annotate", build_tab, Access.ANY, panes=("worklist", "viewer"))
