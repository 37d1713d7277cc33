use fastrand::Rng;

use super::*;
use crate::TimeRange;

type Contents = Vec<(ContentHash, Vec<Described>)>;

const KEYS: usize = 37;
const LAYOUTS: [Layout; 4] = [
    Layout::Records,
    Layout::Planes { width: 70 },
    Layout::Postings { keys: KEYS, planes: 7, tail: 4 },
    Layout::Postings { keys: KEYS, planes: 0, tail: 0 },
];

fn random_bytes(random: &mut Rng, len: usize) -> Vec<u8> {
    (0..len).map(|_| random.u8(..)).collect()
}

fn random_view(random: &mut Rng, layout: Layout) -> Described {
    let rows = match layout {
        Layout::Records => Vec::new(),
        Layout::Planes { width } => random_bytes(random, width),
        Layout::Postings { keys, planes, tail } => (0..random.usize(..40))
            .flat_map(|_| {
                [
                    random.u32(..keys as u32).to_le_bytes().to_vec(),
                    random_bytes(random, planes + tail),
                ]
                .concat()
            })
            .collect(),
    };
    let time = random.bool().then(|| TimeRange { start: random.f64(), end: 2.0 });
    let view = View {
        width: random.u32(..),
        height: 3,
        page: random.bool().then(|| random.u32(..3)),
        time,
    };
    let len = random.usize(..300);
    Described { view, record: random_bytes(random, len), rows }
}

fn random_contents(random: &mut Rng, layout: Layout, count: usize) -> Contents {
    let content = |_| {
        let views = (0..random.usize(1..4)).map(|_| random_view(random, layout)).collect();
        (ContentHash(std::array::from_fn(|_| random.u8(..))), views)
    };
    (0..count).map(content).collect()
}

/// Everything in a segment, with each view's entries in the order of their keys.
fn read_back(segment: &Segment) -> Result<Contents> {
    let mut rows = vec![Vec::new(); segment.len()];
    match segment.layout {
        Layout::Records => {}
        Layout::Planes { width } => {
            for j in 0..width {
                rows.iter_mut().zip(segment.plane(j)?).for_each(|(row, &byte)| row.push(byte));
            }
        }
        Layout::Postings { keys, planes, .. } => {
            for key in 0..keys {
                let list = segment.postings(key)?;
                assert_eq!(list.planes.len(), planes * list.len + SLACK);
                for entry in 0..list.len {
                    let row = &mut rows[list.view(entry)];
                    row.extend((key as u32).to_le_bytes());
                    row.extend((0..planes).map(|j| list.planes[j * list.len + entry]));
                    row.extend(list.tail(entry));
                }
            }
        }
    }
    let read = |content: Result<(ContentHash, Range<usize>)>| {
        let (hash, views) = content?;
        let described = views.clone().map(|i| {
            assert_eq!((segment.content(i)?, segment.siblings(i)?), (hash, views.clone()));
            assert_eq!(segment.record(i)?.as_ptr().addr() % 8, 0);
            Ok(Described {
                view: segment.view(i)?,
                record: segment.record(i)?.into(),
                rows: rows[i].clone(),
            })
        });
        Ok((hash, described.collect::<Result<_>>()?))
    };
    segment.contents().map(read).collect()
}

fn sorted_by_key(mut contents: Contents, layout: Layout) -> Contents {
    if let Layout::Postings { planes, tail, .. } = layout {
        for described in contents.iter_mut().flat_map(|(_, views)| views) {
            let mut entries: Vec<_> = described.rows.chunks(4 + planes + tail).collect();
            entries.sort_by_key(|entry| entry[0]);
            described.rows = entries.concat();
        }
    }
    contents
}

#[test]
fn a_segment_gives_back_what_it_was_given() {
    let mut random = Rng::with_seed(1);
    for layout in LAYOUTS {
        for count in [0, 1, 9, 2000] {
            let contents = random_contents(&mut random, layout, count);
            let segment = Segment::in_memory(layout, &contents).unwrap();
            assert_eq!(read_back(&segment).unwrap(), sorted_by_key(contents, layout));
        }
    }
}

#[test]
fn a_merge_equals_a_fresh_segment_of_what_it_kept() {
    let mut random = Rng::with_seed(2);
    for layout in LAYOUTS {
        let batches: Vec<_> =
            [30, 1, 0, 12].map(|count| random_contents(&mut random, layout, count)).into();
        let segments: Vec<_> =
            batches.iter().map(|batch| Segment::in_memory(layout, batch).unwrap()).collect();
        let (mut inputs, mut kept) = (Vec::new(), Vec::new());
        for (segment, batch) in segments.iter().zip(batches) {
            let chosen = segment.contents().zip(batch).filter(|_| random.u8(..4) > 0);
            let (contents, described): (_, Contents) =
                chosen.map(|(row, given)| (row.unwrap().1, given)).unzip();
            inputs.push(Selection { segment, contents });
            kept.extend(described);
        }
        let mut merged = Vec::new();
        merge(&mut merged, Path::new("merged"), &inputs).unwrap();
        assert!(merged == *Segment::in_memory(layout, &kept).unwrap().bytes);
    }
}

#[test]
fn every_changed_byte_and_every_cut_is_noticed() {
    let mut random = Rng::with_seed(3);
    let layout = LAYOUTS[2];
    let sound = Segment::in_memory(layout, &random_contents(&mut random, layout, 4)).unwrap();
    let expected = read_back(&sound).unwrap();
    for place in 0..sound.byte_len() {
        assert!(Segment::from_bytes(&sound.bytes[..place]).is_err());
        let mut bytes = sound.bytes.to_vec();
        bytes[place] ^= 1 << random.u8(..8);
        if let Ok(damaged) = Segment::from_bytes(&bytes) {
            assert!(read_back(&damaged).map_or(true, |read| read == expected));
            assert!(matches!(damaged.verify(), Err(Error::Corrupt { .. })), "byte {place}");
        }
    }
}

#[test]
fn rows_that_do_not_fit_the_layout_are_refused() {
    let with_rows = |rows: &[u8]| {
        [(ContentHash::default(), vec![Described { rows: rows.into(), ..Described::default() }])]
    };
    assert!(Segment::in_memory(LAYOUTS[1], &with_rows(&[0; 69])).is_err());
    assert!(Segment::in_memory(LAYOUTS[3], &with_rows(&[KEYS as u8, 0, 0, 0])).is_err());
}

#[test]
fn nonsense_under_sound_checksums_causes_no_panic() {
    let mut random = Rng::with_seed(4);
    let mut script = |changes: usize| {
        let change = |_| [random.u8(..), random.u8(..), random.u8(..) >> random.u8(..8)];
        let changes: Vec<_> = (0..changes).flat_map(change).collect();
        [vec![random.u8(..)], changes].concat()
    };
    assert!((0..9).all(|_| fuzz::read_changed_segment(&script(0))));
    let read = (0..2000).filter(|n| fuzz::read_changed_segment(&script(1 + n % 4))).count();
    assert!((200..1800).contains(&read), "{read} were read");
}
