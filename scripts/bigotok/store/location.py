"""One model's folder in the store, on a file system or in an object store."""

import errno
import os
import re
import tempfile
import time
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args

import pyarrow as pa
from pyarrow import fs

from bigotok.errors import BigotokError
from bigotok.files import parquet
from bigotok.files.atomic import write_atomically
from bigotok.files.hashing import digest

# A store has three sections, each with a folder for every model:
#   completions  the replies
#   refusals     the calls that a server will never answer
#   spent        the token counts of deleted or unusable replies, which were paid for too
Section = Literal["completions", "refusals", "spent"]
COMPLETION_FIELDS = [
    ("id", pa.string()),
    ("text", pa.string()),
    ("finish_reason", pa.string()),
    ("tokens_in", pa.int64()),
    ("tokens_out", pa.int64()),
    ("chars_in", pa.int64()),
    ("tokens_reasoning", pa.int64()),
    ("tokens_cached", pa.int64()),
    ("opens_thinking", pa.bool_()),
    ("engine", pa.string()),
    ("latency", pa.float64()),
    ("dropped", pa.string()),
    ("tokens_cache_write", pa.int64()),
    ("host", pa.string()),
    ("billed_usd", pa.float64()),
    ("parameters", pa.string()),
    ("confidence", pa.float64()),
    ("served_model", pa.string()),
    ("system_fingerprint", pa.string()),
    ("service_tier", pa.string()),
    ("chars_warm", pa.int64()),
    ("gpus", pa.int64()),
    ("engine_seconds", pa.float64()),
    ("load_seconds", pa.float64()),
    ("input_per_second", pa.float64()),
]
SCHEMA = pa.schema([("key", pa.string()), *COMPLETION_FIELDS, ("request", pa.string())])


def as_parquet(rows: Iterable[parquet.Row]) -> bytes:
    """Return the content of a store file that holds these rows."""
    return parquet.encode(rows, SCHEMA, "completions", {})


def new_stem() -> str:
    """Return a unique file name, without its ending, that sorts by time."""
    return f"{time.time_ns():020d}-{uuid.uuid4().hex[:12]}"


def folder_name(identity: Mapping[str, Any]) -> str:
    return f"{short_name(identity['id'])}-{digest(identity)[:12]}"


def short_name(model_id: str) -> str:
    """Return the part of a model's id with which its folders' names begin: `org/model` gives `model`."""
    return re.sub(r"[^\w.-]", "_", model_id.rpartition("/")[2])


def is_uri(store: str) -> bool:
    return "://" in store


def open_file_system(store: str) -> tuple[fs.FileSystem, str]:
    """Return the file system that holds the store, and the store's path in it."""
    if store.startswith("s3://") and (endpoint := os.environ.get("AWS_ENDPOINT_URL")):
        # Left to itself, Arrow would ask Amazon for the region of a bucket that is not there.
        region = os.environ.get("AWS_DEFAULT_REGION", "us-east-1")
        return fs.S3FileSystem(endpoint_override=endpoint, region=region), store.removeprefix("s3://")
    if is_uri(store):
        file_system, path = fs.FileSystem.from_uri(store)
        return file_system, path
    return fs.LocalFileSystem(), store


def local_stand_in(store: str) -> Path:
    """Return a temporary folder on this machine, for what the store cannot take.

    It holds completions when the store is full, and the journals and locks of an object store.
    """
    return Path(tempfile.gettempdir()) / f"bigotok-rescued-{os.getuid()}-{digest(store)[:8]}"


def make_stand_in(store: str) -> Path:
    """Create the store's `local_stand_in`, which only this user may read, since it will hold prompts and replies."""
    folder = local_stand_in(store)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)  # which fails if another user made it
    return folder


def write_cure(error: OSError) -> str:
    """Return what to do about an error from writing to a store."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "Free some space"
    return "Make the store writable"


def unwritable(store: Path | str, error: OSError) -> BigotokError:
    return BigotokError(
        f"cannot write to the store {store} ({error.strerror or error}). {write_cure(error)}, and run this again. "
        f"Or copy it with `bigotok store merge {store} NEW`, and set the study's `store` to NEW."
    )


def is_damage(error: Exception) -> bool:
    """Whether an error from reading a file says that it is damaged, and not only out of reach."""
    return not (getattr(error, "errno", None) or str(error).startswith("AWS Error"))


class StoreLocation:
    """The folder of one model, with one set of settings, in one section of a store."""

    def __init__(self, store: str, model: Mapping[str, Any] | str, section: Section = "completions") -> None:
        """`model` is the model's identity, or the name of its folder."""
        self.store = store
        self.section = section
        self.name = model if isinstance(model, str) else folder_name(model)
        try:
            self._fs, root = open_file_system(store)
        except (OSError, ValueError) as error:
            raise self.unreachable(error) from error
        self._folder = f"{root.rstrip('/')}/{section}/{self.name}"

    def within(self, store: str) -> "StoreLocation":
        """Return the same model's location in another store."""
        return StoreLocation(store, self.name, self.section)

    def beside(self, section: Section) -> "StoreLocation":
        """Return the same model's location in another section."""
        return StoreLocation(self.store, self.name, section)

    @property
    def folder(self) -> Path | None:
        """The folder, if the store is on a file system."""
        return Path(self._folder) if isinstance(self._fs, fs.LocalFileSystem) else None

    @property
    def local_folder(self) -> Path:
        """The folder for journals. An object store cannot be appended to or locked, so there it is a local one."""
        return self.folder or local_stand_in(self.store) / self.section / self.name

    def files(self) -> list[str]:
        """The paths of the model's Parquet files, oldest first."""
        try:
            entries = self._fs.get_file_info(fs.FileSelector(self._folder, allow_not_found=True))
        except OSError as error:
            raise self.unreachable(error) from error
        visible = (entry for entry in entries if not entry.base_name.startswith("."))
        return sorted(entry.path for entry in visible if entry.extension == "parquet")

    def open(self, file: str) -> pa.NativeFile:
        return self._fs.open_input_file(file)

    def remove(self, file: str) -> None:
        self._fs.delete_file(file)

    def add(self, content: bytes, stem: str | None = None) -> str:
        """Write a file, and return its path. By default no other writer can choose its name, so no lock is needed."""
        file = f"{self._folder}/{stem or new_stem()}.parquet"
        if isinstance(self._fs, fs.LocalFileSystem):
            write_atomically(Path(file), content)
        else:  # an object appears whole when its upload ends
            with self._fs.open_output_stream(file) as stream:
                stream.write(content)
        return file

    def require_writable(self) -> None:
        """Raise an error unless a file can be added to each of the model's sections. It leaves nothing behind."""
        try:
            for section in get_args(Section):
                self.beside(section)._try_writing()
        except OSError as error:
            raise unwritable(self.store, error) from error

    def _try_writing(self) -> None:
        name = f".{new_stem()}.tmp"
        if self.folder:
            nearest = next(folder for folder in (self.folder, *self.folder.parents) if folder.exists())
            write_atomically(nearest / name, b"test")
            (nearest / name).unlink()
            return
        file = f"{self._folder.rpartition('/')[0]}/{name}"  # beside the models' folders, so that it makes none
        self._fs.open_output_stream(file).close()
        with suppress(OSError):  # a job needs no right to delete
            self._fs.delete_file(file)

    def unreachable(self, error: Exception) -> BigotokError:
        return BigotokError(f"cannot use the store {self.store}: {error}. Check the study's `store`.")
