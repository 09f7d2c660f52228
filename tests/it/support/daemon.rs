//! A running `phishd serve`.
//!
//! The first daemon of a test listens on the default ports, and later ones on the next free ports.
//! It looks nothing up unless its settings have an `[auth]` section.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use super::{
    Clock, Milter, Process, Scratch, Signal, Socket, http_get, isolate, phishd, try_http_get,
    wait_for, wait_until,
};

const DEFAULT_MILTER_PORT: u16 = 8897;
const DEFAULT_HTTP_PORT: u16 = 9897;

#[derive(Default)]
pub struct Builder {
    settings: String,
    program: Option<PathBuf>,
    state: Option<PathBuf>,
    socket: Option<Socket>,
    arguments: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
}

impl Builder {
    pub fn settings(mut self, toml: &str) -> Self {
        self.settings = toml.to_owned();
        self
    }

    /// Another build of phishd, if any.
    pub fn program(mut self, file: Option<PathBuf>) -> Self {
        self.program = file;
        self
    }

    pub fn model(self, file: impl AsRef<OsStr>) -> Self {
        self.arg("--model").arg(file)
    }

    pub fn state(mut self, folder: impl Into<PathBuf>) -> Self {
        self.state = Some(folder.into());
        self
    }

    pub fn listen(self, socket: Socket) -> Self {
        self.arg("--listen").arg(socket.to_string()).expect_socket(socket)
    }

    /// Says where the daemon will listen, when the settings decide that.
    pub fn expect_socket(mut self, socket: Socket) -> Self {
        self.socket = Some(socket);
        self
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.arguments.push(argument.as_ref().to_owned());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.into(), value.as_ref().to_owned()));
        self
    }

    pub fn clock(self, clock: &Clock) -> Self {
        clock.environment().into_iter().fold(self, |this, (name, value)| this.env(name, value))
    }

    #[track_caller]
    pub fn start(mut self) -> Daemon {
        isolate();
        let http = first_free(DEFAULT_HTTP_PORT);
        if http.port() != DEFAULT_HTTP_PORT {
            self = self.arg("--http").arg(http.to_string());
        }
        let milter = first_free(DEFAULT_MILTER_PORT);
        if self.socket.is_none() && milter.port() != DEFAULT_MILTER_PORT {
            self = self.listen(Socket::Tcp(milter));
        }
        let scratch = Scratch::new();
        let config = scratch.write("etc/phishd.toml", completed(&self.settings));
        let state = self.state.clone().unwrap_or_else(|| scratch.join("state"));
        self = self.arg("--config").arg(&config).arg("--state").arg(&state);
        let socket = self.socket.clone().unwrap_or(Socket::Tcp(milter));
        let mut daemon =
            Daemon { process: self.spawn(), recipe: self, socket, http, state, config, scratch };
        daemon.wait_until_healthy();
        daemon
    }

    fn command(&self) -> Command {
        self.program.as_ref().map_or_else(phishd, Command::new)
    }

    fn spawn(&self) -> Process {
        let mut command = self.command();
        command.arg("serve").args(&self.arguments).envs(self.environment.iter().cloned());
        Process::spawn("phishd", command)
    }
}

fn completed(settings: &str) -> String {
    let rest = if settings.contains("[auth]") { "" } else { "\n[auth]\nverify = false\n" };
    format!("{settings}{rest}")
}

/// Tries by connecting: a listener could live on for a moment in a process that another test forks.
fn first_free(from: u16) -> SocketAddr {
    let mut addresses = (from..u16::MAX).map(|port| SocketAddr::from(([127, 0, 0, 1], port)));
    addresses.find(|address| TcpStream::connect(address).is_err()).unwrap()
}

pub struct Daemon {
    process: Process,
    recipe: Builder,
    pub socket: Socket,
    pub http: SocketAddr,
    pub state: PathBuf,
    pub config: PathBuf,
    pub scratch: Scratch,
}

impl Daemon {
    pub fn builder() -> Builder {
        Builder::default()
    }

    #[track_caller]
    pub fn start(settings: &str) -> Self {
        Self::builder().settings(settings).start()
    }

