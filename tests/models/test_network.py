import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from graphlib import TopologicalSorter

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from onnx_models import tiny_model
from voxgate_models import network
from voxgate_models.frames import KALDI_BANKS
from voxgate_models.network import CAMPPLUS, Network, int8, prepared
from voxgate_models.network.probe import probe_banks
from voxgate_models.network.runtime import Int8Model
from voxgate_models.network.weights import read_weights
from voxgate_tools.demo.voices import ADA
from voxgate_tools.evaluation.protocol import read_protocol
from voxgate_tools.training.network_ranges import measure_ranges


def cosine(one, other):
    return one @ other / np.linalg.norm(one) / np.linalg.norm(other)


def load_edited(model_path, tmp_path, edit):
    model = onnx.load(model_path)
    edit(model.graph)
    onnx.save(model, tmp_path / "edited.onnx")
    return Network.load(tmp_path / "edited.onnx")


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def fast(model_path, cache):
    return Network.load(model_path, cache)


@pytest.fixture(scope="module")
def plain(model_path):
    return Network.load(model_path, int8=False)


@pytest.fixture(scope="module")
def speech():
    return KALDI_BANKS(np.concatenate(ADA.enrollment())).clip(min=-16)


def test_the_default_model_is_recognized_and_runs_in_8_bits(fast, plain):
    assert (fast.extractor, fast.precision) == (CAMPPLUS, "int8")
    assert (plain.extractor, plain.precision) == (CAMPPLUS, "float32")


@pytest.mark.parametrize("name", ["cross-chapter", "doorway", "telephone"])
def test_8_bits_stay_close_to_float32_on_real_speech(shared, fast, plain, name):
    protocol = read_protocol(shared / "protocols" / name)
    looks = [KALDI_BANKS(protocol.audio(test.speech))[:250] for test in protocol.tests[::61][:6]]
    cosines = [cosine(fast.embed(banks), plain.embed(banks)) for banks in looks]
    assert np.mean(cosines) > 0.995


@pytest.mark.parametrize("frames", [51, 199, 200, 201, 203, 401, 1203])
def test_any_length_is_pooled_as_the_original_pools_it(fast, plain, speech, frames):
    assert cosine(fast.embed(speech[:frames]), plain.embed(speech[:frames])) > 0.99


def test_threads_and_earlier_calls_do_not_change_an_embedding(fast, speech):
    looks = [speech[start : 2 * start + 60] for start in range(0, 160, 20)]
    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(fast.embed, looks))
    assert np.array_equal(together[::-1], [fast.embed(look) for look in looks[::-1]])


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_number_that_is_not_finite_is_not_rounded_away(fast, speech, value):
    banks = speech[:100].copy()
    banks[40, 7] = value
    assert np.isnan(fast.embed(banks)).all()


def test_too_few_frames_have_no_embedding(fast, speech):
    assert np.isnan([fast.embed(speech[:frames]) for frames in range(3)]).all()
    assert np.isfinite(fast.embed(speech[:3])).all()


def test_another_export_of_the_same_weights_gives_the_same_fast_network(
    model_path, tmp_path, fast, speech
):
    def export_again(graph):
        # A convolution whose batch norm the exporter did not fold into it.
        stem = next(node for node in graph.node if node.op_type == "Conv")
        for name, value in [("one", 1), ("zero", 0)]:
            graph.initializer.append(numpy_helper.from_array(np.full(32, value, "f4"), name))
        operands = ["raw", "one", "zero", "zero", "alias"]
        norm = helper.make_node("BatchNormalization", operands, stem.output, epsilon=0.0)
        stem.output[0] = "raw"
        graph.node.extend([norm, helper.make_node("Identity", ["one"], ["alias"])])

        by_output = {node.output[0]: node for node in reversed(graph.node)}
        order = TopologicalSorter({name: node.input for name, node in by_output.items()})
        nodes = [by_output[name] for name in order.static_order() if name in by_output]
        graph.ClearField("node")
        graph.node.extend(nodes)
        for node in graph.node:
            node.name = ""
            node.input[:] = [name[::-1] for name in node.input]
            node.output[:] = [name[::-1] for name in node.output]
        for value in [*graph.initializer, *graph.input, *graph.output]:
            value.name = value.name[::-1]

    other = load_edited(model_path, tmp_path, export_again)
    assert (other.extractor, other.precision) == (CAMPPLUS, "int8")
    assert np.array_equal(other.embed(speech[:150]), fast.embed(speech[:150]))


