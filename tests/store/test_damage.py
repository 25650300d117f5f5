"""Damaged, lost and read-only files."""

import gzip
import os
import shutil
from pathlib import Path

import apsw
import pytest

from tests.running import ROOT


def test_sqlite_is_one_without_the_wal_reset_race():
    assert apsw.SQLITE_VERSION_NUMBER >= 3_051_003


def overwrite(path):
    path.write_bytes(bytes(path.stat().st_size))


@pytest.mark.parametrize("harm", [Path.unlink, overwrite])
@pytest.mark.parametrize("pattern", ["tantivy/meta.json", "tantivy/*.idx", "state.json", "*.npy"])
def test_harmed_index_is_rebuilt(demo_crawl, cli, harm, pattern):
    before = cli("search", demo_crawl, "battery").out
    harm(next(Path(demo_crawl, "index").glob(pattern)))
    assert before and cli("search", demo_crawl, "battery").out == before


@pytest.mark.parametrize("whole", [0, 60_000])
@pytest.mark.parametrize("command", ["export", "status"])
def test_damaged_store_is_one_sentence(demo_crawl, cli, whole, command):
    path = Path(demo_crawl, "crawl.db")
    path.write_bytes(path.read_bytes()[:whole].ljust(path.stat().st_size, b"\xff"))
    assert "is damaged" in cli(command, demo_crawl, code=1).err


@pytest.mark.parametrize("is_released", [False, True])
def test_read_only_crawl_is_searched_and_exported(
    demo_crawl, cli, tmp_path, monkeypatch, is_released
):
    folder = tmp_path / "released" if is_released else Path(demo_crawl)
    if is_released:
        shutil.unpack_archive(ROOT / "tests/released/v1" / "crawl.tar.gz", folder, filter="data")
    before = {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}
    # Permissions do not bind root, who may be running the tests.
    monkeypatch.setattr(os, "access", lambda path, _: not Path(path).is_relative_to(folder))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    assert "battery" in cli("search", folder, "battery").out and cli("export", folder).out
    assert "read-only" in cli("retry", folder, code=1).err
    assert {path: path.read_bytes() for path in folder.iterdir() if path.is_file()} == before


def test_export_is_compressed_as_its_name_says(demo_crawl, cli, tmp_path):
    for name in ("x.jsonl.gz", "x.warc", "x.warc.gz"):
        cli("export", demo_crawl, "-o", tmp_path / name)
    assert (
        gzip.decompress((tmp_path / "x.jsonl.gz").read_bytes()).decode()
        == cli("export", demo_crawl).out
    )
    assert (tmp_path / "x.warc").read_bytes().startswith(b"WARC/")
    assert gzip.decompress((tmp_path / "x.warc.gz").read_bytes()).startswith(b"WARC/")
