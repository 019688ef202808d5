"""Warns of passwords and tokens that are written into the workflow."""

import re
from dataclasses import replace

from ...source.diagnostics import Report
from ...source.nodes import Node
from ...source.positions import Source

# By the key of the mapping that holds them.
_IN_POLICIES = {
    **dict.fromkeys(("basic", "digest", "oauth2", "oidc"), ("password",)),
    **dict.fromkeys(("bearer", "subject", "actor"), ("token",)),
    "client": ("secret", "assertion"),
}
_SECRET_NAME = re.compile(
    r"(?:.*[-_])?(?:authorization|password|passwd|secret|api[-_]?key|(?<!page[-_])(?<!idempotency[-_])token)",
    re.IGNORECASE,
)
_SENT = ("headers", "environment", "query", "body", "parameters", "with")
# These lack `${ }`, which is another warning.
_PATHS = (".", "$secret", "$context", "$input", "$workflow")
_LOGIN_IN_URI = re.compile(r"[a-z][a-z0-9+.-]*://[^/\s:@]*:[^/\s@{}]+@", re.IGNORECASE)


def check_credentials(root: Node, report: Report) -> None:
    stack: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while stack:
        node, keys = stack.pop()
        if isinstance(node.value, dict):
            stack += [(item, (*keys[-4:], key)) for key, item in node.value.items()]
        elif isinstance(node.value, list):
            stack += [(item, (*keys[-4:], "")) for item in node.value]
        elif len(keys) > 1 and _is_credential(node, keys):
            # Without its source, the diagnostic cannot quote the line.
            span = replace(node.span, source=Source(node.span.source.name, ""))
            message = (
                f"`{keys[-1]}` holds a credential, which anyone who has this file or its module can read"
            )
            hint = "supply it as a secret, and write `${ $secrets.NAME }` in an `authentication` policy"
            report.warning(span, "literal-secret", message, hint)


def _is_credential(node: Node, keys: tuple[str, ...]) -> bool:
    text = node.written()
    if not text.strip() or isinstance(node.value, bool) or "${" in text or text.startswith(_PATHS):
        return False
    *above, holder, key = keys
    if "authentication" in above or "authentications" in above:
        return key in _IN_POLICIES.get(holder, ())
    if holder in _SENT and _SECRET_NAME.fullmatch(key):
        return True
    return (key in ("endpoint", "uri") or holder == "environment") and bool(_LOGIN_IN_URI.match(text))
