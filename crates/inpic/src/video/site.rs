//! What the kept frames say of a piece: in which of them it can be followed, and where.

use std::collections::{BTreeMap, HashMap};

use super::column::Video;
use super::look::Likeness;
use crate::Result;
use crate::align::{Fit, Pattern, Target, align};
use crate::fragment::{Candidate, preview};
use crate::store::{ContentHash, Part};

/// So many kept frames on either side are looked at for a piece that does not move.
const NEAR: usize = 100;

/// A kept frame, and where the piece lies in it.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub view: usize,
    pub fit: Fit,
}

impl Link {
    pub fn evidence(&self) -> f64 {
        self.fit.agreement.evidence()
    }

    /// Whether both lay the pattern at one place of the frame, however much of it agrees.
    fn is_level_with(&self, other: &Self) -> bool {
        let [own, other] =
            [self, other].map(|link| Fit { is_partial: false, ..link.fit }.area().rounded());
        own.iou(&other) > 0.85
    }
}

/// The kept frames of one video that show a piece at one place, or through which it moves.
pub(super) struct Site<'a> {
    parts: &'a [Part],
    pub part: usize,
    pub content: ContentHash,
    pub video: Video<'a>,
    /// Best first, and never empty.
    pub links: Vec<Link>,
}

/// The sites of some candidates, best first.
pub(super) fn sites<'a>(
    parts: &'a [Part],
    pattern: &Pattern,
    candidates: &[Candidate],
) -> Result<Vec<Site<'a>>> {
    let mut followed = HashMap::<(usize, usize), Vec<Fit>>::new();
    let mut videos = BTreeMap::<ContentHash, Vec<Site>>::new();
    for &Candidate { part, view, fit, .. } in candidates {
        if followed
            .get(&(part, view))
            .is_some_and(|fits| fits.iter().any(|known| known.collides(&fit)))
        {
            continue;
        }
        let site = Site::new(parts, pattern, part, Link { view, fit })?;
        site.links
            .iter()
            .for_each(|link| followed.entry((part, link.view)).or_default().push(link.fit));
        let others = videos.entry(site.content).or_default();
        match others.iter_mut().find(|other| other.links[0].is_level_with(&site.links[0])) {
            Some(other) => other.links.extend(site.links),
            None => others.push(site),
        }
    }
    let mut sites: Vec<Site> = videos.into_values().flatten().collect();
    for site in &mut sites {
        site.links.sort_by(|a, b| a.view.cmp(&b.view).then(b.evidence().total_cmp(&a.evidence())));
        site.links.dedup_by_key(|link| link.view);
        site.links.sort_by(|a, b| b.evidence().total_cmp(&a.evidence()));
    }
    sites.sort_by(|a, b| b.links[0].evidence().total_cmp(&a.links[0].evidence()));
    Ok(sites)
}

impl<'a> Site<'a> {
    /// The site of a fit that holds near a kept frame.
    pub fn new(parts: &'a [Part], pattern: &Pattern, part: usize, link: Link) -> Result<Self> {
        let segment = &parts[part].segment;
        let (content, video) = (segment.content(link.view)?, Video::around(segment, link.view)?);
        let mut site = Self { parts, part, content, video, links: vec![link] };
        site.follow(pattern)?;
        Ok(site)
    }

    /// The stored pixels of a kept frame.
    pub fn frame(&self, view: usize) -> Result<Target> {
        Ok(preview(self.parts, self.part, view)?.0)
    }

    /// Adds the kept frames on both sides of the first link, as far as the piece can be followed.
    fn follow(&mut self, pattern: &Pattern) -> Result<()> {
        let (first, frames) = (self.links[0], self.video.frames.clone());
        let ways: [&mut dyn Iterator<Item = usize>; 2] =
            [&mut (frames.start..first.view).rev(), &mut (first.view + 1..frames.end)];
        for way in ways {
            let mut last = first.fit;
            for view in way {
                let frame = self.frame(view)?;
                let attempt =
                    |from: &Fit| align(pattern, &frame, &from.guess()).filter(Fit::is_plausible);
                let Some(fit) = attempt(&last).or_else(|| attempt(&first.fit)) else { break };
                self.links.push(Link { view, fit });
                last = fit;
            }
        }
        Ok(())
    }

    /// Whether most kept frames have the piece at one place, as when the camera stands still.
    pub fn is_still(&self) -> bool {
        let level = self.links.iter().filter(|link| link.is_level_with(&self.links[0])).count();
        level > 1 && 2 * level > self.links.len()
    }

    /// Whether a kept frame has the piece elsewhere and fits about as well, as in a slow pan. No
    /// frame is then known to be the best until those have been seen too.
    pub fn drifts(&self) -> bool {
        let best = &self.links[0];
        self.links
            .iter()
            .any(|link| link.evidence() > 0.85 * best.evidence() && !link.is_level_with(best))
    }

    /// The runs of kept frames that show what `frame` shows under `fit`, each in order of time.
    /// Between them the piece is hidden, changed or away.
    pub fn runs_like(&self, frame: &Target, fit: &Fit) -> Result<Vec<Vec<Link>>> {
        // Stored pixels are few, so the frame must be as blurred as they are.
        let stored = self.frame(self.links[0].view)?;
        let blurred =
            frame.luma.resized([stored.luma.level(0).width(), stored.luma.level(0).height()]);
        let likeness = Likeness::new(&Target::new(blurred, frame.size), fit);
        let mut alike = Vec::new();
        for link in &self.links {
            if likeness.is_in(&self.frame(link.view)?, Some(&link.fit)) {
                alike.push(*link);
            }
        }
        // A piece with little detail cannot be aligned on stored pixels, but its place can be compared.
        let (view, frames) = (self.links[0].view, &self.video.frames);
        let near = view.saturating_sub(NEAR).max(frames.start)..frames.end.min(view + NEAR);
        for view in near.filter(|&view| self.links.iter().all(|link| link.view != view)) {
            if likeness.stays_in(&self.frame(view)?) {
                alike.push(Link { view, fit: *fit });
            }
        }
        alike.sort_by_key(|link| link.view);
        Ok(alike.chunk_by(|a, b| a.view + 1 == b.view).map(<[Link]>::to_vec).collect())
    }
}
