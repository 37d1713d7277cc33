//! The half of a measure that compares descriptions.
//!
//! δ is a norm of the difference of two vectors, scaled into [0, 1]. Sums run in a fixed order on
//! every instruction set, so a distance is the same to the last bit wherever it is computed.

use std::ops::Range;

use super::packing::Packing;
use super::weights::check_weight;
use super::{Measure, Term, Unbalanced, Weights};
use crate::feature::{Block, Metric};
use crate::{Error, Result};

const LANES: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct Ruler {
    pub packing: Packing,
    pub node: Gauge,
    /// Compares two roots, if they have features of their own.
    pub root: Option<Gauge>,
    pub weights: Weights,
    pub unbalanced: Unbalanced,
}

impl Ruler {
    pub(super) fn new(measure: &Measure, packing: Packing) -> Result<Self> {
        measure.weights.of(&packing.tree)?;
        Ok(Self {
            packing,
            node: Gauge::new(&measure.features)?,
            root: (!measure.root.is_empty()).then(|| Gauge::new(&measure.root)).transpose()?,
            weights: measure.weights.clone(),
            unbalanced: measure.unbalanced,
        })
    }

    /// The gauge for the root's own features, or for nodes.
    #[inline(always)]
    pub fn gauge(&self, root: bool) -> &Gauge {
        self.root.as_ref().filter(|_| root).unwrap_or(&self.node)
    }
}

/// Computes δ: a weighted mean of norms over runs of the values.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Gauge {
    pub norms: Vec<Norm>,
    pub len: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Norm {
    pub values: Range<usize>,
    pub metric: Metric,
    /// What each difference is multiplied by; at most 1.
    pub gains: Vec<f32>,
    /// Its share of δ, over the greatest length that it can give.
    pub scale: f64,
    block: Block,
    share: f64,
    weights: Vec<f64>,
}

impl Gauge {
    fn new(terms: &[Term]) -> Result<Self> {
        terms.iter().try_for_each(|term| {
            check_weight(term.weight, &format!("the weight of {:?}", term.feature))
        })?;
        let total: f64 = terms.iter().map(|term| term.weight).sum();
        if total == 0.0 {
            return Err(Error::Invalid("a measure needs a feature with a weight above 0".into()));
        }
        let mut gauge = Self { norms: Vec::new(), len: 0 };
        for Term { feature, metric, weight, dimensions } in terms {
            let metric = metric.unwrap_or(feature.metric());
            gauge.push(feature.name(), feature.blocks(), metric, weight / total, dimensions)?;
        }
        Ok(gauge)
    }

    /// Appends the `blocks` of one feature, with a weight for each value or none.
    pub(super) fn push(
        &mut self,
        name: &str,
        blocks: &[Block],
        metric: Metric,
        share: f64,
        weights: &[f64],
    ) -> Result<()> {
        let len = blocks.iter().map(|block| block.len).sum();
        let mut weights = if weights.is_empty() { &vec![1.0; len] } else { weights };
        if weights.len() != len {
            let given = weights.len();
            return Err(Error::Invalid(format!(
                "{name} has {len} dimensions, but {given} weights are given"
            )));
        }
        weights.iter().try_for_each(|&weight| {
            check_weight(weight, &format!("a weight of {name}'s dimensions"))
        })?;
        for &block in blocks {
            let (own, rest) = weights.split_at(block.len);
            if own.iter().all(|&weight| weight == 0.0) {
                return Err(Error::Invalid(format!(
                    "the dimensions of {name} need a weight above 0"
                )));
            }
            self.norms.push(Norm::new(self.len, block, metric, share / blocks.len() as f64, own));
            (self.len, weights) = (self.len + block.len, rest);
        }
        Ok(())
    }

    /// Multiplies the weight of each value by its factor, which is above 0.
    pub fn reweight(&mut self, factors: &[f64]) {
        for norm in &mut self.norms {
            let weights: Vec<_> = norm
                .weights
                .iter()
                .zip(&factors[norm.values.clone()])
                .map(|(w, f)| w * f)
                .collect();
            *norm = Norm::new(norm.values.start, norm.block, norm.metric, norm.share, &weights);
        }
    }

    /// δ between the vectors that `a` and `b` start with.
    #[inline(always)]
    pub fn delta(&self, a: &[f32], b: &[f32]) -> f64 {
        let mut delta = 0.0;
        for norm in &self.norms {
            delta += norm.scale * norm.length(&a[norm.values.clone()], &b[norm.values.clone()]);
        }
        delta
    }
}

impl Norm {
    fn new(start: usize, block: Block, metric: Metric, share: f64, weights: &[f64]) -> Self {
        let largest = weights.iter().copied().fold(0.0, f64::max);
        let weights: Vec<_> = weights.iter().map(|weight| weight / largest).collect();
        let gains = weights.iter().map(|&weight| metric.gain(weight) as f32).collect();
        let scale = share / block.diameter(metric, &weights);
        Self { values: start..start + block.len, metric, gains, scale, block, share, weights }
    }

    #[inline(always)]
    fn length(&self, a: &[f32], b: &[f32]) -> f64 {
        match self.metric {
            Metric::L1 => self.fold(a, b, |gap| gap, |a, b| a + b).into(),
            Metric::L2 => f64::from(self.fold(a, b, |gap| gap * gap, |a, b| a + b)).sqrt(),
            Metric::LINF => self.fold(a, b, |gap| gap, f32::max).into(),
            _ => self.general_length(a, b),
        }
    }

    /// Scaled by the largest gap, so that high powers of small gaps do not vanish.
    #[inline(never)]
    fn general_length(&self, a: &[f32], b: &[f32]) -> f64 {
        let (largest, p) =
            (f64::from(self.fold(a, b, |gap| gap, f32::max)), self.metric.exponent());
        let gaps =
            a.iter().zip(b).zip(&self.gains).map(|((a, b), gain)| f64::from(gain * (a - b).abs()));
        largest
            * gaps
                .filter(|&gap| gap > 0.0)
                .map(|gap| (gap / largest).powf(p))
                .sum::<f64>()
                .powf(p.recip())
    }

    #[inline(always)]
    fn fold(
        &self,
        a: &[f32],
        b: &[f32],
        term: impl Fn(f32) -> f32,
        join: impl Fn(f32, f32) -> f32,
    ) -> f32 {
        let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
        let (gains, gains_rest) = self.gains.as_chunks::<LANES>();
        let mut total = 0.0;
        if !a.is_empty() {
            let mut lanes = [0.0; LANES];
            for ((a, b), gains) in a.iter().zip(b).zip(gains) {
                for lane in 0..LANES {
                    lanes[lane] = join(lanes[lane], term(gains[lane] * (a[lane] - b[lane]).abs()));
                }
            }
            for half in [8, 4, 2, 1] {
                for lane in 0..half {
                    lanes[lane] = join(lanes[lane], lanes[lane + half]);
                }
            }
            total = lanes[0];
        }
        for ((a, b), gain) in a_rest.iter().zip(b_rest).zip(gains_rest) {
            total = join(total, term(gain * (a - b).abs()));
        }
        total
    }
}
