//! From pairs to groups.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use super::Pair;
use crate::JsonPath;

/// Files that pairs join, directly or through each other.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Group {
    /// The best original first. Each serialises as `{"path": …}`.
    #[serde(serialize_with = "paths")]
    pub files: Vec<PathBuf>,
    /// In the order of their queries in `files`, then of their other files.
    pub pairs: Vec<Pair>,
}

fn paths<S: Serializer>(files: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(files.iter().map(|path| JsonPath { key: "path", path }))
}

/// The groups that pairs make, the largest first and each with its best original first. A pair is
/// given as [`Pair::ranked`] gives it, so that those of several searches can be joined.
pub fn groups<'a>(ranked: impl IntoIterator<Item = [&'a Path; 2]>) -> Vec<Vec<PathBuf>> {
    let ranked: BTreeSet<[&Path; 2]> = ranked.into_iter().collect();
    let files: BTreeSet<&Path> = ranked.iter().flatten().copied().collect();
    let files = Vec::from_iter(files);
    let mut sets = Sets::new(files.len());
    let (mut wins, mut losses) = (vec![0; files.len()], vec![0; files.len()]);
    for pair in ranked {
        let [better, lesser] = pair.map(|path| files.partition_point(|&other| other < path));
        sets.join(better, lesser);
        wins[better] += 1;
        losses[lesser] += 1;
    }
    let mut members = BTreeMap::<usize, Vec<usize>>::new();
    (0..files.len()).for_each(|file| members.entry(sets.first(file)).or_default().push(file));
    let in_order = |mut group: Vec<usize>| {
        group.sort_by_key(|&file| (losses[file], Reverse(wins[file])));
        group.into_iter().map(|file| files[file].to_owned()).collect()
    };
    let mut groups: Vec<Vec<PathBuf>> = members.into_values().map(in_order).collect();
    groups.sort_by_key(|group| Reverse(group.len()));
    groups
}

/// Puts pairs in their groups.
pub(super) fn gather(mut pairs: Vec<Pair>) -> Vec<Group> {
    let files = groups(pairs.iter().map(Pair::ranked));
    let mut places = HashMap::new();
    for (group, files) in files.iter().enumerate() {
        places.extend(files.iter().enumerate().map(|(rank, file)| (file, (group, rank))));
    }
    pairs.sort_by_cached_key(|pair| {
        (places[&pair.query], places[&pair.hit.path], pair.query_page, pair.hit.page)
    });
    let mut gathered = vec![Vec::new(); files.len()];
    for pair in pairs {
        let group = places[&pair.query].0;
        gathered[group].push(Pair { group: group + 1, ..pair });
    }
    files.into_iter().zip(gathered).map(|(files, pairs)| Group { files, pairs }).collect()
}

/// Disjoint sets of the numbers below a count.
pub(super) struct Sets(Vec<usize>);

impl Sets {
    pub fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    /// The least number in a member's set.
    pub fn first(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.first(a), self.first(b));
        self.0[a.max(b)] = a.min(b);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_equal_relabelling() {
        let mut rng = fastrand::Rng::with_seed(31);
        let (mut sets, mut labels) = (Sets::new(60), Vec::from_iter(0..60));
        for _ in 0..80 {
            let [a, b] = [(); 2].map(|()| rng.usize(..60));
            sets.join(a, b);
            let (low, high) = (labels[a].min(labels[b]), labels[a].max(labels[b]));
            labels.iter_mut().filter(|label| **label == high).for_each(|label| *label = low);
            assert!((0..60).all(|member| sets.first(member) == labels[member]));
        }
    }

    #[test]
    fn groups_begin_with_the_file_that_nothing_beats() {
        let ranked = [["b", "a"], ["y", "x"], ["z", "y"], ["z", "x"], ["z", "y"]];
        let found = groups(ranked.map(|pair| pair.map(Path::new)));
        assert_eq!(
            found,
            [["z", "y", "x"].map(PathBuf::from).to_vec(), vec!["b".into(), "a".into()]]
        );
    }
}
