"""Demonstrate: why each draft was pruned, and what other settings would have done."""

from sdr_app.ui.components.race import create_race
from sdr_app.ui.shell import Shell, Tab


def build_tab(shell: Shell) -> None:
    create_race()


TAB = Tab("demonstrate", "Demonstrate", build_tab, panes=("worklist", "viewer", "drafts"))
