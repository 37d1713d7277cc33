//! Spans of time that two recordings share.

use crate::{Relation, TimeRange};

/// The seconds that two spans have in common; negative by the gap if they have none.
pub(crate) fn shared_s(a: TimeRange, b: TimeRange) -> f64 {
    a.end.min(b.end) - a.start.max(b.start)
}

/// The span with both ends rounded to the millisecond, for output.
pub(crate) fn rounded(span: TimeRange) -> TimeRange {
    let round = |seconds: f64| (seconds * 1e3).round() / 1e3 + 0.0;
    TimeRange { start: round(span.start), end: round(span.end) }
}

/// How two recordings relate, given how their pictures do and how their times do.
pub(crate) fn combined(in_space: Relation, in_time: Relation) -> Relation {
    match (in_space, in_time) {
        (Relation::Copy, other) | (other, Relation::Copy) => other,
        _ if in_space == in_time => in_space,
        _ => Relation::Overlap,
    }
}

/// A stretch of a query that is also a stretch of a recording.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stretch {
    /// Where it lies in the query.
    pub query: TimeRange,
    /// Where it lies in the recording.
    pub file: TimeRange,
}

impl Stretch {
    /// The part of `query` that, `lag_s` later, lies in a recording of `file_s` seconds.
    pub fn at_lag(query: TimeRange, lag_s: f64, file_s: f64) -> Self {
        let inside = |time: f64| (time + lag_s).min(file_s).max(0.0);
        let file = TimeRange { start: inside(query.start), end: inside(query.end) };
        Self { query: TimeRange { start: file.start - lag_s, end: file.end - lag_s }, file }
    }

    /// Its length.
    pub fn seconds(&self) -> f64 {
        self.query.end - self.query.start
    }

    /// Whether `other` says nothing new: most of it lies in this stretch, on both sides.
    pub fn covers(&self, other: &Self) -> bool {
        let half = other.seconds() / 2.0;
        shared_s(self.query, other.query) > half && shared_s(self.file, other.file) > half
    }

    /// How a query and a recording of these lengths relate if they share this stretch.
    pub fn relation(&self, query_s: f64, file_s: f64) -> Relation {
        // Encoders add or drop a few frames at either end.
        let whole = |length: f64| length - self.seconds() <= (length * 0.02).clamp(0.15, 1.0);
        match (whole(query_s), whole(file_s)) {
            (true, true) => Relation::Copy,
            (true, false) => Relation::Crop,
            (false, true) => Relation::Inset,
            (false, false) => Relation::Overlap,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_relation_says_which_side_is_whole() {
        let span = |start, end| TimeRange { start, end };
        let stretch = Stretch { query: span(0.0, 3.0), file: span(7.0, 10.0) };
        assert_eq!(stretch.relation(3.05, 3.0), Relation::Copy);
        assert_eq!(stretch.relation(3.0, 60.0), Relation::Crop);
        assert_eq!(stretch.relation(60.0, 3.0), Relation::Inset);
        assert_eq!(stretch.relation(5.0, 60.0), Relation::Overlap);
    }
}
