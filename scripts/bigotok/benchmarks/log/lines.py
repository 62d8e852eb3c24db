"""The calls in a log: in OpenAI's chat form, in LiteLLM's, or in the files of OpenAI's Batch API."""

import gzip
import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from bigotok.errors import BigotokError

FAILED = "failed"  # the fault of a call to which production itself got no reply
MAX_LINE_BYTES = 20_000_000
Json = dict[str, Any]
_TRANSPORT_KEYS = ("stream", "stream_options", "max_retries")  # which change how a reply arrives, and not what it says
_LITELLM_MARKS = (b"redacted-by-litellm", b"litellm_truncated", b"truncated by litellm")


class Call(NamedTuple):
    """A logged call that can be replayed."""

    request: Json
    response: Json
    time: float | None = None  # seconds since 1970
    trace: str | None = None  # which LiteLLM gives to all calls of one session

    @property
    def model(self) -> str:
        return str(self.request.get("model") or self.response.get("model") or "unnamed")


class Line(NamedTuple):
    """Where a line is."""

    file: int  # its index among the log's files
    number: int
    offset: int


class UnusableError(Exception):
    """The line has no call that can be replayed. The message says why, or is `FAILED`."""


class Log:
    """A log's open files. Only the places of a batch's results are kept in memory."""

    def __init__(self, files: Sequence[Path], opened: Sequence[IO[bytes]]) -> None:
        self._files = files
        self._opened = opened
        self._results: dict[str, Line] = {}  # of a batch, by `custom_id`
        self._result_files = {index for index in range(len(files)) if _is_result(self._first_record(index))}
        for line, text in self._lines(self._result_files):
            custom_id = str(_record_or_nothing(text).get("custom_id", line))
            if self._results.setdefault(custom_id, line) != line:
                raise BigotokError(f"{self.place(line)}: '{custom_id}' has an earlier result. Name one batch's files.")
        if len(self._result_files) == len(files):
            raise BigotokError(f"{files[0]} has a batch's results, and no requests. Name its input file too.")

    def calls(self) -> Iterator[tuple[Line, Call | str]]:
        """Yield each line's call, or the reason why it has none."""
        for line, text in self._lines(set(range(len(self._files))) - self._result_files):
            try:
                yield line, self._call(text)
            except UnusableError as reason:
                yield line, str(reason)

    def call_at(self, line: Line) -> Call:
        return self._call(self._text_at(line))

    def place(self, line: Line) -> str:
        return f"{self._files[line.file].name}, line {line.number}"

    def item_id(self, line: Line) -> str:
        """Return the line's number, after its file's name unless that is the first. Adding to a log changes no id."""
        return f"{self._files[line.file].name}:{line.number}" if line.file else str(line.number)

    def _first_record(self, file: int) -> Json:
        return next((_record_or_nothing(text) for _, text in self._lines({file})), {})

    def _lines(self, files: set[int]) -> Iterator[tuple[Line, bytes]]:
        """Yield the lines that are not blank. Of one that is too long, only the start is kept."""
        for index in sorted(files):
            opened = self._opened[index]
            offset = opened.seek(0)
            number = 0
            while text := opened.readline(MAX_LINE_BYTES):
                number += 1
                rest = text
                while len(rest) == MAX_LINE_BYTES and not rest.endswith(b"\n"):
                    rest = opened.readline(MAX_LINE_BYTES)
                if not text.isspace():
                    yield Line(index, number, offset), text
                offset = opened.tell()

    def _text_at(self, line: Line) -> bytes:
        self._opened[line.file].seek(line.offset)
        return self._opened[line.file].readline(MAX_LINE_BYTES)

    def _call(self, text: bytes) -> Call:
        record = _record(text)
        if "custom_id" in record and "body" in record:
            return self._call_of_batch(record)
        if "call_type" in record:
            return _call_of_litellm(record, text)
        if "request" not in record:
            raise UnusableError("it has no `request`")
        if record.get("error"):
            raise UnusableError(FAILED)
        return _checked(record["request"], record.get("response"))

    def _call_of_batch(self, record: Json) -> Call:
        line = self._results.get(str(record["custom_id"]))
        if line is None:
            raise UnusableError("no file has its result. Name the batch's output file too, and any file of errors")
        response = _record(self._text_at(line)).get("response")
        if not isinstance(response, dict) or response.get("status_code") != 200:
            raise UnusableError(FAILED)
        return _checked(record["body"], response.get("body"))._replace(time=None)  # a batch says nothing of the rate


