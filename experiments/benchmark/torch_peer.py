"""The ladder step in PyTorch, with its fused batch norm, fused Adam and channels-last images."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from workload import Workload


def norm(a: torch.Tensor) -> torch.Tensor:
    return F.batch_norm(a, None, None, training=True, eps=1e-10)


def layer(spec: str, weights: Any, h: torch.Tensor) -> torch.Tensor:
    kind = spec.split(":")[0]
    if kind in ("convv", "convf"):
        kernel = weights.flip(2, 3).to(memory_format=torch.channels_last)
        return F.conv2d(h, kernel, padding=weights.shape[2] - 1 if kind == "convf" else 0)
    if kind == "maxpool":
        return F.max_pool2d(h, 2, ceil_mode=True)
    if kind == "globalmeanpool":
        return h.mean((2, 3), keepdim=True) * h.shape[3] * math.sqrt(3)
    return h.flatten(1) @ weights


def encode(work: Workload, p: Any, h: torch.Tensor, noise: Any) -> tuple[list[Any], torch.Tensor]:
    h = h if noise is None else torch.add(h, noise(0, h), alpha=0.3)
    levels = [(h, h)]
    for i, spec in enumerate(work.layers, 1):
        z = norm(pre := layer(spec, p.get(f"f_{i}_W"), h))
        h = z = z if noise is None else torch.add(z, noise(i, z), alpha=0.3)
        levels.append((z, pre))
        if i == len(work.layers):
            h = (z + p[f"f_{i}_b"]) * p[f"f_{i}_c"]
        elif f"f_{i}_b" in p:
            h = (z + p[f"f_{i}_b"].view(-1, *[1] * (z.ndim - 2))).relu_()
    return levels, h


def cost(work: Workload, p: Any, batch: Any, noise: Callable[..., Any]) -> torch.Tensor:
    _, logits = encode(work, p, batch["x_labeled"], partial(noise, 0))
    noisy, top = encode(work, p, batch["x_unlabeled"], partial(noise, 1))
    clean, _ = encode(work, p, batch["x_unlabeled"], None)
    total, signal = F.cross_entropy(logits, batch["y"].long()), top.softmax(1)
    for i in work.decoded:
        u, z = norm(signal), noisy[i][0].flatten(1)
        a = {k: p[f"g_{i}_a{k}"] for k in range(1, 11)}
        mu = a[1] * torch.sigmoid(a[2] * u + a[3]) + a[4] * u + a[5]
        v = a[6] * torch.sigmoid(a[7] * u + a[8]) + a[9] * u + a[10]
        compared = estimate = (z - mu) * v + mu
        target, pre = clean[i]
        if i:
            mean = pre.mean(0)
            compared = (estimate - mean) * torch.rsqrt(((pre - mean) ** 2).mean(0) + 1e-10)
        total = total + work.costs[i] * F.mse_loss(compared, target.flatten(1))
        if i - 1 in work.decoded:
            signal = estimate @ p[f"g_{i - 1}_W"]
    return total


def tensors(arrays: Any, device: str = "cpu") -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array, device=device) for name, array in arrays.items()}


def recorded_cost(work: Workload, noise: Callable[[int, int], Any]) -> float:
    def recorded(half: int, level: int, like: Any) -> torch.Tensor:
        return torch.tensor(noise(half, level))

    return float(cost(work, tensors(work.params), tensors(work.batch), recorded))


def _fresh_noise(half: int, level: int, like: torch.Tensor) -> torch.Tensor:
    if like.ndim < 4:
        return torch.randn_like(like)
    # Drawn contiguous and viewed as channels last: only contiguous draws are vectorised.
    rows, channels, height, width = like.shape
    return torch.randn(rows, height, width, channels, device=like.device).permute(0, 3, 1, 2)


def stepper(work: Workload, device: str, mode: str | None) -> Callable[[int], None]:
    """`mode` is that of `torch.compile`, or None for eager steps."""
    torch.set_float32_matmul_precision(
        "high" if device == "cuda" else "highest"
    )  # TF32, as in JAX.
    torch.backends.cudnn.benchmark = True
    params, batch = tensors(work.params, device), tensors(work.batch, device)
    adam = torch.optim.Adam([p.requires_grad_() for p in params.values()], 0.002, fused=True)

    def total() -> torch.Tensor:
        return cost(work, params, batch, _fresh_noise)

    forward = torch.compile(total, dynamic=False, mode=mode) if mode else total

    def run(steps: int) -> None:
        for _ in range(steps):
            torch.compiler.cudagraph_mark_step_begin()
            adam.zero_grad()
            forward().backward()
            adam.step()
        if device == "cuda":
            torch.cuda.synchronize()

    return run
