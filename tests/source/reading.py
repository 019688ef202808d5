from swfc.source.diagnostics import Report
from swfc.source.reader import read_text


def read(text, name="w.yaml"):
    """The tree of text that draws no diagnostic."""
    report = Report()
    node = read_text(text, name, report)
    assert report.diagnostics == []
    return node


def problems(text, name="w.yaml"):
    report = Report()
    node = read_text(text, name, report)
    assert node is not None or report.error_count
    assert all(found.hint for found in report.diagnostics)
    return report.diagnostics


def problem(text, name="w.yaml"):
    (found,) = problems(text, name)
    return found


def spot(span):
    return span.source.lines[span.line - 1][span.column - 1 :][: span.length]
