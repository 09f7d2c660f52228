//! Background processes that end with the test, and waiting on conditions.

use std::ffi::OsStr;
use std::fs;
use std::net::TcpStream;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use super::isolate;

/// How long any one wait may take. It is reached only by a failing test, so it can be generous.
pub const DEADLINE: Duration = Duration::from_secs(90);

#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < DEADLINE, "gave up waiting for {what}");
        let pause = start.elapsed() / 4;
        thread::sleep(pause.clamp(Duration::from_millis(1), Duration::from_millis(100)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

pub struct Process {
    name: String,
    child: Child,
    log: NamedTempFile,
}

impl Process {
    /// Starts one process in the test's network, with its output going to [`Self::log`].
    pub fn spawn(name: &str, mut command: Command) -> Self {
        isolate();
        let log = tempfile::Builder::new().prefix("phishd-log-").append(true).tempfile().unwrap();
        let output = || log.as_file().try_clone().unwrap();
        command.stdin(Stdio::null()).stdout(output()).stderr(output());
        let child = command.spawn().unwrap_or_else(|error| panic!("{name}: {error}"));
        Self { name: name.to_owned(), child, log }
    }

    /// Starts a program that may fork. All that it starts dies with it, or with the calling thread.
    pub fn server(
        name: &str,
        program: impl AsRef<OsStr>,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Self {
        let mut command = contained(program);
        command.args(arguments);
        Self::spawn(name, command)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log.path()).unwrap()).into_owned()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid().cast_signed()), signal).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        wait_for(&format!("{} to exit", self.name), || self.child.try_wait().unwrap())
    }

    /// Waits until `is_ready`, and fails at once if the process exits instead.
    #[track_caller]
    pub fn wait_until_ready(&mut self, mut is_ready: impl FnMut() -> bool) {
        wait_until(&format!("{} to start", self.name), || {
            assert!(self.is_running(), "{} exited while starting", self.name);
            is_ready()
        });
    }

    #[track_caller]
    pub fn wait_for_port(&mut self, port: u16) {
        self.wait_until_ready(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        end(&mut self.child);
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(40)..].join("\n");
            eprintln!("--- the log of {} ends with:\n{tail}", self.name);
        }
    }
}

/// A command that runs `program` as the first process of a new PID namespace.
pub(super) fn contained(program: impl AsRef<OsStr>) -> Command {
    isolate();
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig=KILL", "unshare", "--pid", "--ipc", "--mount-proc", "--kill-child"]);
    command.arg(program);
    command
}

/// Kills a process. For a [`contained`] one, returns only when its whole namespace is gone.
pub(super) fn end(child: &mut Child) {
    if !matches!(child.try_wait(), Ok(None)) {
        return;
    }
    let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", child.id()));
    let name = fs::read_to_string(format!("/proc/{}/comm", child.id()));
    match children.ok().and_then(|pid| pid.trim().parse().ok()) {
        Some(first) if name.is_ok_and(|name| name.trim() == "unshare") => {
            kill(Pid::from_raw(first), Signal::SIGKILL).ok()
        }
        _ => child.kill().ok(),
    };
    child.wait().ok();
}
