//! Worked examples, and every method against a plain reference on random arrays.

use fastrand::Rng;

use super::region::{Point, Region, add, cube, flat, volume};
use super::*;
use crate::Error;

fn text(shape: &[usize], symbols: &str) -> Array {
    let symbols = symbols.bytes().filter(|&b| b != b'/').map(|b| if b == b'.' { DUMMY } else { b });
    Array::new(shape, vec![symbols.collect()]).unwrap()
}

fn line(symbols: &str) -> Array {
    text(&[symbols.len()], symbols)
}

fn by(method: Method) -> SearchOptions {
    SearchOptions { method, refine: false, ..SearchOptions::default() }
}

fn search(query: &Array, data: &Array, level: u32, options: &SearchOptions) -> Outcome {
    let leaves = TreeOptions { leaf: Some(1), max_bytes: None };
    let forest = Forest::new(vec![data.clone()], &leaves).unwrap();
    let query = Query::new(query, &QueryOptions { level: Some(level), weights: vec![] }).unwrap();
    query.search(&forest, options).unwrap()
}

fn best(query: &Array, data: &Array, level: u32, method: Method) -> (Vec<usize>, f64) {
    let found = search(query, data, level, &by(method)).matches.remove(0);
    (found.origin, found.distance)
}

#[test]
fn counts_are_raw_and_dummies_have_no_bin() {
    assert_eq!(best(&line("AB"), &line("ABCC"), 0, Method::Vn), (vec![0], 0.0));
    assert_eq!(best(&line("ABA."), &line("AABA"), 0, Method::Brute), (vec![0], 0.0));
    assert_eq!(best(&line("AB"), &line("A."), 0, Method::Brute), (vec![0], 0.5));
}

#[test]
fn the_papers_example_in_one_dimension() {
    let (query, data) = (line("ABA"), line("AABABB"));
    for (level, thirds) in [(0, [0, 0, 1, 1]), (1, [2, 0, 1, 1]), (2, [2, 0, 3, 1])] {
        let all = SearchOptions { per_item: 4, ..by(Method::Brute) };
        let mut matches = search(&query, &data, level, &all).matches;
        matches.sort_by_key(|found| found.origin[0]);
        let distances: Vec<f64> = matches.iter().map(|found| found.distance).collect();
        assert_eq!(distances, thirds.map(|n| f64::from(n) / 3.0));
    }
    assert_eq!(best(&query, &data, 2, Method::Gvn), (vec![1], 0.0));
    // The root and its halves; then the left half, its two real children and its virtual one.
    assert_eq!(search(&query, &data, 2, &by(Method::Gvn)).work.nodes, 7);
}

#[test]
fn virtual_nodes_find_what_straddles_real_ones() {
    let (query, data) = (line("AB"), line("CCCABCCC"));
    for method in Method::ALL {
        assert_eq!(best(&query, &data, 1, method), (vec![3], 0.0), "{method}");
    }
    assert_eq!(search(&query, &data, 1, &by(Method::Pm)).work.comparisons(), 7);
    let (query, data) = (text(&[2, 2], "BC/DE"), text(&[4, 4], "AAAA/ABCA/ADEA/AAAA"));
    assert_eq!(best(&query, &data, 0, Method::Vn), (vec![1, 1], 0.0));
    assert_eq!(search(&query, &data, 0, &by(Method::Vn)).work.nodes, 1 + 9);
    let (blank, block) = ("A".repeat(16), "AAAA/ABBA/ABBA/AAAA");
    let data = text(&[4, 4, 4], &[&blank, block, block, &blank].concat());
    let query = text(&[2, 2, 2], "BBBBBBBB");
    assert_eq!(best(&query, &data, 0, Method::Vn), (vec![1, 1, 1], 0.0));
    let all = search(&query, &data, 0, &SearchOptions { per_item: 27, ..by(Method::Exact) });
    let at = |distance| all.matches.iter().filter(|found| found.distance == distance).count();
    assert_eq!([0.0, 0.5, 0.75, 0.875].map(at), [1, 6, 12, 8]);
}

