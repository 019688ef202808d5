import pricing
import pytest

from swfc_runtime import WorkflowError

ORDER = {"id": "A7", "country": "FR", "lines": [{"sku": "tea", "cents": 1200}]}


@pytest.fixture
def place_order(load_workflow):
    return load_workflow("workflows/place-order.yaml")


def test_a_busy_gateway_is_tried_again(place_order, workflow_host, trace_snapshot):
    workflow_host.fail("charge", 503, times=2)
    workflow_host.reply("charge", {"id": "c9"})
    workflow_host.send("parcel.delivered", after="P3D")

    assert workflow_host.run(place_order, ORDER, functions=pricing) == {"order": "A7", "cents": 1690}
    assert workflow_host.trace == trace_snapshot


def test_a_lost_parcel_times_out(place_order, workflow_host):
    workflow_host.reply("charge", {"id": "c9"})

    with pytest.raises(WorkflowError, match="delivery"):
        workflow_host.run(place_order, ORDER, functions=pricing)
    assert workflow_host.elapsed == 7 * 24 * 3600
