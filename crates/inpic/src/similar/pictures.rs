//! A collection's pictures, searched by Δ.

use rayon::prelude::*;

use super::{Answer, Options, Stats, Within};
use crate::delta::{Engine, Feedback, Goal, Plan, Probe, Recipe, Ruler, Score, Shelf};
use crate::store::{Column, ContentHash, Snapshot, View};
use crate::tree::Partition;
use crate::{Error, Neighbour, Picture, Result};

/// The descriptions in scope under one recipe.
pub(super) struct Described {
    column: String,
    snapshot: Snapshot,
    engine: Engine,
}

impl Described {
    pub fn new(recipe: &Recipe, snapshot: Snapshot) -> Self {
        let shelves = snapshot
            .parts
            .iter()
            .map(|part| Shelf::new(part.segment.clone(), |view| part.contains(view)));
        Self { column: recipe.id(), engine: Engine::new(shelves.collect()), snapshot }
    }

    pub fn serves(&self, recipe: &Recipe) -> bool {
        self.column == recipe.id()
    }

    /// The first `limit` files of the nearest contents.
    fn in_files(
        &self,
        mut ranked: Vec<(ContentHash, Neighbour)>,
        limit: usize,
    ) -> Result<Vec<Neighbour>> {
        ranked.sort_by(|a, b| a.1.distance.total_cmp(&b.1.distance).then(a.0.cmp(&b.0)));
        let mut neighbours = Vec::new();
        for (content, neighbour) in ranked {
            let files = self.snapshot.files(content)?.into_iter();
            neighbours.extend(files.map(|file| neighbour.clone().in_file(file)));
        }
        neighbours.truncate(limit);
        Ok(neighbours)
    }
}

/// All of a search by Δ that is the same for every query.
pub(super) struct Question {
    pub recipe: Recipe,
    ruler: Ruler,
    plan: Plan,
    liked: Vec<Vec<f32>>,
    unliked: Vec<Vec<f32>>,
}

impl Question {
    pub fn new(options: &Options) -> Result<Self> {
        let Options { measure, like, unlike, .. } = options;
        if like.iter().any(|good| good.is_among(unlike)) {
            return Err(Error::Invalid("one picture is both liked and unliked".into()));
        }
        let (recipe, ruler) = measure.compile()?;
        let (tree, mut pattern) = (&ruler.packing.tree, options.pattern.clone());
        pattern.moves.mirror |= measure.mirror;
        let mut plan = Plan::new(&ruler, &pattern)?;
        for (cell, number) in options.borrowed.iter().zip(1..) {
            plan = plan.borrow(tree, &cell.at, number, &cell.from)?;
        }
        plan = match options.within {
            Some(Within::Nodes { min_depth }) => plan.within(tree, min_depth)?,
            _ if measure.within => plan.within(tree, 0)?,
            _ => plan,
        };
        plan.check(&ruler)?;
        let [liked, unliked] = [like, unlike].map(|examples| {
            examples.par_iter().map(|example| recipe.values(&example.picture, 0)).collect()
        });
        Ok(Self { recipe, ruler, plan, liked, unliked })
    }

    fn probe(&self, query: &Picture, options: &Options) -> Result<Probe> {
        let (mut plan, mut part) = (self.plan.clone(), None);
        match options.region {
            Some(region) if plan.is_within() => part = Some(query.crop(region)?),
            Some(region) => plan = plan.cover(&self.ruler.packing.tree, region, query.bounds())?,
            None => {}
        }
        let lenders = options.borrowed.iter().map(|cell| &*cell.picture.picture);
        let pictures: Vec<_> =
            [part.as_ref().unwrap_or(query)].into_iter().chain(lenders).collect();
        Probe::of_pictures(&self.recipe, &self.ruler, &plan, &pictures)
    }

    pub fn search(&self, stored: &Described, query: &Picture, options: &Options) -> Result<Answer> {
        let (mut probe, mut ranked) = (self.probe(query, options)?, Vec::new());
        // The contents whose distance the index has no say in.
        let mut marked: Vec<ContentHash> = options.unlike.iter().map(|bad| bad.content).collect();
        if !self.liked.is_empty() || !self.unliked.is_empty() {
            let [liked, unliked] =
                [&self.liked, &self.unliked].map(|all| all.iter().map(Vec::as_slice).collect());
            let feedback = Feedback::new(&probe, liked, unliked);
            feedback.teach(&mut probe);
            for (number, good) in options.like.iter().enumerate() {
                if probe.within && good.pages == 1 && !marked.contains(&good.content) {
                    marked.push(good.content);
                    let view = View {
                        width: good.bounds.width,
                        height: good.bounds.height,
                        ..View::default()
                    };
                    let score = feedback.score_liked(&probe, number);
                    let near = score
                        .filter(|score| score.distance <= options.goal.threshold.unwrap_or(1.0));
                    ranked.extend(near.map(|score| (good.content, neighbour(&probe, score, view))));
                }
            }
        }
        let goal = Goal { k: options.goal.k.saturating_add(marked.len()), ..options.goal };
        let (found, work) = stored.engine.search(&probe, &goal)?;
        for found in found.iter().filter(|found| !marked.contains(&found.content)) {
            let view = stored.engine.shelves[found.shelf].segment.view(found.view)?;
            ranked.push((found.content, neighbour(&probe, found.score, view)));
        }
        Ok(Answer {
            neighbours: stored.in_files(ranked, options.goal.k)?,
            unread: Vec::new(),
            undescribed: stored.snapshot.undescribed,
            stats: Stats::Delta(work),
        })
    }
}

fn neighbour(probe: &Probe, score: Score, view: View) -> Neighbour {
    let (tree, place) = (&probe.ruler.packing.tree, probe.placements[score.placement].place);
    let on_a_grid = place.filter(|_| tree.partition() != Partition::Shape);
    Neighbour {
        distance: score.distance,
        bounds: on_a_grid.map(|(square, _)| tree.pixels(square, view.width, view.height)),
        node: place.map(|(_, node)| tree.nodes()[node].id.clone()),
        page: view.page,
        ..Neighbour::default()
    }
}
