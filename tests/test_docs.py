import doctest
import re

import pytest

from bigotok.study.reader import read_study
from support.needs import ROOT

PAGES = [ROOT / "README.md", ROOT / "config" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_python_examples_run(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
    assert doctest.testfile(str(page), module_relative=False).failed == 0


def test_the_example_study_is_valid(tmp_path):
    (example,) = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs" / "studies.md").read_text())
    (tmp_path / "mine.yaml").write_text(example)
    assert len(read_study(tmp_path / "mine.yaml").cells) == 2 * (9 + 6)
