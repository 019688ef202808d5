"""Servers made with the official A2A and MCP SDKs. `peers.py PORT` serves all; `peers.py` is MCP on stdio."""

import asyncio
import os
import sys


def mcp_server():
    from mcp.server.mcpserver import Context, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.shared.message import ServerMessageMetadata
    from mcp.types import EmptyResult, PingRequest

    server = MCPServer("tests", log_level="CRITICAL")

    @server.tool()
    async def add(a: int, b: int, ctx: Context) -> int:
        await ctx.report_progress(1, 2)
        return a + b

    @server.tool()
    async def whoami(ctx: Context) -> dict[str, str]:
        related = ServerMessageMetadata(related_request_id=ctx.request_context.request_id)
        await ctx.session.send_request(PingRequest(), EmptyResult, metadata=related)
        return {
            "client": ctx.session.client_params.client_info.name,
            "revision": ctx.protocol_version,
            "token": (ctx.headers or {}).get("authorization") or os.environ.get("TOKEN", ""),
        }

    @server.tool()
    def fail() -> str:
        raise ToolError("out of paper")

    @server.tool()
    async def hang() -> str:
        await asyncio.Event().wait()

    @server.prompt()
    def greet(name: str) -> str:
        return f"Greet {name}"

    @server.resource("notes://today")
    def today() -> str:
        return "Buy milk"

    @server.resource("notes://day/{day}")
    def on_day(day: str) -> str:
        return day

    return server


def agent(port, name, binding, version):
    from a2a import helpers, types
    from a2a.server import routes, tasks
    from a2a.server.agent_execution import AgentExecutor
    from a2a.server.request_handlers import DefaultRequestHandler
    from starlette.routing import Mount

    class Executor(AgentExecutor):
        """Echoes the parts as an artifact, unless the text is a command."""

        async def execute(self, context, queue):
            command = helpers.get_message_text(context.message)
            if command == "chat":
                return await queue.enqueue_event(helpers.new_text_message("hello"))
            if context.current_task is None:
                await queue.enqueue_event(helpers.new_task_from_user_message(context.message))
            task = tasks.TaskUpdater(queue, context.task_id, context.context_id)
            await task.start_work()
            if command == "ask":
                return await task.requires_input(task.new_agent_message([helpers.new_text_part("which?")]))
            if command == "fail":
                return await task.failed(task.new_agent_message([helpers.new_text_part("no ink")]))
            if command == "hang":
                await asyncio.Event().wait()
            await task.add_artifact(list(context.message.parts))
            return await task.complete()

        async def cancel(self, context, queue):
            await tasks.TaskUpdater(queue, context.task_id, context.context_id).cancel()

    def card(description):
        url = f"http://127.0.0.1:{port}/{name}/"
        bearer = types.SecurityScheme(http_auth_security_scheme=types.HTTPAuthSecurityScheme(scheme="bearer"))
        return types.AgentCard(
            name=name,
            description=description,
            version="1",
            default_input_modes=["application/json"],
            default_output_modes=["application/json"],
            skills=[types.AgentSkill(id="echo", name="echo", description="Echoes", tags=["echo"])],
            supported_interfaces=[
                types.AgentInterface(url=url, protocol_binding=binding, protocol_version=version)
            ],
            capabilities=types.AgentCapabilities(
                streaming=True, push_notifications=True, extended_agent_card=True
            ),
            security_schemes={"token": bearer},
            security_requirements=[
                types.SecurityRequirement(schemes={"token": types.StringList(list=["read"])})
            ],
        )

    handler = DefaultRequestHandler(
        Executor(),
        tasks.InMemoryTaskStore(),
        card("public"),
        push_config_store=tasks.InMemoryPushNotificationConfigStore(),
        extended_agent_card=card("extended"),
    )
    if binding == "JSONRPC":
        served = routes.create_jsonrpc_routes(handler, "/", enable_v0_3_compat=version == "0.3")
    else:
        served = routes.create_rest_routes(handler)
    return Mount(f"/{name}", routes=[*routes.create_agent_card_routes(card("public")), *served])


def serve(port):
    import uvicorn

    app = mcp_server().streamable_http_app()
    app.routes.append(agent(port, "new", "JSONRPC", "1.0"))
    app.routes.append(agent(port, "rest", "HTTP+JSON", "1.0"))
    app.routes.append(agent(port, "old", "JSONRPC", "0.3"))
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="critical")


if __name__ == "__main__":
    serve(int(sys.argv[1])) if sys.argv[1:] else mcp_server().run()
