import asyncio
import threading
from types import SimpleNamespace

import pytest

from swfc_runtime import MemoryHost
from tests.mock_server import Reply, mock_server
from tests.runtime.recording import run_on_virtual_time
from tests.workflows import ERRORS, diagnostics, fault, load, run

CALL = "do: [{a: {call: look-up, with: {key: '${ .key }'}}}]"


def test_functions_come_from_a_mapping_or_an_object():
    assert run(CALL, {"key": 1}, functions={"look-up": lambda key: key + 1}) == 2
    assert run(CALL, {"key": 1}, functions=SimpleNamespace(look_up=lambda key: key + 2)) == 3


def test_plain_functions_run_side_by_side():
    barrier = threading.Barrier(20, timeout=10)
    branches = ", ".join(f"{{b{n}: {{call: meet}}}}" for n in range(20))
    output = run(f"do: [{{all: {{fork: {{branches: [{branches}]}}}}}}]", functions={"meet": barrier.wait})
    assert sorted(output) == list(range(20))


def test_a_function_cannot_change_the_runs_data():
    text = "do: [{a: {call: spoil, with: {items: '${ . }'}, output: {as: $input}}}]"
    assert run(text, [1], functions={"spoil": lambda items: items.append(2)}) == [1]


@pytest.mark.parametrize("result", [{1, 2}, float("nan"), object()])
def test_a_result_must_be_json(result):
    error = fault(CALL, functions={"look_up": lambda key: result})
    assert error.type == ERRORS + "runtime"
    assert "not JSON" in error.detail


@pytest.mark.parametrize("error", [KeyError("k"), StopIteration(), SystemExit(3), asyncio.CancelledError()])
def test_any_exception_is_a_runtime_error(error):
    def look_up(key):
        raise error

    assert fault(CALL, functions={"look_up": look_up}).type == ERRORS + "runtime"


def test_an_unbound_function_refuses_the_run_before_its_first_task():
    tasks = []
    error = fault("do: [{first: {set: .}}, {a: {call: somewhere}}]", on_task=tasks.append)
    assert (error.type, tasks) == (ERRORS + "configuration", [])
    assert "'somewhere'" in error.detail


def test_a_binding_wins_over_a_definition():
    text = "use: {functions: {price: {set: '1'}}}\ndo: [{a: {call: price}}]"
    assert run(text, {"ignored": 0}) == 1
    assert run(text, {"ignored": 0}, functions={"price": lambda: 2}) == 2


def test_a_timeout_cancels_an_async_function():
    ended = []

    async def slow():
        try:
            await asyncio.sleep(60)
        finally:
            ended.append(True)

    assert fault("do: [{a: {call: slow, timeout: {after: PT0.01S}}}]", functions={"slow": slow}).status == 408
    assert ended == [True]


def sibling(folder, version, tasks, name="child"):
    header = f"document: {{dsl: 1.0.3, namespace: tests, name: {name}, version: {version}}}"
    (folder / f"{name}-{version}.yaml").write_text(f"{header}\ndo: {tasks}")


def calling(version="latest", rest=""):
    return (
        f"do: [{{a: {{run: {{workflow: {{namespace: tests, name: child, version: {version}}}, {rest}}}}}}}]"
    )


def test_latest_follows_semver(tmp_path):
    for version in ("1.9.0", "1.10.0-rc.2", "1.10.0-rc.10"):
        sibling(tmp_path, version, "[{a: {set: $workflow.definition.document.version}}]")
    (tmp_path / "broken-child.yaml").write_text("child: [")
    assert run(calling(), folder=tmp_path) == "1.10.0-rc.10"
    assert run(calling("1.9.0"), folder=tmp_path) == "1.9.0"
    sibling(tmp_path, "1.10.0", "[{a: {set: '10'}}]")
    assert run(calling(), folder=tmp_path) == 10


def test_a_sub_workflows_fault_arrives_unchanged(tmp_path):
    sibling(tmp_path, "1.0.0", "[{inner: {raise: {error: {type: own, status: 418}}}}]")
    error = fault(calling(), folder=tmp_path)
    assert error.to_json() == {"type": "own", "status": 418, "instance": "/do/0/inner"}
    assert "child-1.0.0.yaml:2" in str(error)


def test_a_sub_workflows_mistakes_are_reported_in_its_file(tmp_path):
    sibling(tmp_path, "1.0.0", "[{inner: {set: {a: 1, a: 2}, then: nowhere}}]")
    found = diagnostics(calling(), tmp_path)
    assert [each.code for each in found] == ["duplicate-key", "unknown-target"]
    assert all(each.file.endswith("child-1.0.0.yaml") for each in found)


def test_a_workflow_can_run_itself():
    text = "do: [{a: {if: .n < 3, run: {workflow: {namespace: tests, name: example, input: {n: '${ .n + 1 }'}}}}}]"
    assert run(text, {"n": 0}) == {"n": 3}


def test_a_sub_workflow_that_is_not_awaited_still_finishes(tmp_path, caplog):
    sibling(
        tmp_path,
        "1.0.0",
        "[{p: {wait: PT0.01S}}, {e: {emit: {event: {with: {type: done}}}}}, {f: {set: error}}]",
    )
    emitted = []
    assert run(calling(rest="await: false"), 5, folder=tmp_path, on_emit=emitted.append) == 5
    assert [event["source"] for event in emitted] == ["/tests/child/1.0.0"]
    assert "task 'f'" in caplog.text


def request(url, authentication, rest=""):
    return f"do: [{{a: {{call: http, with: {{method: get, endpoint: {{uri: '{url}/', authentication: {authentication}}}}}, {rest}}}}}]"


@pytest.mark.parametrize(
    "policy", ["{bearer: {use: login}}", "{bearer: {token: '${ $secrets.login.token }'}}"]
)
def test_credentials_cross_the_seam_by_name(policy):
    secrets = {"login": {"token": "t0ps3cret"}}
    with mock_server() as server:
        server.on("GET", "/")
        run(request(server.url, policy), secrets=secrets)
        assert server.requests[0].headers["authorization"] == "Bearer t0ps3cret"
    assert not diagnostics(request(server.url, policy))
    effects = run_on_virtual_time(load(request(server.url, policy)), secrets=secrets).effects
    assert "login" in str(effects)
    assert "t0ps3cret" not in str(effects)


def test_authorization_is_there_after_a_call_that_authenticated():
    with mock_server() as server:
        server.on("GET", "/", Reply(json=7))
        text = request(server.url, "{bearer: {token: abc}}", "output: {as: '[., $authorization]'}")
        assert run(text) == [7, {"scheme": "Bearer", "parameter": "abc"}]
    assert run("do: [{a: {set: ., output: {as: '[$authorization]'}}}]") == [None]


def test_runs_on_one_host_share_a_connection():
    async def main(module):
        async with MemoryHost() as host:
            for _ in range(3):
                await module.run({}, host=host)

    with mock_server() as server:
        server.on("GET", "/")
        asyncio.run(main(load(request(server.url, "{bearer: {token: abc}}"))))
        assert len({each.port for each in server.requests}) == 1
