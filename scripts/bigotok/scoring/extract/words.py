"""The English words by which a reply denies, hedges, corrects, concludes or comments."""

import re

NEGATION = r"(?:\bnot|n't|\bnever|\bcannot|\bneither|\bnor|\brather than|\binstead of)"
HEDGE = r"(?:or(?: (?:maybe|perhaps|possibly|even))?|and/or)"
# Words that may stand between a cue and its answer.
FILLER = (
    r"(?:(?:therefore|thus|then|hence|indeed|actually|clearly|definitely|simply|just|likely|most|probably|"
    r"still|also|exactly|about|approximately|around|roughly|either|equal to)\b[, ]*)*"
)
# Words which show that a reply changes its mind, so that its opening is not its answer.
CORRECTION = re.compile(r"\b(?:wait|actually|on (?:second thought|reflection)|correction)\b", re.IGNORECASE)
# Words that take back the answer before them, as in "30... no wait, 29".
RETRACTION = re.compile(r"\b(?:no,? wait|(?:wait|actually),? no|correction:|I meant?|scratch that)(?!\w)[,:. ]*", re.I)
CONCLUDES = re.compile(
    r"[=≈]|\b(?:so|thus|therefore|hence|overall|finally|altogether|in total|total of|(?:leav|giv)(?:es|ing)"
    r"|th(?:at|is) means)\b",
    re.IGNORECASE,
)
DECIDES = re.compile(r"\b(?:choose|pick|select|go with|must be|conclude|classif\w+|say|we get|correct|best|the only)\b")
ABSTAINS = re.compile(
    r"\b(?:(?:not enough|insufficient) information|none of (?:the|these|them)\b(?=\D*$)|neither (?:option|choice)|"
    r"(?:cannot|can't|impossible to|unable to) (?:be )?"
    r"(?:determine|tell|say|answer|know|calculate|solve|decide|choose))",
    re.IGNORECASE,
)
# The opening of a sentence that comments on the answer, and is not the conclusion.
REMARK = re.compile(
    r"\W*(?:note|(?:to |double.|quick |sanity )?(?:check|verif)|substituting back|let me know|i hope"
    r"|want me|would you|if you(?:'d| w| meant)|(?:[\w ]+, )?(?:for|by|in) (?:comparison|contrast|reference))",
    re.IGNORECASE,
)