#[test]
fn greedy_methods_miss_copies_that_exact_finds() {
    let (query, data) = (line("AB"), line("ACCBCABC"));
    for method in [Method::Vn, Method::Gvn, Method::Pm] {
        assert_eq!(best(&query, &data, 0, method).1, 0.5, "{method}");
    }
    assert_eq!(best(&query, &data, 0, Method::Exact), (vec![5], 0.0));
    let (query, data) = (line("ABCD"), line("EABCDEEE"));
    assert_eq!(best(&query, &data, 0, Method::Vn).1, 0.25);
    assert_eq!(best(&query, &data, 0, Method::Exact), (vec![1], 0.0));
    let refined = SearchOptions { refine: true, ..by(Method::Gvn) };
    assert_eq!(search(&query, &data, 0, &refined).matches[0].origin, [1]);
}

#[test]
fn either_threshold_makes_gvn_give_up() {
    let (query, data) = (line("ABCD"), line("EABCDEEE"));
    for (limit, expected) in [(0.25, 0), (0.26, 1)] {
        let first = SearchOptions { query_threshold: Some(limit), ..by(Method::Gvn) };
        let second = SearchOptions { representative_threshold: Some(limit), ..by(Method::Gvn) };
        for options in [first, second] {
            let outcome = search(&query, &data, 0, &options);
            assert_eq!((outcome.matches.len(), outcome.work.loaded), (expected, expected as u64));
        }
    }
}

#[test]
fn tolerance_skips_virtual_nodes() {
    let tolerant = SearchOptions { tolerance: 0.5, ..by(Method::Vn) };
    let outcome = search(&line("AB"), &line("CCCABCCC"), 0, &tolerant);
    assert_eq!((outcome.matches[0].distance, outcome.work.nodes), (0.5, 5));
}

#[test]
fn costs_follow_the_formulas() {
    let mut random = Rng::with_seed(3);
    let symbols = (0..1 << 20).map(|i| (i >> 16) as u8 % 3 + (i >> 6) as u8 % 5 + random.u8(..2));
    let data = Array::new(&[1024, 1024], vec![symbols.collect()]).unwrap();
    let query = Query::new(&data.crop(&[300, 500], &[64, 64]).unwrap(), &QueryOptions::default());
    let (query, forest) =
        (query.unwrap(), Forest::new(vec![data], &TreeOptions::default()).unwrap());
    let work = |method| query.search(&forest, &by(method)).unwrap().work;
    assert_eq!(work(Method::Brute).comparisons(), 923_521);
    assert_eq!(work(Method::Pm).nodes, 256);
    assert!(work(Method::Pm).windows <= 9 && work(Method::Gvn).nodes <= 1 + 36);
    assert!(work(Method::Exact).comparisons() < 923_521 / 4);
}

/// Patches of a few symbols with noise and dummies, so that bounds and ties both matter.
fn random_array(random: &mut Rng, shape: &[usize], features: usize) -> Array {
    let feature = |_| {
        let (patch, bins, noise) = (random.usize(1..9), random.usize(1..6), random.f32() * 0.5);
        let points = Region::whole(region::pad(shape, 1)).points();
        let symbol = |[z, y, x]: Point| match random.f32() {
            chance if chance < 0.02 => DUMMY,
            chance if chance < noise => random.u8(..5),
            _ => ((z / patch * 3 + y / patch * 2 + x / patch) % bins) as u8,
        };
        points.map(symbol).collect()
    };
    Array::new(shape, (0..features).map(feature).collect()).unwrap()
}

/// The definition, with nothing shared or reused. Features count alike.
fn plain_distance(query: &Array, data: &Array, origin: Point, level: u32) -> f64 {
    let side = query.shape.into_iter().max().unwrap().next_power_of_two();
    let mut shares = Vec::new();
    for (wanted, found) in query.features.iter().zip(&data.features) {
        let mut missing = 0;
        for part in Region::whole(query.shape).tiles(cube(3, (side >> level).max(1))) {
            let mut lacking = [0_i32; 256];
            for point in part.points() {
                lacking[usize::from(wanted[flat(point, query.shape)])] += 1;
                lacking[usize::from(found[flat(add(origin, point), data.shape)])] -= 1;
            }
            missing += lacking[..255].iter().map(|&n| n.max(0)).sum::<i32>();
        }
        let real = wanted.iter().filter(|&&symbol| symbol != DUMMY).count();
        shares.extend((real > 0).then(|| f64::from(missing) / real as f64));
    }
    shares.iter().map(|share| share / shares.len() as f64).sum()
}

struct Case {
    arrays: Vec<Array>,
    piece: Array,
    query: Query,
    forest: Forest,
}

