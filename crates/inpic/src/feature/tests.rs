//! Known values of each feature, and the checks that every feature must pass.

use super::*;
use crate::tree::{Partition, Tree};
use crate::{Channels, Picture, Plane};

/// A black and white picture from rows such as `10/01`.
pub(crate) fn drawn(rows: &str) -> Picture {
    let rows: Vec<_> = rows.split('/').map(str::as_bytes).collect();
    Plane::from_fn(rows[0].len(), rows.len(), |x, y| 255 * (rows[y][x] - b'0')).try_into().unwrap()
}

/// Random rectangles of strong colours.
pub(crate) fn patchwork(random: &mut fastrand::Rng, width: usize, height: usize) -> Picture {
    let mut pixels = vec![[0; 3]; width * height];
    for patch in 0..8 {
        let color = [(); 3].map(|()| [0, 255, random.u8(..)][random.usize(..3)]);
        let (x, y) =
            if patch == 0 { (0, 0) } else { (random.usize(..width), random.usize(..height)) };
        let (right, bottom) = if patch == 0 {
            (width, height)
        } else {
            (random.usize(x..=width), random.usize(y..=height))
        };
        (y..bottom).for_each(|y| pixels[y * width..][x..right].fill(color));
    }
    Picture::new(width as u32, height as u32, Channels::Rgb, pixels.into_flattened()).unwrap()
}

fn values(name: &str, picture: &Picture, partition: Partition, depth: usize) -> Vec<f32> {
    let (tree, canvas) = (Tree::new(partition, depth).unwrap(), Canvas::new(picture, depth, 0));
    name.parse::<Feature>().unwrap().extract(&canvas, &canvas.regions(&tree))
}

fn root(name: &str, picture: &Picture) -> Vec<f32> {
    values(name, picture, Partition::Quad, 0)
}

#[track_caller]
fn assert_near(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    assert!(
        found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance),
        "{found:?} is not {expected:?}"
    );
}

#[test]
fn every_feature_fills_every_tree_with_values_in_range() {
    let mut random = fastrand::Rng::with_seed(4);
    for (width, height) in [(1, 1), (2, 9), (33, 1), (37, 22), (600, 3)] {
        let picture = patchwork(&mut random, width, height);
        for (partition, feature) in
            Partition::ALL.into_iter().flat_map(|p| Feature::ALL.map(|f| (p, f)))
        {
            let found = values(feature.name(), &picture, partition, 2);
            assert_eq!(
                found.len(),
                feature.dimensions() * Tree::new(partition, 2).unwrap().nodes().len()
            );
            assert!(
                found.iter().all(|value| (0.0..=1.0).contains(value)),
                "{feature:?} {partition}"
            );
        }
    }
}

#[test]
fn moments_of_a_white_corner_and_of_black() {
    assert_near(
        &root("moments", &drawn("1100/1100/0000/0000")),
        &[0.25, 0.8660, 0.9956].repeat(3),
        1e-4,
    );
    assert_eq!(root("moments", &drawn("00/00")), [0.0, 0.0, 0.5].repeat(3));
    assert_eq!(root("moments", &drawn(&"1".repeat(100))), [1.0, 0.0, 0.5].repeat(3));
}

#[test]
fn texture_of_stripes() {
    let stripes = root("texture", &drawn("0101/0101/0101/0101"));
    assert_eq!(stripes, [0.75, 0.0, 0.0, 0.25, 0.0, 0.0, 0.25, 0.0, 0.0]);
}

#[test]
fn bic_tells_border_from_interior() {
    let steps = root("bic", &drawn("1100/1100/0000/0000"));
    assert_near(&[0, 64, 127, 63].map(|bin| 9.0 * steps[bin]), &[8.0, 7.0, 7.0, 5.0], 1e-5);
}

#[test]
fn the_first_of_equal_colours_dominates() {
    assert_eq!(root("dominant", &drawn("10")), [0.0; 3]);
    assert_eq!(root("dominant", &drawn("101")), [1.0; 3]);
}

#[test]
fn lab_of_red_beside_blue() {
    let (red, blue) =
        ([0.5324, 208.09 / 255.0, 195.20 / 255.0], [0.3230, 207.19 / 255.0, 20.14 / 255.0]);
    let half: [f32; 3] = std::array::from_fn(|c| (red[c] - blue[c]) / 2.0);
    let mut expected: Vec<f32> = (0..3).map(|c| blue[c] + half[c]).collect();
    expected.extend(half.map(|half| 4.0 * half * half));
    expected.extend([(0, 1), (0, 2), (1, 2)].map(|(a, b)| 2.0 * half[a] * half[b] + 0.5));
    let picture = Picture::new(38, 1, Channels::Rgb, [255, 0, 0, 0, 0, 255].repeat(19)).unwrap();
    assert_near(&root("lab", &picture), &expected, 2e-4);
}

#[test]
fn hues_and_edge_directions_fall_in_their_bins() {
    let fullest = |values: &[f32]| {
        (0..values.len()).max_by(|&a, &b| values[a].total_cmp(&values[b])).unwrap()
    };
    for (color, hue) in
        [([255, 20, 0], 0), ([0, 255, 20], 4), ([20, 0, 255], 8), ([255, 0, 20], 11)]
    {
        let picture = Picture::new(1, 1, Channels::Rgb, color.to_vec()).unwrap();
        assert_eq!(fullest(&root("hsv", &picture)), 9 * hue + 8);
    }
    for (across, down, direction) in [(4, 0, 0), (3, 3, 2), (0, 4, 4), (253, 3, 6)] {
        let ramp = Plane::from_fn(256, 256, |x, y| (across * x + down * y) as u8);
        assert_eq!(fullest(&root("edges", &ramp.try_into().unwrap())[..25]), 1 + direction);
    }
}

#[test]
fn shape_of_a_rectangle() {
    let rectangle =
        Plane::from_fn(12, 8, |x, y| 255 * u8::from((2..10).contains(&x) && (2..6).contains(&y)));
    let expected = [vec![0.5, 1.0, 0.0, 0.0], [0.5, 1.0, 0.0, 0.5872].repeat(4)].concat();
    assert_near(
        &values("shape", &rectangle.try_into().unwrap(), Partition::Shape, 1),
        &expected,
        1e-4,
    );
}

#[test]
fn silhouettes_are_known_when_turned_scaled_and_inverted() {
    let blob = |angle: f32, size: f32, tone: u8| -> Picture {
        let inside = |x: usize, y: usize| {
            let (x, y) = (x as f32 - 150.0, y as f32 - 140.0);
            let t = y.atan2(x) + angle;
            x.hypot(y) < size * (1.0 + 0.3 * (2.0 * t).cos() + 0.2 * (3.0 * t + 0.6).cos())
        };
        Plane::from_fn(300, 300, |x, y| if inside(x, y) { tone } else { !tone }).try_into().unwrap()
    };
    for (name, depth, tolerance) in [("shape", 1, 0.03), ("contour", 0, 0.08)] {
        let describe = |picture| values(name, &picture, Partition::Shape, depth);
        assert_near(&describe(blob(0.0, 80.0, 255)), &describe(blob(2.0, 60.0, 10)), tolerance);
    }
}
