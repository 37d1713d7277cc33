//! Checksums for the catalogue's pages, which SQLite does not have.
//!
//! This is SQLite's own file layer with four methods replaced. The last bytes of each page, which
//! SQLite is asked to leave free, hold a CRC-32 of the rest and of the page's place. The log needs
//! none, as its frames carry their own.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null;
use std::sync::Once;

use rusqlite::ffi::{self, sqlite3_file, sqlite3_io_methods, sqlite3_vfs};

use super::seam::{self, Step};

const NAME: &CStr = c"inpic";

/// Bytes at the end of each page.
pub(super) const CHECKSUM_BYTES: usize = 4;

/// SQLite's smallest page. Shorter reads are of the header, which is read again with its page.
const SMALLEST_PAGE: c_int = 512;

/// Lies behind the system layer's own state of an open file, which points to `methods`.
#[repr(C)]
struct Extension {
    methods: sqlite3_io_methods,
    system: sqlite3_io_methods,
    has_checksums: bool,
    /// Null for a temporary file.
    name: *const c_char,
}

#[repr(C)]
struct Layer {
    ours: sqlite3_vfs,
    system: *mut sqlite3_vfs,
}

/// The name of the layer, for opening a connection.
pub(super) fn layer() -> &'static CStr {
    static REGISTERED: Once = Once::new();
    // SAFETY: the default layer always exists and lives for ever, and so does the leaked copy.
    REGISTERED.call_once(|| unsafe {
        let system = ffi::sqlite3_vfs_find(null());
        let ours = sqlite3_vfs {
            szOsFile: (extension_offset(system) + size_of::<Extension>()) as c_int,
            zName: NAME.as_ptr(),
            xOpen: Some(open),
            ..*system
        };
        ffi::sqlite3_vfs_register(Box::into_raw(Box::new(Layer { ours, system })).cast(), 0);
    });
    NAME
}

fn checksum(page: &[u8], offset: i64) -> [u8; CHECKSUM_BYTES] {
    let mut hasher = crc32fast::Hasher::new_with_initial((offset >> 9) as u32);
    hasher.update(&page[..page.len() - CHECKSUM_BYTES]);
    hasher.finalize().to_le_bytes()
}

unsafe fn extension_offset(system: *mut sqlite3_vfs) -> usize {
    // SAFETY: the caller passes the default layer.
    (unsafe { (*system).szOsFile } as usize).next_multiple_of(align_of::<Extension>())
}

unsafe fn extension<'a>(file: *mut sqlite3_file) -> &'a Extension {
    // SAFETY: only `open` hands out our methods, and they are the first field of an extension.
    unsafe { &*(*file).pMethods.cast() }
}

unsafe extern "C" fn open(
    layer: *mut sqlite3_vfs,
    name: *const c_char,
    file: *mut sqlite3_file,
    flags: c_int,
    granted: *mut c_int,
) -> c_int {
    // SAFETY: `layer` is the one registered above, so `file` has room for an extension, is aligned
    // to 8 bytes, and stays in place until it is closed. So does `name`.
    unsafe {
        let system = (*layer.cast::<Layer>()).system;
        let code = (*system).xOpen.unwrap_unchecked()(system, name, file, flags, granted);
        if code == ffi::SQLITE_OK {
            let place = file.byte_add(extension_offset(system)).cast::<Extension>();
            let system = *(*file).pMethods;
            let methods = sqlite3_io_methods {
                xRead: Some(read),
                xWrite: Some(write),
                xSync: Some(sync),
                xDeviceCharacteristics: Some(abilities),
                ..system
            };
            let has_checksums = flags & ffi::SQLITE_OPEN_MAIN_DB != 0;
            place.write(Extension { methods, system, has_checksums, name });
            (*file).pMethods = place.cast();
        }
        code
    }
}

unsafe extern "C" fn read(
    file: *mut sqlite3_file,
    bytes: *mut c_void,
    len: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: every layer has `xRead`, which fills all `len` bytes even when the file ends early.
    unsafe {
        let Extension { system, has_checksums, .. } = extension(file);
        let code = system.xRead.unwrap_unchecked()(file, bytes, len, offset);
        let is_filled = matches!(code, ffi::SQLITE_OK | ffi::SQLITE_IOERR_SHORT_READ);
        if is_filled && *has_checksums && len >= SMALLEST_PAGE {
            let page = std::slice::from_raw_parts(bytes.cast(), len as usize);
            if code != ffi::SQLITE_OK || !page.ends_with(&checksum(page, offset)) {
                return ffi::SQLITE_CORRUPT;
            }
        }
        code
    }
}

unsafe extern "C" fn write(
    file: *mut sqlite3_file,
    bytes: *const c_void,
    len: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: every layer has `xWrite`, and SQLite passes `len` readable bytes.
    unsafe {
        let extension = extension(file);
        let write = extension.system.xWrite.unwrap_unchecked();
        if !extension.may(Step::Write) {
            return ffi::SQLITE_FULL;
        }
        if !extension.has_checksums || len < SMALLEST_PAGE {
            return write(file, bytes, len, offset);
        }
        let page = std::slice::from_raw_parts(bytes.cast(), len as usize);
        let sealed = [&page[..page.len() - CHECKSUM_BYTES], &checksum(page, offset)].concat();
        write(file, sealed.as_ptr().cast(), len, offset)
    }
}

unsafe extern "C" fn sync(file: *mut sqlite3_file, flags: c_int) -> c_int {
    // SAFETY: every layer has `xSync`.
    unsafe {
        let extension = extension(file);
        if !extension.may(Step::Sync) {
            return ffi::SQLITE_IOERR_FSYNC;
        }
        extension.system.xSync.unwrap_unchecked()(file, flags)
    }
}

/// Without this, SQLite reads long values as parts of pages, which cannot be checked.
unsafe extern "C" fn abilities(file: *mut sqlite3_file) -> c_int {
    // SAFETY: every layer has `xDeviceCharacteristics`.
    let all = unsafe { extension(file).system.xDeviceCharacteristics.unwrap_unchecked()(file) };
    all & !ffi::SQLITE_IOCAP_SUBPAGE_READ
}

impl Extension {
    fn may(&self, step: Step) -> bool {
        // SAFETY: SQLite keeps a file's name until it is closed.
        let name = (!self.name.is_null()).then(|| unsafe { CStr::from_ptr(self.name) });
        name.is_none_or(|name| seam::before(step, Path::new(&*name.to_string_lossy())).is_ok())
    }
}
