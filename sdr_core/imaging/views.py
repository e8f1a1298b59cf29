"""The projection that a header names, from View Position terms, coded views and free text."""

import re
from enum import Enum, auto


class Projection(Enum):
    DECUBITUS = auto()
    OBLIQUE = auto()
    FRONTAL = auto()
    LATERAL = auto()


# In order of precedence: "AP LLD" is a decubitus view. A dorsal decubitus is the supine position.
_PATTERNS = {
    Projection.DECUBITUS: r"\b([LR]LD|DE[CK]UB\w*+(?! (DORSAL|SUPIN)))\b",
    Projection.OBLIQUE: r"\b([LR][LAP]O|OBL|OBLI[QC]\w*)\b",
    Projection.FRONTAL: r"\b(PA|AP|FRONTAL|POSTERO ?ANTERIOR|ANTERO ?POSTERIOR)\b",
    Projection.LATERAL: r"\b(LL|RL|LAT|LATERAL)\b",
}
_CONJUNCTION = re.compile(r"[&+,/]|\b(AND|WITH|W)\b", re.IGNORECASE)

# DICOM PS3.16 CID 4010 and CID 20: SNOMED CT codes, then their SNOMED RT equivalents. Code Meaning may be localized.
_CODES = {
    "AP": "399348003 R-10206",
    "PA": "272479007 R-40888 R-10214",
    "FRONTAL": "399033003 R-10202",
    "LATERAL": "399067008 R-102CD",
    "LL": "399173006 R-10236",
    "RL": "399198007 R-10232",
    "LAO": "399135007 R-10220",
    "RAO": "399356000 R-40985",
    "LPO": "399006002 R-10212",
    "RPO": "399038007 R-10210",
    "OBLIQUE": "399182000 399184004 399236003 399160007 399312000 399059000 260427002 260426006 "
    "R-102C1 R-10238 R-10234 R-10204 R-10208 R-10216 R-40783 R-40782",
    "DECUBITUS": "32185000 F-10318",
    "LLD": "102536004 F-10319",
    "RLD": "102535000 F-10317",
}
VIEW_TERMS_BY_CODE = {code: term for term, codes in _CODES.items() for code in codes.split()}


def parse_projection(text: str) -> Projection | None:
    """
    >>> parse_projection("AP_LLD"), parse_projection("left lateral"), parse_projection("")
    (<Projection.DECUBITUS: 1>, <Projection.LATERAL: 4>, None)
    """
    words = " ".join(re.findall(r"[^\W_]+", text.upper()))
    return next((projection for projection, pattern in _PATTERNS.items() if re.search(pattern, words)), None)


def parse_frontal_direction(text: str) -> str | None:
    """
    >>> parse_frontal_direction("antero-posterior"), parse_frontal_direction("CHEST_PA"), parse_frontal_direction("LL")
    ('AP', 'PA', None)
    """
    words = " ".join(re.findall(r"[^\W_]+", text.upper()))
    match = re.search(r"\b(?:(?P<PA>PA|POSTERO ?ANTERIOR)|(?P<AP>AP|ANTERO ?POSTERIOR))\b", words)
    return match.lastgroup if match else None


def parse_series_projection(description: str) -> Projection | None:
    """A decubitus or oblique view, which devices often record only in Series Description.

    A description that lists several views, such as "PA and obliques", names the exam and not this image.
    """
    projection = None if _CONJUNCTION.search(description) else parse_projection(description)
    return projection if projection in (Projection.DECUBITUS, Projection.OBLIQUE) else None
