import json

import pytest

from tests.workflows import ERRORS, fault, run


def test_each_stage_sees_its_own_value():
    text = """
    do:
      - weigh:
          if: $input.parcel and .parcel
          input: {from: .parcel}
          set: {grams: '${ .kilos * 1000 }'}
          output:
            as: '{heavy: (.grams > 500), raw: $output.grams, kilos: $input.kilos, id: $task.input.id}'
          export:
            as: '{dot: .heavy, output: $output.heavy, raw: $task.output, before: $context}'
    output:
      as: '[., $context]'
    """
    assert run(text, {"id": 7, "parcel": {"kilos": 2}}) == [
        {"heavy": True, "raw": 2000, "kilos": 2, "id": 7},
        {"dot": True, "output": True, "raw": {"grams": 2000}, "before": {}},
    ]


def test_the_workflow_keeps_its_raw_and_transformed_input():
    text = """
    input: {from: .inner}
    do:
      - forget: {set: {gone: true}}
    output:
      as: '[$workflow.input, $input]'
    """
    assert run(text, {"inner": 1}) == [{"inner": 1}, 1]


def test_descriptors():
    text = """
    do:
      - outer:
          do:
            - a/b:
                set: '${ {task: $task, workflow: $workflow, runtime: $runtime.name} }'
    """
    found = run(text, {"n": 1})
    task, workflow = found["task"], found["workflow"]
    assert (task["name"], task["reference"], task["input"]) == ("a/b", "/do/0/outer/do/0/a~1b", {"n": 1})
    assert list(task["definition"]) == ["set"]
    assert workflow["definition"]["document"]["name"] == "example"
    assert workflow["startedAt"]["epoch"]["milliseconds"] <= task["startedAt"]["epoch"]["milliseconds"]
    assert task["startedAt"]["iso8601"].endswith("Z")
    assert len(workflow["id"]) == 36
    assert found["runtime"] == "swfc"


def test_the_id_is_the_same_in_every_branch_and_function():
    text = """
    use:
      functions:
        ask: {set: $workflow.id}
    do:
      - both:
          fork:
            branches:
              - here: {set: $workflow.id}
              - there: {call: ask}
    """
    first, second = run(text)
    assert first == second


@pytest.mark.parametrize(("jq", "wanted"), [("empty", None), ("1", 1), ("1, 2", [1, 2]), ("[1]", [1])])
def test_the_number_of_results(jq, wanted):
    assert run(f"do: [{{a: {{set: '{jq}'}}}}]") == wanted


def test_the_context_can_be_given():
    assert run("do: [{a: {set: $context.n}}]", context={"n": 4}) == 4


def test_loose_mode_keeps_what_is_not_jq():
    text = """
    evaluate: {mode: loose}
    do:
      - mix:
          set: {path: .n, words: hello there, fails: .n.deeper, sum: .n + 1, blank: ''}
    """
    assert run(text, {"n": 1}) == {
        "path": 1,
        "words": "hello there",
        "fails": ".n.deeper",
        "sum": 2,
        "blank": "",
    }


@pytest.mark.parametrize(
    ("stage", "instance"),
    [
        ("input: {schema: {document: {type: array}}}", "/input"),
        ("output: {schema: {document: {type: array}}}", "/output"),
    ],
)
def test_the_workflows_own_schemas(stage, instance):
    error = fault(f"{stage}\ndo: [{{a: {{set: {{n: 1}}}}}}]")
    assert (error.type, error.status, error.instance) == (ERRORS + "validation", 400, instance)


def test_an_export_schema_checks_the_new_context():
    text = """
    do:
      - a:
          set: {n: text}
          export:
            as: .
            schema: {document: {properties: {n: {type: integer}}}}
    """
    assert fault(text).type == ERRORS + "validation"


def test_a_schema_in_a_file_is_embedded(tmp_path):
    (tmp_path / "order.yaml").write_text("required: [id]")
    text = "input: {schema: {resource: {endpoint: order.yaml}}}\ndo: [{a: {set: .id}}]"
    assert run(text, {"id": 3}, folder=tmp_path) == 3
    assert "id" in fault(text, {}, folder=tmp_path).detail


def test_a_missing_secret_is_an_error_that_jq_cannot_catch():
    error = fault("do: [{a: {set: '(try $secrets.key catch 2) // 1'}}]")
    assert (error.type, error.status, error.instance) == (ERRORS + "authorization", 403, "/do/0/a")


@pytest.mark.parametrize(
    "jq", ["$secret.key + 1", "error($secrets.key)", "{a: $secrets.key} + 1", "$secrets.key | tonumber"]
)
def test_no_part_of_a_secret_leaves_in_an_error(jq):
    error = fault(f"do: [{{a: {{set: '{jq}'}}}}]", secrets={"key": "correct-horse-battery-staple-and-more"})
    assert "corr" not in f"{error} {error.to_json()}"
    assert error.__context__ is None


def test_text_stays_text():
    name = 'x"""\n\\ # type: ignore \u2028 \x00 é'
    text = """{"document": {"dsl": "1.0.3", "namespace": "a", "name": "class", "version": "1.0.0", "title": NAME},
      "do": [{NAME: {"if": "true # fmt: off", "set": {NAME: NAME, "name": "${ $task.name }"}}}]}"""
    assert run(text.replace("NAME", json.dumps(name))) == {name: name, "name": name}


@pytest.mark.parametrize(
    "name", ["data", "flow", "jq", "run", "enumerate", "fault", "goto", "context", "input", "Task"]
)
def test_names_of_the_generated_code_are_free_for_users(name):
    text = f"""
    use:
      functions:
        {name}: {{set: '. + 1'}}
    do:
      - {name}:
          for: {{in: '[10, 20]', each: {name}}}
          do:
            - guard:
                try:
                  - {name}: {{call: {name}}}
                  - split: {{fork: {{branches: [{{{name}: {{set: '. + ${name} + $index'}}}}]}}, output: {{as: '.[0]'}}}}
                catch: {{}}
    """
    assert run(text, 0) == 33
