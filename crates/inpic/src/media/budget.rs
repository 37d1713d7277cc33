//! A number of bytes that threads share, so that huge pictures are decoded one at a time.

use std::sync::{Condvar, Mutex};

/// Bytes that are handed out first come, first served.
pub(crate) struct Budget {
    limit: u64,
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    used: u64,
    next_ticket: u64,
    serving: u64,
}

/// A part of a [`Budget`], given back when dropped.
pub(crate) struct Share<'a> {
    budget: &'a Budget,
    bytes: u64,
}

impl Budget {
    pub const fn new(limit: u64) -> Self {
        let state = Mutex::new(State { used: 0, next_ticket: 0, serving: 0 });
        Self { limit, state, changed: Condvar::new() }
    }

    /// Waits until `bytes` are free. A request for more than the whole waits until it is alone.
    /// A thread must not hold two shares of one budget.
    pub fn take(&self, bytes: u64) -> Share<'_> {
        let bytes = bytes.min(self.limit);
        let mut state = self.state.lock().unwrap();
        let ticket = state.next_ticket;
        state.next_ticket += 1;
        let must_wait =
            |state: &mut State| state.serving != ticket || state.used + bytes > self.limit;
        state = self.changed.wait_while(state, must_wait).unwrap();
        state.used += bytes;
        state.serving += 1;
        self.changed.notify_all();
        Share { budget: self, bytes }
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.budget.state.lock().unwrap().used -= self.bytes;
        self.budget.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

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
}
