"""The page's server. It answers only this machine, and only whoever has its address."""

import html
import mimetypes
import secrets
import socket
import webbrowser
from collections.abc import Awaitable, Callable
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ladder.base import BadInput, SavedState, StateDict
from ladder.page._session import Session
from ladder.storage import InUse, write_file
from ladder.table import jpeg_of

_USUAL_PORT, _HOSTS = 8642, ("127.0.0.1", "localhost", "[::1]")
_LARGE, _SMALL, _MOST_BYTES = 1400, 320, 1 << 20
#: Windows takes them from its registry, where a script is often plain text, which no browser runs.
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


def serve(
    session: Session, port: int | None, announce: Callable[[str], None], *, browser: bool
) -> None:
    """Until a signal. `announce` is given the page's address."""
    with _listening(port) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/{session.token}/"
        announce(url)
        session.advisor.start()
        if browser:  # Other users can read a browser's arguments, so it gets a file.
            content = f'<meta http-equiv="refresh" content="0;url={html.escape(url)}">'
            write_file(door := session.private / "open.html", content)
            webbrowser.open(door.absolute().as_uri())
        server_of(session).run([listener])


def server_of(session: Session) -> uvicorn.Server:
    # Its own setup of logging would close the process's other handlers.
    options: StateDict = {"log_config": None, "log_level": "error", "ws": "none", "lifespan": "off"}
    return uvicorn.Server(uvicorn.Config(_app(session), timeout_graceful_shutdown=2, **options))


def _app(session: Session) -> ASGIApp:
    for suffix, media_type in _TYPES.items():
        mimetypes.add_type(media_type, suffix)
    calls: dict[str, Callable[[SavedState], object]] = {
        "state": lambda _: session.state(),
        "next": lambda b: session.next_items(str(b["tab"]), [*map(int, b["held"])], b["count"] % 9),
        "label": lambda b: session.label(b["changes"]),
        "alike": lambda b: session.alike(b),
        "doubts": lambda _: session.doubts(),
        "add": lambda b: session.add_class(str(b["name"])),
        "rename": lambda b: session.rename_class(b["old"], str(b["name"])),
        "kind": lambda b: session.ask_for(b["kind"]),
        "finish": lambda b: session.finish(float(b["target_error"] or 0)),
    }

    def photo(request: Request) -> Response:
        try:
            path = session.cards.photo(request.path_params["row"], request.path_params["place"])
            side = _SMALL if "small" in request.query_params else _LARGE
            # Decoded and encoded again, so nothing but a picture can leave.
            return Response(jpeg_of(path, side), media_type="image/jpeg") if path else _absent()
        except (IndexError, BadInput):
            return _absent()

    def download(request: Request) -> Response:
        path = session.finishing.files.get(request.path_params["name"])
        return FileResponse(path, filename=path.name) if path and path.is_file() else _absent()

    routes = [
        *(Route(f"/api/{name}", _endpoint(call), methods=["POST"]) for name, call in calls.items()),
        Route("/photo/{row:int}/{place:int}", photo),
        Route("/download/{name}", download),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return _guarded(Starlette(routes=[Mount(f"/{session.token}", routes=routes)]), session.token)


def _endpoint(call: Callable[[SavedState], object]) -> Callable[[Request], Awaitable[Response]]:
    async def answer(request: Request) -> Response:
        try:
            if int(request.headers["content-length"]) > _MOST_BYTES:
                raise BadInput("That is too much at once.")
            return JSONResponse(await run_in_threadpool(call, await request.json()))
        except BadInput as error:
            return JSONResponse({"error": str(error)}, 409)
        except InUse as error:
            return JSONResponse({"error": f"{error}."}, 507)
        except OSError as error:
            return JSONResponse({"error": f"The disk refuses it: {error.strerror}."}, 507)
        except (LookupError, TypeError, ValueError, AttributeError):
            return JSONResponse({"error": "The request is malformed."}, 400)

    return answer


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    """Any port will do, as a tunnel has its own. A name that was rebound to us will not."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        host, given = headers.get("host", ""), scope["path"][1:].partition("/")[0]
        is_let_in = (
            (host in _HOSTS or host.rpartition(":")[0] in _HOSTS)
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and secrets.compare_digest(given.encode(errors="replace"), token.encode())
        )
        refusal = PlainTextResponse("Open the address that `ladder label` printed.", 403)
        await (app if is_let_in else refusal)(scope, receive, with_headers)

    return guard


def _absent() -> Response:
    return PlainTextResponse("There is no such file.", 404)


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", _USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return _listening(0)
        raise BadInput(
            f"Port {port} cannot be used ({error}). `port=0` takes a free one."
        ) from None
