"""A study's grid of cells in their present epochs, and what the store keeps for the study."""

from pathlib import Path

from bigotok.files import stamped
from bigotok.files.frozen import Frozen
from bigotok.files.hashing import digest
from bigotok.files.paths import Paths
from bigotok.store.location import is_uri, unwritable
from bigotok.study.cell import Cell
from bigotok.study.study import Study

MIN_EXEMPLARS = 64  # that a generated task prepares, so that adding a k does not change the task


class _Epochs(Frozen):
    families: dict[str, int]


class Grid:
    """A study's cells, each in its present epoch, with the study's paths."""

    def __init__(self, study: Study, paths: Paths | None = None, epochs: dict[str, int] | None = None) -> None:
        """`epochs` counts how often each family of cells has been redone; by default, as last saved."""
        self.study = study
        self.paths = paths or Paths.of(study.name)
        # Epochs and revisions outlive results/. With an object store they stay local, so that no network is needed.
        local_store = "store" if is_uri(study.store) else study.store
        self._state = Path(local_store).absolute() / "studies" / study.name
        self.epochs = self._saved_epochs() if epochs is None else epochs
        self.cells = {name: self._in_epoch(cell) for name, cell in study.cells.items()}

    def save_epochs(self) -> None:
        if self.epochs == self._saved_epochs():
            return
        try:
            stamped.write(self._state / "epochs.json", _Epochs(families=self.epochs))
        except OSError as error:
            raise unwritable(self.study.store, error) from error

    def revision_file(self, name: str) -> Path | None:
        """The file that keeps a hub model at the revision that the study first used. None for other models."""
        model = self.study.all_models[name]
        if model.folder or model.backend_info.remote:
            return None
        file = f"{model.id.replace('/', '--')}-{digest([model.id, model.revision])[:8]}.json"
        return self._state / "revisions" / file

    def exemplars(self, benchmark: str) -> int:
        """How many exemplars the benchmark must be loaded with."""
        ks = [cell.variant.k for cell in self.cells.values() if cell.benchmark == benchmark]
        return max([MIN_EXEMPLARS, *ks])

    def _saved_epochs(self) -> dict[str, int]:
        file = self._state / "epochs.json"
        return stamped.read(file, _Epochs).families if file.exists() else {}

    def _in_epoch(self, cell: Cell) -> Cell:
        epoch = self.epochs.get(cell.family)
        return cell.model_copy(update={"epoch": f"{self.study.name}:{epoch}"}) if epoch else cell
