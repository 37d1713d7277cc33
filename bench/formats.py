"""Compare inpic's pixels with those of independent decoders, for every picture in a folder.

    cargo build --release --example decode
    pip install numpy pillow pillow-heif imagecodecs tifffile
    apt install libheif-examples libjxl-tools
    bench/formats.py FOLDER --page docs/formats.md

The references are libjpeg-turbo, libpng, libwebp, libtiff, libheif, libavif, libjxl and LittleCMS.
"""

import argparse
import io
import tempfile
from collections import defaultdict
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps

from common import INPIC, publish, run, table

FORMATS = {
    ".jpg": "JPEG",
    ".png": "PNG",
    ".gif": "GIF",
    ".webp": "WebP",
    ".bmp": "BMP",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".heic": "HEIC",
    ".heif": "HEIC",
    ".hif": "HEIC",
    ".avif": "AVIF",
    ".jxl": "JPEG XL",
}


def of_array(samples: NDArray[np.generic]) -> Image.Image:
    """Samples of any depth as 8 bits."""
    top = 1.0 if samples.dtype.kind == "f" else np.iinfo(samples.dtype.name).max
    scaled = np.clip(samples.astype(np.float64) / top, 0, 1) * 255
    return Image.fromarray(np.rint(scaled).astype(np.uint8).squeeze())


def of_tiff(path: Path) -> Image.Image:
    """A TIFF that Pillow cannot open: floats, Lab in 16 bits, or CMYK with alpha."""
    with tifffile.TiffFile(path) as file:
        samples, model = file.asarray(), file.pages.first.photometric
    size = (samples.shape[1], samples.shape[0])
    if model == tifffile.PHOTOMETRIC.CIELAB:
        return Image.frombytes("LAB", size, (samples >> 8).astype(np.uint8).tobytes()).convert(
            "RGB"
        )
    if model == tifffile.PHOTOMETRIC.SEPARATED:
        picture = Image.frombytes("CMYK", size, samples[..., :4].tobytes()).convert("RGB")
        picture.putalpha(Image.fromarray(samples[..., 4]))
        return picture
    return of_array(samples)


def of_libheif(path: Path) -> Image.Image:
    """An AVIF that Pillow refuses, or would not crop."""
    with tempfile.TemporaryDirectory() as folder:
        run("heif-convert", path, Path(folder, "0.png"), codes=[0])
        return reference(Path(folder, "0.png"), 0)


def of_jpeg_xl(path: Path) -> Image.Image:
    """The first frame, through floats, as djxl 0.7 garbles a PNG of 12 bits."""
    with tempfile.TemporaryDirectory() as folder:
        samples, profile = Path(folder, "0.npy"), Path(folder, "0.icc")
        run(
            "djxl",
            path,
            samples,
            "--color_space=RGB_D65_SRG_Rel_SRG",
            f"--icc_out={profile}",
            codes=[0],
        )
        frame, icc = np.load(samples)[0], profile.read_bytes()
    if icc[16:20] != b"CMYK":
        return in_srgb(of_array(frame), icc)
    inks = Image.frombytes("CMYK", frame.shape[1::-1], of_array(1 - frame[..., :4]).tobytes())
    return in_srgb(inks, icc)


def in_srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    if profile and profile[16:20] != b"GRAY" and picture.mode in ("RGB", "RGBA", "CMYK"):
        mode = "RGBA" if picture.mode == "RGBA" else "RGB"
        srgb = ImageCms.createProfile("sRGB")
        picture = (
            ImageCms.profileToProfile(picture, io.BytesIO(profile), srgb, outputMode=mode)
            or picture
        )
    return picture.convert("RGBA")


def reference(path: Path, page: int) -> Image.Image:
    """A page as it is displayed."""
    if path.suffix == ".jxl":
        return of_jpeg_xl(path)
    if path.suffix == ".avif" and b"clap" in path.read_bytes()[:4096]:
        return of_libheif(path)
    try:
        picture: Image.Image = Image.open(path)
    except OSError:
        if path.suffix == ".avif":
            return of_libheif(path)
        if path.suffix == ".bmp":
            # Alpha that is zero everywhere is unset, as in the BMPs that Pillow opens.
            samples = imagecodecs.imread(path)
            return of_array(samples if samples[..., 3:].any() else samples[..., :3])
        return of_tiff(path)
    if page:
        picture.seek(page)
    profile = picture.info.get("icc_profile")
    if picture.mode.startswith("I") or (picture.format == "PNG" and path.read_bytes()[24] == 16):
        picture = of_array(imagecodecs.imread(path, codec="png"))
    return in_srgb(ImageOps.exif_transpose(picture), profile)


def difference(ours: Image.Image, theirs: Image.Image) -> float:
    """The mean difference of samples out of 255, with colour weighed by alpha."""
    if ours.size != theirs.size:
        return np.inf
    a, b = (np.asarray(p.convert("RGBA").convert("RGBa"), np.int16) for p in (ours, theirs))
    errors = np.abs(a - b)
    return float(max(errors[..., :3].mean(), errors[..., 3].mean()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--page", type=Path, help="the page whose table to rewrite")
    args = parser.parse_args()
    pillow_heif.register_heif_opener()
    files = sorted(p for p in args.folder.rglob("*") if p.suffix.lower() in FORMATS)
    differences: dict[str, list[float]] = defaultdict(list)
    left_out: dict[str, list[str]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as out:
        outcomes = run(INPIC.parent / "examples/decode", out, *files).stdout.splitlines()
        for number, (path, outcome) in enumerate(zip(files, outcomes, strict=True)):
            name = FORMATS[path.suffix.lower()]
            if outcome != "ok":
                left_out[name].append(f"`{path.name}`, {outcome}")
                continue
            pages = sorted(Path(out).glob(f"{number}-*.png"), key=lambda p: (len(p.name), p))
            worst = max(difference(Image.open(p), reference(path, n)) for n, p in enumerate(pages))
            differences[name].append(worst)
            if worst > 1:
                print(f"{path}: {worst:.2f}")
    rows = [
        [
            name,
            len(found),
            f"{np.median(found):.2f}",
            f"{max(found):.2f}",
            "; ".join(left_out[name]),
        ]
        for name, found in sorted(differences.items())
    ]
    header = ["format", "files read", "median difference", "largest", "left out"]
    publish(args.page, "formats", table(header, rows))


if __name__ == "__main__":
    main()
