use super::*;
use crate::delta::pose::Pose;
use crate::delta::probe::Cutoff;
use crate::feature::tests::drawn;

const I: &str = "1100/1100/0010/0001";
const J: &str = "1000/0001/1101/1110";
const N: &str = "1100/1100/0000/0000";
const Z: &str = "0000/0000/0000/0000";

fn mean(settings: &str) -> Measure {
    measure(&format!("{settings};features = [{{ name = 'mean' }}]"))
}

fn compare(measure: &Measure, a: &str, b: &str) -> Comparison {
    measure.compare(&drawn(a), &drawn(b)).unwrap()
}

#[track_caller]
fn assert_near(found: impl IntoIterator<Item = f64>, expected: &[f64]) {
    let found: Vec<_> = found.into_iter().collect();
    assert_eq!(found.len(), expected.len(), "{found:?}");
    assert!(
        found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 5e-5),
        "{found:?} is not {expected:?}"
    );
}

/// The distance of each placement on `stored`.
fn placed((recipe, probe): &(Recipe, Probe), stored: &str) -> Vec<f64> {
    let stored = recipe.values(&drawn(stored), 0);
    (0..probe.placements.len())
        .map(|n| probe.distance(n, &stored, Cutoff::Cumulative(1.0)).unwrap())
        .collect()
}

#[test]
fn the_three_sums() {
    let found = compare(&mean(""), I, J);
    assert_near(found.nodes[1..5].iter().map(|node| node.delta), &[0.75, 0.25, 1.0, 0.0]);
    assert_near(found.by_level.into_iter().flatten(), &[0.125, 0.5, 0.75]);
    assert_near(found.cumulative.iter().copied(), &[1.0 / 24.0, 5.0 / 24.0, 11.0 / 24.0]);
    assert_eq!(found.cumulative[2], found.distance);
    assert_near([compare(&mean("weights = 'uniform'"), I, J).distance], &[113.0 / 168.0]);
    assert_near([I, J].map(|a| compare(&mean(""), a, Z).distance), &[0.375, 0.5]);
    assert_eq!(compare(&mean("weights = 'root'"), I, J).by_level[1], None);
}

#[test]
fn a_turn_is_unseen_at_the_root() {
    let picture = drawn(I);
    let turned = Pose { mirrored: false, turns: 1 }.picture(&picture);
    assert_eq!(*turned, drawn("0011/0011/0100/1000"));
    let found = mean("").compare(&picture, &turned).unwrap();
    assert_near([found.nodes[0].delta, found.distance], &[0.0, 0.5]);
}

#[test]
fn overlapping_trees() {
    let nona = compare(&mean("tree = 'nona'"), I, J);
    assert_near(
        nona.nodes[1..10].iter().map(|node| node.delta),
        &[0.75, 0.25, 1.0, 0.0, 0.25, 0.5, 0.5, 0.0, 0.25],
    );
    assert_near(nona.by_level[1], &[7.0 / 18.0]);
    assert_near(compare(&mean("tree = 'quin'"), I, J).by_level[1], &[0.45]);
}

#[test]
fn a_deeper_level_can_be_nearer() {
    let found = compare(&Measure::preset("jomier").unwrap(), N, Z);
    assert_near(
        [found.by_level[0].unwrap(), found.by_level[1].unwrap(), found.distance],
        &[0.5939, 0.1443, 0.2942],
    );
}

#[test]
fn histograms_use_their_whole_range() {
    for (name, metric, a, b, delta) in [
        ("histogram", "l1", "00", "01", 0.5),
        ("histogram", "l2", "00", "01", 0.5),
        ("histogram", "3", "00", "11", 1.0),
        ("histogram", "linf", "00", "11", 1.0),
        ("bic", "l1", N, Z, 20.0 / 512.0),
    ] {
        let measure =
            measure(&format!("depth = 0;features = [{{ name = '{name}', metric = '{metric}' }}]"));
        assert_near([compare(&measure, a, b).distance], &[delta]);
    }
}

#[test]
fn patterns_and_their_translations() {
    assert_near([compare(&mean("weights = '00=0.9,01=0.1'"), I, J).distance], &[0.7]);
    let one_cell =
        probe(&mean("weights = '00'"), &drawn(I), |ruler| Plan::new(ruler, &moved("translate")));
    assert_near(placed(&one_cell, J), &[0.75, 0.75, 0.0, 0.5]);
    let three_by_two = probe(&mean("weights = '000,012'"), &drawn(I), |ruler| {
        Plan::new(ruler, &moved("translate"))
    });
    assert_eq!(three_by_two.1.placements.len(), 6);
}

#[test]
fn sub_images_use_the_top_of_the_query() {
    let query = probe(&mean(""), &drawn("10/01"), |ruler| {
        Plan::new(ruler, &Pattern::default())?.within(&ruler.packing.tree, 1)
    });
    assert_near(placed(&query, I).split_off(1), &[0.5, 0.5, 0.5, 0.0]);
    assert_near(placed(&query, J).split_off(1), &[0.25, 0.25, 0.5, 0.5]);
}

#[test]
fn unbalanced_trees() {
    let negative = "0011/0011/1101/1110";
    for (other, expected) in [
        (N, [5.0 / 9.0, 5.0 / 9.0, 0.125]),
        (negative, [0.0, 7.0 / 9.0, 1.0]),
        (Z, [1.0, 1.0, 0.375]),
    ] {
        let by =
            |kind| mean(&format!("tree = 'adaptive';weights = 'leaves';unbalanced = '{kind}'"));
        assert_near(
            ["structure", "values", "visual"].map(|kind| compare(&by(kind), I, other).distance),
            &expected,
        );
    }
}

#[test]
fn feedback_favours_the_node_that_separates() {
    let (recipe, mut probe) = probe(&mean("depth = 1;weights = '00,01'"), &drawn(Z), |ruler| {
        Plan::new(ruler, &Pattern::default())
    });
    let marked = |left, right| [0.0, left, right, 0.0, 0.0].map(|grey| [grey; 3]).concat();
    let (liked, unliked) = (marked(0.09, 0.29), marked(0.49, 0.29));
    assert_eq!(liked.len(), recipe.packing.len());
    Feedback::new(&probe, vec![&liked], vec![&unliked]).teach(&mut probe);
    let placement = &probe.placements[0];
    assert_near(
        placement.pairs.iter().map(|pair| pair.weight / placement.total),
        &[5.0 / 6.0, 1.0 / 6.0],
    );
}

#[test]
fn measures_print_as_they_parse() {
    let weighted = measure(
        "features = [{ name = 'mean', metric = 2.5, weight = 3, dimensions = [1, 0.5, 0] }]",
    );
    for measure in
        Measure::presets().map(|(name, _)| Measure::preset(name).unwrap()).chain([weighted])
    {
        assert_eq!(measure.to_string().parse::<Measure>().unwrap(), measure);
    }
}
