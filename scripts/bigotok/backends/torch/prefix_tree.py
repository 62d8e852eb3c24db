"""Prompts' keys and values in a radix tree, so that what prompts share is computed and held once."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from torch import Tensor


@dataclass(eq=False, slots=True)
class Segment:
    """A run of prompt tokens with its KV cache: a tensor for each layer, (KV heads, tokens, head size)."""

    ids: tuple[int, ...] = ()
    keys: list[Tensor] = field(default_factory=list)
    values: list[Tensor] = field(default_factory=list)
    parent: "Segment | None" = None
    start: int = 0  # the position of its first token in the prompt
    children: dict[int, "Segment"] = field(default_factory=dict)  # by their first token
    users: int = 0  # how many holders keep it from being freed

    @property
    def end(self) -> int:
        return self.start + len(self.ids)

    def path(self) -> list["Segment"]:
        """The segments from the prompt's start to this one, without the empty root."""
        path = []
        segment = self
        while segment.parent is not None:
            path.append(segment)
            segment = segment.parent
        return path[::-1]


class PrefixTree:
    """A radix tree of the cached prompts. A prompt is the path from the root to the segment at which it ends."""

    def __init__(self) -> None:
        self._root = Segment()
        self.tokens = 0  # in all segments

    def match(self, ids: Sequence[int]) -> Segment:
        """Return the segment at which the longest cached prefix of `ids` ends, splitting one if need be."""
        segment = self._root
        while segment.end < len(ids):
            child = segment.children.get(ids[segment.end])
            if child is None:
                break
            shared = _shared_length(child.ids, ids[segment.end :])
            if shared < len(child.ids):
                return _split(child, shared)
            segment = child
        return segment

    def extend(self, parent: Segment, ids: tuple[int, ...], keys: list[Tensor], values: list[Tensor]) -> Segment:
        """Add a segment after `parent`, and return it."""
        segment = Segment(ids, keys, values, parent, start=parent.end)
        parent.children[ids[0]] = segment
        self.tokens += len(ids)
        return segment

    def hold(self, leaf: Segment) -> None:
        """Keep the segments of the prompt that ends at `leaf`, until they are released."""
        for segment in leaf.path():
            segment.users += 1

    def release(self, leaf: Segment) -> None:
        """Undo `hold`, and free the segments that nothing else holds."""
        for segment in leaf.path():
            segment.users -= 1
            if not segment.users and segment.parent:
                del segment.parent.children[segment.ids[0]]
                self.tokens -= len(segment.ids)


def _shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def _split(segment: Segment, at: int) -> Segment:
    """Give the first `at` tokens to a new parent. The halves are copies, so each can be freed alone."""
    assert segment.parent is not None
    keys = [layer[:, :at].clone() for layer in segment.keys]
    values = [layer[:, :at].clone() for layer in segment.values]
    head = Segment(segment.ids[:at], keys, values, segment.parent, segment.start, users=segment.users)
    head.children[segment.ids[at]] = segment
    segment.parent.children[head.ids[0]] = head
    segment.keys = [layer[:, at:].clone() for layer in segment.keys]
    segment.values = [layer[:, at:].clone() for layer in segment.values]
    segment.ids = segment.ids[at:]
    segment.parent = head
    segment.start = head.end
    return head
