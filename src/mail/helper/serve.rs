//! The helper's side: it shuts itself in, then opens documents until its socket closes.

use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};

use nix::sys::select::{FdSet, pselect};
use nix::sys::time::TimeSpec;

use super::sandbox::{self, Sandbox};
use super::wire::{self, Answer, Request};
use crate::mail::document::{self, Found, Kind};

/// Serves the socket that is this process's standard input.
pub fn serve() -> anyhow::Result<()> {
    sandbox::close_inherited()?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut sandbox = Sandbox::enter()?;
    let mut input = BufReader::new(&socket);
    while let Ok(Request { kind, mut pixels, time }) =
        wire::receive(&mut input, &mut { usize::MAX })
    {
        let bytes = wire::receive_bytes(&mut input, &mut { usize::MAX })?;
        let mut sent = Ok(());
        let took = sandbox.within(time, || {
            open(kind, &bytes, &mut pixels, &mut |found| {
                if sent.is_ok() {
                    sent = wire::send(&mut &socket, &Answer::Found(found));
                }
            })
        })?;
        sent?;
        wire::send(&mut &socket, &Answer::Done { pixels, took })?;
        drop(bytes);
        // The allocator returns memory only while it is called, and a helper may idle for hours.
        // After every document, the fresh pages would cost a quarter of the helper's time.
        if stays_idle(&socket) {
            mimalloc::collect(true);
        }
    }
    Ok(())
}

/// `poll` would fail under the limit of no descriptors.
fn stays_idle(socket: &UnixStream) -> bool {
    let mut waited_for = FdSet::new();
    waited_for.insert(socket.as_fd());
    pselect(None, &mut waited_for, None, None, &TimeSpec::new(1, 0), None) == Ok(0)
}

/// Decoders assert on some damaged files.
pub(super) fn open(kind: Kind, bytes: &[u8], pixels: &mut u64, found: &mut dyn FnMut(Found)) {
    if catch_unwind(AssertUnwindSafe(|| document::open(kind, bytes, pixels, found))).is_err() {
        found(Found::Unread);
    }
}
