from tests.cascade.applications import application, task
from tests.workflows import run


def test_the_catch_of_a_parallel_takes_the_first_failure_of_a_branch():
    calls = []

    def pay():
        calls.append("pay")
        raise ValueError("declined")

    catch = [{"error": "ValueError", "resultPath": "$.result", "next": "End"}]
    both = {"name": "Both", "type": "Parallel", "branches": [task("Pay", "pay")], "catch": catch, "end": True}
    text = application([both, {"name": "End", "type": "Task", "end": True}])
    assert (run(text, functions={"pay": pay})["detail"], calls) == ("declined", ["pay"])
