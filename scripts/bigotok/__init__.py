"""Which prompting strategy is worth its tokens?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bigotok.analysis.fieller import marginal_token_cost
    from bigotok.cli.from_python import run
    from bigotok.importers.frame import compare, recommend
    from bigotok.scoring.extract import extract_answer
    from bigotok.scoring.one_reply import score
    from bigotok.strategies.custom import strategy
    from bigotok.strategies.task import follow_up
    from bigotok.workflow.results import load

__version__ = "0.1.0"
__all__ = [
    "compare",
    "extract_answer",
    "follow_up",
    "load",
    "marginal_token_cost",
    "recommend",
    "run",
    "score",
    "strategy",
]

# Imported on first use: every job imports this package, and few need scipy.
_MODULE_OF = {
    "compare": "importers.frame",
    "extract_answer": "scoring.extract",
    "marginal_token_cost": "analysis.fieller",
    "load": "workflow.results",
    "recommend": "importers.frame",
    "run": "cli.from_python",
    "score": "scoring.one_reply",
    "strategy": "strategies.custom",
    "follow_up": "strategies.task",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'bigotok' has no attribute {name!r}")
    return getattr(import_module(f"bigotok.{_MODULE_OF[name]}"), name)
