"""Prompt templates, and the cue and prompt of each draft."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from sdr_core import limits
from sdr_core.errors import InputError
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.modeling.cue import Cue, Screening, format_list
from sdr_core.settings import Settings

if TYPE_CHECKING:
    from sdr_core.modeling.screener import Screener

TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"
_PLACEHOLDER = re.compile(r"\$(?:cue|ruled_out|denials)")


def read_template(name: str | Path) -> str:
    """The text of the built-in template `name`, or of the file at that path."""
    built_in = {path.stem: path for path in TEMPLATE_DIRECTORY.glob("*.txt")}
    try:
        text = built_in.get(str(name), Path(name)).read_text(encoding="utf-8-sig").strip()
    except OSError, UnicodeDecodeError:
        raise InputError(f"prompt must be {', '.join(sorted(built_in))} or a UTF-8 text file, got {name}.") from None
    if not 0 < len(text) <= limits.REPORT_CHARACTERS:
        raise InputError(f"prompt must have 1 to {limits.REPORT_CHARACTERS:,} characters, got {len(text):,}.")
    return text


def format_prompt(template: str, cue: Cue) -> str:
    values = {"$cue": cue.findings, "$ruled_out": cue.ruled_out, "$denials": cue.denials}
    return _PLACEHOLDER.sub(lambda match: format_list(values[match[0]]), template)


def needs_screener(template_text: str) -> bool:
    return bool(_PLACEHOLDER.search(template_text))


class PromptBuilder:
    def __init__(self, template: str | Path, screener: Screener | None = None, is_checked: bool = False) -> None:
        """`is_checked` enables the consistency check, for a writer that was trained on calibrated cues."""
        self.template = read_template(template)
        if needs_screener(self.template) and screener is None:
            raise InputError("prompt contains $cue, $ruled_out or $denials, but the checkpoint has no screener.")
        self.screener = screener if needs_screener(self.template) else None
        self.is_checked = is_checked and self.screener is not None

    def build_prompts(self, radiograph: Radiograph, settings: Settings) -> list[str]:
        return [format_prompt(self.template, cue) for cue in self.sample_cues(radiograph, settings)]

    def sample_cues(self, radiograph: Radiograph, settings: Settings) -> list[Cue]:
        screening = self.screener.screen(radiograph) if self.screener else Screening()
        return [screening.sample_cue(settings.seed, index) for index in range(settings.k)]
