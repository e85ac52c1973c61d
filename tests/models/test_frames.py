import kaldi_native_fbank as kaldi
import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct

from voxgate_models.frames import KALDI_BANKS, FilterBank, cepstra
from voxgate_models.resampling import SampleQueue
from voxgate_tools.demo.voices import ADA

KALDI_FLOOR = np.log(np.finfo(np.float32).eps)


def kaldi_banks(samples, bands, window_ms, window):
    options = kaldi.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.frame_length_ms = window_ms
    options.frame_opts.window_type = window
    options.mel_opts.num_bins = bands
    online = kaldi.OnlineFbank(options)
    online.accept_waveform(16000, samples)
    return np.array([online.get_frame(index) for index in range(online.num_frames_ready)])


@pytest.mark.parametrize(("bands", "window_ms", "window"), [(80, 25, "povey"), (26, 20, "hamming")])
def test_banks_equal_kaldis(bands, window_ms, window):
    samples = ADA.test() + np.random.default_rng(0).normal(0.1, 0.01, len(ADA.test()))
    ours = FilterBank(bands, 16 * window_ms, window)(samples).clip(min=KALDI_FLOOR)
    np.testing.assert_allclose(ours, kaldi_banks(samples, bands, window_ms, window), atol=0.01)


def test_cepstra_are_the_cosine_transform_and_ignore_the_level():
    banks = KALDI_BANKS(ADA.test())
    expected = dct(banks, norm="ortho")[:, 1:14]
    np.testing.assert_allclose(cepstra(banks + 5, 1, 13), expected, atol=1e-3)


@given(
    rate_hz=st.sampled_from([8000, 11025, 16000, 44100, 48000, 192000]),
    cuts=st.lists(st.floats(0, 1), max_size=12),
)
def test_any_chunking_gives_the_same_samples_to_the_bit(rate_hz, cuts):
    samples = np.random.default_rng(rate_hz).normal(0, 0.1, rate_hz // 2).astype(np.float32)

    def resampled(chunks):
        queue = SampleQueue(rate_hz, 400)
        for chunk in chunks:
            queue.push(chunk)
        queue.flush()
        return queue.take(queue.frames)

    whole = resampled([samples])
    chunks = np.split(samples, sorted(int(cut * len(samples)) for cut in cuts))
    np.testing.assert_array_equal(resampled(chunks), whole)
    np.testing.assert_allclose(
        whole, soxr.resample(samples, rate_hz, 16000)[: len(whole)], atol=1e-5
    )


def test_blocks_overlap_so_that_no_frame_is_lost():
    queue = SampleQueue(16000, KALDI_BANKS.window_samples)
    queue.push(ADA.test())
    blocks = [KALDI_BANKS(queue.take(frames)) for frames in (1, 7, 100, queue.frames - 108)]
    np.testing.assert_allclose(np.concatenate(blocks), KALDI_BANKS(ADA.test()), atol=1e-3)


@given(st.integers(0, 90), st.integers(1, 8))
def test_some_frames_alone_have_the_banks_that_they_have_among_all(first, count):
    samples, frames = np.random.default_rng(0).normal(size=16_000), slice(first, first + count)
    among_all = KALDI_BANKS(samples)[frames]
    assert KALDI_BANKS.within(samples, frames) == pytest.approx(among_all, abs=1e-3)
