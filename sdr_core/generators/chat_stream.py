"""Parses a streamed chat completion into text deltas. Text is buffered until it is known not to be a refusal."""

import re
from typing import Any

from sdr_core import limits
from sdr_core.generators.protocol import DraftStatus, TextDelta
from sdr_core.reports.assertions import read_assertions

REFUSAL_MESSAGE = "The model declined to report on this film."
_OPENING_CHARACTERS = 300
_MAX_BUFFERED_CHARACTERS = 2000
_TOKEN = re.compile(r"\w+|[^\w\s]+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n")
_TWO_OR_MORE_SENTENCES = re.compile(r"(?:.*?[.!?]\s){2,}+", re.DOTALL)
_APOSTROPHES = str.maketrans("\N{RIGHT SINGLE QUOTATION MARK}", "'")
_HEADING = re.compile(r"\W*(findings|impression)\b", re.IGNORECASE)
_REFUSAL = re.compile(
    r"""(?:\bI(?:'m)?|\bAI|^\W*sorry)\b.{0,80}?
        \b(?:can'?t|can\ ?not|won't|will\ not|unable|not\ (?:able|allowed|permitted|qualified)|decline|ability)\b
        (?!(?:\ to)?(?:\ \w+ly)?\ (?:exclude|rule\ out|see|identify|detect|find|confirm|compare|assess|be\ \w+ed)\b)
      | (?:not|n't|unable\ to)\ see\ (?:an?y?|the)\ (?:attached\ )?image\b
      | \bno\ image\ (?:was|is|has|attached|provided)\b
      | \bplease\ (?:upload|attach|provide\ (?:the|an?))\b
      | \b(?:this|image)\ is(?:\ not|n't)\ an?\ (?:chest|x-ray|radiograph)
      | \b(?:a\ (?:\w+\ )?template|hypothetical|(?:example|sample|generic)\ (?:\w+\ ){0,3}report)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_DISCLAIMER = re.compile(r"(?!.*(?:analy[sz]|interpret|view\b|template|example)).*(?:diagnos|advice)", re.IGNORECASE)


def is_report(text: str, is_final: bool) -> bool | None:
    """Whether a response that starts with `text` is a report, or `None` if more text is needed.

    A model that cannot read the film may continue with an invented example, which is a refusal. A disclaimer about
    diagnosis is not a refusal if a section heading follows.

    >>> is_report("I can't interpret images. Findings: No effusion. ", is_final=False)
    False
    >>> is_report("I can't give a diagnosis. Findings: No effusion. ", is_final=False)
    True
    """
    sentences = _SENTENCE_END.split(text.translate(_APOSTROPHES))
    has_disclaimer, character_count = False, 0
    for sentence in sentences if is_final else sentences[:-1]:
        character_count += len(sentence)
        if _REFUSAL.search(sentence):
            if not _DISCLAIMER.match(sentence):
                return False
            has_disclaimer = True
        elif _HEADING.match(sentence):
            has_disclaimer = False
        if not has_disclaimer and (character_count > _OPENING_CHARACTERS or read_assertions(sentence)):
            return True
    return not has_disclaimer if is_final else None


class ChatStreamParser:
    def __init__(self, draft_index: int) -> None:
        self.draft_index = draft_index
        self.text = ""
        self.finish_reason: str | None = None
        self._is_report: bool | None = None
        self._estimated_tokens = self._reported_tokens = self._emitted_tokens = self._emitted_characters = 0

    @property
    def should_abort(self) -> bool:
        """True if the model has refused, or the server ignores the token limit."""
        is_too_long = len(self.text) >= limits.REPORT_CHARACTERS or self._estimated_tokens > 2 * limits.DRAFT_TOKENS
        return is_too_long or self._is_report is False

    def parse_chunk(self, chunk: Any) -> TextDelta | None:
        """Returns `None` for a chunk without model output. The client does not validate `chunk`."""
        if usage := chunk.usage:
            # Gemini omits reasoning from completion_tokens, and repeats the cumulative usage in every chunk.
            output_tokens = (usage.total_tokens or 0) - usage.prompt_tokens if usage.prompt_tokens else 0
            self._reported_tokens = max(usage.completion_tokens or 0, output_tokens)
        if not chunk.choices:
            return None
        self.finish_reason = chunk.choices[0].finish_reason or self.finish_reason
        delta = dict(chunk.choices[0].delta or {})
        if delta.get("refusal"):
            self._is_report = False
        content = delta.get("content") or ""
        # Mistral's reasoning models send a list of thinking and text parts.
        text = "".join(part.get("text", "") for part in content) if isinstance(content, list) else content
        reasoning = delta.get("reasoning_content") or delta.get("reasoning") or ""
        if not (content or reasoning):
            return None
        self.text = (self.text + text)[: limits.REPORT_CHARACTERS]
        self._estimated_tokens += max(1, len(_TOKEN.findall(f"{reasoning} {text}")))
        if self._is_report is None:
            self._is_report = is_report(self.text, is_final=len(self.text) > _MAX_BUFFERED_CHARACTERS)
        return self._emit_delta(self._estimated_tokens)

    def close(self, stream_error: str | None) -> TextDelta:
        """The final delta. `stream_error` is its error if the stream ended without a finish reason."""
        if self._is_report is None:
            self._is_report = is_report(self.text, is_final=True)
        error = self._find_error(stream_error)
        # Usage that was reported before the finish reason is incomplete.
        is_usage_final = self._reported_tokens and self.finish_reason
        token_count = self._reported_tokens if is_usage_final else max(self._reported_tokens, self._estimated_tokens)
        return self._emit_delta(token_count, DraftStatus.TRUNCATED if error else DraftStatus.COMPLETE, error)

    def _find_error(self, stream_error: str | None) -> str | None:
        reason = str(self.finish_reason).lower()
        if not self._is_report:
            return REFUSAL_MESSAGE
        if reason.startswith("content_filter"):
            return "The provider's content filter stopped the draft."
        if self.should_abort or reason in ("length", "model_length"):
            if self.text.strip():
                return "The draft reached the token limit."
            return "The model used all its tokens for reasoning and generated no report: increase max_tokens."
        if self.finish_reason is None:
            return stream_error
        if reason not in ("stop", "eos", "eos_token", "end_turn"):
            return "The server stopped the draft before the model had finished."
        return None if self.text.strip() else "The model's response was empty."

    def _count_releasable_characters(self) -> int:
        """Two or more sentences without a refusal are released early, so that an off-topic draft can be pruned."""
        if self._is_report is not None:
            return len(self.text) if self._is_report else 0
        opening = _TWO_OR_MORE_SENTENCES.match(self.text.translate(_APOSTROPHES))
        return opening.end() if opening and not _REFUSAL.search(opening[0]) else 0

    def _emit_delta(self, token_count: int, end: DraftStatus | None = None, error: str | None = None) -> TextDelta:
        text = self.text[self._emitted_characters : self._count_releasable_characters()]
        delta = TextDelta(self.draft_index, text, token_count - self._emitted_tokens, end, error)
        self._emitted_characters += len(text)
        self._emitted_tokens = token_count
        return delta
