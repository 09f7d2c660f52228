//! Memory for messages in transit, shared fairly between connections.
//!
//! A [`Buffer`] keeps the longest prefix that its [`Budget`] allows, and never waits for room.
//! Large messages run out first, so they cannot starve ordinary ones.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Every buffer may hold this much, however full the budget is.
const GUARANTEED: usize = 16 << 10;
/// Buffers above this size leave the last quarter of the budget to the others.
const ORDINARY: usize = 128 << 10;
/// Buffers above this size leave the last three eighths.
const LARGE: usize = 1 << 20;

/// The bytes that all buffers together may hold.
#[derive(Debug)]
pub struct Budget {
    total: usize,
    each: usize,
    used: AtomicUsize,
}

impl Budget {
    /// A budget of `total` bytes, of which one buffer keeps at most `each`.
    pub fn new(total: usize, each: usize) -> Arc<Self> {
        Arc::new(Self { total, each, used: AtomicUsize::new(0) })
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    fn grow(&self, from: usize, to: usize) -> bool {
        let ceiling = match to {
            0..=GUARANTEED => usize::MAX,
            _ if to <= ORDINARY => self.total,
            _ if to <= LARGE => self.total / 4 * 3,
            _ => self.total / 8 * 5,
        };
        let charge = |used: usize| Some(used + (to - from)).filter(|&sum| sum <= ceiling);
        self.used.fetch_update(Relaxed, Relaxed, charge).is_ok()
    }
}

/// A prefix of the bytes pushed into it. Dropping it returns its memory to the budget.
#[derive(Debug)]
pub struct Buffer {
    bytes: Vec<u8>,
    offered: usize,
    charged: usize,
    budget: Arc<Budget>,
}

impl Buffer {
    pub(super) fn new(budget: &Arc<Budget>) -> Self {
        Self { bytes: Vec::new(), offered: 0, charged: 0, budget: Arc::clone(budget) }
    }

    /// How many bytes were pushed, kept or not.
    pub fn offered(&self) -> usize {
        self.offered
    }

    /// Whether other connections' use of the budget cut this buffer short.
    pub fn starved(&self) -> bool {
        self.bytes.len() < self.offered.min(self.budget.each)
    }

    pub(super) fn push(&mut self, data: &[u8]) {
        let whole = self.bytes.len() == self.offered;
        self.offered += data.len();
        if self.offered <= self.charged {
            return self.bytes.extend_from_slice(data);
        }
        if !whole {
            return;
        }
        while self.charged < self.offered.min(self.budget.each) {
            let next = self.next_size();
            if !self.budget.grow(self.charged, next) {
                break;
            }
            self.charged = next;
        }
        self.bytes.reserve_exact(self.charged - self.bytes.len());
        let room = self.charged - self.bytes.len();
        self.bytes.extend_from_slice(&data[..data.len().min(room)]);
    }

    /// A little for an envelope, then what is guaranteed, then double. It goes straight to the cap
    /// when doubling would stop just short of it.
    fn next_size(&self) -> usize {
        let doubled = if self.charged == 0 { 1 << 10 } else { (self.charged * 2).max(GUARANTEED) };
        if doubled + doubled / 2 > self.budget.each { self.budget.each } else { doubled }
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.charged, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(budget: &Arc<Budget>, bytes: usize) -> Buffer {
        let mut buffer = Buffer::new(budget);
        buffer.push(&vec![b'x'; bytes]);
        buffer
    }

    #[test]
    fn a_message_past_the_cap_keeps_its_prefix_and_is_not_starved() {
        let buffer = filled(&Budget::new(1 << 20, 5000), 9000);
        assert_eq!((buffer.len(), buffer.offered(), buffer.starved()), (5000, 9000, false));
    }

    #[test]
    fn large_messages_leave_room_for_ordinary_ones() {
        let budget = Budget::new(20 * LARGE, 4 * LARGE);
        let large: Vec<_> = (0..4).map(|_| filled(&budget, 4 * LARGE)).collect();
        assert_eq!(
            large.iter().map(Buffer::starved).collect::<Vec<_>>(),
            [false, false, false, true]
        );
        assert!(!filled(&budget, LARGE).starved());
        let more: Vec<_> = (0..8).map(|_| filled(&budget, 4 * LARGE)).collect();
        assert!(!filled(&budget, ORDINARY).starved());
        drop((large, more));
        assert_eq!(budget.used(), 0);
    }

    #[test]
    fn a_starved_buffer_never_gets_a_hole() {
        let budget = Budget::new(4 * GUARANTEED, LARGE);
        let hog = filled(&budget, 4 * GUARANTEED);
        let mut late = filled(&budget, 2 * GUARANTEED);
        drop(hog);
        late.push(b"tail");
        assert_eq!((late.len(), late.starved()), (GUARANTEED, true));
    }
}
