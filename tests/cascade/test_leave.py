import asyncio

import pytest

from golden import leave_request
from swfc_runtime.engine import Conflict, Engine, Rejected
from swfc_runtime.testing import ScriptedHost
from tests.cascade.leave import CONTEXT, FUNCTIONS, INPUT, approved

DAY = 86400


def refused(why):
    return {"refusal": f"to employee: {why}"}


@pytest.mark.parametrize(
    ("days", "kind", "review", "output", "elapsed"),
    [
        (3, "holiday", None, approved(3), 0),
        (1, "unpaid", ("ManagerReview", True), approved(1, "unpaid"), 2 * DAY),
        (10, "holiday", ("ManagerReview", False), refused("Your leave was not approved"), 2 * DAY),
        (4, "holiday", None, refused("Nobody answered in time"), 3 * DAY),
        (20, "sick", ("ExecutiveReview", True), approved(20, "sick"), 2 * DAY),
        (16, "holiday", None, refused("You have too few days left"), 0),
    ],
)
def test_each_route_on_the_virtual_clock(days, kind, review, output, elapsed):
    host = ScriptedHost()
    host.complete("Request", {"days": days, "kind": kind})
    if review:
        host.complete(review[0], {"approved": review[1]}, after=2 * DAY)
    assert host.run(leave_request, INPUT, context=CONTEXT, functions=FUNCTIONS) == output
    assert (host.elapsed, host.unused) == (elapsed, [])


async def open_task(engine, name):
    async with asyncio.timeout(30):
        while not (tasks := [task for task in await engine.open_tasks() if task["name"] == name]):
            await asyncio.sleep(0.01)
    return tasks[0]


def test_on_sqlite_across_a_restart(tmp_path):
    async def before():
        async with Engine(tmp_path / "leave.db", functions=FUNCTIONS) as engine:
            await engine.start(leave_request, INPUT, context=CONTEXT, id="leave-1")
            request = await open_task(engine, "Request")
            with pytest.raises(Rejected, match="less than the minimum"):
                await engine.complete("leave-1", request["key"], {"days": 0, "kind": "holiday"})
            await engine.complete("leave-1", request["key"], {"days": 5, "kind": "holiday"})
            await open_task(engine, "ManagerReview")
            return request

    async def after(request):
        async with Engine(tmp_path / "leave.db", functions=FUNCTIONS) as engine:
            review = await open_task(engine, "ManagerReview")
            assert (review["assignee"], review["description"]) == ("manager", "Approve 5 days off")
            assert review["schema"]["required"] == ["approved"]
            with pytest.raises(Conflict):
                await engine.complete("leave-1", request["key"], {"days": 1, "kind": "sick"})
            await engine.complete("leave-1", review["key"], {"approved": True})
            return await asyncio.wait_for(engine.result("leave-1"), 30)

    assert asyncio.run(after(asyncio.run(before()))) == approved(5)
