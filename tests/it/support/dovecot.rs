//! A private Dovecot, configured from `deploy/dovecot/`, with one IMAP session.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use super::{DEADLINE, Process, Run, Scratch, free_port, isolate, project_file};

/// Debian 13's Dovecot and its libraries, from `scripts/install-test-tools`.
const UNPACKED: &str = "/var/cache/phishd-test/dovecot-2.4";

/// Every name is a user, and all of them share the account `nobody`.
pub struct Dovecot {
    process: Process,
    imap_port: u16,
    lmtp_port: u16,
    pub scratch: Scratch,
}

impl Dovecot {
    /// From here on, this test's Dovecot programs are those of 2.4, in place of the machine's 2.3.
    pub fn upgrade() {
        isolate();
        // The second mount hides the plugins of 2.3, which 2.4 would load.
        let script = format!(
            "mount -t overlay -o lowerdir={UNPACKED}/usr:/usr overlay /usr
             mount --bind {UNPACKED}/usr/lib/dovecot /usr/lib/dovecot"
        );
        Command::new("sh").args(["-ec", &script]).succeeds();
    }

    /// Follows docs/dovecot.md. `settings` come before the shipped file `snippet`, and may name
    /// files in `scratch`. `state` is the daemon's.
    pub fn start(scratch: Scratch, settings: &str, snippet: &str, state: &Path) -> Self {
        let (imap_port, lmtp_port) = (free_port(), free_port());
        let root = scratch.path().display();
        // The mail user may be unable to reach the build folder.
        fs::copy(env!("CARGO_BIN_EXE_phishd"), scratch.join("phishd")).unwrap();
        for shipped in fs::read_dir(project_file("deploy/dovecot")).unwrap().flatten() {
            let text = fs::read_to_string(shipped.path()).unwrap();
            let text = text
                .replace("/etc/dovecot/phishd", &format!("{root}/scripts"))
                // A busy test machine can take longer than a second to start a program.
                .replace("timeout 1 ", "timeout 60 ")
                .replace("/usr/bin/phishd", &format!("{root}/phishd"))
                .replace("/var/lib/phishd", state.to_str().unwrap());
            let copy = scratch.write(Path::new("scripts").join(shipped.file_name()), text);
            fs::set_permissions(copy, shipped.metadata().unwrap().permissions()).unwrap();
        }
        scratch.folder_for("mail", "nobody");
        let account = format!("uid=nobody gid=nogroup home={root}/mail");
        let users = if Command::new("dovecot").arg("--version").succeeds().starts_with("2.3.") {
            format!(
                "mail_location = maildir:~/Maildir
                 passdb {{\n driver = static\n args = password=secret\n }}
                 userdb {{\n driver = static\n args = {account}/%u\n }}"
            )
        } else {
            format!(
                "dovecot_config_version = 2.4.0
                 dovecot_storage_version = 2.4.0
                 mail_driver = maildir
                 mail_path = ~/Maildir
                 passdb static {{\n password = secret\n }}
                 userdb static {{\n fields {{\n {}/%{{user}}\n }}\n }}",
                account.replace(' ', "\n")
            )
        };
        let settings = format!(
            "{users}
base_dir = {root}/run
state_dir = {root}/run
log_path = /dev/stderr
protocols = imap lmtp
listen = 127.0.0.1
ssl = no
namespace inbox {{
  inbox = yes
}}
service imap-login {{
  inet_listener imap {{
    port = {imap_port}
  }}
}}
service lmtp {{
  inet_listener lmtp {{
    port = {lmtp_port}
  }}
}}
{settings}
!include {root}/scripts/{snippet}
"
        );
        let config = scratch.write("dovecot.conf", settings);
        let config = config.to_str().unwrap();
        let mut process = Process::server("Dovecot", "dovecot", ["-F", "-c", config]);
        process.wait_for_port(lmtp_port);
        for script in ["junk", "report"] {
            let script = format!("{root}/scripts/{script}.sieve");
            Command::new("sievec").args(["-c", config, &script]).succeeds();
        }
        Self { process, imap_port, lmtp_port, scratch }
    }

    /// phishd's settings that name this server.
    pub fn named(&self) -> String {
        format!("[servers]\ndovecot = '{}'", self.scratch.join("dovecot.conf").display())
    }

    /// The main.cf line that has Postfix deliver here.
    pub fn transport(&self) -> String {
        format!("default_transport = lmtp:inet:[127.0.0.1]:{}\n", self.lmtp_port)
    }

    pub fn login(&self, user: &str) -> Imap {
        let stream = TcpStream::connect(("127.0.0.1", self.imap_port)).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        let mut imap = Imap(BufReader::new(stream));
        imap.command(&format!("LOGIN {user} secret"));
        imap
    }

    pub fn log(&self) -> String {
        self.process.log()
    }
}

pub struct Imap(BufReader<TcpStream>);

impl Imap {
    /// The untagged answers to a command, which must succeed.
    #[track_caller]
    pub fn command(&mut self, command: &str) -> String {
        self.0.get_mut().write_all(format!("tag {command}\r\n").as_bytes()).unwrap();
        let mut answers = String::new();
        for line in (&mut self.0).lines().map(Result::unwrap) {
            if line.starts_with("tag ") {
                assert!(line.starts_with("tag OK"), "{command}: {line}");
                return answers;
            }
            answers += &line;
        }
        panic!("Dovecot hung up on {command}");
    }

    #[track_caller]
    pub fn count(&mut self, folder: &str) -> usize {
        let status = self.command(&format!("STATUS \"{folder}\" (MESSAGES)"));
        status.split("MESSAGES ").nth(1).unwrap().split(')').next().unwrap().parse().unwrap()
    }

    /// Moves a folder's first message. Dovecot has run its scripts by the time this returns.
    #[track_caller]
    pub fn move_first(&mut self, from: &str, to: &str) {
        self.command(&format!("SELECT \"{from}\""));
        self.command(&format!("MOVE 1 \"{to}\""));
        self.command("UNSELECT");
    }
}
