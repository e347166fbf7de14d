"""`ladder evaluate`."""

import argparse
import logging
from pathlib import Path

from ladder.base import BadInput, logger, only_messages_from
from ladder.cli import _flags
from ladder.cli._new_data import add_model_and_reading, open_for_new_data


def add_parser(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "evaluate", run, "measure a model's error")
    add_model_and_reading(parser, "label_column", "unlabeled_value")
    parser.add_argument(
        "--data-type", choices=("test", "valid", "train"), help="which of the run's rows (test)"
    )
    parser.add_argument("--data", dest="file", type=Path, help="a labelled file to use instead")
    _flags.add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Measure the error of a run, a model.h5, or a result folder of the original program."""
    from ladder.runs import score_file, score_run, was_trained_on
    from ladder.tasks import class_table

    if args.file and args.data_type:
        raise BadInput("Give either --data or --data-type, not both.")
    model, options = open_for_new_data(args)
    part = args.data_type or "test"
    if args.file:
        if known := was_trained_on(args.source, args.file):
            logger.warning(
                f"The run was trained on {args.file}. Unless that has a test part, the error on it "
                "is too low; the run's own estimate is in its log.txt."
            )
        with only_messages_from(logging.ERROR if known else logging.INFO):
            score = score_file(model, args.file, options)
    else:
        score = score_run(model, args.source, part)
    if score.by_class:
        logger.info(class_table(score.by_class))
    logger.info(f"{score.noun[:1].upper() + score.noun[1:]}: {score.worded} ({args.file or part}).")
    if args.json:
        _flags.print_json({score.name: score.value, "examples": score.examples} | score.by_class)
    return 0
