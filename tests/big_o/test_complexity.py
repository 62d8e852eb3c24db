import pytest

from bigotok.big_o.complexity import complexity
from bigotok.errors import BigotokError
from bigotok.strategies import STRATEGIES

HIGHER = "polynomial or higher"


def test_the_papers_five_strategies_declare_the_classes_of_its_table_1():
    papers_strategies = list(STRATEGIES.items())[:5]
    assert {name: complexity(strategy.formula).big_o for name, strategy in papers_strategies} == {
        "vanilla_io": "O(1)",
        "zeroshot_cot": "O(1)",
        "vanilla_fewshot": "O(k)",
        "fewshot_cot": "O(k)",
        "cot_sc": "O(k*p)",
    }


@pytest.mark.parametrize(
    ("formula", "variables", "big_o", "growth_class"),
    [
        ("1000 + a*b", "k", "O(1)", "constant"),
        ("k - k + 1", "k", "O(1)", "constant"),
        ("1 + 1/k", "k", "O(1)", "constant"),
        ("2k + lambda", "k", "O(k)", "linear"),
        ("1 + k + p*a", "k p", "O(k + p)", "linear"),
        ("3 + log(k)", "k", "O(log(k))", "linear"),
        ("k + log(k) + sqrt(k)", "k", "O(k)", "linear"),
        ("p(1 + α + k + k*α)", "k p", "O(k*p)", HIGHER),
        ("k*(k+1)/2", "k", "O(k**2)", HIGHER),
        ("k^2 - k", "k", "O(k**2)", HIGHER),
        ("k*log(k) + k", "k", "O(k*log(k))", HIGHER),
        ("k^2/p", "k p", "O(k**2/p + 1)", HIGHER),
        ("k*p + k^2 + p", "k p", "O(k**2 + k*p)", HIGHER),
        ("(1+k)*(1+p)*(a+d)", "k p d", "O(d*k*p)", HIGHER),
        ("b^d + b*d", "b d", "O(b**d)", HIGHER),
        ("2^(n+1) + n^12", "n", "O(2**n)", HIGHER),
        ("N*S + E*I", "N S", "O(N*S)", HIGHER),
    ],
)
def test_a_formula_in_any_variables_gets_its_big_o_and_its_class(formula, variables, big_o, growth_class):
    result = complexity(formula, tuple(variables.split()))
    assert (result.big_o, result.growth_class) == (big_o, growth_class)


@pytest.mark.parametrize(
    "formula",
    [
        "", "k +", "k.real", "[k]", "'k'", "k if p else 1", "print(k)", "lambda: 1", "1/0", "pk", "k^a", "1 - k",
        "9^9^9^9", "((9^12)^12)^12", "(a+b+c+d+e+k+p)^12", "1e999", "k" + "+k" * 500, "k\0",
    ],
)  # fmt: skip
def test_a_formula_that_is_malformed_ambiguous_negative_or_huge_is_refused(formula):
    with pytest.raises(BigotokError):
        complexity(formula)


def test_the_command_prints_the_big_o_and_the_class(cli):
    code, output, _ = cli("complexity", "p*(1+a+k+k*a)", "--variables", "k,p")
    assert (code, output) == (0, f"O(k*p)\nClass: {HIGHER}\n")


def test_the_command_never_runs_its_formula(cli, tmp_path):
    code, _, error = cli("complexity", f"open({str(tmp_path / 'x')!r}, 'w')")
    assert (code, list(tmp_path.iterdir())) == (1, [])
    assert "cannot read the formula" in error
