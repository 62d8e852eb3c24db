"""Three priced models on a loopback server, which sort support tickets."""

import re
import zlib

from support.endpoint import response

LABELS = ("billing", "bug", "account", "shipping")


def uniform(*parts):
    """A number from 0 to 1 that depends on nothing but the parts."""
    return zlib.crc32(zlib.crc32(repr(parts).encode()).to_bytes(4) * 3) / 2**32


def tickets(count, *, labelled=True):
    rows = [("text", "tier", "label")]
    rows += [(f"Ticket {number}: help", ("free", "gold")[number % 2], LABELS[number % 4]) for number in range(count)]
    return "".join(",".join(row if labelled else row[:2]) + "\n" for row in rows)


def sorter(accuracies, shared=0.9):
    """A server's answer. A `shared` part of the items is as hard for one model and prompt as for another."""

    def answer(body):
        prompt = "\n".join(message["content"] for message in body["messages"])
        number = int(re.findall(r"Ticket (\d+)", prompt)[-1])
        call = (body["model"], prompt, body.get("seed"))
        difficulty = uniform(number) if uniform("shared", call) < shared else uniform(call)
        miss = 0 if difficulty < accuracies[body["model"]] / 100 else 1 + int(3 * uniform("which", call))
        usage = {"prompt_tokens": len(prompt) // 4, "completion_tokens": 40 if "step by step" in prompt else 4}
        return response(f"The answer is {LABELS[(number + miss) % 4]}.", usage=usage)

    return answer


def models(server, **prices):
    """The study's entries for models with these prices for a million tokens."""
    return {
        name: {"id": name, "base_url": server.url, "concurrency": 32, "price": {"input": price, "output": price}}
        for name, price in prices.items()
    }
