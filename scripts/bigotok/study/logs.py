"""Reading the parts of a study that replay a log, and those that have replies reviewed."""

from typing import Any

from bigotok.backends.model import Model
from bigotok.benchmarks.base import Benchmark
from bigotok.benchmarks.log.benchmark import AS_LOGGED, LOGGED, PRODUCTION
from bigotok.files.frozen import Frozen
from bigotok.files.text import decode, read_bytes
from bigotok.files.yaml_document import Document, Place
from bigotok.scoring import ScorerChoice
from bigotok.strategies.custom import Source
from bigotok.study.variant import Variant

LOGGED_VARIANT = Variant(name=LOGGED, strategy=LOGGED, settings={}, source=Source(log="reply"))
_OWN_SETTINGS = {"think", "effort"}


class _AsLogged(Frozen):
    system: str | None = None  # a file


def take_as_logged(document: Document, place: Place, settings: dict[str, Any]) -> Source:
    """Return the source of `as_logged`, or of a strategy that is defined by it. Its key is removed from `settings`."""
    entry = document.check(_AsLogged, (*place, AS_LOGGED), settings.pop(AS_LOGGED, None) or {})
    if others := sorted(settings.keys() - _OWN_SETTINGS):
        raise document.error(
            (*place, others[0]),
            "a logged request keeps its own parameters, but for `think` and `effort`. For another system prompt, "
            "write `- NAME: {as_logged: {system: FILE}}`.",
        )
    if entry.system is None:
        return Source(log="request")
    file = document.resolve(entry.system)
    if "\n" in entry.system or len(entry.system) > 255 or not file.is_file():
        raise document.error((*place, AS_LOGGED, "system"), "there is no such file. Name one that holds the prompt.")
    return Source(log="request", system=decode(file, read_bytes(file)).replace("\r\n", "\n").rstrip("\n"))


def with_production(document: Document, models: dict[str, Model]) -> tuple[str, dict[str, Model]]:
    """Return the name of the model behind the study's logs, and the models with it, first, if they lacked it."""
    name, *others = [name for name, model in models.items() if model.backend == "log"] or [PRODUCTION]
    if others:
        raise document.error(("models", others[0]), f"{name} has `backend: log` too. Give each its own study.")
    production = models.get(name) or Model(id=PRODUCTION, backend="log")
    if production.backend != "log":
        raise document.error(("models", name), "that is the name of the log's model. Add `backend: log`, or rename it.")
    # A logged reply that was cut off was so in production, and not by a default of ours.
    production = production.model_copy(update={"max_tokens": production.max_tokens})
    return name, {name: production} | {other: model for other, model in models.items() if other != name}


def for_model(variant: Variant, model: Model) -> Variant:
    """Return the variant, set to limit a reply whose logged request does not if the study caps tokens or money."""
    if variant.source and variant.log == "request" and (model.default_cap is None or model.max_spend is not None):
        return variant.model_copy(update={"source": variant.source.model_copy(update={"needs_limit": True})})
    return variant


def with_review_sheets(
    document: Document, benchmarks: dict[str, Benchmark], scorers: dict[str, ScorerChoice]
) -> dict[str, Benchmark]:
    """Check each benchmark's `reviews`, and resolve its path. The file need not exist yet."""
    checked: dict[str, Benchmark] = {}
    for name, benchmark in benchmarks.items():
        if benchmark.reviews:
            place = ("benchmarks", name, "reviews")
            file = document.resolve(benchmark.reviews)
            if not (benchmark.reference() or scorers[name].judge):
                raise document.error(place, "it is for a `log`, `answer_from` or a judge. This benchmark has golds.")
            if file.suffix.lower() != ".csv" or any(other.reviews == file for other in checked.values()):
                raise document.error(place, f"name a CSV file of this benchmark's own, such as {name}-reviews.csv.")
            benchmark = benchmark.model_copy(update={"reviews": file})
        checked[name] = benchmark
    return checked
