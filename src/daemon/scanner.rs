//! Runs the work on one message so that it can harm no other: in a lane for its size, under a
//! deadline, with a panic caught.
//!
//! Waking another thread costs about as much as scoring a message. So short work is a task that runs
//! next on the connection's own thread, and a lookout wakes another thread to serve the sockets and
//! timers if it takes long after all. Large messages queue for a single lane, which bounds their
//! memory and leaves the other lanes to ordinary mail.

use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::thread::{self, Thread};
use std::time::Duration;

use tokio::runtime::{self, Handle, Runtime};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

/// Work on more bytes than this is worth a thread from the start.
const SHORT_BYTES: usize = 256 << 10;
const LARGE_BYTES: usize = 1 << 20;
/// Decoding the largest image takes 47 MiB, so memory sets this number. One lane outruns any MTA.
const LANES: usize = 2;
/// Slow work holds up other connections for at most two of these.
const LOOKOUT_PERIOD: Duration = Duration::from_millis(10);

/// The runtime for connections and their work. It has a thread more than the work can ever occupy.
pub fn runtime() -> io::Result<Runtime> {
    let mut builder = runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(LANES + 1).thread_name("mail").enable_all().build()?;
    // Setting a timer before all others costs two system calls. This one spares each scan that.
    runtime.spawn(async {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    });
    Ok(runtime)
}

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

#[derive(Default)]
struct Counts {
    started: AtomicUsize,
    /// Answered, with a result or a time-out.
    settled: AtomicUsize,
}

/// A thread cannot be stopped, so work past its deadline runs on, and keeps its lane and its memory.
struct Lanes {
    count: usize,
    free: Arc<Semaphore>,
    overdue: AtomicUsize,
}

impl Lanes {
    fn new(count: usize) -> Arc<Self> {
        Arc::new(Self {
            count,
            free: Arc::new(Semaphore::new(count)),
            overdue: AtomicUsize::new(0),
        })
    }

    fn are_stuck(&self) -> bool {
        self.overdue.load(Relaxed) >= self.count
    }
}

pub struct Scanner {
    ordinary: Arc<Lanes>,
    large: Arc<Lanes>,
    counts: Arc<Counts>,
    lookout: Thread,
    limit: Duration,
}

impl Scanner {
    /// `limit` covers the wait for a lane as well as the work. `runtime` comes from [`runtime()`].
    pub fn new(limit: Duration, runtime: &Runtime) -> Self {
        let counts = Arc::default();
        let (watched, runtime) = (Arc::downgrade(&counts), runtime.handle().clone());
        let lookout = thread::spawn(move || keep_lookout(&watched, &runtime)).thread().clone();
        Self { ordinary: Lanes::new(LANES), large: Lanes::new(1), counts, lookout, limit }
    }

    /// Whether mail of some size finds every lane taken by overdue work, and so passes without waiting.
    pub fn is_overloaded(&self) -> bool {
        self.ordinary.are_stuck() || self.large.are_stuck()
    }

    pub async fn run<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let deadline = Instant::now() + self.limit;
        let lanes = if bytes > LARGE_BYTES { &self.large } else { &self.ordinary };
        if lanes.are_stuck() {
            return Err(Failure::Overload);
        }
        let lane = timeout_at(deadline, Arc::clone(&lanes.free).acquire_owned())
            .await
            .map_err(|_| Failure::Timeout)?;
        self.counts.started.fetch_add(1, Relaxed);
        self.lookout.unpark();
        let mut running = if bytes > SHORT_BYTES {
            tokio::task::spawn_blocking(work)
        } else {
            tokio::spawn(async { work() })
        };
        let finished = timeout_at(deadline, &mut running).await;
        self.counts.settled.fetch_add(1, Relaxed);
        if let Ok(finished) = finished {
            return finished.map_err(|_| Failure::Panic);
        }
        let lanes = Arc::clone(lanes);
        lanes.overdue.fetch_add(1, Relaxed);
        tokio::spawn(async move {
            drop((running.await, lane));
            lanes.overdue.fetch_sub(1, Relaxed);
        });
        Err(Failure::Timeout)
    }
}

/// Tokio's idle threads sleep until there is a task for them, even if the thread that polled the
/// sockets is now busy. An empty task wakes one, and it takes over the polling.
fn keep_lookout(counts: &Weak<Counts>, runtime: &Handle) {
    while let Some(counts) = counts.upgrade() {
        let settled = counts.settled.load(Relaxed);
        thread::sleep(LOOKOUT_PERIOD);
        if counts.started.load(Relaxed) == settled {
            thread::park();
        } else if counts.settled.load(Relaxed) == settled {
            runtime.spawn(async {});
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    const AMPLE: Duration = Duration::from_secs(90);

    /// Runs a test as a task that a timer woke, as a socket wakes a connection.
    fn with_scanner<F: Future<Output = ()> + Send + 'static>(
        limit: Duration,
        test: fn(Arc<Scanner>) -> F,
    ) {
        let runtime = runtime().unwrap();
        let scanner = Arc::new(Scanner::new(limit, &runtime));
        let task = runtime.spawn(async move {
            tokio::time::sleep(LOOKOUT_PERIOD * 3).await;
            test(scanner).await;
        });
        runtime.block_on(task).unwrap();
    }

    #[test]
    fn a_panic_fails_only_its_own_message() {
        with_scanner(AMPLE, |scanner| async move {
            for bytes in [1, LARGE_BYTES, LARGE_BYTES + 1] {
                assert_eq!(
                    scanner.run(bytes, || panic!("on purpose")).await,
                    Err::<(), _>(Failure::Panic)
                );
                assert_eq!(scanner.run(bytes, || 7).await, Ok(7));
            }
        });
    }

    #[test]
    fn ordinary_mail_overtakes_large_mail() {
        with_scanner(AMPLE, |scanner| async move {
            let (release, held) = mpsc::channel();
            let large = scanner.run(LARGE_BYTES + 1, move || held.recv_timeout(AMPLE));
            let queued = scanner.run(LARGE_BYTES + 1, || ());
            let ordinary = scanner.run(1, move || release.send(()));
            assert_eq!(tokio::join!(large, queued, ordinary), (Ok(Ok(())), Ok(()), Ok(Ok(()))));
        });
    }

    #[test]
    fn stuck_work_times_out_until_it_is_an_overload_that_ends_with_it() {
        with_scanner(Duration::from_millis(1), |scanner| async move {
            let mut releases = Vec::new();
            for _ in 0..LANES {
                let (release, held) = mpsc::channel::<()>();
                releases.push(release);
                assert_eq!(
                    scanner.run(1, move || held.recv_timeout(AMPLE)).await,
                    Err(Failure::Timeout)
                );
            }
            assert_eq!(scanner.run(1, || ()).await, Err(Failure::Overload));
            drop(releases);
            let recovered = async {
                while scanner.is_overloaded() {
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
            };
            assert!(tokio::time::timeout(AMPLE, recovered).await.is_ok());
        });
    }
}
