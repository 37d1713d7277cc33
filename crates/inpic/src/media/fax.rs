//! The fax codings of TIFF, which the `tiff` crate reads only in part, and in one bit order.

use fax::Color;
use fax::decoder::{decode_g3, decode_g4, pels};

use super::decode::{Fault, zeroed};
use super::ifd::{Directory, tag};

const GROUP_3: u64 = 3;
const GROUP_4: u64 = 4;

/// The decoder wants one after the last row too, where TIFF leaves it out.
const END_OF_LINE: [u8; 4] = [0, 1, 0xff, 0xff];

/// A page's samples, as 0 or 255, if it is in strips of a fax coding.
pub(super) fn decode(
    page: &Directory,
    width: u32,
    height: u32,
    cut_short: &mut bool,
) -> Option<Result<Vec<u8>, Fault>> {
    let coding = page.number(tag::COMPRESSION).filter(|code| [GROUP_3, GROUP_4].contains(code))?;
    let width = page.number(tag::STRIP_OFFSETS).and(u16::try_from(width).ok())?;
    if coding == GROUP_3 && page.number(tag::FAX_OPTIONS).unwrap_or(0) & 1 == 1 {
        return Some(Err(Fault::Unsupported("TIFF in two-dimensional Group 3 fax coding".into())));
    }
    let is_reversed = page.number(tag::FILL_ORDER) == Some(2);
    let strip_rows = page.number(tag::ROWS_PER_STRIP).unwrap_or(u64::MAX).clamp(1, height.into());
    let row_len = usize::from(width);
    Some(zeroed(row_len * height as usize).and_then(|mut samples| {
        let mut rows_read = 0;
        let places = page.numbers(tag::STRIP_OFFSETS).zip(page.numbers(tag::STRIP_BYTES));
        for (strip, (start, len)) in samples.chunks_mut(strip_rows as usize * row_len).zip(places) {
            let coded =
                page.file.get(start as usize..).unwrap_or_default().iter().take(len as usize);
            let coded = coded.map(|&byte| if is_reversed { byte.reverse_bits() } else { byte });
            let mut rows = strip.chunks_exact_mut(row_len);
            let count = u16::try_from(rows.len()).ok();
            let draw = |changes: &[u16]| {
                let Some(row) = rows.next() else { return };
                for (sample, color) in row.iter_mut().zip(pels(changes, width)) {
                    *sample = if color == Color::Black { u8::MAX } else { 0 };
                }
                rows_read += 1;
            };
            // Whether a strip is whole shows in the number of its rows.
            let _ = match coding {
                GROUP_3 => decode_g3(coded.chain(END_OF_LINE), draw),
                _ => decode_g4(coded, width, count, draw),
            };
        }
        *cut_short |= rows_read < height;
        if rows_read == 0 { Err(Fault::damaged("its fax coding is broken")) } else { Ok(samples) }
    }))
}
