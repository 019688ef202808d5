from tests.workflows import fault


def test_a_faulted_task_is_traced_with_its_error_and_without_secrets():
    def leak():
        raise ValueError("refused hunter2")

    records = []
    fault(
        "do: [{guard: {try: [{a: {call: leak}}], catch: {}}}, {b: {call: leak}}]",
        functions={"leak": leak},
        secrets={"password": "hunter2"},
        on_task=records.append,
    )
    assert [
        (each["name"], each["status"], each["error"]["detail"]) for each in records if "error" in each
    ] == [
        ("a", "faulted", "refused ***"),
        ("b", "faulted", "refused ***"),
    ]
