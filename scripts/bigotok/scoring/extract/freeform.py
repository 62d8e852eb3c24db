"""Answers that are free text, such as a list of words or a run of brackets."""

import re

from bigotok.scoring.extract.markup import without_latex
from bigotok.scoring.extract.reply import NoAnswer, Reading, Statement, text_before

# A Markdown code block, which may lack its end.
_FENCE = re.compile(r"```(?:\w*\n)?(.*?)(?:```|\Z)", re.DOTALL)
# Text in quotes, backticks, dollar signs or emphasis.
_ENCLOSED = re.compile(r"(\*\*|__|`|\"|\$|'|\*)(?P<inside>.+?)\1(?!\w)")
_BULLET = re.compile(r"\s*(?:\d+[.)]|[-*•]) +")

# An initial or an abbreviation, with its full stop: "M.", "e.g.", "Dr.".
_ABBREVIATION = re.compile(
    r"(?:\b[A-Z]|\b[a-zA-Z]\.[a-zA-Z]|\bv|\bvs|\b(?:Mrs?|Ms|Dr|Prof|St|Ste|Mt|Ft|Jr|Sr|Bros|Inc|Co|Corp|Ltd|No|Vol|Gen|"
    r"Col|Capt|Lt|Sgt|Maj|Rev|Hon|Gov|Sen|Rep|Pres|Ave|Dept|Univ|Op|Pt))\.$"
)
_OPENS_SENTENCE = re.compile(
    r"(?:The|This|That|These|It|Its|He|She|They|His|Her|We|I|You|There|In|If|As|An?|So|But|Because|Note|Let|Hope)"
    r"(?:'\w+)?[ ,]"
)
# What stands between a cue and its answer: the end of a bold cue, and lines such as "as follows:".
_LEAD = re.compile(r"\A(?:[*_]+(?=\s))?(?:[ :\n]|[^\n]*:[* ]*(?:\n|\Z))*")
_ABSTAINS = re.compile(r"(?:Sorry, )?I (?:cannot|can't|don't know|do not know)")


class FreeformReader:
    """Reads an answer in free text, as it is written."""

    keeps_markup = True

    def stated(self, statement: Statement) -> Reading:
        """Read the content of a box, or else the code block, list or sentence that follows the cue."""
        if statement.enclosed:
            return _tidy(without_latex(statement.text))
        text = _LEAD.sub("", statement.text)
        if fence := _FENCE.match(text):
            return _tidy(fence[1])
        lines = text.splitlines()
        first_line = lines[0] if lines else ""
        return _tidy(_list_entries(lines) or _first_sentence(first_line))

    def implied(self, reply: str) -> Reading:
        """Read the last code block; or else what follows the last colon; or else an opening list or the last line."""
        if reply.endswith("answer is") or _ABSTAINS.match(reply):
            return NoAnswer.SILENT
        if fences := _FENCE.findall(reply):
            return _tidy(fences[-1])
        lines = [line for line in reply.splitlines() if line.strip()]
        for index in reversed(range(len(lines))):
            _, colon, rest = lines[index].rpartition(":")
            if colon and not rest[:1].isalnum():  # "The sorted list is: ...", and not "10:30"
                after_colon = "\n".join([rest, *lines[index + 1 :]])
                return self.stated(Statement(after_colon, enclosed=False))
        last_line = lines[-1] if lines else ""
        return _tidy(_list_entries(lines) or last_line)


def _first_sentence(line: str) -> str:
    """Return the line up to its first full stop. That of an abbreviation counts only before a word such as "The"."""
    for gap in re.finditer(r"(?<=\.) +(?=[A-Z])", line):
        follows_abbreviation = _ABBREVIATION.search(text_before(line, gap.start(), 8))
        if not follows_abbreviation or _OPENS_SENTENCE.match(line, gap.end()):
            return line[: gap.start()]
    return line


def _list_entries(lines: list[str]) -> str:
    """Join, with spaces, the entries of the bulleted or numbered list with which the lines begin."""
    entries = []
    for line in lines:
        bullet = _BULLET.match(line)
        if not bullet:
            break
        entries.append(line[bullet.end() :].strip("*` "))
    return " ".join(entries)


def _tidy(text: str) -> Reading:
    """Strip the quotes, emphasis and full stop from around the text. Brackets stay: they can be the answer."""
    text = " ".join(text.split())
    while enclosed := _ENCLOSED.match(text):
        if _ENCLOSED.search(text, enclosed.end()):  # several parts are quoted, so the first is not the whole answer
            break
        text = enclosed["inside"].strip()
    text = re.sub(r"(?:\.|(?<=\w)!)?(?:\*\*)?$", "", text)  # the end of a sentence, and of its bold type
    text = re.sub(r"\\([{}\[\]])", r"\1", text)  # escaped brackets
    return text.strip() or NoAnswer.SILENT
