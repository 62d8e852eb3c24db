"""Taking LaTeX, Markdown and HTML off a reply, so that the readers see plain text."""

import re
import unicodedata

from bigotok.calls.cues import CUE
from bigotok.files.text import FULL_WIDTH

_PLAIN_SIGNS = FULL_WIDTH | str.maketrans(
    {"−": "-", "‑": "-", "。": ". ", "’": "'", "“": '"', "”": '"', "\u200b": "", "\r": ""}
)
# A font or box command around text that has no braces, such as \text{ cm}.
_FONT = re.compile(r"\\(?:text(?:bf|it|rm|tt)?|math(?:bf|rm|it|tt)|mbox|boxed|fbox|bf) ?\{([^{}]*)\}")
# Bold type in Markdown, HTML and LaTeX. The stars of 2**3 open none.
BOLD = re.compile(r"(?<![A-Za-z\d)])\*\*(\S.*?)\*\*|<(?:b|strong)>(.+?)</|\\(?:text|math)bf\{([^{}]+)\}")
# Emphasis, code and math delimiters; but not the star of 3 * 4, the dollar of a price, or an underscore in a word.
_EMPHASIS = re.compile(
    r"""(?=[*`$_<]) (?: (?!(?<=[\w)%]\ )\*\ |(?<=[A-Za-z\d)])\*[A-Za-z\d($])\*+ | ```\w*\n | ` | \$(?!-?\.?\d)
                      | (?<!\w)_+ | _+(?!\w) | </?(?:b|i|u|p|em|strong|code)> )""",
    re.VERBOSE,
)


def plain_signs(text: str) -> str:
    """Replace full-width characters, and typographers' quotes and minus signs, with their ASCII forms."""
    if text.isascii():
        return text.replace("\r", "").strip()
    return unicodedata.normalize("NFC", text).translate(_PLAIN_SIGNS).strip()


def without_latex(text: str) -> str:
    """Drop math delimiters, spacing, boxes and font commands, and keep what they hold."""
    if "\\" not in text:
        return text
    text = re.sub(r"(?<=\d),?\\[!, ](?=\d{3}(?!\d))", ",", text)  # a thin space that marks thousands
    for _ in range(4):  # levels of nesting
        text = _FONT.sub(r"\1", text)
    text = re.sub(r"\\[(\[] ?| ?\\[)\]]|\\(?:left|right|displaystyle)\b|\\!", "", text)  # delimiters
    text = re.sub(r"\\[,;: ]|\\q?quad\b", " ", text)  # spacing
    return re.sub(r"\\([$%&#_{}])", r"\1", text)  # escaped signs


def without_markup(text: str) -> str:
    """Drop LaTeX's layout and all emphasis."""
    text = without_latex(text)
    has_emphasis = "*" in text or "$" in text or "_" in text or "`" in text or "</" in text
    return _EMPHASIS.sub("", text) if has_emphasis else text


def with_plain_cues(text: str) -> str:
    """Free each cue from any font command around it, as in \\text{The answer is }."""
    if "\\text" not in text and "\\math" not in text:
        return text
    return _FONT.sub(lambda font: font[1] if "box" not in font[0] and CUE.search(f"{font[1]}:") else font[0], text)