@contextmanager
def open_log(files: Sequence[Path]) -> Iterator[Log]:
    """Open the files, any of which may be packed as `.gz`."""
    try:
        with ExitStack() as stack:
            yield Log(files, [stack.enter_context(_open(file)) for file in files])
    except (OSError, EOFError, zlib.error) as error:
        raise BigotokError(f"cannot read {', '.join(map(str, files))}: {error}.") from error


def is_log(file: Path, lines_tried: int = 5) -> bool:
    """Return whether the file begins as a log does, and not as a table of questions."""
    try:
        with _open(file) as opened:
            records = [_record_or_nothing(opened.readline(MAX_LINE_BYTES)) for _ in range(lines_tried)]
    except (OSError, EOFError, zlib.error):
        return False
    return any(map(_is_of_a_log, records))


def _open(file: Path) -> Any:
    return gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb")


def _is_of_a_log(record: Json) -> bool:
    request = record.get("request") or record.get("body")
    return (isinstance(request, dict) and "messages" in request) or "call_type" in record or _is_result(record)


def _is_result(record: Json) -> bool:
    return "custom_id" in record and "response" in record and "request" not in record


def _record(text: bytes) -> Json:
    if len(text) >= MAX_LINE_BYTES:
        raise UnusableError(f"it holds over {MAX_LINE_BYTES // 10**6} MB")
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise UnusableError("it is no JSON object in UTF-8")
    return record


def _record_or_nothing(text: bytes) -> Json:
    try:
        return _record(text)
    except UnusableError:
        return {}


def _call_of_litellm(record: Json, text: bytes) -> Call:
    """Read LiteLLM's StandardLoggingPayload."""
    if record.get("status") == "failure":
        raise UnusableError(FAILED)
    if record["call_type"] not in ("completion", "acompletion"):
        raise UnusableError("it is no chat completion")
    if record.get("cache_hit"):
        raise UnusableError("LiteLLM answered it from its cache, at no cost")
    if any(mark in text for mark in _LITELLM_MARKS):
        raise UnusableError("LiteLLM has redacted or shortened it")
    try:
        parameters = dict(record.get("model_parameters") or {})
        parameters |= parameters.pop("extra_body", None) or {}
    except (TypeError, ValueError):
        raise UnusableError("its `model_parameters` are no object") from None
    request = parameters | {"model": record.get("model"), "messages": record.get("messages")}
    call = _checked(request, record.get("response"))
    trace = record.get("trace_id")
    return call._replace(time=_seconds(record.get("startTime")) or call.time, trace=str(trace) if trace else None)


def _checked(request: Any, response: Any) -> Call:
    if not response or (isinstance(response, dict) and response.get("error")):
        raise UnusableError(FAILED)
    messages: Any = request.get("messages") if isinstance(request, dict) else None
    if not (_is_list_of_objects(messages) and all(isinstance(message.get("role"), str) for message in messages)):
        raise UnusableError("its request has no `messages` in OpenAI's chat form")
    tools = request.get("tools")
    if tools and not (_is_list_of_objects(tools) and all("function" in tool or "custom" in tool for tool in tools)):
        raise UnusableError("its `tools` are not in OpenAI's chat form")
    choices: Any = response.get("choices") if isinstance(response, dict) else None
    if not (_is_list_of_objects(choices) and isinstance(choices[0].get("message"), dict)):
        raise UnusableError("its response is no whole chat completion")
    if choices[0].get("finish_reason") in ("error", "content_filter"):
        raise UnusableError(FAILED)
    sent = {name: value for name, value in request.items() if name not in _TRANSPORT_KEYS}
    return Call(sent, response, _seconds(response.get("created")))


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(entry, dict) for entry in value)


def _seconds(value: Any) -> float | None:
    """Return a time in this century, or None for anything else, such as 0 or a time in milliseconds."""
    return float(value) if isinstance(value, int | float) and 1e9 < value < 4e9 else None
