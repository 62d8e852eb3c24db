"""The wording of results that were scored against another cell's answers. Those measure agreement, not accuracy."""

import re

_PHRASES = {
    "most accurate": "best-agreeing",
    "more accurate": "in closer agreement",
    "less accurate": "in less agreement",
    "as accurate": "in equal agreement",
    "accuracies": "agreements",
    "accuracy": "agreement",
}
# A name such as accuracy_first, a path and an attribute's value in HTML stay as they are.
_PHRASE = re.compile(rf"""(?<![\w"/.-])(?:{"|".join(_PHRASES)})(?![\w"/-])""", re.IGNORECASE)


def as_agreement(text: str) -> str:
    """Reword a sentence of bigotok's own, with agreement in place of accuracy."""

    def replacement(match: re.Match[str]) -> str:
        original = match[0]
        phrase = _PHRASES[original.lower()]
        return phrase.capitalize() if original[0].isupper() else phrase

    return _PHRASE.sub(replacement, text).replace("% right", "% agreement")
