import gzip
import hashlib
import http.server
import io
import os
import tarfile
import threading
from functools import partial

import numpy as np
import pytest

from ladder import BadInput
from ladder.data import H5PYDataset, write_hdf5
from ladder.datasets import ImagePreprocessing, _prepare, prepare
from ladder.datasets._named import load_named

IMAGES = np.random.RandomState(0).randint(0, 256, (12, 28, 28)).astype(np.uint8)
LABELS = np.arange(12, dtype=np.uint8) % 10
CIFAR = np.column_stack([LABELS, np.random.RandomState(1).randint(0, 256, (12, 3072))]).astype("u1")


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


IDX = dict(
    zip(
        _prepare.CHECKSUMS["mnist"],
        map(idx, (IMAGES[:8], LABELS[:8], IMAGES[8:], LABELS[8:])),
        strict=True,
    )
)


@pytest.fixture
def published(tmp_path):
    """A folder with tiny copies of the published files."""
    folder = tmp_path / "published"
    folder.mkdir()
    for name, content in IDX.items():
        (folder / f"{name}.gz").write_bytes(gzip.compress(content))
    with tarfile.open(folder / "cifar-10-binary.tar.gz", "w:gz") as archive:
        for name, records in zip(_prepare._CIFAR_BATCHES, np.split(CIFAR, 6), strict=True):
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = records.size
            archive.addfile(member, io.BytesIO(records.tobytes()))
    return folder


@pytest.fixture
def mirror(published, monkeypatch):
    """A loopback server of `published`. Under /short it hangs up early."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith("/short"):
                return super().do_GET()
            self.send_response(200)
            self.send_header("Content-Length", "1000")
            self.end_headers()
            self.wfile.write(b"abc")

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), partial(Handler, directory=published)) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
        thread.join()


def test_digits_has_a_fixed_stratified_split():
    digits = load_named("digits")
    assert (digits.train_x.shape, digits.test_x.shape) == ((1400, 1, 8, 8), (397, 1, 8, 8))
    assert (digits.train_x.dtype, digits.train_y.dtype) == (np.float32, np.int32)
    assert digits.test_x.sum(dtype=float) == 7735.4375
    assert np.ptp(np.bincount(digits.test_y)) <= 3
    assert not {row.tobytes() for row in digits.train_x} & {row.tobytes() for row in digits.test_x}


def test_local_files_of_another_checksum_are_used_with_a_warning(data_folder, published, capsys):
    prepare("mnist", source=published)
    assert "does not have the checksum" in capsys.readouterr().err
    mnist = load_named("mnist")
    np.testing.assert_array_equal(mnist.train_x, IMAGES[:8, None] / np.float32(255), strict=True)
    assert mnist.test_y.tolist() == [8, 9, 0, 1]


def test_real_mnist_has_the_published_checksums(data_folder, shared, capsys):
    with H5PYDataset(prepare("mnist", source=shared("datasets/mnist")), "train") as train:
        assert train.num_examples == 60_000
        assert train.get_data([0, 1, 2])["targets"].tolist() == [[5], [0], [4]]
    assert "warning" not in capsys.readouterr().err


@pytest.mark.parametrize("unpacked", [False, True])
def test_cifar_is_prepared_and_whitened(data_folder, published, tmp_path, unpacked):
    if unpacked:
        with tarfile.open(published / "cifar-10-binary.tar.gz") as archive:
            archive.extractall(tmp_path, filter="data")
    prepare("cifar10", source=tmp_path if unpacked else published)
    cifar = load_named("cifar10")
    np.testing.assert_array_equal(cifar.test_x.reshape(2, -1), CIFAR[10:, 1:] / np.float32(255))
    assert cifar.classes[cifar.train_y[3]] == "cat"
    corners = cifar.train_x[:, :, :3, :3]
    fitted = ImagePreprocessing.fit(
        corners, contrast_norm=55, whiten_zca=27, rows=np.array([7, 2, 5])
    )
    assert np.isfinite(fitted.apply(corners)).all()


@pytest.mark.parametrize("cut", [4, 2000])
@pytest.mark.parametrize(
    ("name", "file"),
    [("mnist", "t10k-images-idx3-ubyte.gz"), ("cifar10", "cifar-10-binary.tar.gz")],
)
def test_a_file_cut_short_is_refused(data_folder, published, name, file, cut):
    (published / file).write_bytes((published / file).read_bytes()[:-cut])
    with pytest.raises(BadInput, match=f"{file} is damaged"):
        prepare(name, source=published)
    assert not list(data_folder.iterdir())


def test_a_download_moves_on_to_a_mirror_that_works(data_folder, mirror, monkeypatch):
    sums = {name: hashlib.md5(content).hexdigest() for name, content in IDX.items()}
    monkeypatch.setitem(_prepare.CHECKSUMS, "mnist", sums)
    monkeypatch.setitem(_prepare.MIRRORS, "mnist", (f"{mirror}/absent", mirror))
    prepare("mnist")
    assert [path.name for path in data_folder.iterdir()] == ["mnist.hdf5"]
    assert load_named("mnist").train_y.tolist() == LABELS[:8].tolist()


@pytest.mark.parametrize("name", ["mnist", "cifar10"])
@pytest.mark.parametrize(
    ("path", "why"), [("", "checksum"), ("/absent", "404"), ("/short", "3 bytes read")]
)
def test_a_failed_download_leaves_nothing(data_folder, mirror, name, path, why):
    with pytest.raises(BadInput, match=f"{why}.*`from`"):
        prepare(name, mirror=mirror + path)
    assert not list(data_folder.iterdir())


@pytest.mark.parametrize("pixels", [IMAGES, IMAGES / 255, IMAGES.astype(np.float32)])
def test_fuels_own_files_are_found(data_folder, tmp_path, monkeypatch, pixels):
    sources = {"features": pixels[:, None], "targets": LABELS[:, None]}
    write_hdf5(tmp_path / "mnist.hdf5", sources, {"train": slice(8), "test": slice(8, 12)})
    monkeypatch.setenv("FUEL_DATA_PATH", f"{tmp_path / 'absent'}{os.pathsep}{tmp_path}")
    np.testing.assert_array_equal(load_named("mnist").test_x[:, 0], IMAGES[8:] / np.float32(255))


def test_a_missing_or_damaged_file_names_the_command(data_folder):
    with pytest.raises(BadInput, match="ladder data prepare mnist"):
        load_named("mnist")
    data_folder.mkdir()
    (data_folder / "mnist.hdf5").write_bytes(b"half a file")
    with pytest.raises(BadInput, match=r"damaged.*ladder data prepare mnist"):
        load_named("mnist")
