"""An OpenAI-compatible server on loopback that can be told to misbehave."""

import json
import random
import socket
import threading
import time
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FAULTS = ("429", "500", "timeout", "dropped", "empty", "garbage")


def response(text, reason="stop", usage=None, **message):
    return {
        "choices": [{"message": {"role": "assistant", "content": text, **message}, "finish_reason": reason}],
        "usage": usage,
    }


def steady(body):
    """The same reply to the same request."""
    number = zlib.crc32(json.dumps([body["messages"], body.get("seed")]).encode())
    usage = {"prompt_tokens": len(body["messages"][-1]["content"]) // 4, "completion_tokens": 5 + number % 7}
    return response(f"The answer is {number % 20}.", usage=usage)


class Server:
    """`answer` takes a request's body, and returns a response or (status, response, headers)."""

    def __init__(self, answer=steady, faulty=0.0):
        self.answer = answer
        self.faulty = faulty
        self._rng = random.Random(0)
        self._lock = threading.Lock()
        self.bodies = []
        self.keys = set()
        self.times = []
        self.faults = []
        self.headers = []
        self.paths = []
        self.calls = []  # each request's key and body
        self.in_flight = self.most_in_flight = 0
        self._http = _HttpServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"owner": self}))
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def take(self, body, key):
        """The fault that this request is to get, if any."""
        with self._lock:
            self.bodies.append(body)
            self.keys.add(key)
            self.calls.append((key, body))
            self.times.append(time.monotonic())
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
            fault = FAULTS[len(self.faults) % len(FAULTS)] if self._rng.random() < self.faulty else None
            self.faults += [fault] * bool(fault)
        time.sleep(0.01)
        with self._lock:
            self.in_flight -= 1
        return fault


class _HttpServer(ThreadingHTTPServer):
    request_queue_size = 128  # the default of 5 would hold many calls up for a second


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.owner.headers.append(self.headers)
        self.owner.paths.append(self.path)
        match self.owner.take(body, self.headers["authorization"]):
            case "429":
                reply = 429, {"error": {"message": "slow down"}}, {"retry-after": "0.05"}
            case "500":
                reply = 500, {"error": {"message": "oops"}}, {}
            case "timeout":
                self.rfile.read(1)  # until the client gives up
                return
            case "dropped":
                self.connection.shutdown(socket.SHUT_RDWR)
                return
            case "empty":
                reply = response("", usage={"prompt_tokens": 9, "completion_tokens": 0})
            case "garbage":
                reply = "<html>Bad gateway</html>"
            case _:
                reply = self.owner.answer(body)
        status, content, headers = reply if isinstance(reply, tuple) else (200, reply, {})
        content = (content if isinstance(content, str) else json.dumps(content)).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in {"content-type": "application/json", "content-length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
