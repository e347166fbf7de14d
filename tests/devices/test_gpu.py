"""`make check-gpu` runs these, and the reference cases, on a GPU."""

import json

import pytest

from tests.support import ROOT, finish, start_python

pytestmark = pytest.mark.gpu

AS_A_USER_HAS_IT = {"XLA_FLAGS": "", "JAX_DEFAULT_MATMUL_PRECISION": "default"}
MODELS = {
    "dense": ("--encoder-layers", "256-128-10", "--denoising-cost-x", "300,10,0.1,0.1"),
    "convolutional": (
        "--encoder-layers",
        "convf:16:3:1-maxpool:2:2-10",
        "--denoising-cost-x",
        "9,1,1,1",
    ),
}


def command(*words, **environment):
    out, _ = finish(
        start_python(ROOT / "run.py", *words, "--json", **AS_A_USER_HAS_IT | environment)
    )
    return json.loads(out)


def train(model, folder, *more):
    words = "--preset", "digits", "--num-epochs", 40, *MODELS[model], "--run-dir", folder
    return command("train", *words, "--device", "gpu", *more)


def step_ms(folder):
    return json.loads((folder / "log.jsonl").read_text().splitlines()[-1])["time_per_step_ms"]


@pytest.mark.parametrize("model", MODELS)
def test_deterministic_runs_repeat_and_resume_exactly(model, tmp_path):
    straight = train(model, tmp_path / "straight", "--deterministic")
    train(model, tmp_path / "paused", "--deterministic", "--max-iterations", 33)
    resumed = train(model, tmp_path / "paused", "--deterministic")
    assert straight["device"].startswith("gpu")
    assert resumed["parameters_sha256"] == straight["parameters_sha256"]
    free = {train(model, tmp_path / name)["parameters_sha256"] for name in ("a", "b")}
    print(
        f"\n{model}: {step_ms(tmp_path / 'straight'):.3f} ms a step with --deterministic and "
        f"{step_ms(tmp_path / 'b'):.3f} without, where two runs gave {len(free)} distinct results"
    )


def test_a_gpu_checkpoint_evaluates_and_resumes_on_a_cpu(tmp_path):
    on_gpu = train("dense", tmp_path, "--max-iterations", 300)
    cpu = {"JAX_PLATFORMS": "cpu", "DEVICE": "cpu"}
    error = command("evaluate", tmp_path, **cpu)["error_percent"]
    assert error == pytest.approx(on_gpu["test_error_percent"], abs=0.6)
    resumed = command("resume", tmp_path, **cpu)
    assert (resumed["status"], resumed["device"]) == ("finished", "cpu:0")


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_each_precision_learns(precision, tmp_path):
    assert train("dense", tmp_path, "--precision", precision)["test_error_percent"] < 20
    print(f"\n{precision}: {step_ms(tmp_path):.3f} ms a step")


def test_seeds_train_together_and_resume_exactly(tmp_path):
    def seeds(folder, *more):
        words = "train", "--preset", "digits", "--num-epochs", 40, "--seed", 1, 2, 3, *more
        words += "--deterministic", "--device", "gpu", "--run-dir", tmp_path / folder, "--json"
        out, _ = finish(start_python(ROOT / "run.py", *words, **AS_A_USER_HAS_IT))
        return [
            (r["parameters_sha256"], r["test_error_percent"])
            for r in map(json.loads, out.splitlines())
        ]

    straight = seeds("straight")
    seeds("paused", "--max-iterations", 33)
    assert seeds("paused") == straight and max(error for _, error in straight) < 20
