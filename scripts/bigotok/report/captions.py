"""The index of a figures folder."""

from bigotok.files.frozen import Frozen

INDEX = "index.json"


class Caption(Frozen):
    name: str  # of the files, without an extension
    text: str
    left_out: str | None = None  # why there are no files


class Captions(Frozen):
    figures: list[Caption]
