import os
import subprocess
import sys
from pathlib import Path

from support.needs import ROOT, need

WHEEL = ROOT / ".venv" / "vllm-check"


def test_our_calls_against_the_real_vllm_wheel():
    """In a process of its own, since importing vLLM changes torch's settings."""
    need((WHEEL / "installed").exists(), "needs the vLLM wheel: run `make vllm-check`")
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("vllm_checks.py")],
        env=os.environ | {"PYTHONPATH": str(WHEEL), "HF_HUB_OFFLINE": "1", "VLLM_HOST_IP": "127.0.0.1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
