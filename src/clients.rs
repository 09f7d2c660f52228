//! Serves a listener other than the milter's, a bounded number of clients at a time.
//!
//! Further clients wait in the kernel's queue, and take no descriptor or memory from mail.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

/// The pause after a failed `accept`, which mostly means that descriptors have run out.
pub const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Runs `exchange` with each client, as a task of its own, until the future is dropped.
pub async fn serve<S, P, A, E>(most: usize, accept: impl Fn() -> A, exchange: impl Fn(S) -> E)
where
    A: Future<Output = io::Result<(S, P)>>,
    E: Future<Output: Send> + Send + 'static,
{
    let places = Arc::new(Semaphore::new(most));
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        let Ok((stream, _)) = accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let exchange = exchange(stream);
        tokio::spawn(async move { drop((exchange.await, place)) });
    }
}
