"""What a file's or folder's name says about the band that it holds."""

import re
import unicodedata
from typing import Literal, NamedTuple

# "other" is a further band of a multispectral camera, such as red edge.
NamedBand = Literal["visible", "nir", "other"]

# At the end of a file's name, or as a folder's whole name, these always mean a band.
BAND_WORDS: dict[str, NamedBand] = {
    **dict.fromkeys(("rgb", "vis", "visible"), "visible"),
    **dict.fromkeys(("nir", "ir"), "nir"),
}
_WORDS = {
    "visible": "rgb|vis|visible|colou?r",
    "nir": "(?:near[-_ ]?)?(?:ir|infra[-_ ]?red)|nir|noir",
    "other": "(?:g|r|re|gre|reg|red|green|blue|red[-_ ]?edge)$",  # DJI's and Parrot's endings
}
_SEPARATORS = "-_ ."
_ANY_WORD = re.compile(
    rf"(?<![^\W\d_])(?:{'|'.join(f'(?P<{b}>{w})' for b, w in _WORDS.items())})(?![^\W\d_])"
)
_NIR_BETWEEN_SEPARATORS = re.compile(rf"(?<![^\W_])(?:{_WORDS['nir']})\d*(?![^\W_])")
_NOIR_IN_A_PHRASE = re.compile(r"(?<=[^\W\d_] )noir|noir(?= [^\W\d_])")
_CAMEL_CASE_JOIN = re.compile(r"(?<=[a-z])(?=RGB|NIR|VIS|Rgb|Nir|Vis)|(?<=[a-z])(?<![Nn]o)(?=IR)")
# Also allows the marks that a file manager adds to a copy: "a_rgb (2)", "a_nir copy".
_BAND_ENDING = re.compile(
    rf"(?:(.*)[-_ .])?({'|'.join(BAND_WORDS)})((?: ?\(\d+\)|(?: -)? copy(?: \d+)?)*)", re.S
)


class Meaning(NamedTuple):
    """One way to understand a name."""

    identity: str  # the name without its band word, which the two halves of a pair share
    band: NamedBand | None  # None: the name is taken whole
    is_prose: bool = False  # as "chat noir" is: a half only beside one that is marked as visible


def fold_name(name: str) -> str:
    """A name without the differences of case and Unicode form that file systems introduce."""
    return unicodedata.normalize("NFC", name).casefold()


def split_band(stem: str) -> Meaning:
    """Split off one of `BAND_WORDS` at the end of a stem: 'Pond_RGB' is ('pond', 'visible')."""
    if match := _BAND_ENDING.fullmatch(fold_name(stem)):
        return Meaning((match[1] or "") + match[3], BAND_WORDS[match[2]])
    return Meaning(fold_name(stem), None)


def meanings(stem: str) -> list[Meaning]:
    """Every way to understand a stem, likeliest first.

    An ending from `BAND_WORDS` leaves no doubt. But 'ir_cam_1' may be the NIR half of 'cam_1'
    or just a name, and only the files beside it can tell.
    """
    if (ending := split_band(stem)).band:
        return [ending]
    found = []
    name = fold_name(_CAMEL_CASE_JOIN.sub("_", stem))
    for word in reversed(list(_ANY_WORD.finditer(name))):
        band: NamedBand = "visible" if word["visible"] else "nir" if word["nir"] else "other"
        is_prose = "NoIR" not in stem and bool(_NOIR_IN_A_PHRASE.match(name, word.start()))
        found.append(Meaning(_joined(name[: word.start()], name[word.end() :]), band, is_prose))
    if name.endswith("_d"):  # a DJI drone writes x_D.JPG beside x_MS_NIR.TIF
        found.append(Meaning(f"{name.removesuffix('_d')}_ms", "visible"))
    return [*found, ending]


def is_named_like_nir(stem: str) -> bool:
    """Whether a word for NIR stands on its own in a stem that does not end in a visible one."""
    has_word = _NIR_BETWEEN_SEPARATORS.search(fold_name(stem)) is not None
    is_prose = all(meaning.is_prose for meaning in meanings(stem) if meaning.band == "nir")
    return has_word and not is_prose and split_band(stem).band != "visible"


def is_nir_word(name: str) -> bool:
    return _NIR_BETWEEN_SEPARATORS.fullmatch(fold_name(name)) is not None


def _joined(before: str, after: str) -> str:
    """The text on both sides of a band word, less the separator that came with the word."""
    if not before:
        return after.lstrip(_SEPARATORS)
    if before[-1] in _SEPARATORS and not after[:1].isalnum():
        return before[:-1] + after
    return before + after