fn random_case(random: &mut Rng, k: usize) -> Option<Case> {
    let (longest, features) = ([150, 30, 12][k - 1], random.usize(1..3));
    let shape = |random: &mut Rng, top| (0..k).map(|_| random.usize(1..=top)).collect::<Vec<_>>();
    let arrays: Vec<Array> = (0..random.usize(1..5))
        .map(|_| (shape(random, longest), random.fork()))
        .map(|(shape, mut random)| random_array(&mut random, &shape, features))
        .collect();
    let sides: Vec<usize> = arrays[0].shape().iter().map(|&side| random.usize(1..=side)).collect();
    let piece = if random.bool() {
        let room = arrays[0].shape().iter().zip(&sides);
        let origin: Vec<usize> = room.map(|(all, side)| random.usize(..=all - side)).collect();
        arrays[0].crop(&origin, &sides).unwrap()
    } else {
        random_array(random, &sides, features)
    };
    let level = random.bool().then(|| random.u32(..5));
    let query = Query::new(&piece, &QueryOptions { level, weights: vec![] }).ok()?;
    let max_bytes = random.bool().then(|| random.usize(..600));
    let tree = TreeOptions { leaf: Some(1 << random.u32(..4)), max_bytes };
    let forest = Forest::new(arrays.clone(), &tree).unwrap();
    for item in 0..arrays.len() {
        assert!(forest.tree(item).unwrap().len() <= max_bytes.unwrap_or(usize::MAX).max(16));
    }
    Some(Case { arrays, piece, query, forest })
}

fn random_options(random: &mut Rng) -> SearchOptions {
    SearchOptions {
        threshold: random.bool().then(|| f64::from(random.u8(..6)) / 8.0),
        limit: random.bool().then(|| random.usize(1..8)),
        per_item: [1, 1, 3, usize::MAX][random.usize(..4)],
        refine: random.bool(),
        ..SearchOptions::default()
    }
}

#[test]
fn exact_and_brute_force_equal_the_definition() {
    let mut random = Rng::with_seed(1);
    for round in 0..900 {
        let Some(case) = random_case(&mut random, 1 + round % 3) else { continue };
        let options = random_options(&mut random);
        let mut expected = Vec::new();
        for (item, data) in case.arrays.iter().enumerate() {
            let origins = Region::origins(data.shape, case.piece.shape).points();
            let mut windows: Vec<Match> = origins
                .map(|origin| Match {
                    item,
                    origin: origin[3 - data.k..].to_vec(),
                    distance: plain_distance(&case.piece, data, origin, case.query.level()),
                })
                .filter(|found| found.distance <= options.threshold.unwrap_or(1.0))
                .collect();
            windows.sort_by(|a, b| a.distance.total_cmp(&b.distance));
            expected.extend(windows.into_iter().take(options.per_item));
        }
        expected.sort_by(|a, b| a.distance.total_cmp(&b.distance));
        expected.truncate(options.limit.unwrap_or(usize::MAX));
        for method in [Method::Brute, Method::Exact] {
            let found = case.query.search(&case.forest, &SearchOptions { method, ..options });
            assert_eq!(found.unwrap().matches, expected, "{method} in round {round}");
        }
    }
}

#[test]
fn approximate_answers_are_true_windows_whatever_the_tree_and_the_cutoff() {
    let mut random = Rng::with_seed(2);
    for round in 0..600 {
        let Some(case) = random_case(&mut random, 1 + round % 3) else { continue };
        let method = [Method::Gvn, Method::Vn, Method::Pm][random.usize(..3)];
        let options = SearchOptions { method, ..random_options(&mut random) };
        let bare = TreeOptions { leaf: None, max_bytes: Some(0) };
        let bare = Forest::new(case.arrays.clone(), &bare).unwrap();
        let unlimited = SearchOptions { threshold: None, limit: None, ..options };
        let mut expected = case.query.search(&bare, &unlimited).unwrap().matches;
        let roomy = |data: &&Array| volume(Region::origins(data.shape, case.piece.shape).shape) > 0;
        assert_eq!(expected.len(), case.arrays.iter().filter(roomy).count());
        for found in &expected {
            let (data, origin) = (&case.arrays[found.item], region::pad(&found.origin, 0));
            assert_eq!(
                found.distance,
                plain_distance(&case.piece, data, origin, case.query.level())
            );
        }
        expected.retain(|found| found.distance <= options.threshold.unwrap_or(1.0));
        expected.truncate(options.limit.unwrap_or(usize::MAX));
        let found = case.query.search(&case.forest, &options).unwrap().matches;
        assert_eq!(found, expected, "{method} in round {round}");
    }
}

