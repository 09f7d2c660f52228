//! The bounds that a helper puts on itself before it sees any mail. It needs no privilege for them.

use std::time::Duration;

use anyhow::Result;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{SigEvent, SigevNotify, Signal};
use nix::sys::timer::{Expiration, Timer, TimerSetTimeFlags};
use nix::time::ClockId;

use crate::mail::limits::MAX_HELPER_BYTES;

const CLOCK: ClockId = ClockId::CLOCK_PROCESS_CPUTIME_ID;
const OUT_OF_TIME: Signal = Signal::SIGVTALRM;

/// Whether a helper that ended on `signal` met one of its bounds. Rust aborts when it is out of
/// heap or stack.
pub fn is_a_stop(signal: i32) -> bool {
    [OUT_OF_TIME, Signal::SIGABRT].iter().any(|&stop| stop as i32 == signal)
}

/// Whatever started phishd may have left descriptors open.
pub fn close_inherited() -> Result<()> {
    let entries = std::fs::read_dir("/proc/self/fd")?.flatten();
    let open: Vec<i32> =
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // One of them was the listing's own, and is closed already.
    open.into_iter().filter(|&descriptor| descriptor > 2).for_each(|descriptor| {
        nix::unistd::close(descriptor).ok();
    });
    Ok(())
}

pub struct Sandbox(Timer);

impl Sandbox {
    pub fn enter() -> Result<Self> {
        let notice = SigevNotify::SigevSignal { signal: OUT_OF_TIME, si_value: 0 };
        let timer = Timer::new(CLOCK, SigEvent::new(notice))?;
        setrlimit(Resource::RLIMIT_DATA, MAX_HELPER_BYTES, MAX_HELPER_BYTES)?;
        // Without a new descriptor there is no file and no socket, even where calls cannot be filtered.
        for resource in [Resource::RLIMIT_NOFILE, Resource::RLIMIT_NPROC, Resource::RLIMIT_CORE] {
            setrlimit(resource, 0, 0)?;
        }
        // A core would hold mail, and a handler of cores need not heed the limit.
        nix::sys::prctl::set_dumpable(false)?;
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        filter_calls()?;
        Ok(Self(timer))
    }

    /// Runs `work` and returns its CPU time. The process ends if that reaches `time`.
    pub fn within(&mut self, time: Duration, work: impl FnOnce()) -> Result<Duration> {
        let mut stop_in = |time: Duration| {
            self.0.set(Expiration::OneShot(time.into()), TimerSetTimeFlags::empty())
        };
        let start = CLOCK.now()?;
        stop_in(time)?;
        work();
        stop_in(Duration::ZERO)?;
        Ok((CLOCK.now()? - start).into())
    }
}

/// Leaves the process its socket, its memory, its clock and a way to end.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn filter_calls() -> Result<()> {
    use nix::libc::*;
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
        SeccompRule,
    };

    let socket = [SYS_read, SYS_write, SYS_recvfrom, SYS_sendto, SYS_pselect6, SYS_close];
    let memory = [SYS_brk, SYS_mmap, SYS_mremap, SYS_mprotect, SYS_munmap, SYS_madvise];
    let runtime = [SYS_clock_gettime, SYS_timer_settime, SYS_getrandom, SYS_futex, SYS_sigaltstack];
    let signals = [SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_getpid, SYS_gettid];
    let free =
        [&socket[..], &memory, &runtime, &signals, &[SYS_timer_delete, SYS_exit_group]].concat();
    let itself = SeccompCondition::new(
        0,
        SeccompCmpArgLen::Dword,
        SeccompCmpOp::Eq,
        std::process::id().into(),
    )?;
    let abort = (SYS_tgkill, vec![SeccompRule::new(vec![itself])?]);
    let allowed = free.into_iter().map(|call| (call, Vec::new())).chain([abort]).collect();
    let (refusal, processor) =
        (SeccompAction::Errno(EPERM as u32), std::env::consts::ARCH.try_into()?);
    let filter = SeccompFilter::new(allowed, refusal, SeccompAction::Allow, processor)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
