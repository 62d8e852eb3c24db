"""Labels as people type them."""

import json

import pytest

from bigotok.benchmarks.custom.benchmark import CustomBenchmark
from bigotok.errors import BigotokError

CLEAN = ["billing", "bug"] * 6


@pytest.fixture
def read(tmp_path):
    def items(answers, **keys):
        file = tmp_path / f"{len(list(tmp_path.iterdir()))}.jsonl"
        file.write_text("\n".join(json.dumps({"text": f"t{n}", "label": label}) for n, label in enumerate(answers)))
        return CustomBenchmark(path=file, exemplars=0, **keys).load(1, 0).items

    return items


@pytest.mark.parametrize("keys", [{}, {"kind": "label"}, {"kind": "set"}, {"labels": ["billing", "bug"]}])
@pytest.mark.parametrize("typed", ["billing.", "Billing", "BILLING ;", "'billing'", "“billing”,", "ｂｉｌｌｉｎｇ"])
def test_stray_punctuation_or_case_makes_no_label_of_its_own(read, typed, keys):
    assert read([typed, *CLEAN], **keys) == read(["billing", *CLEAN], **keys)


def test_a_stray_stop_leaves_answers_as_yes_or_no(read):
    assert read(["Yes.", "no", "yes", "no"]) == read(["yes", "no", "yes", "no"])


@pytest.mark.parametrize("typed", ["billing?", "(billing)", "bil-ling"])
def test_a_rare_label_that_differs_only_in_other_signs_stops_the_reading(read, typed):
    with pytest.raises(BigotokError, match=r"line 13: the rare answer .* may stand for 'billing'.*`labels`"):
        read([*CLEAN, typed])
    assert len(read([*CLEAN, typed], labels=["billing", "bug", typed])[0].choices) == 3


def test_common_labels_that_differ_only_in_their_signs_stay_apart(read):
    assert read(["C", "C++", "C#", ".NET"] * 3)[0].choices == (".NET", "C", "C#", "C++")
