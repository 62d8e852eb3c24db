"""The words with which a reply states its answer, in English and in other languages."""

import re

_ENGLISH = r"""
    \b(?:answer|(?:correct|right|best|final)\ (?:option|choice|response|result|letter))
    (?:\ (?:to|for)\ (?:the|this|your|that)\ (?:\w+\ )?(?:question|problem|puzzle)|\ here|,\ \w+,)?
    [*_]{0,3}
    (?: \ ?[:=] | "\ ?: | \ [-–—]\  | \ (?:is|was|(?:would|should|must|will|has\ to)\ be)\b [*_]{0,3}\ ?:? )
  | ^[#*_\ ]{0,8}(?:final\ )?answer[*_\ ]{0,4}$
  | ^\#\#\#\#\ ?(?=[-$]{0,2}[\d.,]*\d\.?[\ ]*$)"""
# "Answer", first in the languages that write a thousand as 1.000.
_WITH_DOTTED_THOUSANDS = ("antwort", "respuesta", "resposta", "risposta", "antwoord", "cevap", "jawaban", "đáp án")
_NOUNS = (
    *_WITH_DOTTED_THOUSANDS, "réponse", "odpowiedź", "ответ", "відповідь", "jibu", "الجواب", "الإجابة", "उत्तर", "উত্তর",
    "సమాధానం",
)  # fmt: skip
_OTHER = rf"""
    \b(?:{"|".join(map(re.escape, _NOUNS))})(?:nya)?(?:\ \w+)??[*_]{{0,3}}
    (?: \ ?: | \ [-–—]\  | \ (?:ist|lautet|est|es|é|è|is|to|adalah|là|ni|هو|هي)\b\ ?:? )
    (?:\ ?(?:la|a|die|l')(?=\ ?(?-i:\(?[A-Z]\b|op|alter|letra)))? (?:\ ?(?:opción|opção|opzione|alternativa|letra))?"""
_UNSPACED = ("答案", "正解", "答え", "故选", "故選", "应选", "所以选", "정답", "답은", "คำตอบ")
_WITHOUT_SPACES = (
    r"答案[是为為]?:? | (?:正解|答え)[はが:]、? | 故[选選]:? | 应选 | 所以选 | 정답[은:] | 답은 | คำตอบ(?:คือ|:)"
)

CUE = re.compile(f"{_ENGLISH} | {_OTHER} | {_WITHOUT_SPACES}", re.IGNORECASE | re.MULTILINE | re.VERBOSE)
# Every cue has one of these. A search for a piece that two words share finds both at once.
_PIECES = ("answer", "correct ", "right ", "best ", "final ", "antwo", "sposta")
_WORDS = (*_PIECES, *(word for word in (*_NOUNS, *_UNSPACED) if not any(piece in word for piece in _PIECES)), "####")
_ASCII_WORDS = tuple(filter(str.isascii, _WORDS))
_LEAD = 8  # characters of a cue that can come before that piece


def before_first_cue(reply: str) -> int:
    """The index from which to search for `CUE`, found by plain search, which is many times quicker."""
    lower = reply.lower()
    if len(lower) != len(reply):
        return 0
    first = len(reply)
    for word in _ASCII_WORDS if lower.isascii() else _WORDS:
        if word[0] in lower and 0 <= (place := lower.find(word)) < first:
            first = place
    return max(0, first - _LEAD)


def dots_mark_thousands(reply: str) -> bool:
    """Whether the reply's cue is in a language in which 2.400 is 2400."""
    return any(map(reply.lower().__contains__, _WITH_DOTTED_THOUSANDS))
