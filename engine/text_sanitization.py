"""Text from users' files, made safe to print."""

import re
import sys

# Control characters, which start terminal escapes, and the marks that reverse the direction of a line.
_UNSAFE_CHARACTERS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def sanitize_for_terminal(text: str) -> str:
    """Replace each control character, and each character that standard output cannot encode, with a question mark."""
    encoding = sys.stdout.encoding or "utf-8"
    return _UNSAFE_CHARACTERS.sub("?", text).encode(encoding, "replace").decode(encoding)
