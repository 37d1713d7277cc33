//! One file, or bytes, or pixels, to index or to search for.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use tempfile::NamedTempFile;

use super::decode::{self, Decoded, Fault};
use super::sniff::sniff;
use super::{Budget, Format, Kind, MAX_PICTURE_BYTES, MAX_PIPED_BYTES, Share};
use crate::{Error, Picture, Result};

/// How much of a picture's colour is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tones {
    /// The decoder may leave colour out where that is faster. Alpha is always kept.
    Luma,
    /// All of it.
    Color,
}

/// A picture, sound or video, known by its content and decoded when first needed, once.
pub struct Source {
    name: PathBuf,
    format: Format,
    kind: Kind,
    origin: Origin,
    color: OnceLock<Result<Decoded, Fault>>,
    luma: OnceLock<Result<Decoded, Fault>>,
    warning: OnceLock<String>,
    stop: Option<Arc<AtomicBool>>,
}

enum Origin {
    File { len: u64, whole: OnceLock<Result<Vec<u8>, Fault>> },
    Bytes { bytes: Shared, copy: OnceLock<Result<NamedTempFile, Fault>> },
}

impl Origin {
    fn of(bytes: Vec<u8>) -> Self {
        Self::Bytes { bytes: Shared(bytes.into()), copy: OnceLock::new() }
    }
}