#[test]
fn queries_and_data_past_one_tile_and_past_narrow_counts() {
    let mut random = Rng::with_seed(4);
    for (shape, sides) in [(&[200_000][..], &[70_000][..]), (&[300, 600], &[20, 33])] {
        let data = random_array(&mut random, shape, 2);
        let origin: Vec<usize> =
            shape.iter().zip(sides).map(|(all, side)| all - side - 1).collect();
        let query = Query::new(&data.crop(&origin, sides).unwrap(), &QueryOptions::default());
        let forest = Forest::new(vec![data], &TreeOptions::default()).unwrap();
        let [brute, exact] = [Method::Brute, Method::Exact].map(|method| {
            let options = SearchOptions { per_item: 50, ..by(method) };
            query.as_ref().unwrap().search(&forest, &options).unwrap().matches
        });
        assert_eq!(exact, brute);
        assert!(exact.iter().any(|found| found.origin == origin && found.distance == 0.0));
    }
}

#[test]
fn weights_mix_the_features() {
    let two = |a: &str, b: &str| Array::new(&[a.len()], vec![a.into(), b.into()]).unwrap();
    let forest = Forest::new(vec![two("ABCC", "YYXX")], &TreeOptions::default()).unwrap();
    for (weights, origin, distance) in [([3.0, 1.0], 0, 0.25), ([0.0, 1.0], 2, 0.0)] {
        let options = QueryOptions { level: None, weights: weights.into() };
        let query = Query::new(&two("AB", "XX"), &options).unwrap();
        let found = query.search(&forest, &SearchOptions::default()).unwrap().matches;
        assert_eq!(found, [Match { item: 0, origin: vec![origin], distance }]);
    }
}

#[test]
fn bad_input_is_refused() {
    let plain = QueryOptions::default();
    assert!(matches!(Query::new(&line("..."), &plain), Err(Error::TooLittleDetail)));
    for shape in [&[][..], &[0], &[3], &[1, 1, 1, 2], &[usize::MAX, 2]] {
        assert!(Array::new(shape, vec![vec![0; 2]]).is_err(), "{shape:?}");
    }
    for weights in [vec![0.0], vec![-1.0], vec![f64::NAN], vec![1.0, 1.0]] {
        assert!(Query::new(&line("AB"), &QueryOptions { level: None, weights }).is_err());
    }
    assert!(line("AB").crop(&[1], &[2]).is_err());
    assert!(build_tree(&line("AB"), &TreeOptions { leaf: Some(3), max_bytes: None }).is_err());
    let query = Query::new(&line("AB"), &plain).unwrap();
    let forest = Forest::new(vec![text(&[2, 2], "ABAB")], &TreeOptions::default()).unwrap();
    assert!(query.search(&forest, &SearchOptions::default()).is_err());
    assert!(SearchOptions { threshold: Some(f64::NAN), ..by(Method::Exact) }.validate().is_err());
}

#[test]
fn a_damaged_tree_never_panics() {
    struct Damaged(Vec<u8>, Array);
    impl Items for Damaged {
        fn count(&self) -> usize {
            1
        }
        fn tree(&self, _: usize) -> crate::Result<&[u8]> {
            Ok(&self.0)
        }
        fn samples(&self, _: usize, at: &[usize], shape: &[usize]) -> crate::Result<Option<Array>> {
            self.1.crop(at, shape).map(Some)
        }
    }
    let mut random = Rng::with_seed(5);
    let data = random_array(&mut random, &[20, 24], 2);
    let query =
        Query::new(&data.crop(&[3, 5], &[9, 8]).unwrap(), &QueryOptions::default()).unwrap();
    let tree = build_tree(&data, &TreeOptions { leaf: Some(2), max_bytes: None }).unwrap();
    let mut refused = 0;
    for at in 0..tree.len() {
        let mut changed = tree.clone();
        changed[at] ^= random.u8(1..);
        for bytes in [changed, tree[..at].to_vec()] {
            let options = by(Method::ALL[at % 5]);
            refused += usize::from(query.search(&Damaged(bytes, data.clone()), &options).is_err());
        }
    }
    assert!(refused > 12, "only {refused} were refused");
}
