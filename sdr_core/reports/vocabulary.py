"""The finding vocabulary and its patterns, loaded from `findings.toml` and `wording.toml`."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import read_text

F1_FINDINGS = ("cardiomegaly", "effusion", "atelectasis", "opacity", "edema")
"""The findings over which finding F1 is measured."""


@dataclass(frozen=True)
class Finding:
    """`findings.toml` explains the fields."""

    label: str
    family: str
    noun: str = ""
    terms: Sequence[str] = ()
    site: str | None = None
    signs: Sequence[str] = ()
    mesh: Sequence[str] = ()
    core: bool = False
    critical: bool = False
    critical_if_severe: bool = False
    unsided: bool = False


def compile_terms(terms: Iterable[str]) -> re.Pattern[str]:
    """A pattern for any of the terms, as whole words."""
    return re.compile(rf"\b(?:{_join_alternatives(terms)})\b")


def compile_term_groups(kinds: Mapping[str, Iterable[str]]) -> re.Pattern[str]:
    """Like `compile_terms`, and a match's `lastgroup` is the first kind that has such a term."""
    return compile_terms(f"(?:{_join_alternatives(terms)})\\b(?P<{kind}>)" for kind, terms in kinds.items() if terms)


def _join_alternatives(terms: Iterable[str]) -> str:
    # Matching slows with every capturing group, and the data files are easier to read without "?:".
    return re.sub(r"\((?!\?)", "(?:", "|".join(terms))


WORDING = tomllib.loads(read_text("sdr_core.reports", "wording.toml"))
WORDS = {kind: compile_terms(terms) for kind, terms in WORDING["words"].items()}
_ENTRIES = tomllib.loads(read_text("sdr_core.reports", "findings.toml"))
FINDINGS: Mapping[str, Finding] = {name: Finding(**{"family": name} | entry) for name, entry in _ENTRIES.items()}
FINDING_TERMS = compile_term_groups({name: finding.terms for name, finding in FINDINGS.items()})
_CODES = [(name, code.lower().split("/")) for name, finding in FINDINGS.items() for code in finding.mesh]


def parse_mesh_findings(mesh: str) -> frozenset[str]:
    """The findings among a study's Open-i codes.

    >>> sorted(parse_mesh_findings("Pleural Effusion/left/small;Lung/hyperdistention"))
    ['effusion', 'hyperinflation']
    """
    codes = [[" ".join(part.split()) for part in code.split("/")] for code in mesh.lower().split(";")]
    return frozenset(
        name for name, known in _CODES for code in codes if code[0] == known[0] and set(known) <= set(code)
    )
