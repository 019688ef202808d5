import copy
import re
from random import Random

import jq as libjq
from hypothesis import given, settings
from hypothesis import strategies as st

from swfc_runtime import jq
from tests.jq import programs
from tests.jq.harness import canonical, compiled


def outcome(run, data, failure):
    try:
        # An integer has no negative zero.
        return re.sub(r"-0(?![.\d])", "0", canonical(run(data)))
    except failure:
        return "fails"


def compare(seed):
    random = Random(seed)
    body = programs.program(random, 3)
    # Inside `catch` the message counts too. Outside it the code is another, and only failing counts.
    for text in (f"[try {body} catch {{failed: .}}]", f"[{body}]"):
        ours, theirs = compiled(text), libjq.compile(text)
        for _ in range(6):
            data = programs.value(random)
            before = copy.deepcopy(data)
            wanted = outcome(lambda data, theirs=theirs: theirs.input_value(data).first(), data, ValueError)
            assert outcome(ours, data, jq.Error) == wanted, (text, data)
            assert data == before, text


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.integers(0, 2**32))
def test_values_and_errors_are_those_of_libjq(seed):
    compare(seed)
