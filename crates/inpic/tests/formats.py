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
TURNED = Image.Exif()
TURNED[274] = 6


def write_color(picture: Image.Image) -> None:
    """Opaque pictures."""
    rgb, inks = np.asarray(picture), picture.convert("CMYK")
    stored = picture.transpose(Image.Transpose.ROTATE_90)
    picture.save(OUT / "color-progressive.jpg", quality=95, progressive=True)
    inks.save(OUT / "color-cmyk.jpg", quality=95)
    ycck = imagecodecs.jpeg8_encode(~np.asarray(inks), 95, colorspace="CMYK", outcolorspace="YCCK")
    (OUT / "color-ycck.jpg").write_bytes(ycck)
    picture.quantize().save(OUT / "color-palette.png")
    picture.quantize().save(OUT / "color-palette.tif", compression="tiff_lzw")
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
    stored.save(OUT / "color-turned.heic", quality=80, exif=TURNED.tobytes())
    stored.save(OUT / "color-turned.avif", quality=90, exif=TURNED.tobytes())
    (OUT / "color.jxl").write_bytes(imagecodecs.jpegxl_encode(rgb, distance=0.5))


def main() -> None:
    pillow_heif.register_heif_opener()
    y, x = np.mgrid[:32, :48]
    bands = [40 + 3 * x, 50 + 4 * y, 180 - x - 2 * y, 255 - 3 * x]
    alpha = Image.fromarray(np.dstack(bands).astype(np.uint8))
    ink = Image.fromarray((x * x // 40 + y // 5) % 3 > 0)
    for name, plain in {"color": alpha.convert("RGB"), "alpha": alpha, "ink": ink}.items():
        plain.save(OUT / f"plain-{name}.png")
    write_color(alpha.convert("RGB"))
    alpha.save(OUT / "alpha.heic", quality=80)
    alpha.save(OUT / "alpha.avif", quality=90)
    (OUT / "alpha.jxl").write_bytes(imagecodecs.jpegxl_encode(np.asarray(alpha), lossless=True))
    premultiplied = np.asarray(alpha.convert("RGBa"))
    tifffile.imwrite(
        OUT / "alpha-premultiplied.tif", premultiplied, extrasamples=[1], compression="zlib", predictor=True
    )
    for coding in ("group3", "group4"):
        ink.save(OUT / f"ink-{coding}.tif", compression=coding, tiffinfo={278: 10})
    ink.save(OUT / "ink-packbits.tif", compression="packbits")


if __name__ == "__main__":
    main()
