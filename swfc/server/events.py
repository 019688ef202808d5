"""CloudEvents over HTTP: binary, structured and batched."""

from base64 import b64encode
from email.message import Message
from urllib.parse import unquote_to_bytes

from fastapi import APIRouter, Request

from swfc_runtime.engine import Rejected
from swfc_runtime.errors import Fault, Json
from swfc_runtime.events import completed_event
from swfc_runtime.open_tasks import COMPLETED

from .replies import REFUSALS, Reply, parsed
from .service import Served

router = APIRouter(tags=["Events"], responses=REFUSALS)

_STRUCTURED = "application/cloudevents+json"
_BATCH = "application/cloudevents-batch+json"
_EVENT = {
    "type": "object",
    "required": ["type"],
    "properties": {
        "specversion": {"const": "1.0", "examples": ["1.0"]},
        "type": {"type": "string", "examples": ["com.example.order.paid"]},
        "source": {"type": "string", "examples": ["/shop"]},
        "id": {"type": "string", "description": "A repeat of a source and id is dropped"},
        "data": {"examples": [{}]},
    },
}
_BODY = {
    "requestBody": {
        "content": {_STRUCTURED: {"schema": _EVENT}, _BATCH: {"schema": {"type": "array", "items": _EVENT}}}
    }
}


@router.post("/events", status_code=202, openapi_extra=_BODY)
async def publish_events(request: Request, service: Served) -> Reply:
    """For the `runs` that listen now. With `ce-` headers, the body is the event's data."""
    hearers = [run for event in await _events(request) for run in await service.publish(event)]
    return Reply({"runs": list(dict.fromkeys(hearers))}, 202)


@router.post("/runs/{run_id:path}/events", status_code=202, openapi_extra=_BODY)
async def send_events_to_a_run(run_id: str, request: Request, service: Served) -> Reply:
    """The run keeps each until it listens for it. `stored` counts those that were not repeats."""
    stored = [await service.engine.send(run_id, event) for event in await _events(request)]
    return Reply({"stored": sum(stored)}, 202)


async def _events(request: Request) -> list[Json]:
    """All are checked before any is delivered."""
    content, body = Message(), await request.body()
    content["content-type"] = request.headers.get("content-type", "application/json")
    attributes = {name[3:]: value for name, value in request.headers.items() if name.startswith("ce-")}
    if attributes and not content.get_content_type().startswith("application/cloudevents"):
        event = {name: _attribute(name, value) for name, value in attributes.items()}
        if "content-type" in request.headers:
            event["datacontenttype"] = request.headers["content-type"]
        return [_checked(event | _data(content, body))]
    found = parsed(body, "With no `ce-` headers the body must be a whole CloudEvent, but it")
    return list(map(_checked, found if isinstance(found, list) else [found]))


def _attribute(name: str, value: str) -> str:
    try:
        return unquote_to_bytes(value.encode("latin-1")).decode()
    except UnicodeDecodeError:
        raise Rejected(f"The header ce-{name} is not UTF-8") from None


def _data(content: Message, body: bytes) -> dict[str, Json]:
    kind = content.get_content_type()
    if not body:
        return {}
    if kind.endswith(("/json", "+json")):
        return {"data": parsed(body, "The event's data")}
    if kind == "application/x-www-form-urlencoded" and body.lstrip()[:1] in (b"{", b"["):
        raise Rejected(
            "The data looks like JSON, but is sent as a form: add `Content-Type: application/json`"
        )
    if not (kind.startswith("text/") or kind.endswith(("/xml", "+xml"))):
        return {"data_base64": b64encode(body).decode()}
    try:
        return {"data": body.decode(content.get_content_charset("utf-8"))}
    except (ValueError, LookupError):
        raise Rejected("The event's data is not in the charset that its Content-Type gives") from None


def _checked(event: Json) -> Json:
    if not isinstance(event, dict) or not event.get("type"):
        raise Rejected("A CloudEvent is an object with a `type`")
    if event["type"] == COMPLETED:
        raise Rejected("An event cannot complete a task: use POST /tasks/complete")
    try:
        event = completed_event(event, {"specversion": lambda: "1.0"})
    except Fault as fault:
        raise Rejected(fault.problem["detail"]) from None
    if event["specversion"] != "1.0":
        raise Rejected("The `specversion` of a CloudEvent must be 1.0")
    if event.get("id") == "":
        raise Rejected("The `id` of a CloudEvent cannot be empty")
    return event
