import ast
import graphlib
import re
import subprocess
import sys
from importlib import metadata

import yaml

from bigotok.files.paths import PACKAGE
from support.needs import ROOT


def imported_by(statement):
    listing = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", listing], text=True).split())


def imports_in(file):
    """The package's modules and names that the file imports, also inside functions."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_down_the_layout_in_the_manual():
    manual = (ROOT / "docs" / "architecture.md").read_text()
    layers = re.findall(r"(?m)^\| `(\w+)/` \|", manual)
    assert sorted(layers) == sorted(file.parent.name for file in PACKAGE.glob("*/__init__.py"))
    assert sorted(file.name for file in PACKAGE.glob("*.py")) == ["__init__.py", "__main__.py", "errors.py"]
    upward = [
        f"{file.relative_to(PACKAGE)} imports {name}"
        for place, layer in enumerate(layers)
        for file in (PACKAGE / layer).rglob("*.py")
        for name in [*imports_in(file), *re.findall(r'"(bigotok\.[\w.]+)', file.read_text())]
        if f"{name}.".startswith(tuple(f"bigotok.{higher}." for higher in layers[:place]))
    ]
    assert upward == []


def test_no_modules_import_one_another_in_a_circle():
    files = {
        ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
        for file in PACKAGE.rglob("*.py")
    }
    del files["bigotok"]  # which imports its exports only when they are used
    graph = {
        module: {name if name in files else name.rpartition(".")[0] for name in imports_in(file)} & set(files)
        for module, file in files.items()
    }
    for module, file in files.items():
        if file.name == "__init__.py" and "import_module(" in file.read_text():  # it imports its parts by name
            graph[module] |= {name for name in files if name.startswith(module + ".") and files[name].name == file.name}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(files)


def test_only_the_command_line_prints():
    printing = {file.relative_to(PACKAGE).parts[0] for file in PACKAGE.rglob("*.py") if " print(" in file.read_text()}
    assert printing == {"cli", "errors.py"}


def test_nothing_imports_torch_before_a_model_loads():
    modules = imported_by(
        "import bigotok.workflow.rule_inputs, bigotok.workflow.steps.prepare_job, bigotok.workflow.steps.generate"
    )
    assert not modules & {"torch", "transformers", "vllm"}


def test_the_command_line_starts_without_the_heavy_packages():
    assert not imported_by("import bigotok.cli") & {"pandas", "pyarrow", "sympy", "snakemake", "numpy"}


def test_conda_environments_and_requirement_files_pin_the_same_versions():
    listed = {line for file in ROOT.glob("envs/*.txt") for line in re.findall(r"(?m)^\S+==\S+", file.read_text())}
    for file in ROOT.glob("envs/*.yaml"):
        assert set(yaml.safe_load(file.read_text())["dependencies"][-1]["pip"]) <= listed
    gpu = yaml.safe_load((ROOT / "envs" / "vllm.yaml").read_text())["dependencies"][-1]["pip"]
    assert gpu == re.findall(r"(?m)^(?!llguidance)\S+==\S+", (ROOT / "envs" / "vllm.txt").read_text())


def test_the_tests_run_on_the_pinned_snakemake():
    assert f"snakemake=={metadata.version('snakemake')}" in (ROOT / "envs" / "base.txt").read_text()
