//! Reading a track of a file that may be absent, damaged or endless.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::media::{Ffmpeg, Source};
use crate::{Error, Result};

/// The most of one recording that is read.
const MAX_HOURS: f64 = 100.0;

/// Ends a stream that has given `seconds`, if that is too much or the user has asked to stop.
pub(crate) fn check_length(source: &Source, seconds: f64) -> Result<()> {
    if seconds > MAX_HOURS * 3600.0 {
        let reason = format!("a recording may last at most {MAX_HOURS} hours");
        return Err(Error::TooLarge { path: source.name().into(), reason });
    }
    source.check_cancelled()
}

/// Makes a fault of the stream a warning, if `seconds` of it could be read.
pub(crate) fn keep_what_was_read(source: &Source, seconds: f64, outcome: Result<()>) -> Result<()> {
    // An interrupted read of ffmpeg's output looks like any other failed one.
    source.check_cancelled()?;
    match outcome {
        Err(Error::Undecodable { reason, .. } | Error::TooLarge { reason, .. })
            if seconds > 0.0 =>
        {
            source.warn(format!("{reason}; {seconds:.1} s could be read"));
            Ok(())
        }
        outcome => outcome,
    }
}

/// One track as ffmpeg decodes it. A track that the file lacks is empty.
pub(crate) struct TrackPipe<'a> {
    ffmpeg: Ffmpeg<'a>,
    is_absent: Arc<AtomicBool>,
}

impl<'a> TrackPipe<'a> {
    /// `track` is a stream specifier such as `a:0`. `on_log` gets each line that ffmpeg logs.
    pub fn start(
        source: &'a Source,
        track: &str,
        before_input: &[&str],
        after_input: &[&str],
        mut on_log: impl FnMut(&str) + Send + 'static,
    ) -> Result<Self> {
        let (map, is_absent) = (format!("0:{track}"), Arc::new(AtomicBool::new(false)));
        let (absence, flag) = (format!("Stream map '{map}' matches no streams"), is_absent.clone());
        let after_input = [&["-map", &map], after_input].concat();
        let ffmpeg = Ffmpeg::start(source, before_input, &after_input, move |line: &str| {
            flag.fetch_or(line.contains(&absence), Relaxed);
            on_log(line);
        })?;
        Ok(Self { ffmpeg, is_absent })
    }

    /// Waits for ffmpeg, once all is read.
    pub fn finish(self) -> Result<()> {
        let outcome = self.ffmpeg.finish();
        if self.is_absent.load(Relaxed) { Ok(()) } else { outcome }
    }
}

impl Read for TrackPipe<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.ffmpeg.read(buffer)
    }
}
