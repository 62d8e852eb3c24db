"""What a study keeps between runs besides completions: its epochs and its models' revisions.

They live beside the completions, so deleting results/ changes no number. With an object store they live
in ./store, so that reading a study needs no network.
"""

from collections.abc import Mapping
from pathlib import Path

from bigotok.backends.model import Decoding
from bigotok.files import stamped
from bigotok.files.frozen import Frozen
from bigotok.files.hashing import digest
from bigotok.store.location import is_uri
from bigotok.study.study import Study


class _Epochs(Frozen):
    families: dict[str, int]


class StudyState:
    def __init__(self, study: Study) -> None:
        self._folder = Path("store" if is_uri(study.store) else study.store).absolute() / "studies" / study.name
        self._epochs = self._folder / "epochs.json"

    def pin_file(self, model: Decoding) -> Path:
        name = model.id.replace("/", "--")
        return self._folder / "revisions" / f"{name}-{digest([model.id, model.revision])[:8]}.json"

    def epochs(self) -> dict[str, int]:
        """How often each family of cells has been redone."""
        return stamped.read(self._epochs, _Epochs).families if self._epochs.exists() else {}

    def keep_epochs(self, epochs: Mapping[str, int]) -> None:
        if epochs != self.epochs():
            stamped.write(self._epochs, _Epochs(families=dict(epochs)))
