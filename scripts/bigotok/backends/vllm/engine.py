"""vLLM's offline engine, stepped by hand so that completions stream out as they finish."""

import atexit
import itertools
import shutil
import tempfile
from pathlib import Path
from typing import Any

import vllm
from vllm.inputs import tokens_input
from vllm.sampling_params import RequestOutputKind
from vllm.usage.usage_lib import UsageContext

from bigotok.backends.chat import Chat
from bigotok.backends.devices import require_device
from bigotok.backends.engine import Engine, Sequence
from bigotok.backends.loops import first_loop
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel
from bigotok.backends.vllm.settings import default_arguments, fixed_arguments
from bigotok.errors import IncurableError, unknown
from bigotok.files.hashing import seed_from

# To find loops, vLLM is asked for an output in stretches, and we check between them. The first stretch has this many
# tokens, and each later one doubles the output. vLLM's own loop detection would be slower: it runs in Python inside
# the scheduler, for every period, request and step.
_FIRST_STRETCH = 512


def engine_args(folder: Path, tokenizer: Path, model: Model, pin: PinnedModel, context: int) -> Any:
    """Return vLLM's `EngineArgs` for the model. Refuses a name in `engine_args` that is unknown, or is ours to set."""
    fixed = fixed_arguments(folder, model, pin.dtype_for(model), context)
    for name in model.engine_args:
        if name in fixed:
            raise IncurableError(f"engine_args of {model.id}: bigotok sets '{name}' itself. Remove it.")
        valid_names = vllm.EngineArgs.__dataclass_fields__
        if name not in valid_names:
            raise IncurableError(f"engine_args of {model.id}: {unknown('vLLM argument', name, valid_names)}")
    defaults = default_arguments(model, context, pin.config) | {"tokenizer": str(tokenizer)}
    arguments = defaults | model.engine_args | fixed
    return vllm.EngineArgs(**arguments)


def load_engine(folder: Path, model: Model, chat: Chat, pin: PinnedModel, context: int) -> Engine:
    """Start vLLM on the weights in `folder`. Settings that it refuses raise an error that no retry can cure."""
    # vLLM finds stop strings with a tokenizer that it loads itself. From a copy of ours it cannot pick another class.
    tokenizer = Path(tempfile.mkdtemp(prefix="bigotok-tokenizer-"))
    atexit.register(shutil.rmtree, tokenizer, ignore_errors=True)
    chat.tokenizer.save_pretrained(tokenizer)
    arguments = engine_args(folder, tokenizer, model, pin, context)
    require_device(model.torch_device, arguments.tensor_parallel_size)
    try:
        # This context brings the batch limits that vLLM has tuned for each GPU. Without it, 128 sequences run at once.
        engine = vllm.LLMEngine.from_engine_args(arguments, UsageContext.LLM_CLASS)
    except ValueError as error:  # its settings are checked here; a fault of the machine comes from another process
        reason = " ".join(str(error).split())[:600]
        raise IncurableError(
            f"vLLM refuses {model.id} as it is set up: {reason}\nChange the model's `dtype` or `engine_args`."
        ) from error
    return VllmEngine(engine, chat)


class VllmEngine:
    """An `Engine` on vLLM. One sequence may take several of vLLM's requests, each resuming where the last ended."""

    name = f"vllm {vllm.__version__}"
    window = 4096

    def __init__(self, engine: Any, chat: Chat) -> None:
        self._engine = engine
        self._chat = chat
        self._sequences: dict[str, Sequence] = {}
        self._ids = map(str, itertools.count())

    def add(self, sequence: Sequence) -> None:
        """Send vLLM a request for the sequence's next stretch of output."""
        request_id = next(self._ids)
        self._sequences[request_id] = sequence
        prompt = tokens_input([*sequence.prompt.ids, *sequence.output])
        # A resumed sequence goes ahead of the queue, while its keys and values are still cached.
        self._engine.add_request(request_id, prompt, self.sampling_params(sequence), priority=-len(sequence.output))

    def sampling_params(self, sequence: Sequence) -> Any:
        """Return vLLM's `SamplingParams` for the sequence's next stretch of output."""
        request = sequence.request
        written = len(sequence.output)
        stops = request.stops
        stretch = max(_FIRST_STRETCH, written) if stops.loops else request.max_tokens
        # Each string at which vLLM stops in vain costs another request, and only a question needs a second look.
        text = self._chat.decode(sequence.output) if written else ""
        has_met_stop = any(stop in text for stop in stops.strings)
        seed = request.seed
        if written and seed is not None:
            seed = seed_from(seed, written)  # a resumed sequence must not draw its first random numbers again
        return vllm.SamplingParams(
            temperature=request.temperature,
            top_p=request.top_p,
            top_k=request.top_k,
            repetition_penalty=request.repetition_penalty,
            seed=seed,
            max_tokens=min(stretch, request.max_tokens - written),
            stop=list(stops.deciding_strings if has_met_stop else stops.strings),
            stop_token_ids=sorted(self._chat.eos_ids),
            logprobs=0 if request.logprobs else None,  # 0 asks for the chosen token's, and for no alternatives
            output_kind=RequestOutputKind.FINAL_ONLY,
        )

    def step(self) -> list[Sequence]:
        finished = []
        for result in self._engine.step():
            if not result.finished:
                continue
            sequence = self._sequences.pop(result.request_id)
            self._append_stretch(sequence, result)
            sequence.finish_reason = self._chat.finish_reason(sequence)
            if sequence.finish_reason:
                finished.append(sequence)
            else:  # a stretch has ended, or vLLM stopped at a stop string that does not count, as inside thinking
                self.add(sequence)
        return finished

    def _append_stretch(self, sequence: Sequence, result: Any) -> None:
        """Add the output of vLLM's finished request to the sequence, as far as its first loop."""
        output = result.outputs[0]
        if output.finish_reason not in ("stop", "length"):
            raise RuntimeError(f"vLLM ended a request with '{output.finish_reason}'; see its log above")
        if not sequence.output:
            sequence.tokens_cached = result.num_cached_tokens
        length_before = len(sequence.output)
        sequence.output += output.token_ids
        if sequence.request.stops.loops:
            sequence.output = sequence.output[: first_loop(sequence.output, length_before)]
        if sequence.request.logprobs:
            chosen = zip(sequence.output[length_before:], output.logprobs, strict=False)
            sequence.logprobs += [candidates[token].logprob for token, candidates in chosen]
