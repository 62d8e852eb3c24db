"""A production log with tools, content parts and several turns, and a server that answers its requests."""

import json
import re
from pathlib import Path

from support.endpoint import response
from support.shop import LABELS, uniform

START = 1_780_000_000
PARAMETERS = {"type": "object", "properties": {"queue": {"type": "string"}, "id": {"type": "integer"}}}
TOOLS = [{"type": "function", "function": {"name": "route", "parameters": PARAMETERS}}]


def request(number):
    """Ticket 4n + 3 continues the conversation of ticket 4n + 2."""
    system = {"role": "system", "content": "Sort {{ tickets }} and {question}."}
    question = {"role": "user", "content": f"Ticket {number}: ça ne marche pas 😀"}
    body = {"model": "gpt-4o", "messages": [system, question]}
    match number % 4:
        case 0:
            return body | {"temperature": 0.3, "max_tokens": 20, "stop": ["\n"]}
        case 1:
            image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
            question["content"] = [{"type": "text", "text": question["content"]}, image]
            return body | {"max_completion_tokens": 30, "seed": 7}
        case 2:
            return body | {"tools": TOOLS, "tool_choice": "required"}
    turns = [reply(number - 1, "bug")["choices"][0]["message"], {"role": "tool", "tool_call_id": "c", "content": "ok"}]
    return body | {"messages": [*request(number - 1)["messages"], *turns, question], "tools": TOOLS}


def reply(number, label):
    usage = {"prompt_tokens": 100 + number % 7, "completion_tokens": 10}
    if number % 4 != 2:
        return response(label, usage=usage)
    call = {"id": "c", "type": "function", "function": {"name": "route", "arguments": json.dumps({"queue": label})}}
    return response(None, "tool_calls", usage, tool_calls=[call])


def truth(number):
    return LABELS[int(4 * uniform("truth", number))]


def label(number, model, accuracy):
    is_right = uniform(model, number) < accuracy
    return truth(number) if is_right else LABELS[(LABELS.index(truth(number)) + 1 + number % 3) % 4]


def line(number, accuracy=1.0):
    """The log has 100 calls a day."""
    answered = reply(number, label(number, "production", accuracy)) | {"created": START + 864 * number}
    return {"request": request(number), "response": answered}


def write_lines(name, records):
    Path(name).write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return Path(name)


def number_in(text):
    return int(re.findall(r"Ticket (\d+)", text)[-1])


def answerer(accuracies):
    def answer(body):
        number = number_in(json.dumps(body["messages"]))
        return reply(number, label(number, body["model"], accuracies[body["model"]]))

    return answer
