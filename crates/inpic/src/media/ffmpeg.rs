//! Runs the `ffmpeg` program on one local file.
//!
//! It is told which container the file is, so a playlist can never lead it to other files or to
//! the network. It is killed when it is dropped, when it hangs, and when this process dies.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::decode::Fault;
use super::{Format, Source};
use crate::{Error, Result};

/// How many seconds a read may wait while ffmpeg gives neither output nor a line of its log.
const PATIENCE: u32 = 120;

/// A running ffmpeg. Reading gives its standard output. Drop it on the thread that started it.
pub(crate) struct Ffmpeg<'a> {
    source: &'a Source,
    output: ChildStdout,
    shared: Arc<Shared>,
    log: Option<JoinHandle<String>>,
    /// Ends the watchdog when dropped.
    _alive: Sender<()>,
}

struct Shared {
    child: Mutex<Child>,
    waiting: AtomicBool,
    silent_seconds: AtomicU32,
}

fn demuxer(format: Format) -> Option<&'static str> {
    Some(match format {
        Format::Av1 => "obu",
        Format::Hevc => "hevc",
        Format::Mp4 => "mov",
        Format::Gif => "gif",
        Format::Wav => "wav",
        Format::Aiff => "aiff",
        Format::Caf => "caf",
        Format::Flac => "flac",
        Format::Mp3 => "mp3",
        Format::Aac => "aac",
        Format::Amr => "amr",
        Format::Ogg => "ogg",
        Format::Matroska => "matroska",
        Format::Avi => "avi",
        Format::Asf => "asf",
        Format::Flv => "flv",
        Format::MpegTs => "mpegts",
        Format::MpegPs => "mpeg",
        Format::Y4m => "yuv4mpegpipe",
        _ => return None,
    })
}

impl<'a> Ffmpeg<'a> {
    /// Runs `ffmpeg BEFORE -i SOURCE AFTER`, where `AFTER` must name the output, `pipe:1`. Only
    /// errors are logged unless the arguments set `-loglevel`; each line goes to `on_log`.
    pub fn start(
        source: &'a Source,
        before_input: &[&str],
        after_input: &[&str],
        on_log: impl FnMut(&str) + Send + 'static,
    ) -> Result<Self> {
        let unsupported = || Fault::Unsupported("not a recording".into()).about(source.name());
        let demuxer = demuxer(source.format()).ok_or_else(unsupported)?;
        let mut input = OsString::from("file:");
        input.push(source.as_file()?);
        let mut command = Command::new("ffmpeg");
        command.args(["-nostdin", "-hide_banner", "-nostats"]);
        if !before_input.iter().chain(after_input).any(|&flag| flag == "-loglevel" || flag == "-v")
        {
            command.args(["-loglevel", "error"]);
        }
        command
            .args(before_input)
            .args(["-protocol_whitelist", "file", "-f", demuxer, "-i"])
            .arg(input)
            .args(after_input);
        command.env_remove("FFREPORT").env("AV_LOG_FORCE_NOCOLOR", "1");
        tie_to_this_process(
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()),
        );
        let mut child = command.spawn().map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Error::NeedsFfmpeg { path: source.name().into() },
            kind => Error::io(source.name())(io::Error::new(
                kind,
                format!("ffmpeg cannot be started: {cause}"),
            )),
        })?;
        let (output, log) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let shared = Arc::new(Shared {
            child: child.into(),
            waiting: false.into(),
            silent_seconds: 0.into(),
        });
        let (alive, ended) = mpsc::channel();
        let (for_watch, for_log) = (shared.clone(), shared.clone());
        thread::spawn(move || {
            while ended.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                if for_watch.waiting.load(Relaxed)
                    && for_watch.silent_seconds.fetch_add(1, Relaxed) >= PATIENCE
                {
                    for_watch.kill();
                    break;
                }
            }
        });
        let log = Some(thread::spawn(move || for_log.relay(log, on_log)));
        Ok(Self { source, output, shared, log, _alive: alive })
    }

    /// Waits for the end, once the output has been read, and says why ffmpeg failed if it did.
    pub fn finish(mut self) -> Result<()> {
        let failed = Error::io(self.source.name());
        io::copy(&mut self, &mut io::sink()).map_err(&failed)?;
        let hung = self.shared.silent_seconds.load(Relaxed) > PATIENCE;
        self.shared.waiting.store(true, Relaxed);
        let last_line = self.log.take().and_then(|log| log.join().ok()).unwrap_or_default();
        let status = self.shared.child.lock().unwrap().wait().map_err(&failed)?;
        let fault = match status.code() {
            Some(0) => return Ok(()),
            _ if hung => Fault::damaged(format!("ffmpeg made no progress for {PATIENCE} s")),
            None => return Err(failed(io::Error::other(format!("ffmpeg ended with {status}")))),
            Some(_) if last_line.contains("ecoder") && last_line.contains("found") => {
                Fault::Unsupported(format!("ffmpeg: {last_line}"))
            }
            Some(_) => Fault::damaged(format!(
                "ffmpeg: {}",
                last_line.rsplit(": ").next().unwrap_or_default()
            )),
        };
        Err(fault.about(self.source.name()))
    }
}

impl Shared {
    /// Passes on each line of the log, and returns the last.
    fn relay(&self, log: impl Read, mut on_log: impl FnMut(&str)) -> String {
        let (mut log, mut line, mut last) = (BufReader::new(log), Vec::new(), String::new());
        while log.by_ref().take(1 << 16).read_until(b'\n', &mut line).is_ok_and(|len| len > 0) {
            self.silent_seconds.store(0, Relaxed);
            last = String::from_utf8_lossy(&line).trim_end().into();
            on_log(&last);
            line.clear();
        }
        last
    }

    fn kill(&self) {
        let mut child = self.child.lock().unwrap();
        // It may have ended already.
        let _ = child.kill().and_then(|()| child.wait());
    }
}

impl Read for Ffmpeg<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.source.check_cancelled().map_err(io::Error::other)?;
        self.shared.waiting.store(true, Relaxed);
        let read = self.output.read(buffer);
        self.shared.waiting.store(false, Relaxed);
        if matches!(read, Ok(1..)) {
            self.shared.silent_seconds.store(0, Relaxed);
        }
        read
    }
}

impl Drop for Ffmpeg<'_> {
    fn drop(&mut self) {
        self.shared.kill();
    }
}

/// Keeps Ctrl-C from reaching the child, whose failure would be blamed on the file. Where the
/// system cannot kill it with its parent, it ends at its next write to the closed pipe.
fn tie_to_this_process(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(target_os = "linux")]
    // SAFETY: prctl is async-signal-safe, and the closure touches no memory.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
}
