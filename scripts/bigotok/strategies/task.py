"""One item as a strategy sees it, and the prompts that can be built for it.

The layout is the paper's: at most one system message, then one user message with the exemplars and
the question. An item that is a conversation has its earlier turns between the two.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from bigotok.benchmarks.dataset import Item, Layout, Layouts, Style
from bigotok.calls.completion import Message
from bigotok.errors import BigotokError


@dataclass(frozen=True, slots=True)
class Reply:
    """What a strategy gets back from one model call."""

    text: str  # without any thinking; empty if the thinking never ended
    call: int  # which of the item's calls this was
    cut_off: bool = False  # it ran to the cap, or was stopped as a loop
    confidence: float | None = None  # the mean log-probability of its tokens, if the call asked for `logprobs`
    trace: str = ""  # its thinking, without the markers
    tokens_in: int | None = None  # None where a count is not known
    tokens_out: int | None = None
    tokens_reasoning: int | None = None  # part of tokens_out


def follow_up(messages: Sequence[Message], reply: Reply, text: str) -> list[Message]:
    """Extend the conversation with the model's reply, and then with `text` as the user's next turn."""
    return [*messages, Message(role="assistant", content=reply.text), Message(role="user", content=text)]


@dataclass(slots=True)
class Task:
    """One item with its benchmark's prompt layouts, from which a strategy builds its messages."""

    item: Item
    layouts: Layouts
    keep_own_exemplar: bool = False  # an item may be shown as its own exemplar, as in the paper
    draw: int = 0  # of the exemplars; 0 is the benchmark's own
    wording: int = 0  # the place in the strategy's list of prompts
    shown_own_answer: bool = field(default=False, init=False)  # set once a prompt has done so

    @property
    def question(self) -> str:
        """The question, with its options if it has any."""
        return self.item.question

    def messages(self, style: Style, k: int = 0) -> list[Message]:
        """Build the benchmark's prompt in `style`, with `k` exemplars."""
        layout = self.layouts[style]
        exemplars = self.exemplars(style, k)
        question = layout.template.format(question=self.item.question)
        return self._turns(layout.system, exemplars + question)

    def prompt(self, text: str, system: str | None = None) -> list[Message]:
        """Build a prompt of the strategy's own text, under the benchmark's system message unless another is given."""
        return self._turns(system or self.layouts["zeroshot_cot"].system, text)

    def exemplars(self, style: Style, k: int) -> str:
        """Return the text of `k` exemplars in this style, each followed by an empty line."""
        layout = self.layouts[style]
        if not k:
            return ""
        return "".join([layout.shown[index] for index in self._choose_exemplars(layout, k)])

    def answer(self, reply: str) -> str | None:
        """Return what the standard extractor finds in a reply, in the form in which votes are counted."""
        from bigotok.scoring.extract import answer_to, narrowed, normalise  # slow to import, and few strategies need it

        answer = answer_to(self.item, narrowed(self.item, reply))
        return None if answer is None else normalise(answer, self.item.kind)

    def _turns(self, system: str | None, text: str) -> list[Message]:
        """Return one system message, which joins the item's and `system`; the item's earlier turns; and the text."""
        history = self.item.history
        system_texts = [turn.content for turn in history if turn.role == "system"]
        if system is not None:
            system_texts.append(system)
        turns = [Message(role="system", content="\n\n".join(system_texts))] if system_texts else []
        turns += [Message(role=turn.role, content=turn.content) for turn in history if turn.role != "system"]
        return [*turns, Message(role="user", content=text)]

    def _choose_exemplars(self, layout: Layout, k: int) -> list[int]:
        """Return the indexes of the item's `k` exemplars, and note if the item itself is among them."""
        copies = layout.copies_of(self.item.question)
        candidates = layout.order(self.item.position, k, self.draw)
        if copies and not self.keep_own_exemplar:
            candidates = (index for index in candidates if index not in copies)
        chosen = list(islice(candidates, k))
        if len(chosen) < k:
            raise BigotokError(
                f"k = {k}, but item {self.item.id} has only {len(chosen)} exemplars other than itself. "
                f"Lower k to {len(chosen)}."
            )
        if not set(copies).isdisjoint(chosen):
            self.shown_own_answer = True
        return chosen
