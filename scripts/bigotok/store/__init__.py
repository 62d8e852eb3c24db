"""The completion store: append-only Parquet files that any number of writers can add to."""

from bigotok.store.location import StoreLocation
from bigotok.store.reader import Reader
from bigotok.store.writer import Writer, recover_rescued

__all__ = ["Reader", "StoreLocation", "Writer", "recover_rescued"]
