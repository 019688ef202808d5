"""One HTTP exchange over the host's pooled client, within its deadline and its limit on size."""

import asyncio
import gzip
import io
import os
import zlib
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass, replace
from http.cookiejar import CookieJar, DefaultCookiePolicy
from weakref import WeakValueDictionary

import httpx

from ..errors import Fault, Json, Kind
from ..uris import shown
from ..version import VERSION
from .authentication import Authorization, basic, conceal
from .context import CallContext
from .media import decode_text

MOST_REDIRECTS = 20
MOST_CALLS_PER_ORIGIN = 100

_DEFAULT_HEADERS = {"accept": "*/*", "accept-encoding": "gzip", "user-agent": f"swfc/{VERSION}"}
# Any other header may hold a credential, so none of them follows a redirect to another origin.
_HARMLESS_HEADERS = {*_DEFAULT_HEADERS, "accept-language", "content-type", "range"}
_REDIRECTS = (301, 302, 303, 307, 308)


@dataclass(frozen=True)
class Request:
    method: str
    url: httpx.URL
    """Without user information."""
    headers: dict[str, str]
    """By lower-case name."""
    body: bytes | None = None

    def __str__(self) -> str:
        return f"{self.method} {shown(str(self.url))}"


@dataclass(frozen=True)
class Reply:
    request: Request
    """The last one, if redirects were followed."""
    status: int
    headers: dict[str, str]
    body: bytes

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "")


def parse_url(uri: str, field: str) -> tuple[httpx.URL, Authorization | None]:
    """The address to call, and the credentials that were written in it."""
    try:
        url = httpx.URL(uri.strip())
        usable = url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16
    except (httpx.InvalidURL, ValueError):
        # The parser's message may quote part of a password.
        raise Fault("expression", f"`{field}` is not a well-formed URI") from None
    if not usable:
        found = shown(uri)[:200]
        raise Fault("expression", f"`{field}` must be an absolute http or https URI, but it is {found!r}")
    if not url.userinfo:
        return url, None
    return url.copy_with(userinfo=b""), basic(url.username, url.password)


def origin(url: httpx.URL) -> tuple[str, bytes, int | None]:
    return url.scheme, url.raw_host, url.port


async def send(request: Request, context: CallContext, *, follow: bool) -> Reply:
    """The reply, if its status means success. Every other outcome is a `Fault`."""
    resources = context.resources
    pool = resources.shared("http", _Pool, _Pool.aclose)
    request = replace(request, headers=_DEFAULT_HEADERS | request.headers)
    try:
        async with asyncio.timeout(resources.call_timeout):
            reply = await pool.send(request, resources.reply_limit)
            if follow:
                reply = await _follow(reply, pool, resources.reply_limit)
    except TimeoutError:
        detail = f"No complete reply came within {resources.call_timeout:g} seconds"
        raise failure(request, "timed out", detail, context.secrets, kind="timeout") from None
    except httpx.ConnectError as error:
        raise failure(request, "could not connect", _reason(error), context.secrets) from None
    except (httpx.HTTPError, OSError, ValueError) as error:
        raise failure(request, "failed", _reason(error), context.secrets) from None
    if not 200 <= reply.status < (400 if follow else 300):
        what = f"answered {reply.status} {httpx.codes.get_reason_phrase(reply.status)}".rstrip()
        sent = replace(reply.request, headers=request.headers)
        raise failure(sent, what, _error_text(reply), context.secrets, status=reply.status)
    return reply


def failure(
    request: Request,
    what: str,
    detail: str,
    secrets: Mapping[str, Json],
    *,
    kind: Kind = "communication",
    status: int | None = None,
) -> Fault:
    title = conceal(f"{request} {what}", request.headers, secrets)
    return Fault(kind, conceal(detail, request.headers, secrets), status=status, title=title)


