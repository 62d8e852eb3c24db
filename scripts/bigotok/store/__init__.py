"""The completion store: append-only Parquet files that any number of writers can add to."""

from bigotok.store.location import Shelf
from bigotok.store.reader import Reader
from bigotok.store.writer import Writer, take_in_rescued

__all__ = ["Reader", "Shelf", "Writer", "take_in_rescued"]
