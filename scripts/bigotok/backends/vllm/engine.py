"""vLLM's offline engine, stepped by hand so that completions stream out as they finish.

Every sampled chain has its own seed, so that its random numbers do not depend on its batch. For hybrids and most
mixtures of experts, vLLM 0.26.0 draws those in a Python loop, which may be slower.
"""

import atexit
import itertools
import shutil
import tempfile
from pathlib import Path
from typing import Any

import vllm
from vllm.inputs import tokens_input
from vllm.platforms import current_platform
from vllm.sampling_params import RequestOutputKind
from vllm.usage.usage_lib import UsageContext
from vllm.utils.flashinfer import has_flashinfer

from bigotok.backends.chat import Chat
from bigotok.backends.devices import require_device
from bigotok.backends.diagnosis import dtype_problem
from bigotok.backends.engine import Engine, Sequence
from bigotok.backends.loops import first_loop
from bigotok.backends.model import Model
from bigotok.backends.model_files import PinnedModel
from bigotok.backends.vllm.arguments import engine_args, refusal
from bigotok.backends.vllm.settings import attention_arguments, tensor_parallel_size
from bigotok.errors import BigotokError, IncurableError
from bigotok.files.hashing import seed_from

# To find loops, vLLM is asked for an output in stretches, and we check between them. The first stretch has this many
# tokens, and each later one doubles the output. vLLM's own loop detection would be slower: it runs in Python inside
# the scheduler, for every period, request and step.
_FIRST_STRETCH = 512


def load_engine(folder: Path, model: Model, chat: Chat, pin: PinnedModel, context: int) -> Engine:
    """Start vLLM on the weights in `folder`. Settings that it refuses raise an error that no retry can cure."""
    # vLLM finds stop strings with a tokenizer that it loads itself. From a copy of ours it cannot pick another class.
    tokenizer = Path(tempfile.mkdtemp(prefix="bigotok-tokenizer-"))
    atexit.register(shutil.rmtree, tokenizer, ignore_errors=True)
    chat.tokenizer.save_pretrained(tokenizer)
    require_device(model.torch_device, tensor_parallel_size(model))
    defaults = {"tokenizer": str(tokenizer)} | _arguments_for_this_gpu(model, pin)
    arguments = engine_args(folder, model, pin, context, **defaults)
    try:
        # This context brings the batch limits that vLLM has tuned for each GPU. Without it, 128 sequences run at once.
        engine = vllm.LLMEngine.from_engine_args(arguments, UsageContext.LLM_CLASS)
    except ValueError as error:  # its settings are checked here; a fault of the machine comes from another process
        raise IncurableError(refusal(model, error)) from error
    return VllmEngine(engine, chat)


def _arguments_for_this_gpu(model: Model, pin: PinnedModel) -> dict[str, Any]:
    """Return the arguments that the job's GPU calls for. If it cannot run the model, a retry may get one that can."""
    if not current_platform.is_cuda():
        return {}
    capability = current_platform.get_device_capability().to_int() / 10
    if problem := dtype_problem(capability, pin.dtype_for(model)):
        raise BigotokError(f"{model.id}: {problem}")
    return attention_arguments(model, pin.config, capability, has_flashinfer=has_flashinfer())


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
