"""Report text that describes no image: de-identification placeholders, and communication and attestation records."""

import re

_FIELD_NAME = (
    r"name|person|patient|doctor|physician|provider|date|time|age|hospital|location|institution|phone|telephone"
    r"|id|mrn|phi|redacted|removed|anonymi[sz]ed|de-?identified|insert"
)
_PLACEHOLDER = re.compile(
    r"XXX|\bxxx|___"
    r"|\[\*\*[^\[\]]{0,80}\*\*\]|\[\d{1,4}(?:[-/]\d{1,4}){1,2}\]"
    rf"|[\[<{{][\w ']{{0,30}}?(?<![A-Za-z])(?i:(?:first|last)?(?:{_FIELD_NAME}))(?![A-Za-z])[\w '()/:.-]{{0,40}}[\]>}}]"
)

_RECIPIENT = (
    r"(?:drs?|doctors?|physicians?|clinicians?|providers?|nurse|rn|np|md|resident|attending|surgeon|team|service|staff"
    r"|radiologist|practitioner|referrer|gp|ward|department|patient|family|xxx\w*|___+)"
)
_TRANSMITTED = (
    r"(?:discussed|communicated|conveyed|relayed|reported|(?:tele)?phoned|called|paged|faxed|e-?mailed|given|sent"
    r"|reviewed|shared|spoke|spoken)"
)
_COMMUNICATION = re.compile(
    rf"\b(?:{_TRANSMITTED} (?:\S+ ){{0,6}}(?:with|to|by) (?:\S+ ){{0,3}}{_RECIPIENT}"
    r"|(?<!as )(?:discussed|communicated|conveyed|relayed)(?! (?:\w+ )?(?:above|below|earlier|previously|in the))"
    r"|notif(?:y|ied|ication)|telephoned?|phoned?|paged|read[- ]?back|acknowledged"
    rf"|{_RECIPIENT},? (?:\S+ ){{0,4}}(?:informed|contacted|alerted|told|called|aware)"
    rf"|(?:informed|contacted|alerted|told|called) (?:\S+ ){{0,2}}{_RECIPIENT}|drs?\.? \S+"
    r"|critical (?:results?|values?)|receipt of|wet read|time of (?:discovery|dictation)"
    r"|(?:dictated|transcribed|signed|approved|verified|authenticated|finali[sz]ed|interpreted|reported|read) by"
    r"|electronically (?:signed|verified|approved)|dictation|(?:voice|speech) recognition|attest\w*"
    r"|(?:i|personally) (?:\S+ ){0,5}(?:reviewed|interpreted)"
    r"|agree with (?:\S+ ){0,3}(?:report|findings|interpretation)|thank you for)\b",
    re.I,
)


def has_placeholder(sentence: str) -> bool:
    """Whether `sentence` contains a token that de-identification or a template left in place of a word.

    >>> has_placeholder("XXXX are intact."), has_placeholder("Seen on ___."), has_placeholder("A nodule of <5 mm.")
    (True, True, False)
    """
    return bool(_PLACEHOLDER.search(sentence))


def is_communication(sentence: str) -> bool:
    """Whether `sentence` records a notification, dictation or attestation. It may name a finding as well.

    >>> is_communication("Findings were discussed with Dr. ___."), is_communication("Edema, as discussed above.")
    (True, False)
    """
    return bool(_COMMUNICATION.search(" ".join(sentence.split())))
