//! A private Sendmail, configured from `deploy/sendmail/phishd.m4`.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{HOST, Mta, Process, Run, Scratch, Sink, Socket, free_port, project_text};

/// Sendmail's packages conflict with Postfix's, so `scripts/install-test-tools` unpacks them here.
const UNPACKED: &str = "/var/cache/phishd-test/sendmail";

pub struct Sendmail {
    process: Process,
    address: SocketAddr,
    submission: SocketAddr,
    sink: Sink,
    scratch: Scratch,
}

impl Sendmail {
    pub fn start(milter: &Socket) -> Self {
        let shipped = project_text("deploy/sendmail/phishd.m4");
        Self::with(&shipped.replace("inet:8897@127.0.0.1", &milter.sendmail()))
    }

    pub fn plain() -> Self {
        Self::with("")
    }

    fn with(filter: &str) -> Self {
        assert!(Path::new(UNPACKED).exists(), "no Sendmail; run scripts/install-test-tools");
        let (scratch, sink) = (Scratch::new(), Sink::start());
        let (port, submission_port, next_hop) = (free_port(), free_port(), sink.port());
        let root = scratch.path().display();
        scratch.write("service.switch", "hosts files\naliases files\n");
        scratch.folder_for("queue", "root");
        let source = format!(
            "OSTYPE(`linux')dnl
define(`confDOMAIN_NAME', `{HOST}')dnl
define(`QUEUE_DIR', `{root}/queue')dnl
define(`confPID_FILE', `{root}/sendmail.pid')dnl
define(`STATUS_FILE', `{root}/statistics')dnl
define(`confSERVICE_SWITCH_FILE', `{root}/service.switch')dnl
define(`ALIAS_FILE', `')dnl
define(`confDEF_USER_ID', `nobody:nogroup')dnl
define(`confDONT_PROBE_INTERFACES', `True')dnl
define(`confTO_IDENT', `0')dnl
define(`confQUEUE_LA', `1000')define(`confREFUSE_LA', `1000')dnl
define(`confDONT_BLAME_SENDMAIL', `TrustStickyBit')dnl
define(`SMART_HOST', `relay:[127.0.0.1]')dnl
define(`RELAY_MAILER_ARGS', `TCP $h {next_hop}')dnl
FEATURE(`no_default_msa')dnl
FEATURE(`nocanonify')dnl
FEATURE(`accept_unresolvable_domains')dnl
FEATURE(`promiscuous_relay')dnl
DAEMON_OPTIONS(`Name=MTA, Family=inet, Addr=127.0.0.1, Port={port}')dnl
DAEMON_OPTIONS(`Name=ORIGINATING, Family=inet, Addr=127.0.0.1, Port={submission_port}')dnl
{filter}MAILER(`local')dnl
MAILER(`smtp')dnl
"
        );
        let macros = format!("{UNPACKED}/usr/share/sendmail/cf/");
        let mut m4 = Command::new("m4");
        m4.args([format!("-D_CF_DIR_={macros}"), format!("{macros}m4/cf.m4"), "-".to_owned()]);
        scratch.write("sendmail.cf", m4.run_with(source.as_bytes()).succeeded());
        // Sendmail logs only to syslog, so its record of the SMTP dialogue stands in.
        let arguments = [&format!("-C{root}/sendmail.cf"), "-bD", "-X/dev/stderr"];
        let program = format!("{UNPACKED}/usr/libexec/sendmail/sendmail");
        let mut process = Process::server("Sendmail", program, arguments);
        process.wait_for_port(submission_port);
        let [address, submission] = [port, submission_port].map(|at| ([127, 0, 0, 1], at).into());
        Self { process, address, submission, sink, scratch }
    }

    /// Gives the folder a `sendmail`, for the front of PATH. It has this server's host name.
    pub fn put_program_in(&self, folder: &Scratch) {
        let (pid, program) =
            (self.process.pid(), format!("{UNPACKED}/usr/libexec/sendmail/sendmail"));
        let script =
            format!("#!/bin/sh\nexec nsenter --uts --mount --target {pid} {program} \"$@\"\n");
        Command::new("chmod").arg("+x").arg(folder.write("sendmail", script)).succeeds();
    }

    pub fn config_file(&self) -> PathBuf {
        self.scratch.join("sendmail.cf")
    }
}

impl Mta for Sendmail {
    fn address(&self) -> SocketAddr {
        self.address
    }

    fn submission(&self) -> SocketAddr {
        self.submission
    }

    fn sink(&self) -> &Sink {
        &self.sink
    }

    fn held(&self) -> usize {
        let entries = fs::read_dir(self.scratch.join("queue")).unwrap().flatten();
        entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"hf")).count()
    }

    fn log(&self) -> String {
        self.process.log()
    }
}
