"""Writing a frame as CSV."""

from pathlib import Path

import pandas as pd

from bigotok.files import write_atomically


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    write_atomically(path, frame.to_csv(index=False, float_format="%.10g", lineterminator="\n"))
