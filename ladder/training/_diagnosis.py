"""Says where a failed step went wrong. Nothing here runs while training is healthy."""

import jax
import jax.numpy as jnp
import numpy as np

from ladder.base import BatchTree, Leaf, ModelState, Params
from ladder.training._pytrees import named_leaves
from ladder.training._step import Loss, became_non_finite, cost_and_gradient


def first_non_finite(
    loss: Loss, params: Params, state: ModelState, batch: BatchTree, key: jax.Array
) -> str:
    """Name the input, layer, statistic or gradient at which a step first stopped being finite."""
    differentiate = jax.jit(lambda p, *operands: cost_and_gradient(loss, p, operands))
    cost, model, _, gradient = differentiate(params, state, batch, key)
    if not np.isfinite(cost):
        return f"{_origin(loss, params, state, batch, key)}, so the cost is {_word(cost)}"
    if names := [name for name, flag in became_non_finite(state, model).items() if flag]:
        return f"the state {names[0]!r} is no longer finite"
    gradients = {name: np.asarray(g) for name, g in named_leaves(gradient).items()}
    for name, values in gradients.items():
        if not np.isfinite(values).all():
            return f"the gradient of the parameter {name!r} is {_word(values)}"
    largest = max(gradients, key=lambda name: np.abs(gradients[name]).max(initial=0))
    return f"the gradient of the parameter {largest!r} is so large that its norm overflows"


def _origin(loss: Loss, params: Params, state: ModelState, batch: BatchTree, key: jax.Array) -> str:
    """Follow non-finite values back from the cost to the operation that made the first one."""
    from jax.extend.core import Var, jaxpr_as_fun

    operands = (params, state, batch, key)
    closed = jax.make_jaxpr(lambda *xs: loss(*xs)[0])(*operands)
    program = closed.jaxpr
    makers = {var: equation for equation in program.eqns for var in equation.outvars}
    used = {v for e in program.eqns for v in e.invars if isinstance(v, Var)}
    watched = [v for v in (*program.invars, *makers) if v in used and _is_real(v.aval)]
    exposed = closed.replace(jaxpr=program.replace(outvars=watched))
    run = jaxpr_as_fun(exposed)
    flags = jax.jit(lambda *xs: jnp.array([jnp.isfinite(x).all() for x in run(*xs)]))
    finite = np.asarray(flags(*jax.tree.leaves(operands)))
    bad = {var for var, ok in zip(watched, finite, strict=True) if not ok}

    trail = []
    var: object = program.outvars[0]
    while isinstance(var, Var) and var in makers:
        trail.append(makers[var])
        inputs = (v for v in makers[var].invars if isinstance(v, Var))
        var = next((v for v in inputs if v in bad), None)
    scopes = [scope for e in reversed(trail) if (scope := str(e.source_info.name_stack))]
    if isinstance(var, Var) and var in program.invars:
        kinds = zip(("parameter", "state", "source", "key"), operands, strict=True)
        names = [f"{kind} {name!r}" for kind, tree in kinds for name in named_leaves(tree)]
        return f"the {names[program.invars.index(var)]} is not finite"
    operation = trail[-1].params.get("name", trail[-1].primitive.name) if trail else "the loss"
    return f"{operation} gives a non-finite value" + (f" in {scopes[0]}" if scopes else "")


def step_context(iteration: int, spec: BatchTree, devices: str, error: BaseException) -> str:
    """The note that an error from the step carries."""
    arrays = ", ".join(
        f"{name} {x.dtype}{tuple(x.shape)}" for name, x in named_leaves(spec).items()
    )
    note = f"At iteration {iteration}, on {devices}, with the batch {arrays}."
    if any(sign in str(error).lower() for sign in ("resource_exhausted", "out of memory")):
        note += (
            " The device ran out of memory: try a smaller batch, a smaller model, half precision,"
            " or a device that no other program is using."
        )
    if isinstance(error, jax.errors.TracerArrayConversionError):
        note += " To index a NumPy array by a batch, wrap it first: jnp.asarray(array)[ids]."
    return note


def _is_real(value: Leaf) -> bool:
    return hasattr(value, "dtype") and bool(jnp.issubdtype(value.dtype, jnp.inexact))


def _word(values: Leaf) -> str:
    return "NaN" if np.isnan(values).any() else "infinite"
