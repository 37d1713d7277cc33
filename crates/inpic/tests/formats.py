"""Write one small generated picture in the formats that Rust has no encoder for.

    pip install numpy pillow pillow-heif imagecodecs tifffile
    python crates/inpic/tests/formats.py

`tests/formats.rs` expects each file in `formats/` to show the `plain-` file of its first word.
"""

from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from PIL import Image, ImageCms

OUT = Path(__file__).with_suffix("")
# For some EXIF orientations, what makes the stored picture of the one that is shown.
STORED = {
    "turned": (6, Image.Transpose.ROTATE_90),
    "mirrored": (2, Image.Transpose.FLIP_LEFT_RIGHT),
    "transposed": (5, Image.Transpose.TRANSPOSE),
}


def write_color(picture: Image.Image) -> None:
    """Opaque pictures."""
    rgb, inks = np.asarray(picture), picture.convert("CMYK")
    picture.save(OUT / "color-progressive.jpg", quality=95, progressive=True)
    inks.save(OUT / "color-cmyk.jpg", quality=95)
    ycck = imagecodecs.jpeg8_encode(~np.asarray(inks), 95, colorspace="CMYK", outcolorspace="YCCK")
    (OUT / "color-ycck.jpg").write_bytes(ycck)
    picture.quantize().convert("RGB").save(OUT / "plain-palette.png")
    picture.quantize().save(OUT / "palette.png")
    picture.quantize().save(OUT / "palette.tif", compression="tiff_lzw")
    inks.save(OUT / "color-cmyk.tif", compression="tiff_adobe_deflate", tiffinfo={317: 2})
    lab = ImageCms.profileToProfile(
        picture, ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB"), outputMode="LAB"
    )
    assert lab is not None
    lab.save(OUT / "color-lab.tif", compression="tiff_adobe_deflate")
    tifffile.imwrite(OUT / "color-ycbcr-jpeg.tif", rgb, compression="jpeg")
    tifffile.imwrite(
        OUT / "color-bigtiff-planar-tiled.tif",
        np.moveaxis(rgb, 2, 0).astype(np.uint16) * 256,
        bigtiff=True,
        byteorder=">",
        photometric="rgb",
        planarconfig="separate",
        tile=(32, 32),
        compression="zlib",
        predictor=True,
    )
    (OUT / "color.jxl").write_bytes(imagecodecs.jpegxl_encode(rgb, distance=0.5))


def write_heif(picture: Image.Image) -> None:
    """HEIC and AVIF. Those that need ffmpeg have `avif` or `ffmpeg` in their names."""
    for name, (orientation, move) in STORED.items():
        exif = Image.Exif()
        exif[274] = orientation
        for suffix in ("heic", "avif"):
            picture.transpose(move).save(
                OUT / f"color-{name}.{suffix}", quality=85, exif=exif.tobytes()
            )
    picture.save(
        OUT / "color-limited-709.heic", quality=80, full_range_flag=0, matrix_coefficients=1
    )
    for chroma in (422, 444):
        picture.save(OUT / f"color-{chroma}-ffmpeg.heic", quality=80, chroma=chroma)
    large = picture.resize((150, 100))
    large.save(OUT / "plain-large.png")
    large.save(OUT / "large-tiled.heic", quality=70, tile_size=64)
    large.save(OUT / "large-tiled-ffmpeg.heic", quality=70, tile_size=64, chroma=422)
    picture.convert("L").save(OUT / "plain-gray.png")
    picture.convert("L").save(
        OUT / "gray-limited.avif", quality=90, subsampling="4:0:0", range="limited"
    )


def main() -> None:
    pillow_heif.register_heif_opener()
    y, x = np.mgrid[:32, :48]
    bands = [40 + 3 * x, 50 + 4 * y, 180 - x - 2 * y, 255 - 3 * x]
    alpha = Image.fromarray(np.dstack(bands).astype(np.uint8))
    ink = Image.fromarray((x * x // 40 + y // 5) % 3 > 0)
    for name, plain in {"color": alpha.convert("RGB"), "alpha": alpha, "ink": ink}.items():
        plain.save(OUT / f"plain-{name}.png")
    write_color(alpha.convert("RGB"))
    write_heif(alpha.convert("RGB"))
    alpha.save(OUT / "alpha.heic", quality=80)
    alpha.save(OUT / "alpha.avif", quality=90)
    (OUT / "alpha.jxl").write_bytes(imagecodecs.jpegxl_encode(np.asarray(alpha), lossless=True))
    premultiplied = np.asarray(alpha.convert("RGBa"))
    tifffile.imwrite(
        OUT / "alpha-premultiplied.tif",
        premultiplied,
        extrasamples=[1],
        compression="zlib",
        predictor=True,
    )
    for coding in ("group3", "group4"):
        ink.save(OUT / f"ink-{coding}.tif", compression=coding, tiffinfo={278: 10})
    ink.save(OUT / "ink-packbits.tif", compression="packbits")


if __name__ == "__main__":
    main()
