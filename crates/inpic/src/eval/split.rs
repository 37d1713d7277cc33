//! Parts of a test set: samples, and two sides that share no picture.

use fastrand::Rng;

use super::set::{Group, Query, TestSet};

/// One file in this many is held out.
const HELD_OUT: usize = 3;
/// How many of a query's right answers a sample takes along with it.
const ANSWERS: usize = 8;

impl TestSet {
    /// The files that `keep` accepts, and the queries that still have a right answer.
    pub(super) fn keeping(&self, keep: impl Fn(usize) -> bool) -> Self {
        let kept: Vec<usize> = (0..self.files.len()).filter(|&file| keep(file)).collect();
        let number = |file: &usize| kept.binary_search(file).ok();
        let groups = self.groups.iter().map(|Group { name, files }| Group {
            name: name.clone(),
            files: files.iter().filter_map(number).collect(),
        });
        let mut set = Self {
            path: self.path.clone(),
            truth: self.truth,
            files: kept.iter().map(|&file| self.files[file].clone()).collect(),
            searched: kept.partition_point(|&file| file < self.searched),
            groups: groups.collect(),
            queries: Vec::new(),
        };
        let queries =
            self.queries.iter().filter_map(|q| Some(Query { file: number(&q.file)?, ..*q }));
        set.queries = queries.filter(|&query| set.relevant(query).next().is_some()).collect();
        set
    }

    /// At most `most` of the queries, in a random order.
    pub(super) fn some_queries(&self, most: usize, seed: u64) -> Vec<Query> {
        let mut queries = self.queries.clone();
        Rng::with_seed(seed).shuffle(&mut queries);
        queries.truncate(most);
        queries
    }

    /// At most `most` files: queries with some of their answers, and a quarter or more at random.
    pub(super) fn sample(&self, most: usize, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut rest: Vec<usize> = (0..self.files.len()).collect();
        random.shuffle(&mut rest);
        let asked = self.some_queries(most, seed).into_iter().flat_map(|query| {
            let answers = self.groups[query.group].files.iter().copied();
            std::iter::once(query.file).chain(random.choose_multiple(answers, ANSWERS))
        });
        let (mut kept, mut count) = (vec![false; self.files.len()], 0);
        for file in asked.take(most * 3 / 4).chain(rest) {
            if count < most && !kept[file] {
                (kept[file], count) = (true, count + 1);
            }
        }
        self.keeping(|file| kept[file])
    }

    /// About two thirds of the files, and the rest. A group is dealt to both sides if each then has
    /// two of its files; a smaller one, like a picture and its edited copies, stays together.
    pub(super) fn split(&self, seed: u64) -> [Self; 2] {
        let mut random = Rng::with_seed(seed);
        let mut held_out: Vec<Option<bool>> = vec![None; self.files.len()];
        let mut turns = (0..).map(|turn| turn % HELD_OUT == 1);
        let mut dealt = vec![false; self.groups.len()];
        for query in self.some_queries(usize::MAX, seed) {
            let side = *held_out[query.file].get_or_insert_with(|| turns.next() == Some(true));
            if std::mem::replace(&mut dealt[query.group], true) {
                continue;
            }
            let answers = self.groups[query.group].files.iter().copied();
            let mut free: Vec<usize> = answers.filter(|&file| held_out[file].is_none()).collect();
            random.shuffle(&mut free);
            let size = 1 + free.len();
            let wanted = (size / HELD_OUT).max(2) - usize::from(side);
            for (place, file) in free.into_iter().enumerate() {
                held_out[file] = Some(if size < 4 { side } else { place < wanted });
            }
        }
        for side in &mut held_out {
            side.get_or_insert_with(|| turns.next() == Some(true));
        }
        [false, true].map(|side| self.keeping(|file| held_out[file] == Some(side)))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::eval::Truth;

    fn classes(count: usize, size: usize) -> TestSet {
        let paths = (0..count * size).map(|file| file.to_string().into()).collect();
        let class = |class: usize| Group {
            name: class.to_string(),
            files: (class * size..(class + 1) * size).collect(),
        };
        TestSet::of_groups("set".as_ref(), Truth::Classes, paths, (0..count).map(class).collect())
    }

    #[test]
    fn the_sides_share_no_file_and_every_file_stays_a_query() {
        for (count, size, held_out) in [(10, 30, 100), (30, 2, 20), (30, 3, 30), (5, 4, 10)] {
            let sides = classes(count, size).split(size as u64);
            assert_eq!(
                sides.each_ref().map(|side| side.queries.len()),
                [count * size - held_out, held_out]
            );
            let files = sides.iter().flat_map(|side| &side.files).map(|file| &file.path);
            assert_eq!(files.collect::<HashSet<_>>().len(), count * size);
        }
    }

    #[test]
    fn a_sample_of_many_small_classes_keeps_them_together() {
        let sample = classes(5000, 2).sample(300, 1);
        assert_eq!(sample.files.len(), 300);
        assert!(sample.queries.len() >= 150, "{}", sample.queries.len());
        for &query in &sample.queries {
            let class =
                |file: usize| sample.files[file].path.to_str().unwrap().parse::<u32>().unwrap() / 2;
            assert!(sample.relevant(query).all(|item| class(item) == class(query.file)));
        }
    }
}
