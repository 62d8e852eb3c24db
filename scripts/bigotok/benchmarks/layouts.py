"""The three styles of prompt, for every benchmark whose layout the paper does not fix."""

from collections.abc import Iterable

from bigotok.benchmarks.dataset import STEP, Exemplar, Layout, Layouts

_TEMPLATE = "Q: {question}\nA:"


def worked_layouts(
    system: str | None, examples: Iterable[tuple[str, str | None, str]], *, cue_in_chains: bool = True
) -> Layouts:
    """Build the layouts from examples that are each a question, its working and its answer.

    An example with no working is shown with its bare answer only. `cue_in_chains` puts "Let's think step by step."
    before each worked chain.
    """
    answers = []
    chains = []
    for question, working, answer in examples:
        answers.append(Exemplar(question=question, target=answer))
        if working is not None:
            chains.append(Exemplar(question=question, target=f"{working} The answer is {answer.rstrip('.')}."))
    with_cue = f"{_TEMPLATE} {STEP}"
    return {
        "direct": Layout(template=_TEMPLATE, system=system, exemplars=tuple(answers)),
        "zeroshot_cot": Layout(template=with_cue, system=system),
        "chains": Layout(template=with_cue if cue_in_chains else _TEMPLATE, system=system, exemplars=tuple(chains)),
    }
