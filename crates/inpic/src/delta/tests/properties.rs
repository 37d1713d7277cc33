use fastrand::Rng;

use super::*;
use crate::feature::Feature;
use crate::feature::tests::patchwork;
use crate::store::{Column, ContentHash, Segment, View};
use crate::tree::{Partition, Tree};

fn random_measure(random: &mut Rng, round: usize) -> Measure {
    let term = |random: &mut Rng, number: usize| {
        let feature = Feature::ALL[number % Feature::ALL.len()];
        let metric = ["l1", "l2", "linf", "1.5", "40"][random.usize(..5)].parse().ok();
        let weighted = if random.bool() { feature.dimensions() } else { 0 };
        Term {
            feature,
            metric,
            weight: 0.1 + random.f64(),
            dimensions: (0..weighted).map(|_| random.f64()).collect(),
        }
    };
    let (tree, depth) = (Partition::ALL[round % Partition::ALL.len()], random.usize(1..=2));
    let nodes = Tree::new(tree, depth).unwrap().nodes().to_vec();
    let mut pattern: Vec<_> =
        nodes.into_iter().map(|node| (node.id, 0.01 + random.f64())).collect();
    random.shuffle(&mut pattern);
    pattern.truncate(if random.bool() { 2 } else { usize::MAX });
    let weights = [
        Weights::Area,
        Weights::Uniform,
        Weights::Leaves,
        Weights::Root,
        Weights::Nodes(PerNode(pattern)),
    ];
    let features = (0..random.usize(1..=2)).map(|extra| term(random, round + 5 * extra)).collect();
    let root = (random.usize(..3) == 0).then(|| term(random, round / 2)).into_iter().collect();
    Measure {
        tree,
        depth,
        weights: random.choice(weights).unwrap(),
        features,
        root,
        ..Measure::default()
    }
}

fn pictures(random: &mut Rng, count: usize) -> Vec<Picture> {
    let picture = |_| {
        let (width, height) = (random.usize(1..20), random.usize(1..20));
        patchwork(random, width, height)
    };
    (0..count).map(picture).collect()
}

#[test]
fn delta_is_a_pseudometric_within_the_unit_interval() {
    let mut random = Rng::with_seed(6);
    for round in 0..156 {
        let mut measure = random_measure(&mut random, round);
        if measure.tree == Partition::Adaptive {
            measure.weights = Weights::Leaves;
            measure.unbalanced =
                [Unbalanced::Visual, Unbalanced::Structure, Unbalanced::Values][round / 6 % 3];
        }
        let all = pictures(&mut random, 3);
        let between = |a: usize, b: usize| measure.compare(&all[a], &all[b]).unwrap().distance;
        let (ab, bc, ac) = (between(0, 1), between(1, 2), between(0, 2));
        assert_eq!((between(0, 0), between(1, 0)), (0.0, ab), "{measure}");
        assert!(ac <= ab + bc + 1e-6, "{measure}");
        // Without the cap at 1, which is only for rounding.
        let (recipe, ruler) = measure.compile().unwrap();
        let (a, b) = (recipe.values(&all[0], 0), recipe.values(&all[1], 0));
        for node in (0..recipe.packing.tree.nodes().len()).map(|node| recipe.packing.vector(node)) {
            assert!(
                (0.0..=1.0 + 1e-6).contains(&ruler.node.delta(&a[node.clone()], &b[node])),
                "{measure}"
            );
        }
    }
}

/// Two segments, in which every fifth view is out of scope and contents have two views.
fn shelved(recipe: &Recipe, descriptions: &[Vec<f32>]) -> Engine {
    let content = |(number, views): (usize, &[Vec<f32>])| {
        let views = views.iter().map(|values| recipe.packing.pack(values, View::default()));
        (ContentHash([number as u8; 32]), views.collect())
    };
    let contents: Vec<_> = descriptions.chunks(2).enumerate().map(content).collect();
    let shelf = |contents| {
        Shelf::new(Segment::in_memory(recipe.layout(), contents).unwrap().into(), |view| {
            view % 5 != 4
        })
    };
    Engine::new(contents.chunks(100).map(shelf).collect())
}

/// Every content's best distance, by adding up every term of every placement.
fn plain_ranking(probe: &Probe, descriptions: &[Vec<f32>]) -> Vec<(f64, u8)> {
    let mut ranking = Vec::new();
    for (view, values) in descriptions.iter().enumerate().filter(|(view, _)| view % 5 != 4) {
        for placement in &probe.placements {
            if placement.pairs.iter().all(|pair| probe.delta(pair, values) <= pair.threshold) {
                let sum: f64 = placement
                    .pairs
                    .iter()
                    .map(|pair| pair.weight * probe.delta(pair, values))
                    .sum();
                ranking.push(((sum / placement.total).min(1.0), (view / 2) as u8));
            }
        }
    }
    ranking.sort_by(|a, b| a.partial_cmp(b).unwrap());
    let mut seen = [false; 256];
    ranking.retain(|&(_, content)| !std::mem::replace(&mut seen[usize::from(content)], true));
    ranking
}

