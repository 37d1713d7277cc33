//! The half of a measure that describes pictures. Metrics and weights play no part in it, so
//! measures that differ only in those share what is stored.

use super::packing::Packing;
use super::{Measure, Term, Unbalanced, adaptive};
use crate::feature::{Canvas, Feature, deviations};
use crate::media::{Kind, Source, Tones};
use crate::store::{Column, Described, Layout, View};
use crate::tree::{Partition, Tree};
use crate::{Error, Picture, Result};

/// Raised whenever any feature's values or the packing change.
const VERSION: u32 = 1;
const DEFAULT_TOLERANCE: f64 = 0.04;

#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub packing: Packing,
    features: Vec<Feature>,
    root: Vec<Feature>,
    /// Only of an adaptive tree.
    tolerance: Option<f64>,
}

impl Recipe {
    pub fn new(measure: &Measure) -> Result<Self> {
        let adaptive = measure.tree == Partition::Adaptive;
        if !adaptive && (measure.tolerance.is_some() || measure.unbalanced != Unbalanced::default())
        {
            return Err(Error::Invalid(
                "tolerance and unbalanced apply only to the adaptive tree".into(),
            ));
        }
        let tolerance = adaptive.then(|| measure.tolerance.unwrap_or(DEFAULT_TOLERANCE));
        if let Some(tolerance) = tolerance.filter(|tolerance| !(0.0..=1.0).contains(tolerance)) {
            return Err(Error::Invalid(format!(
                "the tolerance is {tolerance}: it must be from 0 to 1"
            )));
        }
        let (features, root) = (distinct(&measure.features)?, distinct(&measure.root)?);
        let len = |features: &[Feature]| features.iter().map(|feature| feature.dimensions()).sum();
        let packing =
            Packing::new(Tree::new(measure.tree, measure.depth)?, len(&root), len(&features));
        Ok(Self { packing, features, root, tolerance })
    }

    /// The description of `picture`, to be compared with nodes at `level`: 0 for whole pictures.
    pub fn values(&self, picture: &Picture, level: usize) -> Vec<f32> {
        let (packing, tree) = (&self.packing, &*self.packing.tree);
        let canvas = Canvas::new(picture, tree.depth(), level);
        let mut values = Vec::with_capacity(packing.len());
        if !self.root.is_empty() {
            let stump = Tree::new(tree.partition(), 0).expect("every tree may be a root alone");
            let whole = canvas.regions(&stump);
            self.root.iter().for_each(|feature| values.extend(feature.extract(&canvas, &whole)));
        }
        let regions = canvas.regions(tree);
        let extracted: Vec<_> =
            self.features.iter().map(|feature| feature.extract(&canvas, &regions)).collect();
        for node in 0..tree.nodes().len() {
            for (feature, all) in self.features.iter().zip(&extracted) {
                values.extend(&all[node * feature.dimensions()..][..feature.dimensions()]);
            }
        }
        if let Some(tolerance) = self.tolerance {
            adaptive::prune(packing, &mut values, &deviations(&canvas, &regions), tolerance);
        }
        values
    }
}

fn distinct(terms: &[Term]) -> Result<Vec<Feature>> {
    let mut features = Vec::new();
    for Term { feature, .. } in terms {
        if features.contains(feature) {
            return Err(Error::Invalid(format!("the feature {feature:?} is listed twice")));
        }
        features.push(*feature);
    }
    Ok(features)
}

impl Column for Recipe {
    fn id(&self) -> String {
        let names = |features: &[Feature]| {
            features.iter().map(|feature| feature.name()).collect::<Vec<_>>().join("+")
        };
        let tree = &self.packing.tree;
        let mut id = format!(
            "delta-{VERSION}:{}{}:{}",
            tree.partition(),
            tree.depth(),
            names(&self.features)
        );
        id.extend((!self.root.is_empty()).then(|| format!(":root={}", names(&self.root))));
        id.extend(self.tolerance.map(|tolerance| format!(":tolerance={tolerance}")));
        id
    }

    fn layout(&self) -> Layout {
        Layout::Planes { width: self.packing.row_len() }
    }

    fn accepts(&self, kind: Kind) -> bool {
        kind == Kind::Picture
    }

    fn tones(&self) -> Tones {
        Tones::Color
    }

    fn describe(&self, source: &Source) -> Result<Vec<Described>> {
        let pages = source.pictures(Tones::Color)?;
        let describe = |(number, picture): (usize, &Picture)| {
            let view = View::of_page(pages, number);
            self.packing.pack(&self.values(picture, 0), view)
        };
        Ok(pages.iter().enumerate().map(describe).collect())
    }
}
