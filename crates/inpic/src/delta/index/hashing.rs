//! Extendible hashing on three values of the root (Lin, Özsu, Oria and Ng, 2001): red, green and
//! blue where the root is a mean colour, and otherwise the three that vary the most.
//!
//! A key's leading bits address a directory, whose slots share buckets. A full bucket splits on
//! the next bit of its widest axis, which doubles the directory along that axis if need be.

use super::boxes::{BUCKET, Group};
use super::keys::Keys;

/// The most bits of a value that the directory uses. Buckets that have used them all overflow.
const MAX_BITS: u32 = 6;

#[derive(Default)]
struct Bucket {
    /// How many leading bits of each axis its pictures share.
    bits: [u32; 3],
    pictures: Vec<u32>,
}

struct Table<'a> {
    keys: &'a Keys,
    axes: Vec<usize>,
    bits: [u32; 3],
    directory: Vec<usize>,
    buckets: Vec<Bucket>,
}

pub(super) fn group(keys: &Keys, pictures: Vec<u32>) -> Group {
    let axes = keys.widest_axes(&pictures).into_iter().take(3).collect();
    let mut table =
        Table { keys, axes, bits: [0; 3], directory: vec![0], buckets: vec![Bucket::default()] };
    pictures.into_iter().for_each(|picture| table.insert(picture));
    let used = table.buckets.into_iter().filter(|bucket| !bucket.pictures.is_empty());
    Group::Branch(used.map(|bucket| Group::Bucket(bucket.pictures)).collect())
}

/// The slot of `key` in a directory that uses `bits` of each axis.
fn slot(bits: [u32; 3], key: [usize; 3]) -> usize {
    (0..3).fold(0, |slot, axis| slot << bits[axis] | key[axis] >> (8 - bits[axis]))
}

/// One key for each slot of such a directory whose keys have the `shared` leading bits of `key`.
fn keys_like(
    key: [usize; 3],
    shared: [u32; 3],
    bits: [u32; 3],
) -> impl Iterator<Item = [usize; 3]> {
    let along = move |axis: usize| {
        let width = 256 >> shared[axis];
        let first = key[axis] / width * width;
        (first..first + width).step_by(256 >> bits[axis])
    };
    along(0).flat_map(move |a| along(1).flat_map(move |b| along(2).map(move |c| [a, b, c])))
}

impl Table<'_> {
    fn key(&self, picture: u32) -> [usize; 3] {
        std::array::from_fn(|i| {
            self.axes.get(i).map_or(0, |&axis| self.keys.at(picture, axis).into())
        })
    }

    fn insert(&mut self, picture: u32) {
        let key = self.key(picture);
        loop {
            let number = self.directory[slot(self.bits, key)];
            let bucket = &self.buckets[number];
            let splittable = |axis| {
                self.axes
                    .iter()
                    .zip(bucket.bits)
                    .position(|(&own, bits)| own == axis && bits < MAX_BITS)
            };
            let full = bucket.pictures.len() >= BUCKET && bucket.bits != [MAX_BITS; 3];
            match full
                .then(|| self.keys.widest_axes(&bucket.pictures).into_iter().find_map(splittable))
            {
                Some(Some(axis)) => self.split(number, axis, key),
                _ => return self.buckets[number].pictures.push(picture),
            }
        }
    }

    /// Splits the bucket that `key` leads to.
    fn split(&mut self, number: usize, axis: usize, mut key: [usize; 3]) {
        let Bucket { mut bits, pictures } = std::mem::take(&mut self.buckets[number]);
        bits[axis] += 1;
        if bits[axis] > self.bits[axis] {
            let before = self.bits;
            self.bits[axis] += 1;
            self.directory = keys_like(key, [0; 3], self.bits)
                .map(|key| self.directory[slot(before, key)])
                .collect();
        }
        let bit = 256 >> bits[axis];
        key[axis] |= bit;
        for key in keys_like(key, bits, self.bits) {
            self.directory[slot(self.bits, key)] = self.buckets.len();
        }
        let (low, high) =
            pictures.into_iter().partition(|&picture| self.key(picture)[axis] & bit == 0);
        self.buckets[number] = Bucket { bits, pictures: low };
        self.buckets.push(Bucket { bits, pictures: high });
    }
}
