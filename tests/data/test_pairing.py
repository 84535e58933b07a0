import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vcebench import pair_by_name


@given(
    st.sets(st.integers(0, 300), min_size=1),
    st.sets(st.integers(0, 300)),
    st.sampled_from(
        [
            ("{}", "{}"),
            ("f{}", "F{}_mask"),
            ("img- ({})", "ann- ({})"),
            ("c_{}_0000", "c_{}"),
            ("{}", "gt_{}"),
        ]
    ),
)
def test_each_mask_finds_its_own_image(labelled, unlabelled, patterns):
    image, mask = patterns
    images = [image.format(n) for n in labelled | unlabelled]
    expected = {mask.format(n): image.format(n) for n in labelled}
    assert pair_by_name(images, list(expected)) == expected


@pytest.mark.parametrize(
    ("images", "masks", "expected"),
    [
        (["1", "2"], ["11", "12"], {}),
        (["video1_a", "video1_b"], ["video2_a", "video2_b"], {}),
        (["cat_1", "dog_1"], ["cat_1", "bird_1"], {"cat_1": "cat_1"}),
        (["ida_1", "ida_2"], ["ole_1", "ole_2"], {}),
        (["1_left", "2_left"], ["1_right", "2_right"], {}),
        (["ida", "ole"], ["ida_2", "ole_2"], {}),
        (["1", "2", "ole_9"], ["ole_1", "ole_2"], {}),
        (["1", "2"], ["1", "1_mask"], {"1": "1"}),
        (["a", "b"], ["a_mask", "a_mask_1"], {"a_mask": "a", "a_mask_1": "a"}),
        (["1", "2"], ["1_unet", "2_unet"], {"1_unet": "1", "2_unet": "2"}),
        (["Zo\u00eb/1"], ["Zoe\u0308/1"], {"Zoe\u0308/1": "Zo\u00eb/1"}),
        (["a/1", "b/1"], ["1"], {}),
        (["a/1", "b/2"], ["b/1"], {}),
        (["a/1", "b/2"], ["2"], {"2": "b/2"}),
    ],
)
def test_a_doubtful_mask_stays_unpaired(images, masks, expected):
    assert pair_by_name(images, masks) == expected


FRAMES = st.sets(
    st.tuples(st.sampled_from(["ida", "ole", "p1", "p2"]), st.integers(0, 4)), min_size=1
)


@given(
    FRAMES,
    FRAMES,
    st.sampled_from(["{}_{}", "img_{}-{}", "{1}_{0}", "{}/{}"]),
    st.sampled_from(["{}", "{}_mask", "{}.GT"]),
)
@settings(max_examples=300)
def test_no_renaming_pairs_a_frame_with_anothers_mask(shown, drawn, pattern, ending):
    images = {pattern.format(*frame): frame for frame in shown}
    masks = {ending.format(pattern.format(*frame)): frame for frame in drawn}
    assert all(masks[m] == images[i] for m, i in pair_by_name(images, masks).items())
