import traceback

import pytest

from swfc_runtime import WorkflowError, WorkflowWaiting
from swfc_runtime.testing import ScriptedHost
from tests.workflows import load


def test_a_path_in_place_of_a_module_is_explained():
    with pytest.raises(TypeError, match="load_workflow"):
        ScriptedHost().run("order.yaml")


@pytest.mark.parametrize(
    ("task", "error"),
    [
        ("{raise: {error: {type: 'urn:no', status: 400}}}", WorkflowError),
        ("{listen: {to: {one: {with: {type: paid}}}}}", WorkflowWaiting),
    ],
)
def test_the_event_loop_is_not_in_the_traceback(task, error):
    with pytest.raises(error) as raised:
        ScriptedHost().run(load(f"do: [{{a: {task}}}]"))
    assert [frame.name for frame in traceback.extract_tb(raised.tb)][1:] == ["run"]


def test_a_failure_given_as_an_exception_or_a_word_gets_the_spelling():
    with pytest.raises(TypeError, match="write type='runtime', title='ValueError', detail='gone'"):
        ScriptedHost().fail("reserve", ValueError("gone"))
    with pytest.raises(TypeError, match="write type='timeout'"):
        ScriptedHost().fail("reserve", "timeout")
