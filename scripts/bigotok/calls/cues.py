"""The words with which a reply states its answer, in English and in other languages."""

import re

# Three forms: a phrase ("The answer is", "Best choice:", a JSON key), a heading ("### Answer"), and GSM8K's "#### 42".
_ENGLISH = r"""
    \b(?:answer|(?:correct|right|best|final)\ (?:option|choice|response|result|letter))
    (?:\ (?:to|for)\ (?:the|this|your|that)\ (?:\w+\ )?(?:question|problem|puzzle)|\ here|,\ \w+,)?
    [*_]{0,3}
    (?: \ ?[:=] | "\ ?: | \ [-–—]\  | \ (?:is|was|(?:would|should|must|will|has\ to)\ be)\b [*_]{0,3}\ ?:? )
  | ^[#*_\ ]{0,8}(?:final\ )?answer[*_\ ]{0,4}$
  | ^\#\#\#\#\ ?(?=[-$]{0,2}[\d.,]*\d\.?[\ ]*$)"""
# The word for "answer" in other languages. These first ones write a thousand as 1.000.
_WITH_DOTTED_THOUSANDS = ("antwort", "respuesta", "resposta", "risposta", "antwoord", "cevap", "jawaban", "đáp án")
_NOUNS = (
    *_WITH_DOTTED_THOUSANDS, "réponse", "odpowiedź", "ответ", "відповідь", "jibu", "الجواب", "الإجابة", "उत्तर", "উত্তর",
    "సమాధానం",
)  # fmt: skip
# The noun, perhaps an adjective, a colon or the word for "is", and perhaps "the option": "respuesta correcta es la B".
_OTHER_LANGUAGES = rf"""
    \b(?:{"|".join(map(re.escape, _NOUNS))})(?:nya)?(?:\ \w+)??[*_]{{0,3}}
    (?: \ ?: | \ [-–—]\  | \ (?:ist|lautet|est|es|é|è|is|to|adalah|là|ni|هو|هي)\b\ ?:? )
    (?:\ ?(?:la|a|die|l')(?=\ ?(?-i:\(?[A-Z]\b|op|alter|letra)))? (?:\ ?(?:opción|opção|opzione|alternativa|letra))?"""
# Chinese, Japanese, Korean and Thai: the words that their cues hold, and the cues themselves.
_UNSPACED_WORDS = ("答案", "正解", "答え", "故选", "故選", "应选", "所以选", "정답", "답은", "คำตอบ")
_WITHOUT_SPACES = (
    r"答案[是为為]?:? | (?:正解|答え)[はが:]、? | 故[选選]:? | 应选 | 所以选 | 정답[은:] | 답은 | คำตอบ(?:คือ|:)"
)

CUE = re.compile(f"{_ENGLISH} | {_OTHER_LANGUAGES} | {_WITHOUT_SPACES}", re.IGNORECASE | re.MULTILINE | re.VERBOSE)
# Every cue holds one of `_SEARCH_WORDS`. Where two words share a piece, one search for the piece finds both.
_PIECES = ("answer", "correct ", "right ", "best ", "final ", "antwo", "sposta")
_WHOLE_WORDS = [word for word in (*_NOUNS, *_UNSPACED_WORDS) if not any(piece in word for piece in _PIECES)]
_SEARCH_WORDS = (*_PIECES, *_WHOLE_WORDS, "####")
_ASCII_SEARCH_WORDS = tuple(filter(str.isascii, _SEARCH_WORDS))
_MAX_LEAD = 8  # characters of a cue that can come before its search word


def before_first_cue(reply: str) -> int:
    """Return an index before which `CUE` cannot match. It is found by plain search, which is many times quicker."""
    lower = reply.lower()
    if len(lower) != len(reply):  # lowering has shifted the indexes
        return 0
    words = _ASCII_SEARCH_WORDS if lower.isascii() else _SEARCH_WORDS
    first = len(reply)
    for word in words:
        if word[0] in lower:  # a search for one character is quicker still
            position = lower.find(word)
            if 0 <= position < first:
                first = position
    return max(0, first - _MAX_LEAD)


def dots_mark_thousands(reply: str) -> bool:
    """Whether the reply's cue is in a language in which 2.400 is 2400."""
    lower = reply.lower()
    return any(word in lower for word in _WITH_DOTTED_THOUSANDS)
