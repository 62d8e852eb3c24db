"""A judge's reasons for its grades, from the table of its calls."""

from bigotok.calls.thinking import after_thinking
from bigotok.files import parquet
from bigotok.files.paths import Paths


def read_judgements(paths: Paths, cell_id: str) -> dict[str, str]:
    """What the judge wrote on each item's first run, less its thinking. Empty if the cell has no judge."""
    file = paths.judge_calls(cell_id)
    if not file.exists():
        return {}
    texts: dict[str, list[str]] = {}
    calls, _ = parquet.read(file, ["item_id", "text", "opens_thinking"])
    for call in calls.to_pylist():
        text = after_thinking(call["text"], call["opens_thinking"]) or ""
        texts.setdefault(call["item_id"], []).append(text)
    return {item_id: "\n\nAsked again: ".join(parts).strip() for item_id, parts in texts.items()}
