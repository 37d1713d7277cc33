"""The k-tree and Δ on the caller's arrays, against plain NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import inpic
from inpic.ktree import Forest, Match
from inpic.vectors import VectorIndex, nodes


@pytest.mark.parametrize(
    ("shape", "part"), [((500,), (20,)), ((40, 50), (7, 9)), ((12,) * 3, (4,) * 3)]
)
def test_the_finest_level_counts_the_samples_that_differ(shape, part):
    random = np.random.default_rng(1)
    arrays, query = random.choice([-5, 255, 1000], (3, *shape)), random.choice([-5, 255, 7], part)
    axes = tuple(range(-len(part), 0))
    differing = [(sliding_window_view(array, part) != query).mean(axes) for array in arrays]
    matches = Forest(list(arrays)).search(query, level=5)
    assert sorted(match.item for match in matches) == [0, 1, 2]
    for match in matches:
        assert match.distance == pytest.approx(differing[match.item].min())
        assert match.distance == pytest.approx(differing[match.item][match.origin])


def test_floats_are_found_through_noise_and_gaps():
    random = np.random.default_rng(2)
    volume = random.normal(size=(20, 24, 28))
    query = volume[3:11, 9:17, 14:22] + random.normal(0, 0.02, (8, 8, 8))
    query[:2] = np.nan
    (match,) = Forest(volume).search(query)
    assert match.origin == (3, 9, 14) and 0 < match.distance < 0.2


def test_a_sparse_series_keeps_its_rare_values_apart():
    series = np.zeros(4000)
    series[[100, 1100, 2100, 3100]] = [-1, 1, 2, 3]
    for start in (90, 1090, 2090, 3090):
        assert Forest(series).search(series[start:][:32], level=5) == [Match(0, (start,), 0)]


def test_text_masks_and_channels():
    forest = Forest(np.array(list("GATTACAGGT")))
    assert forest.search(list("ACA"), level=2) == [Match(0, (4,), 0)]
    masked = np.ma.array(list("AXT"), mask=[0, 1, 0])
    assert forest.search(masked, level=2) == [Match(0, (1,), 0)]
    colours = np.random.default_rng(3).integers(0, 256, (40, 40, 3), np.uint8)
    assert Forest(colours, channels=True).search(colours[5:21, 8:24]) == [Match(0, (5, 8), 0)]


@pytest.mark.parametrize(
    "call",
    [
        lambda: Forest([]),
        lambda: Forest([1, 2, 3]),
        lambda: Forest(np.ones((2,) * 4)),
        lambda: Forest([np.ones(4), np.ones((4, 4))]),
        lambda: Forest(np.full(4, np.nan)),
        lambda: Forest(np.ones(4), bins=255),
        lambda: Forest(np.ones(4)).search(np.ones((2, 2))),
        lambda: Forest(np.ones(4)).search(["a"]),
        lambda: VectorIndex(np.ones((3, 5, 2))),
        lambda: VectorIndex(np.full((3, 21, 2), 2)),
        lambda: VectorIndex(np.ones((3, 21, 2))).search(np.ones((2, 21))),
        lambda: VectorIndex(np.ones((3, 21, 2))).search(np.full((21, 2), np.nan)),
    ],
)
def test_arrays_that_make_no_sense_are_refused(call):
    with pytest.raises(inpic.InvalidError):
        call()


def test_delta_is_the_weighted_mean_of_the_nodes_distances():
    vectors = np.random.default_rng(4).uniform(-1, 1, (60, 21, 5))
    areas = np.array([node.width * node.height for node in nodes()])
    deltas = np.linalg.norm(vectors - vectors[0], axis=2) / (2 * np.sqrt(5))
    expected = deltas @ areas / areas.sum()
    matches = VectorIndex(vectors).search(vectors[0], k=10)
    assert [match.item for match in matches] == list(expected.argsort()[:10])
    assert [match.distance for match in matches] == pytest.approx(np.sort(expected)[:10], abs=1e-3)


def test_a_pattern_moves_and_a_query_is_found_in_a_node():
    vectors = np.random.default_rng(5).uniform(-1, 1, (30, 5, 8))
    index, query = VectorIndex(vectors, depth=1), np.zeros((5, 8))
    query[:2] = vectors[17, 4]
    moved = index.search(query, pattern={"00": 1}, translate=True)[0]
    inside = index.search(query, within=True)[0]
    assert (moved.item, moved.node) == (inside.item, inside.node) == (17, "03")