class _Pool:
    def __init__(self) -> None:
        try:
            self._client = httpx.AsyncClient(
                timeout=None,
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
                cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
                event_hooks={"response": [_take_headers]},
            )
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            detail = f"The environment's proxy or certificate settings are unusable ({type(error).__name__})"
            raise Fault("configuration", detail) from None
        # Calls queue here, by origin: a slow service then holds up no other, and the client's own queue,
        # which it scans at every change, stays empty.
        self._turns: WeakValueDictionary[object, asyncio.Semaphore] = WeakValueDictionary()

    async def aclose(self) -> None:
        await self._client.aclose()

    async def send(self, request: Request, limit: int) -> Reply:
        turn = self._turns.setdefault(origin(request.url), asyncio.Semaphore(MOST_CALLS_PER_ORIGIN))
        message = httpx.Request(request.method, request.url, headers=request.headers, content=request.body)
        body = bytearray()
        async with turn, aclosing(await self._client.send(message, stream=True)) as response:
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > limit:
                    raise _too_large(limit)
        headers: dict[str, str] = response.extensions["headers"]
        content = _decompress(bytes(body), headers.get("content-encoding", ""), limit)
        return Reply(request, response.status_code, headers, content)


async def _take_headers(response: httpx.Response) -> None:
    # httpx parses `Location` even when it follows nothing, and would fail on one that we never use.
    response.extensions["headers"] = dict(response.headers)
    response.headers.pop("location", None)


def _decompress(body: bytes, codings: str, limit: int) -> bytes:
    """httpx would inflate each chunk whole, a thousandfold, before its size could be checked."""
    for coding in reversed(codings.lower().replace(",", " ").split() if body else []):
        try:
            if coding in ("gzip", "x-gzip"):
                body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit + 1)
            elif coding == "deflate":
                inflater = zlib.decompressobj()
                body = inflater.decompress(body, limit + 1)
                if len(body) <= limit and not inflater.eof:
                    raise EOFError
            elif coding != "identity":
                raise ValueError(f"The reply has the unsupported Content-Encoding {coding!r}")
        except (OSError, EOFError, zlib.error):
            raise ValueError(f"The reply's {coding} compression is broken") from None
        if len(body) > limit:
            raise _too_large(limit)
    return body


def _too_large(limit: int) -> ValueError:
    return ValueError(f"The reply is larger than the limit of {limit:,} bytes")


async def _follow(reply: Reply, pool: _Pool, limit: int) -> Reply:
    followed = 0
    while reply.status in _REDIRECTS and reply.headers.get("location"):
        if followed == MOST_REDIRECTS:
            raise ValueError(f"It was redirected more than {MOST_REDIRECTS} times")
        followed += 1
        reply = await pool.send(_redirected(reply), limit)
    return reply


def _redirected(reply: Reply) -> Request:
    request = reply.request
    try:
        url, _ = parse_url(str(request.url.join(reply.headers["location"])), "location")
    except (Fault, httpx.InvalidURL, ValueError):
        raise ValueError("It was redirected to something that is not an http or https URI") from None
    headers = request.headers
    if origin(url) != origin(request.url):
        headers = {name: value for name, value in headers.items() if name in _HARMLESS_HEADERS}
    # The methods change as they do in browsers.
    if request.method != "HEAD" if reply.status == 303 else reply.status < 303 and request.method == "POST":
        return Request("GET", url, {name: value for name, value in headers.items() if name != "content-type"})
    return Request(request.method, url, headers, request.body)


def _error_text(reply: Reply) -> str:
    try:
        return decode_text(reply.body, reply.content_type)
    except ValueError:
        # The status is the news, and must not be lost to a fault about the charset.
        return reply.body.decode(errors="replace")


def _reason(error: BaseException) -> str:
    """httpx says `All connection attempts failed`, or nothing; the cause says `Connection refused`."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, ConnectionError) and cause.errno:
            return os.strerror(cause.errno)
        if isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        else:
            cause = cause.__cause__ or cause.__context__
    return str(error)[:300] or "The connection was lost"
