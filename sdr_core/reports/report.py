"""A report: two sections of sentences."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Section(StrEnum):
    FINDINGS = "findings"
    IMPRESSION = "impression"


@dataclass(frozen=True)
class Sentence:
    section: Section
    text: str


@dataclass(frozen=True)
class Report:
    findings: tuple[str, ...] = ()
    impression: tuple[str, ...] = ()

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sentence]) -> Report:
        listed = list(sentences)
        return cls(*(tuple(s.text for s in listed if s.section is section) for section in Section))

    def get_section(self, section: Section) -> tuple[str, ...]:
        return self.findings if section is Section.FINDINGS else self.impression

    @property
    def sentences(self) -> tuple[Sentence, ...]:
        return tuple(Sentence(section, text) for section in Section for text in self.get_section(section))

    @property
    def texts(self) -> tuple[str, ...]:
        """The sentences of both sections."""
        return self.findings + self.impression

    def __str__(self) -> str:
        """The template that the writer is trained to follow.

        >>> print(Report(("Clear lungs.", "No effusion."), ("Normal chest.",)))
        Findings: Clear lungs. No effusion.
        Impression: Normal chest.
        """
        return f"Findings:{_format_section(self.findings)}\nImpression:{_format_section(self.impression)}"


def _format_section(sentences: tuple[str, ...]) -> str:
    """Sentences with no period would be parsed back as one if joined by spaces, so they are formatted as a list."""
    if all(sentence.endswith(".") for sentence in sentences[:-1]):
        return " " + " ".join(sentences)
    return "".join(f"\n- {sentence}" for sentence in sentences)
