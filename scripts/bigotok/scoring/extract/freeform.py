"""Answers that are free text, such as a list of words or a run of brackets."""

import re

from bigotok.scoring.extract.reply import NoAnswer, Reading, Statement, without_latex

_FENCE = re.compile(r"```(?:\w*\n)?(.*?)(?:```|\Z)", re.DOTALL)
_ENCLOSED = re.compile(r"(\*\*|__|`|\"|\$|'|\*)(?P<inside>.+?)\1(?!\w)")
_BULLET = re.compile(r"\s*(?:\d+[.)]|[-*•]) +")

_ABBREVIATION = re.compile(
    r"(?:\b[A-Z]|\b[a-zA-Z]\.[a-zA-Z]|\bv|\bvs|\b(?:Mrs?|Ms|Dr|Prof|St|Ste|Mt|Ft|Jr|Sr|Bros|Inc|Co|Corp|Ltd|No|Vol|Gen|"
    r"Col|Capt|Lt|Sgt|Maj|Rev|Hon|Gov|Sen|Rep|Pres|Ave|Dept|Univ|Op|Pt))\.$"
)
_OPENS_SENTENCE = re.compile(
    r"(?:The|This|That|These|It|Its|He|She|They|His|Her|We|I|You|There|In|If|As|An?|So|But|Because|Note|Let|Hope)"
    r"(?:'\w+)?[ ,]"
)


class FreeformReader:
    def stated(self, statement: Statement) -> Reading:
        if statement.enclosed:
            return _tidy(without_latex(statement.text))
        # Past the end of a bold cue, and past lines such as "as follows:".
        text = re.sub(r"\A(?:[*_]+(?=\s))?(?:[ :\n]|[^\n]*:[* ]*(?:\n|\Z))*", "", statement.text)
        if fence := _FENCE.match(text):
            return _tidy(fence[1])
        lines = text.splitlines()
        return _tidy(_list(lines) or _first_sentence("".join(lines[:1])))

    def implied(self, reply: str) -> Reading:
        if reply.endswith("answer is") or re.match(r"(?:Sorry, )?I (?:cannot|can't|don't know|do not know)", reply):
            return NoAnswer.SILENT
        if fences := _FENCE.findall(reply):
            return _tidy(fences[-1])
        lines = [line for line in reply.splitlines() if line.strip()]
        for place in reversed(range(len(lines))):
            _, colon, rest = lines[place].rpartition(":")
            if colon and not rest[:1].isalnum():  # "The sorted list is: ...", and not "10:30"
                return self.stated(Statement("\n".join([rest, *lines[place + 1 :]]), False))
        return _tidy(_list(lines) or "".join(lines[-1:]))


def _first_sentence(line: str) -> str:
    """The line up to its first full stop. That of an abbreviation counts only before a word such as "The"."""
    for gap in re.finditer(r"(?<=\.) +(?=[A-Z])", line):
        if not _ABBREVIATION.search(line[max(0, gap.start() - 8) : gap.start()]) or _OPENS_SENTENCE.match(
            line, gap.end()
        ):
            return line[: gap.start()]
    return line


def _list(lines: list[str]) -> str:
    """The entries of the bulleted or numbered list with which the lines begin."""
    entries = []
    for line in lines:
        if not (bullet := _BULLET.match(line)):
            break
        entries.append(line[bullet.end() :].strip("*` "))
    return " ".join(entries)


def _tidy(text: str) -> Reading:
    """The text without the quotes, emphasis and full stop around it. Brackets stay: they can be the answer."""
    text = " ".join(text.split())
    while (enclosed := _ENCLOSED.match(text)) and not _ENCLOSED.search(text, enclosed.end()):
        text = enclosed["inside"].strip()
    text = re.sub(r"(?:\.|(?<=\w)!)?(?:\*\*)?$", "", text)
    return re.sub(r"\\([{}\[\]])", r"\1", text).strip() or NoAnswer.SILENT
