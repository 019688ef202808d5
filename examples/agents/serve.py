"""The two agents of announce.yaml. They follow rules where real ones would ask a model.

pip install 'a2a-sdk[http-server]' uvicorn
python serve.py 8100
"""

import sys
from collections.abc import Callable

import uvicorn
from a2a import helpers
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill, Message, Part
from starlette.applications import Starlette
from starlette.routing import Mount

LONGEST = 60


def write(message: Message) -> Part:
    (brief,) = helpers.get_data_parts(message.parts)
    changes = brief["changes"][: int(brief["keep"])] if "keep" in brief else brief["changes"]
    return helpers.new_text_part(f"New: {'; '.join(changes)}.")


def review(message: Message) -> Part:
    text = helpers.get_message_text(message)
    keep = max(1, text[:LONGEST].count(";"))
    return helpers.new_data_part({"approved": len(text) <= LONGEST, "advice": {"keep": keep}})


class Executor(AgentExecutor):
    def __init__(self, skill: Callable[[Message], Part]) -> None:
        self.skill = skill

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.message
        task = helpers.new_task_from_user_message(context.message)
        await event_queue.enqueue_event(task)
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        await updater.add_artifact([self.skill(context.message)])
        await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        """A task here ends as soon as it starts."""


def agent(name: str, skill: Callable[[Message], Part], version: str, port: int) -> Mount:
    url = f"http://127.0.0.1:{port}/{name}/"
    interface = AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version=version)
    card = AgentCard(
        name=name,
        description=f"The {name} of announcements",
        version="1.0.0",
        supported_interfaces=[interface],
        capabilities=AgentCapabilities(streaming=False),
        default_input_modes=["text/plain", "application/json"],
        default_output_modes=["text/plain", "application/json"],
        skills=[AgentSkill(id=name, name=name, description=f"Acts as the {name}", tags=["announcements"])],
    )
    handler = DefaultRequestHandler(Executor(skill), InMemoryTaskStore(), card)
    routes = create_jsonrpc_routes(handler, "/", enable_v0_3_compat=version == "0.3")
    return Mount(f"/{name}", routes=[*create_agent_card_routes(card), *routes])


if __name__ == "__main__":
    port = int(sys.argv[1])
    app = Starlette(routes=[agent("writer", write, "1.0", port), agent("reviewer", review, "0.3", port)])
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")
