//! The anchors of a query. Its scale is unknown and the index has levels an octave apart, so it is
//! described at several scales an octave, coarsest first.

use crate::Plane;
use crate::align::{Pattern, Point};
use crate::anchor::{self, Anchor, Descriptor, MARGIN, RADIUS};

const SCALES_PER_OCTAVE: f64 = 5.0;
/// A small query is enlarged up to this much.
const MOST_ENLARGED: f64 = 2.01;
/// A query keeps more anchors than the index does, so that it has those that the index chose.
const SPACING: usize = 4;
/// Noise may change the sign of a handedness up to this size, so both are looked up.
const EITHER_HAND: i8 = 5;

/// An anchor of the query, as it would be in a copy.
#[derive(Clone, Copy, Debug)]
pub(super) struct Probe {
    pub anchor: Anchor,
    /// Its place in the query's pixels.
    pub at: Point,
    /// The query's pixels in one sample.
    pub step: [f64; 2],
    pub negative: bool,
}

impl Probe {
    pub fn negated(&self) -> Self {
        Self { anchor: self.anchor.negated(), negative: true, ..*self }
    }

    /// The descriptors that the index may keep this spot under, and whether each is the mirrored one.
    pub fn keys(&self) -> impl Iterator<Item = (Descriptor, bool)> {
        let handedness = self.anchor.handedness();

        let own = (handedness >= -EITHER_HAND).then_some((self.anchor.descriptor, false));
        own.into_iter()
            .chain((handedness <= EITHER_HAND).then(|| (self.anchor.mirrored().descriptor, true)))
    }
}

/// Walks through the scales of a query.
pub(super) struct Scales<'a> {
    pattern: &'a Pattern,
    /// The query is made this much wider than it is tall.
    stretch: f64,
    next: i32,
}

impl<'a> Scales<'a> {
    pub fn new(pattern: &'a Pattern, stretch: f64) -> Self {
        let [width, height] = pattern.size().map(f64::from);
        let short = (width * stretch.sqrt()).min(height / stretch.sqrt());
        let coarsest = (2 * MARGIN + 3) as f64 / short;
        Self { pattern, stretch, next: (coarsest.log2() * SCALES_PER_OCTAVE).ceil() as i32 }
    }

    /// The probes of further scales: about `count`, from
    /// at least `scales` scales. Places that `wanted` refuses count but give none.
    pub fn advance(
        &mut self,
        count: usize,
        scales: usize,
        wanted: &dyn Fn(Point) -> bool,
    ) -> Vec<Probe> {
        let (mut probes, mut seen, mut done) = (Vec::new(), 0, 0);
        while seen < count || done < scales {
            let scale = 2f64.powf(f64::from(self.next) / SCALES_PER_OCTAVE);
            if scale > MOST_ENLARGED {
                break;
            }
            let scale = [scale * self.stretch.sqrt(), scale / self.stretch.sqrt()];
            let (plane, exact) = self.pattern.luma.rescaled(scale);
            let mut anchors = anchor::anchors(&plane, SPACING);
            if let Some(mask) = &self.pattern.mask {
                let (mask, _) = mask.rescaled(scale);
                anchors.retain(|anchor| is_solid(&mask, anchor.at));
            }
            // A flat scale costs time too, so it uses up a little of the count.
            seen += anchors.len().max(plane.data().len() / 400);
            // A long strip has more anchors at one scale than are worth looking up.
            for &anchor in anchors.iter().step_by(anchors.len().div_ceil(count).max(1)) {
                let step = exact.map(f64::recip);
                let at = [0, 1].map(|axis| f64::from(anchor.at[axis]) * step[axis]);
                if wanted(at) {
                    probes.push(Probe { anchor, at, step, negative: false });
                }
            }
            (self.next, done) = (self.next + 1, done + 1);
        }
        probes
    }
}

/// Whether a query has room for a picture inside it, on a ground of one tone that fills a fifth of it.
pub(super) fn is_page(pattern: &Pattern) -> bool {
    let (luma, mut counts) = (pattern.luma.level(0).data(), [0; 256]);
    luma.iter().step_by(16).for_each(|&tone| counts[usize::from(tone)] += 16);
    let ground = counts.windows(3).map(|near| near.iter().sum::<usize>()).max().unwrap_or(0);
    luma.len() >= 256 * 256 && 5 * ground >= luma.len()
}

/// Whether most of the disc around `at` is inside the mask.
fn is_solid(mask: &Plane, at: [f32; 2]) -> bool {
    let reach = RADIUS as f32 / 2.0;
    let cover =
        |dx: f32, dy: f32| mask.at((at[0] + dx * reach) as usize, (at[1] + dy * reach) as usize);
    [(0.0, 0.0), (-1.0, -1.0), (1.0, -1.0), (-1.0, 1.0), (1.0, 1.0)]
        .into_iter()
        .all(|(dx, dy)| cover(dx, dy) > 127)
}
