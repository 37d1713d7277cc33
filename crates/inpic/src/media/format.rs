//! The formats that are recognised.

use serde::Serialize;

/// The medium of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// One or more still pages.
    Picture,
    /// Sound alone, with or without cover art.
    Sound,
    /// Moving pictures, with or without sound. Animated GIF and WebP count.
    Video,
}

impl Kind {
    /// Every kind, in the order of their numbers in an index.
    pub const ALL: [Self; 3] = [Self::Picture, Self::Sound, Self::Video];
}

/// The container of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Format {
    Jpeg,
    Png,
    Gif,
    WebP,
    Bmp,
    /// TIFF, and the camera RAW formats that are built on it.
    Tiff,
    Heic,
    Avif,
    JpegXl,
    /// A camera RAW file that is not a valid TIFF: CR3, RAF, ORF or RW2.
    Raw,
    /// WAV and RF64.
    Wav,
    Aiff,
    Caf,
    Flac,
    /// MPEG audio of layer II or III.
    Mp3,
    /// AAC in ADTS frames.
    Aac,
    Amr,
    Ogg,
    /// MP4, M4A, QuickTime and 3GP.
    Mp4,
    /// Matroska and WebM.
    Matroska,
    Avi,
    /// WMV and WMA.
    Asf,
    Flv,
    /// An MPEG transport stream, AVCHD included.
    MpegTs,
    /// An MPEG program stream, as on a DVD.
    MpegPs,
    Y4m,
    /// A bare stream of AV1, as it is taken out of an AVIF file.
    Av1,
    /// A bare stream of HEVC, as it is taken out of a HEIC file.
    Hevc,
    /// No file: pixels that the caller supplied.
    Pixels,
}

/// Whether a file's name promises media, so that the user should hear if it holds none.
pub(crate) fn has_media_name(path: &std::path::Path) -> bool {
    const EXTENSIONS: &str = "jpg jpeg jpe jfif png gif webp bmp tif tiff heic heif hif avif jxl \
        dng cr2 cr3 nef nrw arw orf rw2 raf pef srw wav aif aiff caf flac mp3 aac m4a ogg oga opus \
        wma mp4 m4v mov 3gp mkv webm avi wmv flv m2ts mpg mpeg ogv";
    // macOS keeps the attributes of `a.jpg` in `._a.jpg` on foreign disks.
    let companion = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"));
    let known = |extension: &std::ffi::OsStr| {
        EXTENSIONS.split(' ').any(|known| extension.eq_ignore_ascii_case(known))
    };
    !companion && path.extension().is_some_and(known)
}
