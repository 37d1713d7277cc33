//! The small copy of a picture's luma that candidates are checked on, at five bits a sample.
//!
//! Each block of 4 × 4 samples keeps its darkest tone, a step, and four bits a sample. That is
//! exact for blocks of little contrast, whose faint detail is all that tells two skies apart, and
//! it unpacks at the speed of memory.
//!
//! Layout: width and height (`u32` each) and the background's tone, then for each row of blocks
//! their darkest tones, their steps, and four rows of one `u16` a block.

use fearless_simd::dispatch;

use crate::{Plane, simd};

const HEADER: usize = 9;
const BLOCK_BYTES: usize = 10;

/// Luma, and what any transparency was laid over to get it.
pub(super) struct Preview {
    pub luma: Plane,
    pub background: u8,
}

impl Preview {
    pub fn encode(&self) -> Vec<u8> {
        let (width, height) = (self.luma.width(), self.luma.height());
        let across = width.div_ceil(4);
        let mut bytes = [(width as u32).to_le_bytes(), (height as u32).to_le_bytes()].concat();
        bytes.push(self.background);
        bytes.resize(HEADER + across * height.div_ceil(4) * BLOCK_BYTES, 0);
        let mut rows = [(); 4].map(|()| vec![0; 4 * across]);
        for (strip, out) in bytes[HEADER..].chunks_exact_mut(across * BLOCK_BYTES).enumerate() {
            for (i, padded) in rows.iter_mut().enumerate() {
                let row = self.luma.row((4 * strip + i).min(height - 1));
                padded[..width].copy_from_slice(row);
                padded[width..].fill(row[width - 1]);
            }
            dispatch!(simd::level(), _ => encode_strip(&rows, out));
        }
        bytes
    }

    /// `None` if the bytes are no preview.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (&[a, b, c, d, e, f, g, h, background], blocks) =
            bytes.split_first_chunk::<HEADER>()?;
        let [width, height] =
            [[a, b, c, d], [e, f, g, h]].map(|side| u32::from_le_bytes(side) as usize);
        let across = width.div_ceil(4);
        if blocks.is_empty()
            || across.checked_mul(height.div_ceil(4))?.checked_mul(BLOCK_BYTES)? != blocks.len()
        {
            return None;
        }
        let mut luma = vec![0; width * height + 4];
        dispatch!(simd::level(), _ => for y in 0..height {
            let strip = &blocks[y / 4 * across * BLOCK_BYTES..][..across * BLOCK_BYTES];
            decode_row(strip, y % 4, luma[y * width..][..4 * across].as_chunks_mut().0);
        });
        luma.truncate(width * height);
        Some(Self { luma: Plane::from_vec(width, height, luma), background })
    }
}

#[inline(always)]
fn encode_strip(rows: &[Vec<u8>; 4], out: &mut [u8]) {
    let across = out.len() / BLOCK_BYTES;
    for x in 0..across {
        let block: [u8; 16] = bytemuck::cast([0, 1, 2, 3].map(|i| rows[i].as_chunks::<4>().0[x]));
        let (low, high) =
            (block.into_iter().fold(255, u8::min), block.into_iter().fold(0, u8::max));
        let step = (high - low).div_ceil(15).max(1);
        // No level may pass 255, or it would carry into its neighbour when unpacked.
        let low = low.min(255 - 15 * step);
        let inverse = 65536u32.div_ceil(step.into());
        let levels = block
            .map(|tone| (((u32::from(tone - low) + u32::from(step / 2)) * inverse) >> 16) as u8);
        (out[x], out[across + x]) = (low, step);
        for (i, &[a, b, c, d]) in levels.as_chunks::<4>().0.iter().enumerate() {
            out[2 * (across * (1 + i) + x)..][..2].copy_from_slice(&[a | c << 4, b | d << 4]);
        }
    }
}

#[inline(always)]
fn decode_row(strip: &[u8], row: usize, out: &mut [[u8; 4]]) {
    let across = out.len();
    let scales = strip[..across].iter().zip(&strip[across..]);
    for ((out, &levels), (&low, &step)) in
        out.iter_mut().zip(strip[2 * across * (1 + row)..].as_chunks::<2>().0).zip(scales)
    {
        let levels = u32::from(u16::from_le_bytes(levels));
        let spread = (levels | levels << 12) & 0x0f0f_0f0f;
        *out = spread
            .wrapping_mul(step.into())
            .wrapping_add(u32::from(low) * 0x0101_0101)
            .to_le_bytes();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tones_come_back_within_half_a_step() {
        let mut rng = fastrand::Rng::with_seed(11);
        for _ in 0..300 {
            let range = rng.u8(..) >> rng.u8(..5);
            let low = rng.u8(..=255 - range);
            let luma =
                Plane::from_fn(rng.usize(1..90), rng.usize(1..10), |_, _| low + rng.u8(..=range));
            let bytes = Preview { luma: luma.clone(), background: 7 }.encode();
            let back = Preview::decode(&bytes).unwrap();
            assert_eq!(
                (back.luma.width(), back.luma.height(), back.background),
                (luma.width(), luma.height(), 7)
            );
            assert!(
                back.luma
                    .data()
                    .iter()
                    .zip(luma.data())
                    .all(|(a, &b)| a.abs_diff(b) <= range.div_ceil(15) / 2)
            );
            assert!(Preview::decode(&bytes[..bytes.len() - 1]).is_none());
        }
    }
}
