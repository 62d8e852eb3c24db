"""The manual's links, and its examples that need no model."""

import doctest
import re
import shlex
import shutil

import pytest

from support.needs import ROOT

PAGES = [ROOT / "README.md", ROOT / "config" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)$", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]*)#?([^)"]*)', page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_python_examples_print_what_they_show(page):
    assert doctest.testfile(str(page), module_relative=False).failed == 0


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """A working folder with the files that the manual's commands name."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scripts").symlink_to(ROOT / "scripts")
    shutil.copytree(ROOT / "tests" / "fixtures" / "lm-eval", tmp_path / "lm-eval-output")
    (tmp_path / "tickets.csv").write_text(blocks(ROOT / "docs" / "own-task.md", "csv")[0])
    for page in PAGES:
        for study in blocks(page, "yaml"):
            if name := re.match(r"# (\w+\.yaml)\n", study):
                (tmp_path / name[1]).write_text(study)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name)
def test_commands_print_what_they_show(page, readers_folder, cli):
    for example in blocks(page, "console"):
        command, _, shown = example.partition("\n")
        code, output, error = cli(*shlex.split(command.removeprefix("$ bigotok")))
        assert not code, error
        pattern = ".*".join(map(re.escape, shown.split("...\n")))
        assert re.fullmatch(pattern, output, re.DOTALL), output
