"""Incremental sentence boundary detection."""

import re
from collections.abc import Iterator

MAX_CONTEXT = 200
"""The characters of lookahead and lookbehind. The bound keeps the running time linear."""
MIN_WRAP_WIDTH = 40
"""A shorter line is assumed to end in a deliberate line break."""

BULLET = r"[-\u2013\u2014+>•·●▪◦]|\*(?=\s)"
LIST_NUMBER = r"\(?(\d{1,2})[.)](?!\d)"

_TERMINATOR = re.compile(r"[.!?\n]")
_LAST_WORD = re.compile(r"(?<![\w.'])[\w.']*\Z")
_NONFINAL_ABBREVIATION = re.compile(
    r"vs?|approx|appr?x|e\.g|i\.e|eg|ie|cf|viz|drs?|mrs?|prof|st|fig|[lr]t|bilat|incl|esp|resp|sig|signif|poss|prob"
    r"|susp|pulm|pl|ant|sup|inf|abnl|neg|pt|hx|ca",
    re.I,
)
_AMBIGUOUS_ABBREVIATION = re.compile(
    r"[cm]m|etc|no|fr|in|min|max|lat|post|hrs?|yrs?|jan|feb|aug|sept?|oct|nov|dec|(\w\.)*[a-z]", re.I
)
_INITIAL = re.compile(r"\b(Dr|DR|Prof)\.? ([A-Z]\. ?)*[A-Z]\Z")
_NEXT_CHARACTERS = re.compile(r"\s+\S|\S.", re.S)
_NEXT_WORD = re.compile(r"(\s*)(\S+)\s")
_ANSWER = re.compile(r"\s*[*_]*((yes|none|not|nil)\b|(no|absent|negative|present)[*_]*[.,;\n])", re.I)
# After a label, "No" is an answer, unless the label is a section's.
_ANSWERED = re.compile(r"\w(?<!findings)(?<!impression)[*_]*( ?[:?=|\u2013\u2014-]|\t)[ \t*_]*no(ne)?\Z", re.I)
_ITEM = re.compile(rf"{BULLET}|[#`<|]|\*\*")
_OPENER = re.compile(rf"({LIST_NUMBER})|.*:|(?i:no|there)$|The$")
_JOINING = r"or|nor|and|of|with|to|is|are|in|at|on|than|versus"
_CONTINUATION = re.compile(rf"({_JOINING})", re.I)
_UNFINISHED = re.compile(
    rf"([,(/&]|\b({_JOINING}|no|not|without|for|an?|the|any|by|from|but|as|was|were|be|has|have"
    r"|vs\.?|approx\S*|dr\.|measur(es|ing)|suggests?|represents?|(?<!is )(?<!are )(?<!: )(?<!the )(?<!on )(left|right)"
    r"|(?<!is )(?<!are )(?<!: )(acute|active|new|large|small|mild|moderate|significant|displaced)"
    r"|focal|definite|obvious|pleural|(cardio)?pulmonary|air ?space|upper|middle|lower|radiographic))\Z",
    re.I,
)


class _IncompleteInputError(Exception):
    """The lookahead that decides a boundary has not been fed yet."""


class SentenceSplitter:
    """Splits text into segments whose concatenation is the input.

    Terminators are decided in order, each as soon as further input cannot change the result.
    The segments are therefore independent of the chunking of the input.
    """

    def __init__(self) -> None:
        self._text = ""
        self._start = 0
        self._scan_index = 0
        self._is_closed = False

    def feed(self, chunk: str) -> Iterator[str]:
        self._text += chunk
        while terminator := _TERMINATOR.search(self._text, self._scan_index):
            self._scan_index = index = terminator.start()
            find_end = self._find_end_at_line_break if terminator[0] == "\n" else self._find_end_at_punctuation
            try:
                end = find_end(index)
            except _IncompleteInputError:
                return
            self._scan_index += 1
            if end is not None:
                yield self._text[self._start : end]
                self._start = end
        self._scan_index = len(self._text)

    def close(self) -> Iterator[str]:
        self._is_closed = True
        yield from self.feed("\n")
        yield self._text[self._start :]
        self._start = self._scan_index = len(self._text)

    def _look_behind(self, index: int) -> str:
        return self._text[max(self._start, index - MAX_CONTEXT) : index]

    def _look_ahead(self, index: int, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self._text, index + 1, index + MAX_CONTEXT)
        if not match and not self._is_closed and len(self._text) < index + MAX_CONTEXT:
            raise _IncompleteInputError
        return match

    def _peek_characters(self, index: int) -> str:
        match = self._look_ahead(index, _NEXT_CHARACTERS)
        return match[0] if match else " "

    def _find_end_at_punctuation(self, index: int) -> int | None:
        preceding = self._look_behind(index)
        word = match[0] if (match := _LAST_WORD.search(preceding[-20:])) else ""
        is_enclosed = preceding.count("(") > preceding.count(")") or preceding.count('"') % 2
        if self._text[index] == "?":
            is_end = bool(word) and not self._peek_characters(index).strip()[:1].islower() and not is_enclosed
            # "Pneumothorax? No." is one sentence.
            is_end = is_end and not ((following := self._look_ahead(index, _NEXT_WORD)) and _ANSWER.match(following[0]))
        elif not word or word[-1].isdigit():
            is_end = not self._peek_characters(index)[0].isdigit()
        elif _NONFINAL_ABBREVIATION.fullmatch(word) or _INITIAL.search(preceding[-20:]):
            is_end = False
        else:
            is_abbreviation = _AMBIGUOUS_ABBREVIATION.fullmatch(word) and not _ANSWERED.search(preceding[-40:])
            is_end = not is_abbreviation or self._is_final_abbreviation(word, index)
        if not is_end:
            return None
        return index + 2 if is_enclosed and self._peek_characters(index)[0] in ')"' else index + 1

    def _is_final_abbreviation(self, word: str, index: int) -> bool:
        after = self._peek_characters(index)
        first, is_unit = after.strip()[:1], word.lower() in ("cm", "mm", "etc")
        if first in (",", ";") or (after[0].isalpha() and after[1] == "."):
            return False
        if first.isdigit():
            return is_unit or "\n" in after
        if first.islower() and is_unit and (following := self._look_ahead(index, _NEXT_WORD)):
            return bool(_OPENER.match(following[2].capitalize()))
        return not first.islower()

    def _find_end_at_line_break(self, index: int) -> int | None:
        line = self._look_behind(index).rpartition("\n")[2].strip()
        if not line:
            return None
        following = self._look_ahead(index, _NEXT_WORD)
        if not following or line[0] in "#`" or line.rstrip("*_").endswith(":"):
            return index
        gap, word = following.groups()
        if _ITEM.match(word + " ") and not word[1:2].isdigit():
            return index
        if line.endswith("?") and _ANSWER.match(following[0]):
            return None
        if answer := _ANSWERED.search(line[-40:]):
            # "Lungs: No" may be wrapped before "focal consolidation", but "Comparison: None" is complete.
            if answer[2]:
                return index
        elif _UNFINISHED.search(line[-30:]) and not (word[:2].istitle() and ("\n" in gap or line.lower() == "no")):
            return None
        if "\n" in gap or _OPENER.match(word):
            return index
        if word[0].islower() or word[0] == "(" or (word.isupper() and _CONTINUATION.fullmatch(word)):
            return None
        # Capitals and digits do not show whether a sentence begins, so the width of the line decides.
        is_wrapped = index >= MIN_WRAP_WIDTH and "\n" not in self._text[index - MIN_WRAP_WIDTH : index]
        return index if word[:2].istitle() or not is_wrapped else None
