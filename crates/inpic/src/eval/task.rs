//! How a picture is asked as a query.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use super::set::{Query, Truth};
use crate::delta::{Measure, Moves, Pattern, Plan, Probe, Recipe, Ruler};
use crate::tree::choose;
use crate::{Channels, Error, Picture, Rect, Result};

/// A whole picture, in the units of [`Options::part`].
const WHOLE: Rect = Rect { x: 0, y: 0, width: 100, height: 100 };
const MIDDLE: Rect = Rect { x: 25, y: 25, width: 50, height: 50 };

/// The kind of query that measures are put to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// The whole picture, compared as the measure says.
    #[default]
    Global,
    /// The cells that a part of the picture covers, moved over the grid of the others.
    Pattern,
    /// A part cut out of the picture, compared with every node of the others.
    SubImage,
}

impl Task {
    /// Every task.
    pub const ALL: [Self; 3] = [Self::Global, Self::Pattern, Self::SubImage];

    /// The word for it in flags and output.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Pattern => "pattern",
            Self::SubImage => "sub-image",
        }
    }
}

impl fmt::Display for Task {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

impl FromStr for Task {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        choose("task", text, &Self::ALL, |task| task.name())
    }
}

/// Which queries are asked, and how.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The kind of query.
    pub task: Task,
    /// The part of each query that is used, in hundredths of its sides. By default a pattern is the
    /// middle half, and a sub-image is half of each side at a random place, or a judged query whole.
    pub part: Option<Rect>,
    /// The most queries to ask, chosen at random: by default 2,000 global ones or 200 others.
    pub queries: Option<usize>,
    /// Decides every random choice.
    pub seed: u64,
}

impl Options {
    /// The built-in measures that can answer these queries, by name.
    pub fn presets(&self) -> Vec<(String, Measure)> {
        let all = Measure::presets()
            .filter_map(|(name, _)| Some((name.into(), Measure::preset(name).ok()?)));
        all.filter(|(_, measure)| Asker::new(measure, self).is_ok()).collect()
    }

    pub(super) fn check(&self) -> Result<()> {
        let fault = match self.part {
            _ if self.queries == Some(0) => "at least one query must be asked",
            Some(_) if self.task == Task::Global => "a part needs the task pattern or sub-image",
            Some(part) if part.area() == 0 || part.intersection(&WHOLE) != part => {
                "a part is X,Y,W,H in hundredths of the query's sides, such as 25,25,50,50"
            }
            _ => return Ok(()),
        };
        Err(Error::Invalid(fault.into()))
    }

    pub(super) fn most_queries(&self) -> usize {
        self.queries.unwrap_or(if self.task == Task::Global { 2000 } else { 200 })
    }

    /// The part of one query that is used.
    pub(super) fn part_of(&self, query: Query, truth: Truth) -> Rect {
        let mut random = fastrand::Rng::with_seed(self.seed.rotate_left(32) ^ query.file as u64);
        self.part.unwrap_or_else(|| match self.task {
            Task::Pattern => MIDDLE,
            Task::SubImage if truth != Truth::Judgements => {
                Rect { x: random.u32(..=50), y: random.u32(..=50), ..MIDDLE }
            }
            _ => WHOLE,
        })
    }
}

/// A measure, made ready for one task.
pub(super) struct Asker {
    pub recipe: Recipe,
    pub ruler: Ruler,
    plan: Plan,
    task: Task,
}

impl Asker {
    /// Fails if the measure cannot serve the task, as a shape tree cannot serve patterns.
    pub fn new(measure: &Measure, options: &Options) -> Result<Self> {
        let (task, (recipe, ruler)) = (options.task, measure.compile()?);
        let moves =
            Moves { translate: task == Task::Pattern, rotate: false, mirror: measure.mirror };
        let mut plan = Plan::new(&ruler, &Pattern { moves, ..Pattern::default() })?;
        if task == Task::SubImage || (task == Task::Global && measure.within) {
            plan = plan.within(&ruler.packing.tree, 0)?;
        }
        let asker = Self { recipe, ruler, plan, task };
        asker.probe(&Picture::new(1, 1, Channels::Gray, vec![0])?, WHOLE)?;
        Ok(asker)
    }

    /// The query that `part` of `picture` makes.
    pub fn probe(&self, picture: &Picture, part: Rect) -> Result<Probe> {
        let probe =
            |plan: &Plan, picture| Probe::of_pictures(&self.recipe, &self.ruler, plan, &[picture]);
        match self.task {
            Task::Global => probe(&self.plan, picture),
            Task::Pattern => {
                // Fine enough for every cell of the deepest tree to have whole units.
                let fine = |Rect { x, y, width, height }| {
                    Rect::new(32 * x, 32 * y, 32 * width, 32 * height)
                };
                probe(
                    &self.plan.clone().cover(&self.ruler.packing.tree, fine(part), fine(WHOLE))?,
                    picture,
                )
            }
            Task::SubImage => {
                let span = |start: u32, length: u32, side: u32| {
                    (start * side / 100, (length * side / 100).max(1))
                };
                let (x, width) = span(part.x, part.width, picture.width());
                let (y, height) = span(part.y, part.height, picture.height());
                probe(&self.plan, &picture.crop(Rect::new(x, y, width, height))?)
            }
        }
    }
}
