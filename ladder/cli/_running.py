"""What `train` and `resume` share: starting JAX, running the jobs, and the closing table."""

from __future__ import annotations

import argparse
import logging
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ladder._errors import BadInput
from ladder._messages import logger, only_messages_from
from ladder._tables import format_table
from ladder.cli._flags import load_plugins, print_json
from ladder.experiment._config import SETTINGS, Config, varying

if TYPE_CHECKING:
    from ladder.experiment._launch import Job, Launch

_ERRORS = ("valid_error_percent", "estimated_error_percent", "test_error_percent")
_EXIT_STATUSES_BEST_FIRST = (0, 75, 3, 2, 1)


def launch(
    args: argparse.Namespace, settings: Mapping[str, Any], jobs_of: Callable[[Launch], list[Job]]
) -> int:
    from ladder.devices import is_primary
    from ladder.experiment._data import forget_sources
    from ladder.experiment._launch import Launch
    from ladder.training._signals import handled_by, leave_at_once

    _start_jax(Config(**settings))
    load_plugins(args)
    forget_sources()
    results = []
    with (
        only_messages_from(logging.INFO if is_primary() else logging.WARNING),
        handled_by(leave_at_once),
        Launch(args.started) as launched,
    ):
        jobs = jobs_of(launched)
        for result in launched.execute(jobs):
            results.append(result)
            if args.json:
                print_json(result)
        if len(jobs) > 1:
            logger.info(_summary([vars(job.plan.config) for job in jobs], results))
    order = _EXIT_STATUSES_BEST_FIRST
    statuses = [result["exit_status"] for result in results]
    return max(statuses, key=lambda status: order.index(status) if status in order else status)


def _start_jax(config: Config) -> None:
    from ladder.devices import join_processes, make_deterministic
    from ladder.devices._choice import choose_devices
    from ladder.devices._startup import keep_freed_memory

    keep_freed_memory()
    if config.deterministic:
        make_deterministic()
    if config.coordinator and config.num_processes and config.rank is not None:
        join_processes(config.coordinator, config.num_processes, config.rank)
    elif config.coordinator or config.num_processes or config.rank is not None:
        raise BadInput("--coordinator, --num-processes and --rank go together; give all three.")
    choose_devices(config.device)


def _summary(configs: Sequence[Mapping[str, Any]], results: Sequence[Mapping[str, Any]]) -> str:
    names = varying(configs)
    errors = [key for key in _ERRORS if any(result[key] is not None for result in results)]
    rows, groups = [], defaultdict(list)
    for config, result in zip(configs, results, strict=False):
        spelt = {name: SETTINGS[name].spell(config[name]) for name in names}
        figures = {key: None if result[key] is None else f"{result[key]:.2f}" for key in errors}
        rows.append({"run": result["run_dir"], **spelt, "status": result["status"], **figures})
        shared = " ".join(f"{SETTINGS[k].flag} {v}" for k, v in spelt.items() if "seed" not in k)
        if result["status"] == "finished":
            groups[shared].append(result)

    lines = ["", format_table(rows)]
    for shared, members in groups.items():
        for key in errors:
            if len(values := [m[key] for m in members if m[key] is not None]) > 1:
                lines.append(
                    f"{shared} {key.removesuffix('_percent').replace('_', ' ')}: "
                    f"{statistics.mean(values):.2f} ± {statistics.stdev(values):.2f}% "
                    f"(mean ± standard deviation over {len(values)} seeds)".strip()
                )
    return "\n".join(lines)
