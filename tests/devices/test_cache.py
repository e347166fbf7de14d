import json

from tests.support import finish, start_python

PROGRAM = """
import sys, jax, numpy as np
from ladder.devices import _cache, use_compilation_cache
_cache._MAX_BYTES = int(sys.argv[1])
use_compilation_cache()
for size in sys.argv[2:]:
    jax.jit(lambda x: x + 1)(np.ones(int(size), np.float32))
"""


def test_a_torn_entry_is_replaced_and_the_cache_stays_bounded(tmp_path):
    def launch(limit, *sizes):
        finish(start_python("-c", PROGRAM, limit, *sizes, XDG_CACHE_HOME=str(tmp_path)))
        return {path: path.stat().st_size for path in tmp_path.rglob("*-cache")}

    whole = launch(10**9, 1, 2)
    torn, other = whole
    torn.write_bytes(torn.read_bytes()[:100])
    written = other.stat().st_mtime_ns
    assert launch(10**9, 1, 2)[torn] > 0.9 * whole[torn] and other.stat().st_mtime_ns == written
    assert len(launch(int(0.75 * sum(whole.values())))) == 1


def test_the_library_sets_no_option_of_jax(tmp_path):
    program = """
import json, jax, numpy as np, ladder
before = dict(jax.config.values)
config = {"folds": 0, "decoder_spec": "0", "denoising_cost_x": 0}
x = np.random.rand(20, 2)
ladder.LadderClassifier((), max_epochs=1, config=config).fit(x, np.arange(20) % 2).predict(x)
print(json.dumps([name for name, value in before.items() if jax.config.values[name] != value]))
"""
    out, err = finish(start_python("-c", program, XDG_CACHE_HOME=str(tmp_path)))
    assert (json.loads(out), err, list(tmp_path.iterdir())) == ([], "", [])
