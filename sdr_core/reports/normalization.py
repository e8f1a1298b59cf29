"""Rewrites a sentence into the lower-case prose that the patterns of `wording.toml` match."""

import re
from itertools import chain

from sdr_core.reports.vocabulary import FINDING_TERMS, WORDING, WORDS, compile_terms

_ATTACHED_WITH = re.compile(r"\bw/(?!o(?:ut)?\b)(?=\w)")
_HYPHEN = re.compile(r"(?<=\w)[-\u2010\u2011](?=[a-z])")
_SHORTHAND = [
    (re.compile(rf"(?<![\w/])(?:{'|'.join(terms)})(?![\w/])"), expansion)
    for expansion, terms in WORDING["shorthand"].items()
]
_ANY_SHORTHAND = re.compile(rf"(?<![\w/])(?:{'|'.join(chain(*WORDING['shorthand'].values()))})(?![\w/])")
_PARENTHETICAL = re.compile(rf",? {WORDS['parenthetical'].pattern},?")
_MODIFIER = compile_terms(WORDING["shared_head"]["modifiers"]).pattern
_SHARED_HEAD = re.compile(
    rf"{_MODIFIER}(?=(?:(?:,? (?:and|or|and/or|as well as) |, | ?/ ?)(?:(?:left|right|sided|bilateral|the|an?) ){{0,2}}"
    rf"{_MODIFIER}){{1,4}} (?P<head>{compile_terms(WORDING['shared_head']['heads']).pattern}))"
)

_ANSWER = rf"(?:{WORDS['negative_answer'].pattern}|{WORDS['other_answer'].pattern})"
_LABEL_SEPARATOR = re.compile(rf" ?(?::|[?=\u2013\u2014]|-+>?) ?(?={_ANSWER})")
_FINAL_ANSWER = re.compile(r"(?<=\w)(?<!\bis)(?<!\bare),? (?=(?:no|none|negative)\.?$)")
_BRACKETED_ANSWER = re.compile(rf" ?[(\[]({_ANSWER})[)\]]")
_NEXT_LABEL = re.compile(rf"(: {_ANSWER}),? (?=(?:\w+ ){{0,2}}\w+:)")
_NEGATIVE_ANSWER = re.compile(
    rf" ?(?:there (?:is|are) )?{WORDS['negative_answer'].pattern}(?: {WORDS['answer_filler'].pattern})*"
    r"(?= ?(?:[,.(]|-|$))"
)


def normalize_sentence(sentence: str) -> str:
    """
    >>> normalize_sentence("ET and NG tubes w/o kink.")
    'et tubes and ng tubes without kink.'
    >>> normalize_sentence("| Pneumothorax | Absent |")
    'no pneumothorax'
    """
    text = " ".join(sentence.lower().replace("\u2019", "'").replace('"', "").split())
    if "|" in text:
        label, *cells = (cell.strip() for cell in text.strip("| ").split("|"))
        is_row = ":" not in text and cells and (text[0] == "|" or _NEGATIVE_ANSWER.match(cells[0]))
        text = f"{label}: {', '.join(cells)}" if is_row else "; ".join([label, *cells])
    text = _ATTACHED_WITH.sub("with ", text)
    if _ANY_SHORTHAND.search(text):
        for pattern, expansion in _SHORTHAND:
            text = pattern.sub(expansion, text)
    text = _BRACKETED_ANSWER.sub(r": \1", _FINAL_ANSWER.sub(": ", _LABEL_SEPARATOR.sub(": ", text)))
    text = _PARENTHETICAL.sub("", _HYPHEN.sub(" ", text))
    text = _SHARED_HEAD.sub(r"\g<0> \g<head>", text)
    if ":" in text:
        text = ";".join(map(_resolve_label, _NEXT_LABEL.sub(r"\1; ", text).split(";")))
    return text


def _resolve_label(text: str) -> str:
    """A finding used as a label is a question, and the text after the colon decides its presence."""
    label, _, answer = text.rpartition(":")
    heading, separator, label = label.rpartition(":")
    findings = _list_finding_names(label)
    if not findings and not (label and WORDS["negative_answer"].fullmatch(answer.strip(" ."))):
        return text
    heading += ";" if separator else ""
    if negative := _NEGATIVE_ANSWER.match(answer):
        rest = answer[negative.end() :].strip(" ,.-")
        # "None on the right, small on the left" is not matched: its denial is limited to one side.
        return f"{heading}no {label.strip()}" + (f"; {rest}" if rest else "")
    if findings & _list_finding_names(answer) and not WORDS["qualified_label"].search(label):
        return heading + answer
    return text


def _list_finding_names(text: str) -> set[str]:
    return {str(term.lastgroup) for term in FINDING_TERMS.finditer(text)}
