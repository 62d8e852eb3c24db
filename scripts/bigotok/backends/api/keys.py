"""Which API key goes to which address. A key is sent only to its own provider, or where the study says."""

import os
import re
from urllib.parse import urlsplit

from bigotok.errors import BigotokError

OPENAI_VARIABLE = "OPENAI_API_KEY"
# Each pattern must match the whole host. Anyone can rent a host elsewhere under azure.com or googleapis.com.
_VARIABLE_OF_HOST = {
    r"(?:\w+\.)?api\.openai\.com": OPENAI_VARIABLE,
    r"[\w-]+\.(?:openai|cognitiveservices|services\.ai)\.azure\.(?:com|us|cn)": "AZURE_OPENAI_API_KEY",
    r"generativelanguage\.googleapis\.com": "GEMINI_API_KEY",
    r"api\.anthropic\.com": "ANTHROPIC_API_KEY",
    r"(?:\w+\.)?openrouter\.ai": "OPENROUTER_API_KEY",
    r"api\.deepseek\.com": "DEEPSEEK_API_KEY",
    r"api\.groq\.com": "GROQ_API_KEY",
    r"ollama\.com": "OLLAMA_API_KEY",
}


def usual_variable(url: str) -> str | None:
    """Return the variable for the key of the provider at this address. None unless it is a known one, over HTTPS."""
    parts = urlsplit(url)
    if parts.scheme != "https":
        return None
    for host, variable in _VARIABLE_OF_HOST.items():
        if re.fullmatch(host, parts.hostname or ""):
            return variable
    return None


def read_key(variable: str) -> str | None:
    """Return the key in an environment variable, or None if it is not set."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise BigotokError(f"{variable} holds a line break or a character that no key has. Set it again.")
    return key or None
