"""A server's answer that caches prefixes as OpenAI's guide to prompt caching describes.

A prefix takes 1,024 tokens. Up to GPT-5.5 the longest match is read, in blocks of 128. From GPT-5.6 on, a prefix is
written and read only at a breakpoint, of which the end of the last message is one. A call that is in flight has not
yet written anything.
"""

import re
import threading
import time

from support.endpoint import response

SHORTEST = 1024
BLOCK = 128


def tokens_of(body):
    """The prompt's tokens, which differ in length as real ones do, and the places of its breakpoints."""
    tokens = []
    breakpoints = []
    for message in body["messages"]:
        tokens += ["<start>", message["role"], "<text>"]
        content = message["content"]
        for part in [{"text": content}] if isinstance(content, str) else content:
            tokens += re.findall(r" ?[A-Za-z]{1,7}|\d|[\s\S]", part["text"])
            if "prompt_cache_breakpoint" in part:
                breakpoints.append(len(tokens))
        tokens.append("<end>")
    return [*tokens, "<start>", "assistant", "<text>"], [*breakpoints, len(tokens)]


class Cache:
    def __init__(self, seconds=0.0, finds=lambda body: True):
        """`finds` says whether a request reaches the machine that holds its prefix."""
        self.seconds = seconds
        self.finds = finds
        self.usages = []
        self._prefixes = set()
        self._lock = threading.Lock()

    def __call__(self, body):
        tokens, breakpoints = tokens_of(body)
        charges_writes = body["model"].startswith("gpt-5.6")
        ends = breakpoints if charges_writes else range(0, len(tokens) + 1, BLOCK)
        prefixes = {end: hash((body["model"], *tokens[:end])) for end in ends if end >= SHORTEST}
        with self._lock:
            found = [end for end, prefix in prefixes.items() if prefix in self._prefixes]
        details = {"cached_tokens": max(found, default=0) if self.finds(body) else 0}
        if charges_writes:
            details["cache_write_tokens"] = max(prefixes, default=0) - details["cached_tokens"]
        time.sleep(self.seconds)
        usage = {"prompt_tokens": len(tokens), "completion_tokens": 5, "prompt_tokens_details": details}
        with self._lock:
            self._prefixes.update(prefixes.values())
            self.usages.append(usage)
        return response("The answer is yes.", usage=usage)
