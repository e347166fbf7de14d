"""`ladder label`."""

import argparse
import importlib.util
import sys
from contextlib import suppress
from pathlib import Path

from ladder.base import BadInput, logger, tune_memory
from ladder.cli import _flags
from ladder.cli._labelling import add_classes
from ladder.config import Role


def add_parser(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "label", run, "label in a page that learns as you go")
    parser.add_argument("table", nargs="?", metavar="FILE", help="the same as --data FILE")
    add_classes(parser, "the classes or tags to begin with")
    parser.add_argument("--run-dir", type=Path, metavar="DIR", help="results/FILE-labels")
    parser.add_argument("--port", type=int, metavar="N", help="0 takes a free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument(
        "--proxy-url",
        metavar="URL",
        help="where a trusted proxy, such as JupyterHub, shows the port",
    )
    _flags.add_json(parser)
    _flags.add_settings(
        parser,
        lambda s: s.name in ("data", "device") or s.role == Role.READING,
        helps={"data": "the table, or folder of images or texts, to label"},
    )


def run(args: argparse.Namespace) -> int:
    """Serve a page on this machine for labelling a table, texts or photos. Ctrl-C ends it."""
    if bool(args.table) == bool(args.data):
        raise BadInput("Give one table or folder to label, as in `ladder label FILE`.")
    args.data = args.data or [args.table]
    settings = _flags.runs_from(args)[0]
    if not all(map(importlib.util.find_spec, ("starlette", "uvicorn"))):
        raise BadInput('The page needs an extra: pip install "ladder-jax[page]".')
    tune_memory()
    sys.setswitchinterval(0.001)  # A request waits this long for a fit, at each of its steps.
    from ladder.devices import use_compilation_cache
    from ladder.page import Session, serve

    def announce(url: str) -> None:
        if args.json:
            _flags.print_json({"url": url})
        logger.info(f"Label at {url}\nLabels are saved in {folder / 'labels.csv'}. Ctrl-C ends.")

    use_compilation_cache()
    folder = args.run_dir or Path("results", f"{Path(settings['data']).resolve().stem}-labels")
    with Session(folder, settings, args.classes) as session, suppress(KeyboardInterrupt):
        serve(session, args.port, announce, browser=not args.no_browser, proxy_url=args.proxy_url)
    return 0
