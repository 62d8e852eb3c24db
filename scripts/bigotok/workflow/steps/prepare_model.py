"""Pinning a model's revision."""

import logging

from bigotok.backends.model_files import PinnedModel, resolve
from bigotok.files import stamped
from bigotok.files.origin import Origin
from bigotok.store.location import unwritable
from bigotok.workflow.context import Context

log = logging.getLogger(__name__)


def prepare_model(context: Context) -> None:
    """Write the model's revision and config. A revision that an earlier run left in the store is kept."""
    model = context.study.all_models[context.model].decoding()
    revision_file = context.grid.revision_file(context.model)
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
    stamped.write(context.paths.model(context.model), pin, Origin(fingerprint=context.fingerprint))
