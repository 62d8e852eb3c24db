"""How data travels in the page. Model text reaches it only in this form, and so cannot be taken for markup."""

import base64
import gzip
import json


def packed(value: object) -> str:
    """The value as compressed JSON in base 64."""
    compressed = gzip.compress(json.dumps(value, allow_nan=False).encode(), compresslevel=6, mtime=0)
    return base64.b64encode(compressed).decode()
