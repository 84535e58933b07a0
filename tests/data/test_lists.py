import pytest

from vcebench import InputError
from vcebench.data.lists import listed_rows

IDS = ["p1/img- (1)", "p1/2", "p2/2", "p2/v1.3", "p2/Zo\u00eb"]
FILES = [f"/data/images/{name}.png" for name in IDS]


def rows(tmp_path, text):
    (tmp_path / "list.txt").write_bytes(text.encode())
    return listed_rows(tmp_path / "list.txt", IDS, FILES)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("p2/2\nimg- (1)\nv1.3\n", [2, 0, 3]),
        ("\ufeffid\r\n\r\n# held out\r\n P2/2 \r\np2/2", [2]),
        ("img- (1).jpg\nv1.3.h5\nZoe\u0308.PNG", [0, 3, 4]),
        ("../images/p1/2.png\nC:\\old\\images\\p2\\2.png", [1, 2]),
        ("images/p1/img- (1).png masks/p1/ann- (1).png", [0]),
        ('image,mask\n"p1/2.png","m/2.png"\np2/2\t1', [1, 2]),
    ],
)
def test_lists_as_people_publish_them(tmp_path, text, expected):
    assert rows(tmp_path, text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p1/2\n2\n", "list.txt:2: '2' could be 'p1/2' or 'p2/2'"),
        ("p9/v1.3", "list.txt:1: 'p9/v1.3' matches no frame"),
        ("image_9.png\np1/2", "list.txt:1: 'image_9.png' matches no frame"),
        ("frame 9\np1/2", "list.txt:1: 'frame 9' matches no frame"),
        ("\n", "lists no frames"),
    ],
)
def test_a_line_must_fit_exactly_one_frame(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        rows(tmp_path, text)