    #[track_caller]
    fn wait_until_healthy(&mut self) {
        let url = self.url("/healthz");
        self.process.wait_until_ready(|| try_http_get(&url).is_some());
    }

    /// An operator's command, with this daemon's settings, state and environment.
    pub fn command(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Command {
        let mut command = self.recipe.command();
        command.args(arguments).arg("--config").arg(&self.config).arg("--state").arg(&self.state);
        command.envs(self.recipe.environment.iter().cloned());
        command
    }

    pub fn rewrite_settings(&self, toml: &str) {
        self.scratch.write(&self.config, completed(toml));
    }

    pub fn milter(&self) -> Milter {
        Milter::connect(&self.socket)
    }

    /// A connection for an SMTP client with this address.
    pub fn milter_for(&self, client: &str) -> Milter {
        Milter::connect_for(&self.socket, client)
    }

    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    pub fn signal(&self, signal: Signal) {
        self.process.signal(signal);
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        self.process.wait()
    }

    #[track_caller]
    pub fn stop(&mut self) -> ExitStatus {
        self.signal(Signal::SIGTERM);
        self.wait()
    }

    pub fn kill(&mut self) {
        self.signal(Signal::SIGKILL);
        self.wait();
    }

    /// Starts it again, with the same ports and state and a new log; stops it first if it runs.
    #[track_caller]
    pub fn restart(&mut self) {
        if self.process.is_running() {
            self.stop();
        }
        self.process = self.recipe.spawn();
        self.wait_until_healthy();
    }

    /// Restarts it as another build.
    pub fn upgrade(&mut self, program: Option<PathBuf>) {
        self.recipe.program = program;
        self.restart();
    }

    pub fn log(&self) -> String {
        self.process.log()
    }

    #[track_caller]
    pub fn wait_for_log(&self, needle: &str) {
        wait_until(&format!("{needle:?} in the log"), || self.log().contains(needle));
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.http)
    }

    pub fn metrics(&self) -> String {
        http_get(&self.url("/metrics")).body
    }

    /// The sum of the series that `name{label="value"}` selects; there must be one at least.
    #[track_caller]
    pub fn metric(&self, selector: &str) -> f64 {
        let metrics = self.metrics();
        select(&metrics, selector).unwrap_or_else(|| panic!("no {selector} in\n{metrics}"))
    }

    #[track_caller]
    pub fn wait_for_metric(&self, selector: &str, value: f64) {
        let mut last = None;
        wait_until(&format!("{selector} to be {value}"), || {
            let now = select(&self.metrics(), selector);
            if now != last {
                // Shown only if the test fails.
                eprintln!("{selector} is {now:?}");
                last = now;
            }
            now == Some(value)
        });
    }

    #[track_caller]
    pub fn drift_state(&self) -> String {
        wait_for("a monitor state", || {
            self.metrics().lines().find_map(|line| {
                let state = line.strip_prefix("phishd_drift_state{state=\"")?;
                state.strip_suffix("\"} 1").map(str::to_owned)
            })
        })
    }

    #[track_caller]
    pub fn wait_for_state(&self, state: &str) {
        self.wait_for_metric(&format!("phishd_drift_state{{state=\"{state}\"}}"), 1.0);
    }

    pub fn resident_bytes(&self) -> u64 {
        self.memory("VmRSS:")
    }

    pub fn peak_bytes(&self) -> u64 {
        self.memory("VmHWM:")
    }

    fn memory(&self, field: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let mut words = status.split_whitespace().skip_while(|word| *word != field);
        words.nth(1).unwrap().parse::<u64>().unwrap() * 1024
    }
}

fn select(metrics: &str, selector: &str) -> Option<f64> {
    fn parts(series: &str) -> Vec<&str> {
        series.split(['{', ',', '}']).map(str::trim).filter(|part| !part.is_empty()).collect()
    }
    let wanted = parts(selector);
    let samples = metrics.lines().filter(|line| !line.starts_with('#'));
    samples
        .filter_map(|line| line.rsplit_once(' '))
        .filter(|(series, _)| wanted.iter().all(|part| parts(series).contains(part)))
        .map(|(_, value)| value.parse::<f64>().unwrap())
        .reduce(|sum, value| sum + value)
}
