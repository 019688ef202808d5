"""URI templates, and data placed in a URI."""

import re
from urllib.parse import quote

from . import jq
from .errors import Fault, Json

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def expand(template: str, data: Json) -> str:
    """Replace each `{name}` with that top-level key of the data, percent-encoded."""

    def fill(found: re.Match[str]) -> str:
        value = data.get(found[1]) if isinstance(data, dict) else None
        if isinstance(value, list | dict):
            raise Fault(
                "expression",
                f"{found[0]} in a URI must be a string, a number, a boolean or null, "
                f"but it is an {jq.type_name(value)}",
            )
        return "" if value is None else segment(encode(jq.tostring(value)))

    return PLACEHOLDER.sub(fill, template)


def encode(text: str, safe: str = "") -> str:
    return quote(text, safe=safe, errors="replace")


def segment(encoded: str) -> str:
    """Keep `.` and `..` as data: left bare in a path, they would move the request to another one."""
    return encoded.replace(".", "%2E") if encoded in (".", "..") else encoded


def is_remote(uri: str) -> bool:
    return uri[:8].lower().startswith(("http://", "https://"))


def shown(uri: str) -> str:
    """The URI for a message: without its user information, query and fragment, where credentials live."""
    return re.sub(r"^([^/]*//)?[^/]*@", r"\1", re.split("[?#]", uri, maxsplit=1)[0])
