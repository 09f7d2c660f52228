//! Results that take too long for a page to wait for, such as the waves of a large site. They are worked
//! out on a thread of their own, while pages show the last one or say to wait.

use std::any::Any;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use crate::clock::now;

/// How long a page waits for a fresh result.
const PATIENCE: Duration = Duration::from_millis(80);
/// A result is renewed once it is this many times as old as it took, which bounds its share of a core.
const LIFE: u32 = 10;
const MOST_KEPT: usize = 32;

/// With when the work began, in seconds since the epoch.
pub struct Ready<T> {
    pub value: Arc<T>,
    pub at: i64,
}

type Outcome = Result<Arc<dyn Any + Send + Sync>, String>;

#[derive(Default)]
struct State {
    /// With when each is to be renewed.
    done: HashMap<String, (Outcome, i64, Instant)>,
    /// With whether an action has outdated it meanwhile.
    running: HashMap<String, bool>,
}

#[derive(Clone, Default)]
pub struct Slow(Arc<(Mutex<State>, Condvar)>);

impl Slow {
    /// `key` must name all that `work` depends on. It starts only while fewer than `most` others run.
    /// `None` until there is a result.
    pub fn get<T: Any + Send + Sync>(
        &self,
        key: String,
        most: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<Option<Ready<T>>> {
        let (state, finished) = &*self.0;
        let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
        let is_fresh = state.done.get(&key).is_some_and(|(.., until)| Instant::now() < *until);
        if !is_fresh && !state.running.contains_key(&key) && state.running.len() < most {
            let (slow, own) = (self.clone(), key.clone());
            std::thread::Builder::new()
                .name("console".to_owned())
                .spawn(move || slow.run(own, work))?;
            state.running.insert(key.clone(), false);
        }
        let waited =
            finished.wait_timeout_while(state, PATIENCE, |state| state.running.contains_key(&key));
        let (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let Some((outcome, at, _)) = state.done.get(&key) else { return Ok(None) };
        let value = outcome.clone().map_err(|cause| anyhow!(cause))?.downcast().ok();
        Ok(value.map(|value| Ready { value, at: *at }))
    }

    fn run<T: Any + Send + Sync>(&self, key: String, work: impl FnOnce() -> Result<T>) {
        let (start, at) = (Instant::now(), now());
        let outcome = catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| Err(anyhow!("phishd has a bug")));
        let outcome =
            outcome.map(|value| Arc::new(value) as _).map_err(|error| format!("{error:#}"));
        let (state, finished) = &*self.0;
        let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
        if state.done.len() >= MOST_KEPT {
            state.done.clear();
        }
        if state.running.remove(&key) == Some(false) {
            let life =
                if start.elapsed() < PATIENCE { Duration::ZERO } else { start.elapsed() * LIFE };
            state.done.insert(key, (outcome, at, Instant::now() + life));
        }
        finished.notify_all();
    }

    /// After an action, no page may show how things were before it. The keys start with one of `words`.
    pub fn forget(&self, words: &[&str]) {
        let mut state = self.0.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_outdated = |key: &str| words.iter().any(|word| key.starts_with(word));
        state.running.iter_mut().for_each(|(key, outdated)| *outdated |= is_outdated(key));
        state.done.retain(|key, _| !is_outdated(key));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    #[test]
    fn a_page_does_not_wait_and_never_gets_a_result_from_before_a_change() {
        let (slow, (finish, gate)) = (Slow::default(), channel());
        assert!(slow.get("key".into(), 1, move || Ok(gate.recv()?)).unwrap().is_none());
        slow.forget(&["key"]);
        finish.send("before").unwrap();
        let first = std::iter::repeat_with(|| slow.get("key".into(), 1, || Ok("after")).unwrap())
            .flatten()
            .next();
        assert_eq!(*first.unwrap().value, "after");
    }
}
