"""Teaches one ladder the blend's answers, on the data's rows and on rows made up between them."""

import math
from dataclasses import replace

import numpy as np

from ladder.automl._blend import Blend
from ladder.automl._members import EFFORTS, Train
from ladder.config import Config, MethodSettings, ProcedureSettings
from ladder.data import sketch, stacked, subset, take
from ladder.datasets import Preprocessor, Split
from ladder.learners import (
    Inference,
    Network,
    Student,
    TrainingData,
    nearest,
    one_thread,
    steps_per_lesson,
    without_decoder,
)

_REAL_ROWS, _MADE_UP_ROWS, _MADE_UP_VALUES = 50_000, 24_000, 15_000_000
_CHECKED_ROWS, _NEIGHBOURS, _MOST_NODES = 1000, 15, 10_000
_REAL_SHARE, _MOST_COPIES = 0.5, 10
_STEPS_AFTER_A_LADDER, _NOISE = 1500, 1.0


def teach(
    blend: Blend,
    data: TrainingData,
    preprocessor: Preprocessor,
    config: Config,
    error: float | None,
    train: Train,
) -> tuple[Network, float]:
    """The network, and its lag behind the blend, whose `error` it may be taught longer to reach.

    The settings describe this network, unless a ladder is among the learners.
    """
    rng, task = np.random.RandomState(config.schedule.seed), preprocessor.task
    start = next((member.network for member in blend.members if member.network), None)
    steps = steps_per_lesson(len(data.split.train), config.schedule.batch_size)
    if start:
        config = _after_a_ladder(config, len(data.split.train), steps)
    pool = rng.permutation(np.setdiff1d(data.split.train, data.split.labeled))
    checked = pool[: min(_CHECKED_ROWS, len(pool) // 10)]
    real = np.r_[rng.permutation(data.split.labeled), pool[len(checked) :]][:_REAL_ROWS]
    seen = steps * config.schedule.num_epochs * config.schedule.batch_size
    most = _MADE_UP_ROWS * EFFORTS[config.blend.effort or "normal"]
    count = int(max(2, min(most, seen / 8, _MADE_UP_VALUES / math.prod(data.x.shape[1:]))))
    made_up = made_up_rows(data, real, preprocessor, count, rng)
    # Where there are too few unlabelled rows to check on, made-up ones join them.
    spare = min(max(_CHECKED_ROWS // 5 - len(checked), 0), count // 2)
    x = stacked([subset(data.x, np.r_[checked, real]), made_up])
    places = np.arange(x.shape[0])
    is_checked = (places < len(checked)) | (places >= len(places) - spare)
    answers, taught = blend.predict(x), places[~is_checked]
    unseen = take(x, places[is_checked])

    def lag(network: Network) -> float:
        outputs = network.layers(unseen, Inference.of(config))[1]
        return task.student_gap(answers[is_checked], outputs)

    def lags(network: Network) -> bool:
        return task.metric.gap_matters(error, lag(network))

    # The data's own rows are the surest guide, and fill a fixed share of each batch.
    copies = int(np.clip(_REAL_SHARE * count / len(real), 1, _MOST_COPIES))
    taught = np.r_[taught, np.tile(taught[: len(real)], copies - 1)]
    rows = np.arange(len(taught))
    lessons = replace(
        data,
        x=take(x, taught) if isinstance(data.x, np.ndarray) else subset(x, taught),
        y=answers[taught].argmax(axis=1),
        split=Split(rows, rows, rows[:0]),
    )
    student = Student(lessons, answers[taught], config, steps, lags, start and start.params)
    weights = train(student, data)
    if start and not student.loop.iterations_done:
        # The run paused before the student's first step, so one fold's network stands in for it.
        return start, lag(start)
    network = student.network(weights)
    behind = lag(network)
    # Any intervals are the blend's, and the network's errors are larger.
    if error and (offsets := blend.mixture.widening(math.hypot(error, behind) / error)) is not None:
        network = network.shifted(offsets)
    return network, behind


def made_up_rows(
    data: TrainingData,
    rows: np.ndarray,
    preprocessor: Preprocessor,
    count: int,
    rng: np.random.RandomState,
) -> np.ndarray:
    """Each is between a row and one of its neighbours: numbers are mixed, and cells swapped."""
    nodes = rng.permutation(rows)[:_MOST_NODES]
    points = sketch(data.x, nodes, 128)
    with one_thread():
        near = nearest(points, points, _NEIGHBOURS + 1)[0]
    firsts = np.resize(np.arange(len(nodes)), count)
    seconds = near[firsts, rng.randint(min(1, near.shape[1] - 1), near.shape[1], count)]
    one, other = take(data.x, nodes[firsts]), take(data.x, nodes[seconds])
    shares = np.ones_like(one).reshape(count, -1) * rng.uniform(-0.25, 1, (count, 1)).astype("f")
    # New rows leave the lines between old ones, as far as neighbours differ elsewhere.
    noise = (other - one).reshape(count, -1)[rng.permutation(count)]
    noise *= rng.uniform(0, _NOISE, (count, 1)).astype("f")
    if preprocessor.is_table:
        swapping, some = rng.rand(count) < 0.5, one[:1000]
        for name, own in preprocessor.features_by_column().items():
            is_category = np.isin(some[:, own], (0, 1)).all()
            swapped = is_category | swapping & (name not in preprocessor.spans)
            noise[:, own] *= not is_category
            shares[np.ix_(swapped, own)] = rng.rand(swapped.sum(), 1) < 0.5
    return one + shares.reshape(one.shape) * (other - one) + noise.reshape(one.shape)


def _after_a_ladder(config: Config, rows: int, steps: int) -> Config:
    """The same encoder goes on from one fold's weights, for no longer than it trained."""
    schedule, methods = config.schedule, config.methods
    trained = schedule.num_epochs * math.ceil(rows / schedule.batch_size)
    noise = config.network.super_noise_std / 3
    return replace(
        config,
        network=replace(
            without_decoder(config.network), super_noise_std=noise, f_local_noise_std=(0.0,)
        ),
        schedule=replace(
            schedule,
            num_epochs=math.ceil(min(trained, _STEPS_AFTER_A_LADDER) / steps),
            lrate_decay=0.0,
        ),
        methods=MethodSettings(shift=methods.shift, flip=methods.flip, warp=methods.warp),
        procedure=ProcedureSettings(precision=config.procedure.precision),
    )