#[test]
fn every_index_returns_the_plain_ranking_ties_included() {
    let mut random = Rng::with_seed(7);
    for round in 0..39 {
        let measure = random_measure(&mut random, round);
        let all = pictures(&mut random, 90);
        let (recipe, mut probe) = probe(&measure, &all[0], |ruler| match round / 2 % 4 {
            0 => Plan::new(ruler, &Pattern { thresholds: "01=0.3".parse()?, ..Pattern::default() }),
            1 if measure.tree != Partition::Shape => Plan::new(ruler, &moved("translate,rotate")),
            2 => Plan::new(ruler, &moved("mirror"))?.within(&ruler.packing.tree, 0),
            _ => Plan::new(ruler, &Pattern::default()),
        });
        let distinct: Vec<_> = all.iter().map(|picture| recipe.values(picture, 0)).collect();
        let descriptions: Vec<_> =
            (0..270).map(|_| random.choice(&distinct).unwrap().clone()).collect();
        let engine = shelved(&recipe, &descriptions);
        for taught in [false, true] {
            if taught {
                Feedback::new(&probe, vec![&distinct[1], &distinct[2]], vec![&distinct[3]])
                    .teach(&mut probe);
            }
            let ranking = plain_ranking(&probe, &descriptions);
            let on_a_tie = ranking.get(12).map(|&(distance, _)| distance);
            for (index, (k, threshold)) in Index::ALL
                .into_iter()
                .flat_map(|index| [(index, (7, None)), (index, (500, on_a_tie))])
            {
                let goal = Goal { k, threshold, index: Some(index), ..Goal::default() };
                let (found, work) = engine.search(&probe, &goal).unwrap();
                let found: Vec<_> =
                    found.iter().map(|found| (found.score.distance, found.content.0[0])).collect();
                let expected = ranking
                    .iter()
                    .copied()
                    .filter(|entry| entry.0 <= threshold.unwrap_or(1.0))
                    .take(k);
                assert_eq!(
                    found,
                    expected.collect::<Vec<_>>(),
                    "{index}, round {round}\n{measure}"
                );
                assert!(work.survivors.is_sorted_by(|a, b| a >= b), "{work:?}");
            }
        }
    }
}

#[test]
fn indexes_leave_most_of_a_large_collection_unread() {
    let mut random = Rng::with_seed(8);
    let mut item = || [(); 3].map(|()| random.f32()).repeat(5);
    let (query, values): (_, Vec<f32>) = (item(), (0..20_000).flat_map(|_| item()).collect());
    let vectors = VectorIndex::new(
        &VectorSpace { depth: 1, dimensions: 3, ..VectorSpace::default() },
        &values,
    )
    .unwrap();
    let search =
        |index| vectors.search(&query, &Goal { index: Some(index), ..Goal::default() }).unwrap();
    for index in Index::ALL.into_iter().filter(|&index| index != Index::Scan) {
        let (matches, work) = search(index);
        assert_eq!(matches, search(Index::Scan).0);
        assert!(work.settled < 2_000, "{work:?}");
    }
}

#[test]
fn an_engine_that_is_asked_often_sorts_its_columns() {
    let mut random = Rng::with_seed(9);
    let (measure, all) = (Measure::default(), pictures(&mut random, 9));
    let (recipe, probe) = probe(&measure, &all[0], |ruler| Plan::new(ruler, &Pattern::default()));
    let packed = all.iter().map(|p| recipe.packing.pack(&recipe.values(p, 0), View::default()));
    let packed: Vec<_> = packed.collect();
    let views = |content: usize| vec![packed[content].clone(); if content == 0 { 1 } else { 400 }];
    let contents: Vec<_> = (0..9).map(|n| (ContentHash([n as u8; 32]), views(n))).collect();
    let segment = Segment::in_memory(recipe.layout(), &contents).unwrap();
    let engine = Engine::new(vec![Shelf::new(segment.into(), |_| true)]);
    let goal = Goal { threshold: Some(0.0), ..Goal::default() };
    let answers: Vec<_> = (0..=200).map(|_| engine.search(&probe, &goal).unwrap()).collect();
    assert_eq!([0, 200].map(|n| answers[n].1.index), [Index::Columns, Index::Sorted]);
    assert!(answers.iter().all(|(found, _)| found.len() == 1 && *found == answers[0].0));
}
