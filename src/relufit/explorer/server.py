"""The server behind the live explorer and the profiler, for one person on one machine.

It serves files that it read at start-up, and keeps uploads in memory, so no request reaches the
disk. An answer is a stream of JSON lines; a question that cannot be answered ends with a line
{"refusal": message}.
"""

import errno
import hashlib
import json
import socket
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial, reduce
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from relufit.explorer import curve_fits, many_inputs, questions, target_curves
from relufit.explorer.curve_fits import Item
from relufit.explorer.page import explorer_html, page_html, static_files
from relufit.explorer.profiler import Profiler
from relufit.explorer.user_table import UserTable
from relufit.tables import Choice, ReadOptions, TableError

Answerer = Callable[[Mapping[str, Any]], Iterator[Item]]

HOST = "127.0.0.1"
USUAL_PORT = 8642
MAX_UPLOAD = 32 * 2**20
MAX_UNPACKED = 4 * MAX_UPLOAD
MAX_QUESTION = 8 * 2**10
UPLOADS_KEPT = 4
CHOOSABLE = vars(ReadOptions()).keys() - {"max_bytes"}
HEAD = '<link rel="stylesheet" href="style.css"><script type="module" src="{}"></script>'
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def explorer_app(named: UserTable | None = None, reading: ReadOptions | None = None) -> Starlette:
    """`named` is the file from the command line, and `reading` is for uploads."""
    tables = {} if named is None else {"file": named}
    limited = replace(reading or ReadOptions(), max_bytes=MAX_UNPACKED)

    def html() -> str:
        return explorer_html(
            HEAD.format("main.js"),
            tables={key: table.describe() for key, table in tables.items()},
            widths=list(range(1, target_curves.MAX_WIDTH + 1)),
            rates=curve_fits.RATES,
            seeds=questions.MAX_SEED,
            rows=many_inputs.ROWS,
            idle=many_inputs.IDLE,
            maxUpload=MAX_UPLOAD,
        )

    async def upload(request: Request) -> Response:
        content = await _body(request, MAX_UPLOAD)
        name = request.query_params.get("name", "the file")[:200]  # only ever shown
        chosen = request.query_params.get("choices", "[]")
        options = reduce(ReadOptions.choosing, _choices(chosen), limited)
        try:
            table = await run_in_threadpool(UserTable.read, content, options, name=name)
        except TableError as error:
            cause = error.cause.removeprefix("the table: ")  # the page names the file
            return JSONResponse({"refusal": cause, "choices": [*map(asdict, error.choices)]})
        except (ValueError, ImportError) as error:
            return JSONResponse({"refusal": str(error)})
        key = hashlib.sha256(chosen.encode() + content).hexdigest()[:12]
        tables.pop(key, None)
        tables[key] = table
        for old in [each for each in tables if each != "file"][:-UPLOADS_KEPT]:
            del tables[old]
        return JSONResponse({"key": key, "table": table.describe()})

    answerers = {name: partial(questions.answer, name, tables=tables) for name in questions.NAMES}
    return _app(html, answerers, Route("/api/upload", upload, methods=["POST"]))


def profiler_app(profiler: Profiler) -> Starlette:
    html = page_html("Profiler", HEAD.format("profiler/main.js"), profiler.describe())
    return _app(lambda: html, {"profile": profiler.profile, "optimum": profiler.optimum})


def _app(html: Callable[[], str], answerers: Mapping[str, Answerer], *routes: Route) -> Starlette:
    files = static_files()

    async def index(request: Request) -> Response:
        return HTMLResponse(html(), headers=HEADERS)

    async def static(request: Request) -> Response:
        if (path := request.path_params["path"]) not in files:
            raise HTTPException(404)
        kind = "text/css" if path.endswith(".css") else "text/javascript"
        return Response(files[path], media_type=kind, headers=HEADERS)

    async def ask(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in answerers:
            raise HTTPException(404)
        try:
            question = json.loads(await _body(request, MAX_QUESTION))
        except (ValueError, RecursionError):
            question = None
        if not isinstance(question, dict):
            raise HTTPException(400, "A question is a JSON object.")
        lines = _lines(answerers[name](question))
        return StreamingResponse(lines, media_type="application/x-ndjson", headers=HEADERS)

    return Starlette(
        routes=[
            Route("/", index),
            *routes,
            Route("/api/{name}", ask, methods=["POST"]),
            Route("/{path:path}", static),
        ],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"]),
            Middleware(_same_origin),
        ],
    )


def listen(port: int | None) -> socket.socket:
    """A socket on loopback. With no `port`, the usual one keeps saved links working if it can."""
    try:
        listener = socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return listen(0)
        raise ValueError(
            f"Port {port or USUAL_PORT} is in use or not allowed. Choose another."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each line waits 40 ms
    return listener


def create_server(app: Starlette) -> uvicorn.Server:
    config = uvicorn.Config(
        app, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=5
    )
    return uvicorn.Server(config)


def _same_origin(app: ASGIApp) -> ASGIApp:
    """Browsers name the page behind every POST, so no other site can set this server to work."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        own = f"http://{headers.get('host')}"
        allowed = headers.get("origin", own) == own
        await (app if allowed else Response("Foreign origin", 403))(scope, receive, send)

    return guarded


def _choices(spelled: str) -> list[Choice]:
    """What the user has answered about a file, sent back as the reader offered it."""
    try:
        choices = [Choice(**each) for each in json.loads(spelled)]
        if all(c.option in CHOOSABLE and isinstance(c.value, str | int) for c in choices):
            return choices
    except (ValueError, TypeError, RecursionError):
        pass
    raise HTTPException(400, "The choices are not those that were offered.")


async def _body(request: Request, limit: int) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise HTTPException(413, f"The limit is {limit:,} bytes.")
    except ClientDisconnect:  # the page drops a question as soon as a slider moves on
        raise HTTPException(400) from None
    return bytes(body)


def _lines(items: Iterator[Item]) -> Iterator[str]:
    try:
        for item in items:
            yield json.dumps(item, allow_nan=False) + "\n"
    except ValueError as error:
        yield json.dumps({"refusal": str(error)}) + "\n"