def test_an_export_that_cannot_be_rebuilt_runs_as_it_is(model_path, tmp_path, plain, speech):
    def compute_a_weight(graph):
        stem = next(node for node in graph.node if node.op_type == "Conv")
        cast = helper.make_node("Cast", [stem.input[1]], ["computed"], to=onnx.TensorProto.FLOAT)
        stem.input[1] = "computed"
        graph.node.insert(0, cast)

    other = load_edited(model_path, tmp_path, compute_a_weight)
    assert (other.extractor, other.precision) == (CAMPPLUS, "float32")
    assert np.allclose(other.embed(speech[:150]), plain.embed(speech[:150]), atol=1e-4)


def test_slightly_different_weights_are_another_extractor(model_path, tmp_path):
    def fine_tune(graph):
        tensor = next(each for each in graph.initializer if list(each.dims) == [128, 320, 5])
        weight = numpy_helper.to_array(tensor)
        noise = np.random.default_rng(0).normal(1, 0.05, weight.shape).astype(np.float32)
        tensor.CopyFrom(numpy_helper.from_array(weight * noise, tensor.name))

    assert load_edited(model_path, tmp_path, fine_tune).extractor != CAMPPLUS


def test_other_models_get_stable_names_of_their_own(tmp_path, speech):
    def load(name, seed):
        (tmp_path / name).write_bytes(tiny_model(seed))
        return Network.load(tmp_path / name)

    one, copy, other = load("a", 0), load("b", 0), load("c", 1)
    assert one.extractor == copy.extractor != other.extractor != CAMPPLUS
    assert one.embed(speech).shape == (one.size,) == (16,)


def test_the_runtime_keeps_no_device_id_for_its_telemetry(tmp_path):
    (tmp_path / "model").write_bytes(tiny_model())
    code = "from voxgate_models.network import Network; Network.load('model')"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env={"HOME": tmp_path}, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_rebuild_that_disagrees_with_the_original_is_not_used(model_path, plain):
    unrelated = plain.embed(probe_banks()[:, ::-1])
    assert prepared.prepare(model_path.read_bytes(), unrelated, None) is None


def test_the_first_layer_cannot_overflow_a_processor_without_vnni(model_path, speech):
    ranges = measure_ranges(model_path, [speech[:200]])
    graph = onnx.load_from_string(int8.build(read_weights(onnx.load(model_path)), ranges)).graph
    (stem,) = (numpy_helper.to_array(t) for t in graph.initializer if t.dims == [32, 4, 3, 3])
    assert abs(stem).max() == 127
    assert 255 * abs(stem[:, ::2].astype(int) + stem[:, 1::2]).max() < 2**15


def test_a_second_start_comes_from_the_cache(model_path, cache, fast, speech, monkeypatch):
    monkeypatch.delattr(network, "prepare")
    again = Network.load(model_path, cache)
    assert np.array_equal(again.embed(speech[:100]), fast.embed(speech[:100]))


def test_a_damaged_cache_is_prepared_again(model_path, cache, fast, tmp_path):
    (kept,) = cache.iterdir()
    damaged = bytearray(kept.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    (tmp_path / kept.name).write_bytes(damaged)
    assert Network.load(model_path, tmp_path).precision == "int8"
    assert (tmp_path / kept.name).read_bytes() == kept.read_bytes()


def test_ranges_measured_afresh_make_a_faithful_network(model_path, plain, speech):
    ranges = measure_ranges(model_path, np.array_split(speech[:1500], 10))
    rebuilt = Int8Model(int8.build(read_weights(onnx.load(model_path)), ranges))
    unseen = speech[1500:1700] - speech[1500:1700].mean(axis=0)
    assert cosine(rebuilt(unseen), plain.embed(unseen)) > 0.99
