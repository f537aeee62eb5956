from compression import bz2, gzip, lzma, zstd

import pytest

import chordwood as cw
from chordwood.io.files.input import get_extension

MODULES = {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}
CONTENT = b"source,target\n0,1\n0,2\n1,2\n"
GRAPH = cw.Graph.complete(3)


@pytest.mark.parametrize("suffix", MODULES)
class TestCodec:
    def test_write_graph_compresses_reproducibly(self, tmp_path, suffix):
        paths = [tmp_path / f"a.csv.{suffix}", tmp_path / f"B.CSV.{suffix.upper()}"]
        for path in paths:
            cw.write_graph(GRAPH, path)
        assert paths[0].read_bytes() == paths[1].read_bytes()
        assert MODULES[suffix].decompress(paths[0].read_bytes()) == CONTENT

    def test_get_extension_skips_compression_suffix(self, suffix):
        assert (get_extension(f"Graph.GML.{suffix}"), get_extension(f"graph.{suffix}")) == ("gml", "")

    def test_readers_detect_compression_by_signature(self, write_input_file, suffix):
        path = write_input_file(MODULES[suffix].compress(CONTENT), "unnamed")
        assert cw.read_graph(path) == GRAPH
        assert cw.read_table(path).to_dict("list") == {"source": [0, 0, 1], "target": [1, 2, 2]}

    def test_read_graph_concatenates_streams(self, write_input_file, suffix):
        streams = map(MODULES[suffix].compress, (CONTENT[:20], b"", CONTENT[20:]))
        assert cw.read_graph(write_input_file(b"".join(streams))) == GRAPH

    def test_read_graph_rejects_truncated_archive(self, write_input_file, suffix):
        archive = MODULES[suffix].compress(CONTENT)
        for length in range(10, len(archive)):
            with pytest.raises(cw.InputError, match=r"input\.csv: corrupt or truncated \w+ data"):
                cw.read_graph(write_input_file(archive[:length]))

    @pytest.mark.parametrize("valid_stream_count", [0, 1])
    def test_read_graph_rejects_corrupt_stream(self, tmp_path, suffix, valid_stream_count):
        cw.write_graph(GRAPH, path := tmp_path / f"graph.csv.{suffix}")
        archive = path.read_bytes()
        corrupt_archive = bytearray(archive)
        corrupt_archive[len(archive) // 2] ^= 0xFF
        path.write_bytes(archive * valid_stream_count + corrupt_archive)
        with pytest.raises(cw.InputError, match="corrupt or truncated"):
            cw.read_graph(path)


@pytest.mark.parametrize(
    "compress", [bytes, *(module.compress for module in MODULES.values())], ids=["none", *MODULES]
)
def test_size_limit_applies_to_decompressed_bytes(write_input_file, monkeypatch, compress):
    monkeypatch.setattr("chordwood.io.files.input.MAX_FILE_BYTES", 1000)
    assert cw.read_graph(write_input_file(compress(b"1,2\n" * 250))).edge_count == 250
    with pytest.raises(cw.LimitError, match="decompressed file size"):
        cw.read_graph(write_input_file(compress(b"1,2\n" * 250 + b"\n")))


def test_text_with_bzip2_prefix_is_not_decompressed(write_input_file):
    assert cw.read_graph(write_input_file("BZh1,BZh2\n")) == cw.Graph([("BZh1", "BZh2")])
