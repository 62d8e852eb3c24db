"""A warm process from which the steps that run once a cell are forked.

A study has three such jobs for each cell, and starting Python takes longer than most of them do. Snakemake still
starts each job. The job hands its arguments and its output streams to the warm process, and ends with the exit code
that comes back. Where there is no warm process, it does the work itself.
"""

import json
import os
import signal
import socket
import sys

STEPS = ("collect", "score", "filter")
_ADDRESS = "BIGOTOK_WARM_SOCKET"


def start() -> None:
    """For the jobs that this process starts from now on. The warm process ends when this one does, however it does."""
    import subprocess
    import tempfile

    address = os.path.join(tempfile.mkdtemp(prefix="bigotok-"), "socket")
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address)
        except OSError:  # the path is too long for a socket, or the file system has none
            os.rmdir(os.path.dirname(address))
            return
        listener.listen(1024)
        lifeline, _held_open = os.pipe()
        package = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        subprocess.Popen(
            [sys.executable, "-c", f"import sys; sys.path.insert(0, {package!r}); import {__name__} as w; w.serve()"],
            stdin=lifeline,
            stdout=listener.fileno(),
        )
        os.close(lifeline)
    os.environ[_ADDRESS] = address


def delegate(arguments: list[str]) -> int | None:
    """The step's exit code, or None if the caller must run it."""
    if arguments[0] not in STEPS or _ADDRESS not in os.environ:
        return None
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(os.environ[_ADDRESS])
            socket.send_fds(connection, [b"."], [1, 2])
            connection.sendall(json.dumps(arguments).encode() + b"\n")
            code = connection.recv(1)
        except OSError:
            return None
    return code[0] if code else None


def serve() -> None:
    """Standard output is the listening socket, and standard input ends when Snakemake does."""
    import select
    import shutil

    from bigotok.workflow import steps

    listener = socket.socket(fileno=os.dup(1))
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no child has to be waited for
    try:
        for step in STEPS:
            steps.load(step)
        while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
            with listener.accept()[0] as connection:
                if not os.fork():
                    _work(connection)
    finally:
        shutil.rmtree(os.path.dirname(listener.getsockname()), ignore_errors=True)


def _work(connection: socket.socket) -> None:
    from bigotok.workflow import steps

    code = 1
    try:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        for target, stream in enumerate(socket.recv_fds(connection, 1, 2)[1], 1):
            os.dup2(stream, target)
        steps.main(*json.loads(connection.makefile().readline()))
        code = 0
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
    finally:
        try:
            sys.stdout.flush()
            connection.send(bytes([code]))
        finally:
            os._exit(code)
