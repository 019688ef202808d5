"""Each example's generated module is kept in golden/, and that very file is imported and run."""

import asyncio
import importlib
import re
import runpy
import subprocess
import sys
from pathlib import Path

import black
import pytest

import swfc
from swfc.compiler import Options, check_file
from swfc_runtime import MemoryHost, WorkflowError
from tests.mock_server import Reply, mock_server
from tests.servers import program
from tests.workflows import event

ROOT = Path(__file__).parents[1]


def is_workflow(path):
    try:
        check_file(path, Options())
    except swfc.CompileError as error:
        return all(found.code != "not-a-workflow" for found in error.diagnostics)
    return True


def workflows_in(folder):
    """A folder with a pyproject.toml is a project, which has tests of its own."""
    for path in sorted(folder.iterdir()):
        if path.is_dir() and not (path / "pyproject.toml").exists():
            yield from workflows_in(path)
        elif path.suffix in (".yaml", ".yml", ".json") and is_workflow(path):
            yield path


EXAMPLES = list(workflows_in(ROOT / "examples"))


def checked(path):
    if re.search(r"\.rego\b|\bopa\b", path.read_text(encoding="utf-8")):
        program("opa")
    return check_file(path, Options())


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.relative_to(ROOT / "examples").as_posix())
def test_golden(path, code_snapshot):
    result = checked(path)
    code_snapshot(path, folder="golden")
    assert {found.code for found in result.diagnostics} <= {"unbound-function"}
    for each in result.programs:
        text = (ROOT / "golden" / f"{each.name}.py").read_text(encoding="utf-8")
        assert text == black.format_str(text, mode=black.Mode())


def test_each_golden_belongs_to_one_example():
    names = [each.name for path in EXAMPLES for each in checked(path).programs]
    assert sorted(names) == sorted(path.stem for path in (ROOT / "golden").glob("*.py"))


def test_the_goldens_pass_mypy():
    done = subprocess.run([sys.executable, "-m", "mypy", "golden"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def run(name, input, **options):
    return asyncio.run(importlib.import_module(f"golden.{name}").run(input, **options))


def test_triage():
    assert run("triage", {"id": "A", "total": 1000}) == {"order": "A", "status": "accepted"}
    assert run("triage", {"id": "B", "total": 1001}) == {"order": "B", "status": "in review"}


def test_statement():
    loans = [{"daysLate": 0}, {"daysLate": 2}, {"daysLate": 1, "centsPerDay": 100}]
    assert run("statement", {"member": "M1", "loans": loans}) == {
        "summary": "M1 owes 150 cents",
        "mayBorrow": True,
    }
    assert not run("statement", {"member": "M1", "loans": loans * 20})["mayBorrow"]


def test_checkout():
    with mock_server() as server:
        server.on("POST", "/charges", Reply(503), Reply(json={"id": "c9"}))
        order = {"id": "A", "country": "DE", "gateway": server.url, "lines": [{"cents": 100, "quantity": 3}]}
        functions = runpy.run_path(str(ROOT / "examples" / "checkout_functions.py"))
        output = run("checkout", order, functions=functions, secrets={"payments": {"token": "abc"}})
    assert output == {"order": "A", "cents": 790, "charge": "c9"}
    assert [request.json for request in server.requests] == [{"order": "A", "cents": 790}] * 2


def test_approval():
    answers = [
        event("office.claim.answered", {"approved": claim == "C2"}, subject=claim) for claim in ("C1", "C2")
    ]
    assert run("approval", {"claim": "C2"}, host=MemoryHost(events=answers)) == {
        "claim": "C2",
        "approved": True,
    }
    with pytest.raises(WorkflowError, match="refused"):
        run("approval", {"claim": "C1"}, host=MemoryHost(events=answers))


SHELVES = {"shelves": [{"sku": "nut", "wanted": 5, "held": 2}, {"sku": "bolt", "wanted": 1, "held": 1}]}


def test_shortfall():
    assert run("shortfall", SHELVES) == {"needs": [{"sku": "nut", "count": 3}]}


def test_restock(monkeypatch):
    with mock_server() as server:
        server.on("POST", "/articles/nut/orders", Reply(201, json={"id": 12}))
        monkeypatch.setitem(importlib.import_module("golden.restock").ORDER_OPERATION, "server", server.url)
        assert run("restock", SHELVES) == {"orders": [12]}
    assert server.requests[0].json == {"count": 3}


def test_a_module_needs_neither_the_compiler_nor_any_library():
    blocked = ["swfc", "lark", "jq", "yaml", "jinja2", "httpx", "jsonschema"]
    script = f"""
import asyncio, sys
sys.modules.update(dict.fromkeys({blocked}))
from golden import triage
print(asyncio.run(triage.run(dict(total=1)))["status"])
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "accepted\n"
