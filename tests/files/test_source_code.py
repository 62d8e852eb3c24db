import ast

from bigotok.files.paths import PACKAGE
from bigotok.files.source_code import source_files


def files_imported_by(node):
    """The package's files that a statement `from bigotok.MODULE import NAMES` imports."""
    module = node.module.removeprefix("bigotok.").replace(".", "/")
    candidates = [f"{module}.py", f"{module}/__init__.py"]
    candidates += [f"{module}/{alias.name}.py" for alias in node.names]
    return {name for name in candidates if (PACKAGE / name).exists()}


def test_every_import_that_pythons_parser_finds_is_followed():
    for file in PACKAGE.rglob("*.py"):
        followed = set(source_files((file.relative_to(PACKAGE).as_posix(),)))
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("bigotok."):
                assert not node.level
                assert files_imported_by(node) <= followed, file


def test_an_ignored_file_is_left_out_with_all_that_only_it_imports():
    prices_and_its_import = {"calls/prices.py", "files/yaml_document.py"}
    assert prices_and_its_import <= set(source_files(("backends/model.py",)))
    assert prices_and_its_import.isdisjoint(source_files(("backends/model.py",), ignored=("*/prices.py",)))
