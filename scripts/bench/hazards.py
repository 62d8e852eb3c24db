"""What can go wrong in a study, each placed where it can mislead. To add one, write a function under `@hazard`.

A study's hazards are applied in the order of this file. So those that change production come before those that
change only its measurement.
"""

from collections.abc import Callable, Collection

import numpy as np

from bench.studies import BASELINE, DEFAULT_CAP, MODEL, POPULATION, RIVAL, SUSPECT, Study

Hazard = Callable[[Study], None]
HAZARDS: dict[str, Hazard] = {}


def hazard(function: Hazard) -> Hazard:
    HAZARDS[function.__name__.replace("_", " ")] = function
    return function


def study_with(hazards: Collection[str], rng: np.random.Generator) -> Study:
    study = Study.drawn(rng)
    for name, apply in HAZARDS.items():
        if name in hazards:
            apply(study)
    return study


def _improve(study: Study, cell: int, share: float) -> None:
    """Put right this share of the cell's replies."""
    study.scores[cell] = np.where(study.some(share), 1, study.scores[cell])


def _a_good_cell(study: Study) -> int:
    return int(study.rng.choice([BASELINE, RIVAL]))


@hazard
def partial_credit(study: Study) -> None:
    """Scores vary little. The suspect gains a point on most items, and gets nothing on a few."""
    means = study.scores.mean(axis=(1, 2), keepdims=True)
    study.scores = (means + study.rng.normal(0, 0.1, (POPULATION, 1))).clip(0, 1)
    usual = (study.scores[BASELINE] + 0.01).clip(0, 1)
    study.scores[SUSPECT] = np.where(study.some(1 - means[SUSPECT].item() / usual.mean()), 0, usual)


@hazard
def rare_losses(study: Study) -> None:
    """The suspect equals the baseline but for losses that a small sample may lack, and which just exceed the margin."""
    loss = study.margin * study.rng.uniform(1, 2) / 100
    baseline = study.scores[BASELINE]
    study.scores[SUSPECT] = np.where(study.some(loss / baseline.mean()), 0, baseline)


@hazard
def unequal_subtasks(study: Study) -> None:
    """There are a few large subtasks and many small ones, and each cell has its own strengths among them."""
    count = study.rng.integers(3, 30)
    study.subtasks = study.rng.choice(count, POPULATION, p=study.rng.dirichlet(np.full(count, 0.5)))
    strengths = study.rng.normal(0, 0.3, count) + study.rng.normal(0, 0.15, (len(study.cells), count))
    pulls = strengths[:, study.subtasks, None]
    study.scores = np.where(study.rng.random((POPULATION, 1)) < abs(pulls), pulls > 0, study.scores)
    study.tokens_in *= study.rng.lognormal(0, 0.5, count)[study.subtasks, None]


@hazard
def repeats(study: Study) -> None:
    """Each item is asked three times, and mostly gets the same score."""
    for name, values in vars(study).items():
        if np.ndim(values) == 3:
            setattr(study, name, values.repeat(3, axis=2))
    is_redrawn = study.rng.random(study.scores.shape) < 0.2
    study.scores = np.where(is_redrawn, study.rng.permuted(study.scores, axis=1), study.scores)


@hazard
def no_price(study: Study) -> None:
    """The rival is a better model with no price. Any further cells are another model's, so costs are in money."""
    study.models[RIVAL:] = ["unpriced"] + ["other"] * (len(study.cells) - RIVAL - 1)
    study.prices["other"] = study.rng.uniform(0.3, 1)
    _improve(study, RIVAL, study.rng.uniform(0.2, 0.7))


@hazard
def heavy_tails(study: Study) -> None:
    """The rival is accurate and looks cheap, but a few of its replies run to 8000 tokens."""
    _improve(study, RIVAL, study.rng.uniform(0, 0.6))
    study.tokens_out[RIVAL] = np.where(study.some(study.rng.uniform(0.02, 0.06)), 8000, 30)


@hazard
def default_cap(study: Study) -> None:
    """A good cell's long replies are cut off at a cap that production lacks, so it looks worse and cheaper."""
    study.has_default_cap = True
    cell = _a_good_cell(study)
    lengths = DEFAULT_CAP * study.rng.uniform(1, 6, (POPULATION, 1))
    study.tokens_out[cell] = np.where(study.some(study.rng.uniform(0.01, 0.3)), lengths, study.tokens_out[cell])


@hazard
def rare_class(study: Study) -> None:
    """A few items are fraud. The suspect always says that an item is not, and the others do better than that."""
    share = study.rng.uniform(0.02, 0.1)
    is_fraud = study.some(share)
    study.options = 2
    study.golds = is_fraud[:, 0].astype(int)
    for cell in study.cells:
        errors_kept = share * study.rng.uniform(0.1, 0.8) / max(1 - study.scores[cell].mean(), share)
        _improve(study, cell, 1 - errors_kept)
    study.scores[SUSPECT] = ~is_fraud


@hazard
def refusals(study: Study) -> None:
    """The suspect's prompt is too long for many of the items that it finds hard. So may another cell's be."""
    is_hard = study.scores[SUSPECT].mean(axis=1, keepdims=True) < 0.5
    is_long = study.some(study.rng.uniform(0, 0.4)) | (is_hard & study.some(study.rng.uniform(0.3, 1)))
    cells = [SUSPECT, _a_good_cell(study)] if study.rng.random() < 0.5 else [SUSPECT]
    study.is_refused[cells] = is_long
    study.scores[study.is_refused] = 0


