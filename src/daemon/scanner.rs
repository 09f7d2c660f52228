//! Runs the work on one message so that it can harm no other: off the connections' thread, in a lane
//! for its size, under a deadline, with a panic caught.
//!
//! Large messages queue for a single lane. That bounds their memory, and leaves the other lanes to
//! ordinary mail.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

const LARGE_BYTES: usize = 1 << 20;
const MAX_LANES: usize = 8;
/// A thread cannot be stopped, so work past its deadline runs on. This much of it is an overload.
const MAX_OVERDUE: usize = 4;

/// Why a message got no score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Panic,
    Timeout,
    Overload,
}

impl Failure {
    pub const ALL: [Self; 3] = [Self::Panic, Self::Timeout, Self::Overload];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Panic => "panic",
            Self::Timeout => "timeout",
            Self::Overload => "overload",
        }
    }
}

pub struct Scanner {
    ordinary: Semaphore,
    large: Semaphore,
    overdue: Arc<AtomicUsize>,
    limit: Duration,
}

impl Scanner {
    /// `limit` covers the wait for a lane as well as the work.
    pub fn new(limit: Duration) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let ordinary = Semaphore::new(cores.clamp(2, MAX_LANES));
        Self { ordinary, large: Semaphore::new(1), overdue: Arc::default(), limit }
    }

    pub fn is_overloaded(&self) -> bool {
        self.overdue.load(Relaxed) >= MAX_OVERDUE
    }

    pub async fn run<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let deadline = Instant::now() + self.limit;
        let lanes = if bytes > LARGE_BYTES { &self.large } else { &self.ordinary };
        let _lane = timeout_at(deadline, lanes.acquire()).await.map_err(|_| Failure::Timeout)?;
        if self.is_overloaded() {
            return Err(Failure::Overload);
        }
        let mut running = tokio::task::spawn_blocking(work);
        if let Ok(finished) = timeout_at(deadline, &mut running).await {
            return finished.map_err(|_| Failure::Panic);
        }
        let overdue = Arc::clone(&self.overdue);
        overdue.fetch_add(1, Relaxed);
        tokio::spawn(async move {
            drop(running.await);
            overdue.fetch_sub(1, Relaxed);
        });
        Err(Failure::Timeout)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    const AMPLE: Duration = Duration::from_secs(90);

    #[tokio::test]
    async fn a_panic_fails_only_its_own_message() {
        let scanner = Scanner::new(AMPLE);
        for bytes in [1, LARGE_BYTES, LARGE_BYTES + 1] {
            assert_eq!(
                scanner.run(bytes, || panic!("on purpose")).await,
                Err::<(), _>(Failure::Panic)
            );
            assert_eq!(scanner.run(bytes, || 7).await, Ok(7));
        }
    }

    #[tokio::test]
    async fn ordinary_mail_overtakes_large_mail() {
        let scanner = Scanner::new(AMPLE);
        let (release, held) = mpsc::channel();
        let large = scanner.run(LARGE_BYTES + 1, move || held.recv_timeout(AMPLE));
        let queued = scanner.run(LARGE_BYTES + 1, || ());
        let ordinary = scanner.run(LARGE_BYTES, move || release.send(()));
        assert_eq!(tokio::join!(large, queued, ordinary), (Ok(Ok(())), Ok(()), Ok(Ok(()))));
    }

    #[tokio::test]
    async fn stuck_work_times_out_until_it_is_an_overload_that_ends_with_it() {
        let scanner = Scanner::new(Duration::from_millis(1));
        let mut releases = Vec::new();
        for _ in 0..MAX_OVERDUE {
            let (release, held) = mpsc::channel::<()>();
            releases.push(release);
            assert_eq!(scanner.run(LARGE_BYTES, move || held.recv()).await, Err(Failure::Timeout));
        }
        assert_eq!(scanner.run(LARGE_BYTES, || ()).await, Err(Failure::Overload));
        drop(releases);
        let recovered = async {
            while scanner.is_overloaded() {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        assert!(tokio::time::timeout(AMPLE, recovered).await.is_ok());
    }
}
