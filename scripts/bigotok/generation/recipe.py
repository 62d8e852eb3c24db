"""A cell's calls as another program would make them: the messages as a template, the parameters, and the rule."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bigotok.backends.api.parameters import Parameters
from bigotok.backends.model import Model
from bigotok.backends.model_files import resolve
from bigotok.benchmarks.dataset import Dataset, Item, Turn
from bigotok.calls.completion import Completion, Request
from bigotok.errors import BigotokError
from bigotok.generation.one_round import Round, only_round
from bigotok.generation.replay import replay
from bigotok.generation.rollout import Rollout, make_rollouts
from bigotok.store import Reader, StoreLocation
from bigotok.strategies.template import filled
from bigotok.study.cell import Cell

_TRIED = 20  # items from whose prompts a template is guessed
_Values = Mapping[str, Mapping[str, str]]  # by item id, the value of each field


def recipe_for(cell: Cell, model: Model, dataset: Dataset, columns: _Values, store: str) -> dict[str, Any]:
    """Return what another program needs to make the calls of a cell that asks once, or votes.

    `columns` has the columns from which each item's question was made.
    """
    if len(cell.variant.variations) > 1:
        raise BigotokError(f"{cell.name} has several draws or wordings. Leave in the study the one to be exported.")
    if cell.variant.log:
        change = " and its system prompt" if cell.variant.source and cell.variant.source.system else ""
        raise BigotokError(f"{cell.name} sends production's own requests. To switch, change their model{change}.")
    identity = resolve(model).identity(cell.decoding) if model.backend_info.remote else {}
    rollouts = make_rollouts([cell], {cell.benchmark: dataset}, identity)
    rounds = list(filter(None, map(only_round, rollouts)))
    if len(rounds) < len(rollouts):
        raise BigotokError(
            f"{cell.name} makes calls that depend on earlier replies. Only a single prompt, a vote or a cascade of "
            "those can be exported."
        )
    template = cell.variant.messages or _template(cell, rollouts, rounds, columns)
    first = rounds[0]
    (request,) = rollouts[0].requests(rollouts[0].item.id, first.messages, [0], first.sampling)
    stored = _stored_completion(rollouts, Reader(StoreLocation(store, identity))) if identity else None
    recipe: dict[str, Any] = {"name": cell.name, "base_url": model.base_url}
    if identity:
        recipe["api_key_env"] = model.key_variable(str(model.base_url))
        recipe |= model.model_dump(include={"api_version", "headers"}, exclude_defaults=True)
    parameters = {"model": model.id, **_parameters(model, request, stored)}
    return recipe | {
        "messages": [turn._asdict() for turn in template],
        "parameters": _for_the_client(parameters),
        "samples": len(first.samples),
        "weighted": cell.variant.definition.weighs_votes,
    }


def _template(cell: Cell, rollouts: Sequence[Rollout], rounds: Sequence[Round], columns: _Values) -> list[Turn]:
    """Return the messages with fields in place of what varies, checked to give every item's exact prompt.

    Fields for the columns are tried first, and then one for the whole question.
    """
    questions = {rollout.item.id: {"question": rollout.item.question} for rollout in rollouts}
    for values in filter(None, (columns, questions)):
        for template in _guesses(rollouts[:_TRIED], values):
            prompts = (filled(template, _FieldValues(values[rollout.item.id])) for rollout in rollouts)
            if all(prompt == list(asked.messages) for prompt, asked in zip(prompts, rounds, strict=True)):
                return template
    raise BigotokError(
        f"the prompts of {cell.id} differ in more than their questions, as with subtasks or drawn exemplars, so no "
        "one template gives them. `bigotok prompts` prints each."
    )


class _FieldValues(dict[str, str]):
    """Values by field. Text in a prompt that only looks like a field gets a value that matches no prompt."""

    def __missing__(self, field: str) -> str:
        return "\0"


def _guesses(rollouts: Sequence[Rollout], values: _Values) -> Iterator[list[Turn]]:
    """Yield a candidate template from each item: its prompt, with fields in place of the values in its question."""
    for rollout in rollouts:
        question = _with_fields(rollout.item.question, values[rollout.item.id])
        item: Item = rollout.item.model_copy(update={"question": question})
        if asked := only_round(replace(rollout, item=item)):
            yield [Turn(message["role"], message["content"]) for message in asked.messages]


def _with_fields(text: str, values: Mapping[str, str]) -> str:
    """Put `{{ name }}` in place of each value. The longest goes first, since it may contain a shorter one."""
    for name, value in sorted(values.items(), key=lambda entry: -len(entry[1])):
        if value:
            text = text.replace(value, f"{{{{ {name} }}}}", 1)
    return text


def _stored_completion(rollouts: Sequence[Rollout], store: Reader) -> Completion | None:
    """One of the cell's completions, which shows what the server takes."""
    transcripts = (transcript for _, transcript, _ in replay(rollouts, store) if transcript)
    completions = (transcript.calls[0].completion for transcript in transcripts)
    return next((completion for completion in completions if completion.finish_reason != "refused"), None)


def _parameters(model: Model, request: Request, stored: Completion | None) -> dict[str, Any]:
    """The fields that were sent, or else those of a first request. A local model is taken to be served by vLLM."""
    if stored and stored.parameters:
        return dict(json.loads(stored.parameters))
    if not model.backend_info.remote:
        model = model.model_copy(update={"provider": "vllm"})
    parameters = Parameters(model)
    planned = json.loads(parameters.recorded(parameters.body(request)))
    dropped = (stored.dropped or "").split(",") if stored else []
    return {name: value for name, value in planned.items() if name not in dropped}


def _for_the_client(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields as keyword arguments of OpenAI's client, which takes those that it does not know in `extra_body`."""
    from openai.types.chat.completion_create_params import CompletionCreateParamsBase  # slow to import

    client_arguments = CompletionCreateParamsBase.__annotations__
    arguments = {name: value for name, value in fields.items() if name in client_arguments}
    extra = {name: value for name, value in fields.items() if name not in client_arguments}
    if extra:
        arguments["extra_body"] = extra
    return arguments
