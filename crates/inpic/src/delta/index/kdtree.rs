//! A k-d tree (Bentley, 1975): halves at the median of the widest axis.

use super::boxes::{BUCKET, Group};
use super::keys::Keys;

pub(super) fn group(keys: &Keys, mut pictures: Vec<u32>) -> Group {
    if pictures.len() <= BUCKET {
        return Group::Bucket(pictures);
    }
    let (axis, middle) = (keys.widest_axes(&pictures)[0], pictures.len() / 2);
    pictures.select_nth_unstable_by_key(middle, |&picture| keys.at(picture, axis));
    let upper = pictures.split_off(middle);
    let (lower, upper) = rayon::join(|| group(keys, pictures), || group(keys, upper));
    Group::Branch(vec![lower, upper])
}
