"""One item as a strategy sees it, and the prompts that can be built for it.

The layout is the paper's: at most one system message, then one user message with the exemplars and
the question.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Literal, TypedDict

from bigotok.benchmarks.dataset import Exemplar, Item, Layout, Layouts, Style
from bigotok.errors import BigotokError


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(slots=True)
class Task:
    item: Item
    layouts: Layouts
    keep_own_exemplar: bool = False  # as the paper did
    shown_own_answer: bool = field(default=False, init=False)

    def messages(self, style: Style, k: int = 0) -> list[Message]:
        """The prompt in `style`, with `k` exemplars."""
        layout = self.layouts[style]
        shown = layout.exemplar_template or layout.template
        exemplars = "".join(
            f"{shown.format(question=exemplar.question)} {exemplar.target}\n\n"
            for exemplar in self._exemplars(layout, k)
        )
        user = Message(role="user", content=exemplars + layout.template.format(question=self.item.question))
        return [user] if layout.system is None else [Message(role="system", content=layout.system), user]

    def answer(self, reply: str) -> str | None:
        """What the standard extractor finds in a reply, in the form in which votes are counted."""
        from bigotok.scoring.extract import extract_answer, normalise  # slow to import, and few strategies need it

        found = extract_answer(reply, self.item.kind, self.item.choices)
        return None if found is None else normalise(found, self.item.kind)

    def _exemplars(self, layout: Layout, k: int) -> list[Exemplar]:
        own = _bare(self.item.question)
        candidates = (layout.exemplars[i] for i in layout.order(self.item.position, k))
        chosen = list(islice((e for e in candidates if self.keep_own_exemplar or _bare(e.question) != own), k))
        if len(chosen) < k:
            raise BigotokError(
                f"k = {k}, but item {self.item.id} has only {len(chosen)} exemplars other than itself. "
                f"Lower k to {len(chosen)}."
            )
        self.shown_own_answer |= any(_bare(exemplar.question) == own for exemplar in chosen)
        return chosen


@lru_cache(maxsize=4096)
def _bare(question: str) -> str:
    """The text without the spacing and option separators in which two copies of a question differ."""
    return "".join(question.split()).replace(";", "")