#[derive(Clone)]
struct Shared(Arc<Vec<u8>>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Source {
    /// Reads enough of a file to know what it is.
    pub fn open(path: &Path) -> Result<Self> {
        let sniffed = || {
            let (file, len) = open_regular(path)?;
            Ok((sniff(&mut BufReader::new(file))?, len))
        };
        let (identity, len) = sniffed().map_err(|fault: Fault| fault.about(path))?;
        Ok(Self::new(path.into(), identity, Origin::File { len, whole: OnceLock::new() }))
    }

    /// The bytes of a file. `name` is what messages call it.
    pub fn from_bytes(name: impl Into<PathBuf>, bytes: Vec<u8>) -> Result<Self> {
        let name = name.into();
        let identity = sniff(&mut Cursor::new(&bytes)).map_err(|fault| fault.about(&name))?;
        Ok(Self::new(name, identity, Origin::of(bytes)))
    }

    /// Coded pictures that are in no container.
    pub(super) fn bare(coding: Format, stream: Vec<u8>) -> Self {
        Self::new(format!("{coding:?}").into(), (coding, Kind::Video), Origin::of(stream))
    }

    /// All that a pipe gives, up to [`MAX_PIPED_BYTES`].
    pub fn from_reader(name: impl Into<PathBuf>, pipe: impl Read) -> Result<Self> {
        let (name, mut bytes) = (name.into(), Vec::new());
        pipe.take(MAX_PIPED_BYTES + 1).read_to_end(&mut bytes).map_err(Error::io(&name))?;
        if bytes.len() as u64 > MAX_PIPED_BYTES {
            let reason = format!(
                "more than {} GiB through a pipe; name the file instead",
                MAX_PIPED_BYTES >> 30
            );
            return Err(Error::TooLarge { path: name, reason });
        }
        Self::from_bytes(name, bytes)
    }

    /// Pixels that are already decoded.
    pub fn from_picture(name: impl Into<PathBuf>, picture: Picture) -> Self {
        let origin = Origin::of(Vec::new());
        let color = Ok(Decoded { pages: vec![picture], cut_short: false }).into();
        Self { color, ..Self::new(name.into(), (Format::Pixels, Kind::Picture), origin) }
    }

    fn new(name: PathBuf, (format, kind): (Format, Kind), origin: Origin) -> Self {
        Self {
            name,
            format,
            kind,
            origin,
            color: OnceLock::new(),
            luma: OnceLock::new(),
            warning: OnceLock::new(),
            stop: None,
        }
    }

    /// The path or name that it was made with.
    pub fn name(&self) -> &Path {
        &self.name
    }

    /// Its medium.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Its container.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Its file, if it was opened from one.
    pub fn path(&self) -> Option<&Path> {
        matches!(self.origin, Origin::File { .. }).then_some(&self.name)
    }

    /// A file with its bytes, for another program to read: its own, or else a temporary copy that
    /// lasts as long as the source.
    pub fn as_file(&self) -> Result<&Path> {
        let Origin::Bytes { bytes, copy } = &self.origin else { return Ok(&self.name) };
        let copy = copy.get_or_init(|| {
            let mut file = NamedTempFile::new()?;
            file.write_all(bytes.as_ref())?;
            Ok(file)
        });
        Ok(self.named(copy)?.path())
    }

    /// Its size in bytes.
    pub fn byte_len(&self) -> u64 {
        match &self.origin {
            Origin::File { len, .. } => *len,
            Origin::Bytes { bytes, .. } => bytes.0.len() as u64,
        }
    }

    /// Its bytes from the start, unbuffered, for streaming a recording.
    pub fn reader(&self) -> Result<Reader> {
        let stream: Box<dyn Stream> = match &self.origin {
            Origin::File { .. } => {
                Box::new(open_regular(&self.name).map_err(|f| f.about(&self.name))?.0)
            }
            Origin::Bytes { bytes, .. } => Box::new(Cursor::new(bytes.clone())),
        };
        Ok(Reader(stream))
    }

    /// Its pages, or the first frame of an animation. There is at least one.
    pub fn pictures(&self, tones: Tones) -> Result<&[Picture]> {
        if self.kind != Kind::Picture && !matches!(self.format, Format::Gif | Format::WebP) {
            return Err(Fault::Unsupported("a recording, where a picture is needed".into())
                .about(&self.name));
        }
        // A JPEG's luma is never derived from its colours, so that it does not depend on which
        // was asked for first.
        let (cell, tones) = match (self.format, tones) {
            (Format::Jpeg, Tones::Luma) => (&self.luma, tones),
            _ => (&self.color, Tones::Color),
        };
        let decoded = cell.get_or_init(|| decode::decode(self.whole()?, self.format, tones));
        Ok(&self.named(decoded)?.pages)
    }

    /// Its first page.
    pub fn picture(&self, tones: Tones) -> Result<&Picture> {
        Ok(&self.pictures(tones)?[0])
    }

    /// Why only a part of it could be read, if decoding has found that.
    pub fn warning(&self) -> Option<&str> {
        let cut_short = [&self.color, &self.luma]
            .iter()
            .any(|cell| matches!(cell.get(), Some(Ok(found)) if found.cut_short));
        self.warning.get().map(String::as_str).or(cut_short
            .then_some("the file is cut short or damaged; the part that can be read is used"))
    }

    /// Notes that only a part of it could be read, as in "damaged after 12 s". The first note stays.
    pub(crate) fn warn(&self, reason: String) {
        self.warning.get_or_init(|| reason);
    }

    /// Waits until there is room to read and decode it. All threads share one budget, so huge
    /// pictures take turns. Keep the result as long as the source. Meanwhile ask for no other, and
    /// hand no work to rayon.
    pub(crate) fn reserve_memory(&self, tones: Tones) -> Option<[Share<'static>; 2]> {
        static FILES: Budget = Budget::new(192 << 20);
        static PIXELS: Budget = Budget::new(512 << 20);
        (self.kind == Kind::Picture).then(|| {
            let file = FILES.take(self.byte_len());
            let pixels =
                self.whole().and_then(|bytes| decode::memory_needed(bytes, self.format, tones));
            [file, PIXELS.take(pixels.unwrap_or(0))]
        })
    }

    /// BLAKE3 of its bytes. A picture is hashed and decoded from one reading.
    pub(crate) fn hash(&self) -> Result<[u8; 32]> {
        if self.kind == Kind::Picture {
            return Ok(blake3::hash(self.whole().map_err(|fault| fault.about(&self.name))?).into());
        }
        let (mut hasher, mut reader) = (blake3::Hasher::new(), self.reader()?);
        loop {
            self.check_cancelled()?;
            let before = hasher.count();
            hasher.update_reader(reader.by_ref().take(16 << 20)).map_err(Error::io(&self.name))?;
            if hasher.count() == before {
                return Ok(hasher.finalize().into());
            }
        }
    }

    /// Makes [`Self::check_cancelled`] fail once `stop` is set.
    pub(crate) fn cancellable(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop: Some(stop), ..self }
    }

    /// For work on a long recording to call now and then, so that Ctrl-C need not wait for its end.
    pub(crate) fn check_cancelled(&self) -> Result<()> {
        match &self.stop {
            Some(stop) if stop.load(Ordering::Relaxed) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }

    fn whole(&self) -> Result<&[u8], Fault> {
        let (len, whole) = match &self.origin {
            Origin::Bytes { bytes, .. } => return Ok(bytes.as_ref()),
            Origin::File { len, whole } => (*len, whole),
        };
        let read = || {
            if len > MAX_PICTURE_BYTES {
                return Err(Fault::TooLarge(format!(
                    "a picture file may have at most {} GiB",
                    MAX_PICTURE_BYTES >> 30
                )));
            }
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(len as usize).map_err(io::Error::from)?;
            open_regular(&self.name)?.0.take(len).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        whole.get_or_init(read).as_deref().map_err(Fault::clone)
    }

    fn named<'a, T>(&self, outcome: &'a Result<T, Fault>) -> Result<&'a T> {
        outcome.as_ref().map_err(|fault| fault.clone().about(&self.name))
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "Source({:?}, {:?})", self.name, self.format)
    }
}

/// Opens a file and gives its length. A FIFO is refused without waiting for its writer.
fn open_regular(path: &Path) -> Result<(File, u64), Fault> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(Fault::NotMedia(if metadata.is_dir() {
            "a folder, not a file"
        } else {
            "not a regular file"
        }));
    }
    Ok((File::open(path)?, metadata.len()))
}

trait Stream: Read + Seek + Send + Sync {}

impl<T: Read + Seek + Send + Sync> Stream for T {}

/// The bytes of a [`Source`], with a position of their own.
pub struct Reader(Box<dyn Stream>);

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Seek for Reader {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.0.seek(position)
    }
}
