"""What some tests need from outside the repository. Without it they skip, except in CI, where they fail."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def need(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def shared(path):
    found = ROOT.parent / "shared" / path
    need(found.exists(), f"needs ../shared/{path}, which is not part of the repository")
    return found
