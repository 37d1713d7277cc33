"""Every form of a picture gives the same answer, and bad ones a clear error."""

import io
import pickle

import numpy as np
import pytest
from PIL import Image
from scenes import encoded, scene

import inpic

SCENE = scene(1)
RGB = np.asarray(SCENE)
GREY = np.asarray(SCENE.convert("L"))


def turned_by_exif():
    exif = Image.Exif()
    exif[0x0112] = 6
    return Image.open(io.BytesIO(encoded(SCENE.transpose(Image.Transpose.ROTATE_90), exif=exif)))


FORMS = {
    "bytes": (encoded(SCENE), RGB),
    "bytearray": (bytearray(encoded(SCENE)), RGB),
    "memoryview": (memoryview(encoded(SCENE)), RGB),
    "image": (SCENE, RGB),
    "image with an orientation": (turned_by_exif(), RGB),
    "CMYK image": (SCENE.convert("CMYK"), RGB),
    "palette image": (SCENE.quantize(), np.asarray(SCENE.quantize().convert("RGB"))),
    "16-bit image": (Image.fromarray(GREY.astype(np.uint16) * 257), GREY),
    "grey image with alpha": (SCENE.convert("LA"), GREY),
    "column-major": (np.asfortranarray(RGB), RGB),
    "strided": (np.repeat(RGB, 2, 1)[:, ::2], RGB),
    "reversed channels": (RGB[..., ::-1].copy()[..., ::-1], RGB),
    "opaque alpha": (np.asarray(SCENE.convert("RGBA")), RGB),
    "grey with alpha": (np.asarray(SCENE.convert("LA")), GREY),
    "float": (RGB / 255, RGB),
    "16-bit, big-endian": ((RGB.astype(np.uint16) * 257).astype(">u2"), RGB),
    "int64": (RGB.astype(np.int64), RGB),
    "bool": (GREY > 127, np.uint8(255) * (GREY > 127)),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_has_the_pixels_of_the_file(form, tmp_path):
    given, pixels = FORMS[form]
    Image.fromarray(pixels).save(tmp_path / "file.png")
    assert inpic.distance(given, tmp_path / "file.png").distance < 1e-4
    assert inpic.distance(given, pixels[::-1]).distance > 0.01


@pytest.mark.parametrize(
    ("given", "kind", "words"),
    [
        (RGB.transpose(2, 0, 1), inpic.InvalidError, r"not \(3, 240, 320\)"),
        (RGB[:0], inpic.InvalidError, r"not \(0, 320, 3\)"),
        (RGB.ravel(), inpic.InvalidError, "height, width"),
        (RGB.astype(np.float32), inpic.InvalidError, "from 0 to 1, not"),
        (np.full((9, 9), np.nan), inpic.InvalidError, "nan"),
        (RGB.astype(int) - 300, inpic.InvalidError, "from 0 to 255"),
        (RGB.astype(complex), inpic.InvalidError, "complex"),
        (np.zeros((50, 50), np.uint8), inpic.TooLittleDetailError, "detail"),
        (b"plain text", inpic.NotMediaError, "<bytes>"),
        (encoded(SCENE)[:40], inpic.UndecodableError, "<bytes>"),
        ("no such file.png", FileNotFoundError, "no such file.png"),
        (7, TypeError, "not int"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_bad_picture_is_refused_with_its_cause(given, kind, words):
    with pytest.raises(kind, match=words):
        inpic.locate(given, RGB)


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"scan": "often"}, inpic.InvalidError, "auto, always or never"),
        ({"color": "red"}, inpic.InvalidError, "any or strict"),
        ({"k": -1}, inpic.InvalidError, "k cannot be -1"),
        ({"k": "3"}, TypeError, "k: "),
        ({"min_score": 2}, inpic.InvalidError, "from 0 to 1"),
        ({"region": (0, 0, 5)}, inpic.InvalidError, "not a region"),
        ({"region": (300, 0, 50, 50)}, inpic.InvalidError, "outside"),
        ({"limit": 3}, TypeError, "'limit': choose from"),
    ],
)
def test_a_bad_option_is_named(options, kind, words):
    with pytest.raises(kind, match=words):
        inpic.locate(RGB, RGB, **options)


def test_an_error_keeps_its_class_and_path_in_another_process(tmp_path):
    with pytest.raises(inpic.MissingFileError) as caught:
        inpic.distance(tmp_path / "gone.png", RGB)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), str(error)) == (inpic.MissingFileError, str(caught.value))
    assert error.path == str(tmp_path / "gone.png")


def test_each_fault_of_an_index_has_its_class(tmp_path, album):
    with pytest.raises(inpic.EmptyIndexError):
        inpic.Collection().find(RGB)
    with pytest.raises(inpic.IncompatibleIndexError):
        inpic.Collection(album)
    inpic.Collection(tmp_path).index(album / "m01.png")
    finder, segments = inpic.Collection(tmp_path).finder(), list(tmp_path.glob("*.seg"))
    for segment in segments:
        with segment.open("r+b") as file:
            file.write(b"x" * segment.stat().st_size)
    with pytest.raises(inpic.CorruptIndexError):
        finder.find(RGB)
    assert set(inpic.Collection(tmp_path).check()) == set(map(str, segments))
