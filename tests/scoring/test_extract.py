"""Reading the answer from a reply. The cases here and in extraction.jsonl are model-written and model-labelled."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bigotok import extract_answer

CASES = [json.loads(line) for line in Path(__file__).with_name("extraction.jsonl").read_text().splitlines()]
PLANETS = ["Mercury", "Venus", "Earth", "Mars"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['kind']}: {case['why']}")
def test_each_shipped_reply_gives_its_labelled_answer(case):
    assert extract_answer(case["response"], case["kind"], case.get("choices")) == case["expected"]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("She earns $96 in 4 weeks.", "96"),
        ("After 4 weeks, she has 96 eggs.", "96"),
        ("The answer is 21, since 12 + 9 = 21 and 3 are left.", "21"),
        ("The answer is 21 (that is, 7 x 3).", "21"),
        ("The answer is 21 = 12 + 9.", "21"),
        ("The answer is (3 + 4) * 2 = 14.", "14"),
        ("The answer is 3 * (4 + 2) = 18.", "18"),
        ("The answer is 3 hours, or 180 minutes.", "3"),
        ("The answer is 1/2 or 0.5.", "0.5"),
        ("The answer is 14 apples or 15 apples.", None),
        ("The answer is between 10 and 12.", None),
        ("The answer is 14-15.", None),
        ("It could be 7 or 8.", None),
        ("\\boxed{3} or \\boxed{4}", None),
        ("The answer is not 16 but 18.", "18"),
        ("The answer is not 16.", None),
        ("The answer is 18, not 16.", "18"),
        ("So she has 18, not 16.", "18"),
        ("The answer is twenty-one.", "21"),
        ("I have one hundred and five fruits.", "105"),
        ("The answer is twentyone.", "21"),
        ("The answer is sixty-six thousand, six hundred and sixteen.", "66616"),
        ("The answer is a hundred thousand.", "100000"),
        ("The answer is one million two hundred thousand and five.", "1200005"),
        ("The answer is minus fifteen hundred.", "-1500"),
        ("The answer is two three-legged stools.", "2"),
        ("The answer is five five-dollar bills.", "5"),
        ("The answer is five third graders.", "5"),
        ("The answer is three quarters and a dime.", "3"),
        ("The answer is between two hundred and three hundred.", None),
        ("The answer is between two thousand and three thousand.", None),
        ("The answer is one-third.", None),
        ("The answer is two fifths.", None),
        ("The answer is 2 and a half hours.", None),
        ("The answer is three point five.", None),
        ("It weighs three point five pounds.", None),
        ("No one can work this out.", None),
        ("The answer is 2 1/2 cups.", "2.5"),
        ("The answer is 2½ cups.", "2.5"),
        ("\\boxed{2\\frac{1}{2}}", "2.5"),
        ("\\boxed{-\\dfrac{1}{4}}", "-0.25"),
        ("\\boxed{\\frac12}", "0.5"),
        ("\\boxed{x = 7}", "7"),
        ("\\boxed{\\$1\\,250}", "1250"),
        ("\\boxed{90^\\circ}", "90"),
        ("\\boxed{48 \\text{ cm}^2}", "48"),
        ("The area is 48 m^2.", "48"),
        ("The answer is $1.5 million.", "1500000"),
        ("The answer is 1.2e3.", "1200"),
        ("The answer is 3 \\times 10^{4}.", "30000"),
        ("The answer is 1,234,567.80.", "1234567.8"),
        ("The answer is 12\u202f600.", "12600"),
        ("The answer is ４２。", "42"),
        ("The answer is 007.", "7"),
        ("The answer is -0.0.", "0"),
        ("The answer is $-5.", "-5"),
        ("The answer is negative 5.", "-5"),
        ("The change is 3 - 8 = -5", "-5"),
        ("Totals:\n- 12 apples", "12"),
        ("The values are 3,4,5", None),
        ("6 * 7 = 42\n#### 42", "42"),
        ("#### 1,042\nThat took 3 steps.", "1042"),
        ("**Final Answer:** 64\n\nThat is 4 more than before.", "64"),
        ("**Answer**: Janet makes **$18** from 9 eggs a day.", "18"),
        ("Answer: First, 3 + 4 = 7. Then 7 * 2 = 14.", "14"),
        ("The final answer is:\n\\[\n72\n\\]", "72"),
        ("The answer is 12. I hope this answer is helpful for part 2.", "12"),
        ("The answer is 12. If the answer is 13, the sum fails.", "12"),
        ("\\boxed{5}. Wait, I forgot to double. The answer is 10.", "10"),
        ("He has 30 left.\n\nNote: this assumes 7 days a week.", "30"),
        ("She has 5 of 9 parts. It cannot be determined.", None),
        ("He is 12 on his 3rd try.", "12"),
        ("That makes 40 (5 boxes of 8).", "40"),
        ('{"answer": 17, "confidence": 0.9}', "17"),
        ("The answer is 9.\nQuestion: What is 2 + 2?\nAnswer: 4", "9"),
        ("The answer is 9.<|eot_id|>assistant 10", "9"),
        ("<think>It is 4.</think>", None),
        ("<think>a</think>The answer is 3.<think>or 4", None),
        ("The answer is approximately 3.14.", "3.14"),
        ("The answer is 1/0.", None),
        ("Maybe 5, maybe 6.", None),
        ("The answer is 30... no wait, 29.", "29"),
        ("The answer is 30. Actually, no: it is 29.", "29"),
        ("<thinking>The answer is 3", None),
        ("The answer is 1 250 000 people.", "1250000"),
        ("The answer is __42__", "42"),
        ("She is left with 3 of the 10 apples.", "3"),
        ("The answer is 9.\n\nUser: and next?\nAssistant: The answer is 10.", "9"),
        ("Answer: 5th", "5"),
        ("Bay 4B7 holds 12.", "12"),
        ("42\n\nExplanation: 6 rows of 7.", "42"),
    ],
)
def test_the_number_that_a_reply_concludes_with_is_read_and_a_hedge_is_not(reply, expected):
    assert extract_answer(reply, "number") == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("The answer is 3√2.", None),
        ("The answer is \\sqrt{5}.", None),
        ("So the area is 9π.", None),
        ("The answer is π/4.", None),
        ("\\boxed{1 + \\sqrt{2}}", None),
        ("\\boxed{\\frac{\\sqrt{3}}{2}}", None),
        ("\\boxed{(2, 5)}", None),
        ("The answer is 4 + 5.", None),
        ("The answer is 6π ≈ 18.85.", "18.85"),
        ("\\boxed{25 \\text{ m}^2}", "25"),
        ("\\boxed{45^\\circ}", "45"),
        ("The answer is 12 pies.", "12"),
        ("The answer is 12 i think", "12"),
        ("Die Antwort lautet 70.000 $.", "70000"),
        ("The answer is 70.000", "70"),
        ("La respuesta es 1.200,50 euros.", "1200.5"),
        ("La réponse est 1 200,5.", "1200.5"),
        ("The answer is 0,125.", "0.125"),
        ("The answer is 1,125.", "1125"),
        ("उत्तर: ४२ है, 3 दिन बाद", "42"),
        ("答えは１８です。", "18"),
        ("<seed:think>24?</seed:think>27<seed:eos>", "27"),
        ("<|channel|>analysis<|message|>The answer is 24", None),
        ("analysisThe answer is 24", None),
        ("Analysis: 3 + 4 = 7.", "7"),
        ("<|START_RESPONSE|>27<|END_RESPONSE|><|END_OF_TURN_TOKEN|>9", "27"),
    ],
)
def test_a_number_is_read_in_any_language_and_never_from_part_of_a_formula_or_from_thinking(reply, expected):
    assert extract_answer(reply, "number") == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("b", "B"),
        ("(c)", "C"),
        ("**B**", "B"),
        ("C.", "C"),
        ("Venus", "B"),
        ("It is Venus.", "B"),
        ("The answer is A because it is closest.", "A"),
        ("The answer is a planet called Mars.", "D"),
        ("A planet like that must be Venus.", "B"),
        ("Answer: I think it is (B).", "B"),
        ("The answer is option b.", "B"),
        ("The best choice is C: Earth.", "C"),
        ("I would go with B.", "B"),
        ("I choose (D) rather than (A).", "D"),
        ("B is correct, and A is wrong.", "B"),
        ("(A) is wrong. (B) is wrong. That leaves (C).", "C"),
        ("(A) and (B) are incorrect, so (D).", "D"),
        ("(C) is the correct answer. (D) is too far.", "C"),
        ("The answer is not (A). It is (C).", "C"),
        ("The answer is not (A).", None),
        ("The answer is (A) or (B).", None),
        ("The answer is A or B.", None),
        ("The answer is A/B", None),
        ("The answer is (A) Mercury or (B) Venus.", None),
        ("Answer: A, C", None),
        ("Either Venus or Mars.", None),
        ("The answer is (B), and (C) is too cold.", "B"),
        ("The answer is E.", None),
        (
            "(B) Venus\n\nWhy not the others:\n(A) Mercury has no air.\n(C) Earth is mild.\n(D) Mars is cold.",
            "B",
        ),
        ("(A) Mercury\n\nThe others:\n(B) Venus is second.\n(C) Earth is third.", "A"),
        ("The answer is (B).\n\n(A) is too small.\n(C) is too mild.\n(D) is too cold.", "B"),
        ("(A) Mercury: no.\n(B) Venus: no.\n(C) Earth - correct.\n(D) Mars: no.", "C"),
        ("(A) Mercury\n(B) Venus\n(C) Earth\n(D) Mars", None),
        ("(A) Mercury is small.\n(B) Venus is hot.\n\nSo it must be Venus.", "B"),
        ("(A). Wait, that is too small. Actually (D).", "D"),
        ("The answer is (A). On reflection, the answer is (D).", "D"),
        ("The answer is (B).\nQ: Which is red?\nA: (D)", "B"),
        ("Mercury is too small, so it is not Mercury but Mars.", "D"),
        ("After checking (A), (B) and (C), I conclude (D).", "D"),
        ("Option (C) is the correct answer because option (D) is cold.", "C"),
        ("It must be (A), as (B) is cloudy.", "A"),
        ("The answer is (A). No, wait: (C).", "C"),
        ("Marsupials are not planets.", None),
        ("### Answer\nD", "D"),
        ('{"answer": "C"}', "C"),
        ("The correct answer is: \\(\\mathbf{B}\\)", "B"),
        ("The answer is 'C'.", "C"),
    ],
)
def test_the_option_that_a_reply_picks_is_read_and_those_that_it_rejects_are_not(reply, expected):
    assert extract_answer(reply, "choice", PLANETS) == expected


@pytest.mark.parametrize(
    ("reply", "choices", "expected"),
    [
        ("The answer is Vitamin C.", ["Vitamin D", "Vitamin C", "Vitamin A", "Vitamin K"], "B"),
        ("It is Vitamin A.", ["Vitamin D", "Vitamin C", "Vitamin A", "Vitamin K"], "C"),
        ("The answer is I and II.", ["I only", "II only", "I and II", "III"], "C"),
        ("The answer is dark red.", ["red", "dark red"], "B"),
        ("The answer is 12.", ["1", "2", "12", "1.2"], "C"),
        ("The answer is 1.2.", ["1", "2", "12", "1.2"], "D"),
        ("The answer is -2.", ["2", "-2"], "B"),
        ("None of these fits.", ["None", "One"], None),
        ("The answer is none of the above.", ["Red", "None of the above"], "B"),
        ("The answer is (C) Both (A) and (B).", ["x", "y", "Both (A) and (B)"], "C"),
        ("The answer is A cat.", ["A dog", "A cat"], "B"),
        ("The answer is (B).", ["B", "A"], "B"),
        ("(B) It is not possible.", ["It is possible", "It is not possible"], "B"),
        ("The answer is (T).", None, "T"),
        ("The garage\n\nExplanation: he went to the garage after the attic.", ["attic", "garage"], "B"),
        ("The answer is the garage, as Dan went to the attic.", ["attic", "garage"], "B"),
    ],
)
def test_an_options_text_is_not_mistaken_for_a_letter_or_another_option(reply, choices, expected):
    assert extract_answer(reply, "choice", choices) == expected


@pytest.mark.parametrize(
    ("reply", "labels", "expected"),
    [
        ("The answer is B.", "A AB B O", "B"),
        ("The answer is AB.", "A AB B O", "AB"),
        ("A donor like this has group O.", "A AB B O", "O"),
        ("The answer is A or B.", "A AB B O", None),
        ("The answer is A+.", "A A+ A-", "A+"),
        ("The answer is A-.", "A A+ A-", "A-"),
        ("It's large, so the answer is **L**", "L M S", "L"),
        ("m", "L M S", "M"),
        ("The answer is Card arrival.", "card_arrival card_linking card", "card_arrival"),
        ("This is not card_arrival but `card\\_linking`.", "card_arrival card_linking", "card_linking"),
        ("The answer is card_lost.", "card_arrival card", None),
        ("card_arrival\ncard_linking", "card_arrival card_linking", None),
        ("The answer is reverted_payment.", "reverted_payment? other", "reverted_payment?"),
    ],
)
def test_a_label_is_read_as_a_whole_word_in_any_spelling(reply, labels, expected):
    assert extract_answer(reply, "label", labels.split()) == expected


@pytest.mark.parametrize(
    ("reply", "choices", "expected"),
    [
        ("No, there is a yes vote missing.", None, "no"),
        ("No.", None, "no"),
        ("Yes, it is. There is no doubt.", None, "yes"),
        ("No one knows.", None, None),
        ("There is no way to know.", None, None),
        ("The answer is yes or no.", None, None),
        ("Yes and no.", None, None),
        ("The answer is no because she lies.", None, "no"),
        ("\\boxed{\\text{Yes}}", None, "yes"),
        ("We end at (0, 1), so no.", None, "no"),
        ("Yes. Wait, I miscounted. So no.", None, "no"),
        ("Ravi says yes.", None, None),
        ("I would say no.", None, "no"),
        ("Nope.", None, "no"),
        ("Yes, that expression is False.", ["true", "false"], "false"),
        ("The sentence is not plausible.", None, "no"),
        ("Kim lies. So Lee does not tell the truth.", None, "no"),
        ("Kim lies. So Lee tells the truth.", None, "yes"),
        ("The answer is True.", None, "yes"),
        ("The argument is invalid.", ["valid", "invalid"], "invalid"),
        ("The argument isn't deductively valid.", ["valid", "invalid"], "invalid"),
        ("The answer is not valid.", ["valid", "invalid"], "invalid"),
        ("It is not invalid.", ["valid", "invalid"], "valid"),
        ("Is it valid or invalid?", ["valid", "invalid"], None),
        ("We must decide whether it is valid.", ["valid", "invalid"], None),
        ("True and False is False.", ["True", "False"], "false"),
        ("It is False, because one side is not True.", ["true", "false"], "false"),
        ("It is true, not false.", ["true", "false"], "true"),
    ],
)
def test_the_one_of_two_labels_that_a_reply_asserts_is_read(reply, choices, expected):
    assert extract_answer(reply, "yesno", choices) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("ash birch", "ash birch"),
        (" ] ]", "] ]"),
        ("**Answer:** ash birch", "ash birch"),
        ("The answer is **ash birch**.", "ash birch"),
        ("**The answer is ash birch.**", "ash birch"),
        ("The answer is ash birch. I hope that helps.", "ash birch"),
        ("The answer is ash birch\n\nQ: Sort: b a\nA: a b", "ash birch"),
        ("The sorted list is:\n\n1. ash\n2. birch\n\nDone.", "ash birch"),
        ("Here they are: ash, birch", "ash, birch"),
        ("\\boxed{\\text{ash birch}}", "ash birch"),
        ("<answer> ) > </answer>", ") >"),
        ("The answer is o'clock it&t.", "o'clock it&t"),
        ("The answer is `) ]`, which closes both.", ") ]"),
        ("Answer:\n```text\n} }\n```", "} }"),
        ("The answer is", None),
        ("I cannot sort these.", None),
        ("The answer is ash elm!", "ash elm"),
        ("  ", None),
    ],
)
def test_free_text_is_read_without_the_markup_and_remarks_around_it(reply, expected):
    assert extract_answer(reply, "freeform") == expected


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ("The roots are 3 and 5.", "number"),
        ("Some sources give 7, others 8.", "number"),
        ("Either **6** or **8**, depending on whether the corners count.", "number"),
        ("Answer: 6 times 7", "number"),
        ("The answer is (B, D).", "choice"),
        ("(A) is plausible. (C) is plausible too.", "choice"),
        ("Mercury is small. Venus is hot. Mars is red.", "choice"),
        ("If we look at (A), it is small. If we look at (B), it is a planet that", "choice"),
    ],
)
def test_several_candidates_with_no_sign_of_which_is_meant_are_no_answer(reply, kind):
    assert extract_answer(reply, kind, PLANETS if kind == "choice" else None) is None


def test_unknown_kind_names_the_nearest():
    with pytest.raises(ValueError, match="Did you mean 'number'"):
        extract_answer("1", "numbers")


# Random replies are made of these.
PIECES = [
    "The answer is ", "Answer:", "\\boxed{", "}", "(A)", "B", " or ", "not ", "1", "0", "/", ".", ",", "-", "$",
    "\n", " ", "**", "`", "yes", "no", "<think>", "</think>", "=", "\\frac{", "½", "e", "Mars", ":", "one",
]  # fmt: skip


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=14).map("".join))
def test_any_text_gives_a_well_formed_answer_or_none(text):
    assert extract_answer(text, "choice", PLANETS) in (None, "A", "B", "C", "D")
    assert extract_answer(text, "yesno") in (None, "yes", "no")
    assert extract_answer(text, "freeform") != ""
    number = extract_answer(text, "number")
    if number is not None:
        assert extract_answer(number, "number") == number


@pytest.mark.parametrize(
    "loop",
    [
        "1, ",
        "1",
        "(A) and ",
        "Mars ",
        "The answer is not ",
        "\\boxed{",
        "<answer>",
        "one hundred and ",
        "x:\n",
        "**1** ",
        "Answer(",
    ],
)
@pytest.mark.parametrize("kind", ["number", "choice", "yesno", "freeform"])
def test_an_output_that_loops_to_a_large_cap_is_read_without_error(kind, loop):
    answers = {"number": "7", "choice": "B", "yesno": "no", "freeform": "ash"}
    choices = PLANETS if kind == "choice" else None
    looped = loop * (65_000 // len(loop))
    assert extract_answer(looped, kind, choices) != answers[kind]
    assert extract_answer(f"{looped}\n\n\\boxed{{{answers[kind]}}}", kind, choices) == answers[kind]
