import pytest
from hypothesis import given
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
        (["a/1", "b/1"], ["1"], {}),
        (["a/1", "b/2"], ["b/1"], {}),
        (["a/1", "b/2"], ["2"], {"2": "b/2"}),
    ],
)
def test_a_doubtful_mask_stays_unpaired(images, masks, expected):
    assert pair_by_name(images, masks) == expected
