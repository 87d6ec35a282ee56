//! The bound on bodies held in memory.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) struct Budget {
    limit: usize,
    used: AtomicUsize,
}

/// A share of the budget, given back when dropped.
///
/// It grows as bytes arrive and never waits, so a client can't reserve what it hasn't sent, and
/// half-read requests can't block each other.
pub(crate) struct Lease {
    budget: Arc<Budget>,
    bytes: usize,
}

impl Budget {
    pub(crate) fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, used: AtomicUsize::new(0) })
    }

    pub(crate) fn lease(self: &Arc<Self>) -> Lease {
        Lease { budget: self.clone(), bytes: 0 }
    }

    pub(crate) fn used(&self) -> usize {
        self.used.load(Relaxed)
    }
}

impl Lease {
    /// Takes `bytes` more, and says whether there was room.
    #[must_use]
    pub(crate) fn grow(&mut self, bytes: usize) -> bool {
        let Budget { limit, used } = &*self.budget;
        let fitting = |used: usize| used.checked_add(bytes).filter(|sum| sum <= limit);
        let fits = used.try_update(Relaxed, Relaxed, fitting).is_ok();
        if fits {
            self.bytes += bytes;
        }
        fits
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.bytes, Relaxed);
    }
}
