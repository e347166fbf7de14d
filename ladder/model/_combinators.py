"""Combinators: how the decoder joins a level's noisy `z` with the signal `u` from above."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import jax
from jax.nn import sigmoid

from ladder.base import BadInput, note_registration, suggest
from ladder.model._normalization import broadcast

Vectors = Mapping[str, jax.Array]


@dataclass(frozen=True)
class Combinator:
    """A decoder type.

    Attributes:
        combine: `combine(p, z, u)` returns the reconstruction. `z` and `u` are batches with the
            units or channels last, and each `p[name]` is a vector that broadcasts against them.
        initial: The name and starting value of each vector.
        vertical: Whether it reads `u`. If not, `u` is None and is never computed.
    """

    combine: Callable[..., jax.Array]
    initial: Mapping[str, float] = field(hash=False)
    vertical: bool = True


def _start(names: str, ones: str) -> dict[str, float]:
    return {name: float(name in ones.split()) for name in names.split()}


def _gauss(p: Vectors, z: jax.Array, u: jax.Array, *, bounded: bool = False) -> jax.Array:
    p = {name: broadcast(vector, z.shape) for name, vector in p.items()}
    mu = p["a1"] * sigmoid(p["a2"] * u + p["a3"]) + p["a4"] * u + p["a5"]
    v = p["a6"] * sigmoid(p["a7"] * u + p["a8"]) + p["a9"] * u + p["a10"]
    return (z - mu) * (sigmoid(v) if bounded else v) + mu


def _bilinear(p: Vectors, z: jax.Array, u: jax.Array, letter: str = "a") -> jax.Array:
    """`a1 + a2 z + a3 u + a4 z u`, less the terms that `p` has no vector for."""
    total = p[f"{letter}1"] + p[f"{letter}2"] * z
    if f"{letter}3" in p:
        total += p[f"{letter}3"] * u
    if f"{letter}4" in p:
        total += p[f"{letter}4"] * z * u
    return total


def _sig(p: Vectors, z: jax.Array, u: jax.Array) -> jax.Array:
    return _bilinear(p, z, u) + p["b1"] * sigmoid(_bilinear(p, z, u, "c"))


def _additive(p: Vectors, z: jax.Array, u: jax.Array | None) -> jax.Array:
    def branch(x: jax.Array, side: str) -> jax.Array:
        return p[f"w2_{side}"] * sigmoid(p["b1"] + p[f"w1_{side}"] * x) + p[f"w3_{side}"] * x

    return p["b2"] + branch(z, "lat") + (0 if u is None else branch(u, "ver"))


_AMLP_WIDTH = 4


def _amlp(p: Vectors, z: jax.Array, u: jax.Array) -> jax.Array:
    """For each unit, a network with one hidden layer on z, u and z u (Pezeshki et al. 2016)."""
    total = p["b"]
    for n in range(_AMLP_WIDTH):
        hidden = p[f"b{n}"] + p[f"z{n}"] * z + p[f"u{n}"] * u + p[f"zu{n}"] * z * u
        total = total + p[f"out{n}"] * jax.nn.leaky_relu(hidden, 0.1)
    return total


def _amlp_start() -> dict[str, float]:
    """Return small starting values that differ by hidden unit, so that the units learn apart."""
    start = {"b": 0.0}
    for n, (z, u) in enumerate(itertools.product((0.1, -0.1), repeat=2)):
        start |= {f"b{n}": 0.0, f"z{n}": z, f"u{n}": u, f"zu{n}": 0.0, f"out{n}": z}
    return start


_GAUSS = Combinator(_gauss, _start("a1 a2 a3 a4 a5 a6 a7 a8 a9 a10", "a2 a7"))
_GAUSS_LATERAL = Combinator(lambda p, z, u: p["w1"] * z + p["b1"], _start("w1 b1", "w1"), False)
_SIG_LATERAL = Combinator(_sig, _start("a1 a2 b1 c1 c2", "a2 b1 c2"), False)
_LINEAR = Combinator(lambda p, z, u: p["a1"] * z + p["b"], _start("a1 b", "a1"), False)
_IDENTITY = Combinator(lambda p, z, u: z, {}, False)
_ADDITIVE_ONES = "w1_lat w2_lat w1_ver w2_ver"

# Each type, and what is left of it without the signal from above.
_BUILT_IN: dict[str, tuple[Combinator, Combinator | None]] = {
    "gauss": (_GAUSS, _GAUSS_LATERAL),
    "comparison_g5": (_GAUSS, _GAUSS_LATERAL),
    "gauss_stable_v": (Combinator(partial(_gauss, bounded=True), _GAUSS.initial), _GAUSS_LATERAL),
    "sig": (Combinator(_sig, _start("a1 a2 a3 a4 b1 c1 c2 c3 c4", "a2 b1 c2")), _SIG_LATERAL),
    "comparison_g2": (Combinator(_sig, _start("a1 a2 a3 b1 c1 c2 c3", "a2 b1 c2")), _SIG_LATERAL),
    "comparison_g3": (
        Combinator(_bilinear, _start("a1 a2 a3 a4", "a2")),
        Combinator(_bilinear, _start("a1 a2", "a2"), False),
    ),
    "comparison_g4": (
        Combinator(
            _additive, _start("b1 b2 w1_lat w2_lat w3_lat w1_ver w2_ver w3_ver", _ADDITIVE_ONES)
        ),
        Combinator(_additive, _start("b1 b2 w1_lat w2_lat w3_lat", _ADDITIVE_ONES), False),
    ),
    "amlp": (Combinator(_amlp, _amlp_start()), _SIG_LATERAL),
    "lin": (_LINEAR, _LINEAR),
    "relu": (Combinator(lambda p, z, u: jax.nn.relu(u + p["b"]), _start("b", "")), None),
    "sigmoid": (
        Combinator(lambda p, z, u: sigmoid((u + p["b"]) * p["c"]), _start("b c", "c")),
        None,
    ),
    "i": (_IDENTITY, _IDENTITY),
}
_COMBINATORS = dict(_BUILT_IN)


def register_combinator(name: str, combinator: Combinator) -> None:
    """Let `name`, in a list of decoders, stand for `combinator`.

    Raises:
        BadInput: If `name` is no identifier, ends in 0, or is that of a built-in decoder.
    """
    if not name.isidentifier() or name.endswith("0") or name in _BUILT_IN:
        raise BadInput(
            f"{name!r} cannot name a decoder: use a new word of letters, digits and _ "
            "that does not end in 0."
        )
    _COMBINATORS[name] = (combinator, None if combinator.vertical else combinator)
    note_registration("decoder", name, combinator)


def parse_combinator(word: str, *, has_signal: bool) -> Combinator | None:
    """The combinator for a decoder's name; None for `0`."""
    if word == "0":
        return None
    name = word.removesuffix("0")
    if name not in _COMBINATORS:
        raise BadInput(
            f"there is no decoder type {word!r}. {suggest(word, [*_COMBINATORS, '0'])} "
            "A custom combinator needs `plugin` with the module that registers it."
        )
    whole, lateral = _COMBINATORS[name]
    if has_signal and name == word:
        return whole
    if lateral is None:
        raise BadInput(
            f"the {name} decoder needs the signal from above, which a trailing 0, or a 0 decoder "
            "on the layer above, takes away. Use another type, such as gauss."
        )
    return lateral
