//! A number of bytes that threads share, so that huge pictures are decoded one at a time.
//!
//! A thread that holds a share should hand no work to rayon: while it waits there, it or its helper
//! may take up a task that waits for that very share. Should that happen all the same, it costs
//! time and not the program, as rayon's threads stop waiting once the budget has stood still.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

/// Longer than the largest picture takes to decode.
const PATIENCE: Duration = Duration::from_secs(60);

/// Bytes that are handed out first come, first served.
pub(crate) struct Budget {
    limit: u64,
    patience: Duration,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    used: u64,
    /// The tickets of those who wait.
    line: VecDeque<u64>,
    next_ticket: u64,
    /// How often a share has been handed out or given back.
    moves: u64,
}

/// A part of a [`Budget`], given back when dropped.
pub(crate) struct Share<'a> {
    budget: &'a Budget,
    bytes: u64,
}

impl Budget {
    pub const fn new(limit: u64) -> Self {
        let state = Mutex::new(State { used: 0, line: VecDeque::new(), next_ticket: 0, moves: 0 });
        Self { limit, patience: PATIENCE, state, changed: Condvar::new() }
    }

    /// Waits until `bytes` are free. A request for more than the whole waits until it is alone.
    pub fn take(&self, bytes: u64) -> Share<'_> {
        let bytes = bytes.min(self.limit);
        let mut state = self.state.lock().unwrap();
        let ticket = state.next_ticket;
        state.next_ticket += 1;
        state.line.push_back(ticket);
        while state.line[0] != ticket || state.used + bytes > self.limit {
            let moves = state.moves;
            let stands_still = |state: &mut State| state.moves == moves;
            state = self.changed.wait_timeout_while(state, self.patience, stands_still).unwrap().0;
            if state.moves == moves && rayon::current_thread_index().is_some() {
                break;
            }
        }
        state.line.retain(|&waiting| waiting != ticket);
        state.used += bytes;
        self.announce(&mut state);
        Share { budget: self, bytes }
    }

    fn announce(&self, state: &mut State) {
        state.moves += 1;
        if !state.line.is_empty() {
            self.changed.notify_all();
        }
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        let mut state = self.budget.state.lock().unwrap();
        state.used -= self.bytes;
        self.budget.announce(&mut state);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

    use rayon::prelude::*;

    use super::*;

    #[test]
    fn shares_never_add_up_to_more_than_the_limit() {
        let (budget, held) = (&Budget::new(100), &AtomicU64::new(0));
        std::thread::scope(|scope| {
            for seed in 0..6 {
                scope.spawn(move || {
                    let mut random = fastrand::Rng::with_seed(seed);
                    for _ in 0..100 {
                        let bytes = random.u64(1..150);
                        let _share = budget.take(bytes);
                        let others = held.fetch_add(bytes, SeqCst);
                        assert!(others == 0 || others + bytes <= 100);
                        std::thread::yield_now();
                        held.fetch_sub(bytes, SeqCst);
                    }
                });
            }
        });
    }

    #[test]
    fn holders_that_use_rayon_do_not_deadlock() {
        let budget = Budget { patience: Duration::from_millis(2), ..Budget::new(100) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        let holder = |_| {
            let _share = budget.take(100);
            (0..4).into_par_iter().map(|_| budget.take(60).bytes).sum::<u64>()
        };
        assert_eq!(pool.install(|| (0..6).into_par_iter().map(holder).sum::<u64>()), 6 * 4 * 60);
        assert_eq!(budget.state.lock().unwrap().used, 0);
    }
}
