"""The comments `# swfc: ignore[code]` and `# swfc: ignore-file[code]`."""

import re
from collections import defaultdict

from ..source.diagnostics import Report
from ..source.positions import Source, Span
from .codes import CODES, hint_for

# A `#` starts a comment after a space, and outside quotes.
_COMMENT = re.compile(r"""(?:[^'"#]|(?<=\w)['"]|'[^']*'|"(?:\\.|[^"\\])*"|(?<=\S)\#)*+(?=\#)""")
_MARK = re.compile(r"#\s*swfc:\s*(?:(?P<verb>ignore|ignore-file)\s*\[(?P<codes>\s*[^\]\s][^\]]*)\])?")


def silenced_lines(source: Source, report: Report) -> dict[str, list[range]]:
    """By code. A comment that silences nothing because it is misspelt draws a warning."""
    silenced: dict[str, list[range]] = defaultdict(list)
    for number, line in enumerate(source.lines if "swfc:" in source.text else (), 1):
        before = _COMMENT.match(line) if "swfc:" in line else None
        if before is None or (mark := _MARK.search(line, before.end())) is None:
            continue
        if mark["verb"] is None:
            span = Span(source, number, mark.start() + 1, len(line) - mark.start())
            hint = "write `# swfc: ignore[code]` or `# swfc: ignore-file[code]`"
            report.warning(span, "bad-ignore", "this comment silences nothing", hint)
            continue
        lines = (
            range(len(source.lines) + 1) if mark["verb"] == "ignore-file" else _entry(source.lines, number)
        )
        for code in re.finditer(r"[^,\s]+", mark["codes"]):
            silenced[code[0]].append(lines)
            if code[0] not in CODES:
                span = Span(source, number, mark.start("codes") + code.start() + 1, len(code[0]))
                report.warning(span, "bad-ignore", f"no warning has the code `{code[0]}`", hint_for(code[0]))
    return silenced


def _entry(lines: list[str], number: int) -> range:
    """The comment's line, or the next if it stands alone, and all that is indented under that."""
    indent = None
    for index in range(number - 1, len(lines)):
        text = lines[index].lstrip()
        if text and not text.startswith("#"):
            depth = len(lines[index]) - len(text)
            # A list may stand level with its key.
            level = 2 * depth + text.startswith("- ")
            if indent is not None and level <= indent:
                return range(number, index + 1)
            indent = level if indent is None else indent
    return range(number, len(lines) + 1)
