//! Chooses frames to store, by change of content and within a budget of bytes.

use super::grid;
use crate::Plane;

/// A frame that differs this much from the one before begins a shot.
const CUT: f32 = 0.75;
/// The seconds' worth of bytes that a quiet passage can save, and that a run of cuts can borrow.
const RESERVE_S: f64 = 20.0;
/// With each such debt, in seconds' worth of bytes, it takes e times the change to choose a frame.
const DEBT_S: f64 = 3.0;

/// What may be spent on one kind of stored frame.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// In the long run.
    pub bytes_a_second: f64,
    /// The change, summed over seconds, for which a frame is chosen while there is no debt.
    pub price: f64,
}

/// Chooses the first frame of each shot, and another whenever the last one has been unlike the
/// picture for long enough. How long that is depends on the bytes that are left.
pub(super) struct Chooser {
    budget: Budget,
    /// The grids of the last stored frame and of the last frame.
    stored: Option<Plane<f32>>,
    last: Plane<f32>,
    time: f64,
    /// Change since the last stored frame, summed over time.
    neglect: f64,
    was_cut: bool,
    /// The seconds' worth of bytes that are saved; negative if borrowed.
    balance_s: f64,
}

impl Chooser {
    pub fn new(budget: Budget) -> Self {
        let last = Plane::new(grid::SIDE, grid::SIDE);
        Self { budget, stored: None, last, time: 0.0, neglect: 0.0, was_cut: false, balance_s: 0.0 }
    }

    /// Takes the next frame, and says whether to store it.
    pub fn wants(&mut self, time: f64, grid: &Plane<f32>) -> bool {
        let elapsed = time - std::mem::replace(&mut self.time, time);
        self.balance_s = (self.balance_s + elapsed).min(RESERVE_S);
        let before = std::mem::replace(&mut self.last, grid.clone());
        let Some(stored) = &self.stored else { return true };
        self.neglect += f64::from(grid::change(stored, grid)) * elapsed;
        // In fast motion or noise, every frame looks like a cut.
        let is_cut = grid::change(&before, grid) > CUT;
        let begins_shot = is_cut && !self.was_cut;
        self.was_cut = is_cut;
        let price = self.budget.price * (-self.balance_s / DEBT_S).exp().max(1.0);
        self.neglect > price || begins_shot && self.balance_s > -RESERVE_S
    }

    /// Notes that the last frame was stored.
    pub fn store(&mut self) {
        (self.stored, self.neglect) = (Some(self.last.clone()), 0.0);
    }

    pub fn spend(&mut self, bytes: usize) {
        self.balance_s -= bytes as f64 / self.budget.bytes_a_second;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The frames that are kept, of `count` at 25 a second whose shots are numbered by `shot`.
    fn chosen(count: u64, shot: impl Fn(u64) -> u64) -> Vec<u64> {
        let mut chooser = Chooser::new(Budget { bytes_a_second: 20_000.0, price: 0.08 });
        let mut wants = |frame: u64| {
            let mut rng = fastrand::Rng::with_seed(shot(frame));
            let grid = Plane::from_fn(grid::SIDE, grid::SIDE, |_, _| rng.f32() * 255.0);
            let wanted = chooser.wants(frame as f64 / 25.0, &grid);
            if wanted {
                chooser.store();
                chooser.spend(15_000);
            }
            wanted
        };
        (0..count).filter(|&frame| wants(frame)).collect()
    }

    #[test]
    fn each_still_shot_costs_one_frame_however_short_or_long() {
        assert_eq!(
            chosen(500, |frame| u64::from(frame >= 100) + u64::from(frame >= 103)),
            [0, 100, 103]
        );
    }

    #[test]
    fn ceaseless_change_stays_within_the_budget() {
        for shot_frames in [1, 3] {
            let bytes = 15_000.0 * chosen(5000, |frame| frame / shot_frames).len() as f64;
            assert!(bytes < 20_000.0 * (200.0 + 1.1 * RESERVE_S), "{bytes}");
        }
    }
}
