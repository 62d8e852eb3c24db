"""Pinning a model's revision."""

import logging
from pathlib import Path

from bigotok.backends.model import Decoding
from bigotok.backends.model_files import PinnedModel, resolve
from bigotok.files import stamped
from bigotok.files.origin import Origin
from bigotok.store.location import unwritable

log = logging.getLogger(__name__)


def prepare_model(output: Path, *, model: Decoding, revision_file: Path | None, fingerprint: str) -> None:
    """Write the model's revision and config. A revision that an earlier run left in `revision_file` is kept."""
    if revision_file and revision_file.exists():
        pin = stamped.read(revision_file, PinnedModel)
    else:
        pin = resolve(model)
        if revision_file:
            try:
                stamped.write(revision_file, pin)
            except OSError as error:
                raise unwritable(revision_file.parents[3], error) from error
    log.info("%s is at revision %s.", model.id, pin.revision)
    stamped.write(output, pin, Origin(fingerprint=fingerprint))