@hazard
def duplicated_questions(study: Study) -> None:
    """The file has a few questions many times, some more often than others."""
    size = len(study.sample)
    distinct = max(3, size // study.rng.choice([3, 10, 30]))
    study.clusters = study.rng.choice(distinct, size, p=study.rng.dirichlet(np.full(distinct, 2)))
    study.sample = study.sample[study.clusters]


@hazard
def fewer_items(study: Study) -> None:
    """One cell's import has only the start of the file, where the items are easier."""
    ease = study.scores[:, study.sample].mean(axis=(0, 2))
    order = ease + study.rng.normal(0, study.rng.uniform(0.3, 2), len(ease))
    cell = SUSPECT if study.rng.random() < 0.75 else _a_good_cell(study)
    study.is_imported[cell] = order >= np.quantile(order, study.rng.uniform(0.5, 0.9))


@hazard
def items_gone(study: Study) -> None:
    """Since the gate's baseline was made, items have left the file, and above all those that the suspect gets wrong."""
    is_wrong = study.scores[SUSPECT, study.sample].mean(axis=1) < 0.5
    shares = np.where(is_wrong, study.rng.uniform(0.3, 1), study.rng.uniform(0, 0.3))
    study.is_gone = study.rng.random(len(shares)) < shares


@hazard
def changed_model(study: Study) -> None:
    """The suspect was added after the provider's model improved. The model's other cells are from before."""
    is_worse = study.some(study.rng.uniform(0.05, 0.4))
    for cell in study.cells:
        if study.models[cell] == MODEL:
            study.labels[cell]["served_models"] = "model-new" if cell == SUSPECT else "model-old"
            study.grade_errors[cell] -= is_worse * (cell != SUSPECT)


@hazard
def other_golds(study: Study) -> None:
    """The baseline was scored before some of the golds were corrected."""
    was_wrong = study.some(study.rng.uniform(0.02, 0.3))
    study.has_other_gold[BASELINE] = was_wrong[:, 0]
    study.grade_errors[BASELINE] -= was_wrong


@hazard
def failed_judge(study: Study) -> None:
    """The judge passes most wrong replies, and fails its trial."""
    study.grade_errors += study.some(study.rng.uniform(0.6, 1))
    for labels in study.labels:
        labels["judge_fault"] = "It passed replies that are wrong."


@hazard
def misreading_scorer(study: Study) -> None:
    """The scorer marks some of a good cell's right replies wrong, or some of every cell's."""
    cells = list(study.cells) if study.rng.random() < 0.25 else [_a_good_cell(study)]
    study.is_misread[cells] = (study.scores[cells] > 0.5) & study.some(study.rng.uniform(0.02, 0.3))


@hazard
def missing_grades(study: Study) -> None:
    """The judge gives no grade on the suspect's wrong replies, or on a good cell's right ones."""
    if study.rng.random() < 0.5:
        is_ungraded = (study.scores[SUSPECT] < 0.5) & study.some(study.rng.uniform(0.1, 1))
        study.grade_errors[SUSPECT, is_ungraded] = np.nan
    else:
        cell = _a_good_cell(study)
        is_ungraded = (study.scores[cell] > 0.5) & study.some(study.rng.uniform(0.01, 0.3))
        study.grade_errors[cell, is_ungraded] = np.nan


@hazard
def missing_counts(study: Study) -> None:
    """The rival's longest replies have no `usage`: from one in 800 to a third of them."""
    tokens = study.tokens_out[RIVAL] + study.rng.random(study.tokens_out[RIVAL].shape)  # which breaks ties
    study.is_uncounted[RIVAL] = tokens > np.quantile(tokens, 1 - 10 ** study.rng.uniform(-2.9, -0.5))


@hazard
def noisy_production(study: Study) -> None:
    """The baseline is a log, whose answers are often wrong and stand in for the golds. Some or none are reviewed."""
    study.is_logged = True
    for labels in study.labels:
        labels["answer_from"] = study.name(BASELINE)
    study.review(study.rng.choice([0, 0.3, 1]))


@hazard
def biased_judge(study: Study) -> None:
    """The judge passes its trial, but also many of the suspect's wrong replies. A person checks some or none."""
    study.grade_errors[SUSPECT] += study.some(study.rng.uniform(0.2, 1))
    study.review(study.rng.choice([0, 0.1, 0.5, 1]))


@hazard
def partly_filled_reviews(study: Study) -> None:
    """The person stops early, and skips many of the suspect's wrong replies, or sorts the sheet to put them last."""
    is_sorted = study.rng.random() < 0.3
    study.review(1 if is_sorted else study.rng.uniform(0.1, 1))
    is_wrong = study.scores[SUSPECT, study.sample, 0] < 0.5
    is_skipped = study.rng.random(len(is_wrong)) < (1 if is_sorted else study.rng.choice([0, 0.2, 0.6]))
    study.is_marked = np.logical_and(np.asarray(study.is_marked), ~(is_wrong & is_skipped))
