import ast

from bigotok.files.paths import PACKAGE
from bigotok.files.source_code import source_files


def test_every_import_that_pythons_parser_finds_is_followed():
    for file in PACKAGE.rglob("*.py"):
        followed = set(source_files((file.relative_to(PACKAGE).as_posix(),)))
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("bigotok."):
                assert not node.level
                module = node.module.removeprefix("bigotok.").replace(".", "/")
                names = [f"{module}.py", f"{module}/__init__.py", *(f"{module}/{each.name}.py" for each in node.names)]
                assert {name for name in names if (PACKAGE / name).exists()} <= followed, file


def test_an_ignored_file_is_left_out_with_all_that_only_it_imports():
    assert {"calls/prices.py", "files/yaml_document.py"} <= set(source_files(("backends/model.py",)))
    assert not {"calls/prices.py", "files/yaml_document.py"} & set(
        source_files(("backends/model.py",), ("*/prices.py",))
    )
