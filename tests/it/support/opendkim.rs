//! A private OpenDKIM whose public keys come from a file in place of the DNS.

use std::fs;
use std::process::Command;

use super::{HOST, Mail, Milter, Process, Run, Scratch, Socket, free_port};

/// It signs mail from logged-in users and from the submission port. It verifies the rest, and
/// stamps Authentication-Results with [`HOST`] as its id.
pub struct OpenDkim {
    process: Process,
    pub socket: Socket,
    /// The names and texts of its keys, for a [`super::NameServer`].
    pub records: Vec<(String, String)>,
    scratch: Scratch,
}

/// The one client whose mail is signed for its address alone.
const SIGNED_CLIENT: &str = "192.0.2.99";

impl OpenDkim {
    /// Each of `domains` gets a key.
    pub fn start(domains: &[&str]) -> Self {
        Self::start_with(domains, "")
    }

    /// With more lines of `opendkim.conf`.
    pub fn start_with(domains: &[&str], extra: &str) -> Self {
        let (port, scratch) = (free_port(), Scratch::new());
        let root = scratch.path().display();
        Command::new("opendkim-genkey")
            .args(["--selector=test", "-D"])
            .arg(scratch.path())
            .succeeds();
        let zone = fs::read_to_string(scratch.join("test.txt")).unwrap();
        let key: String = zone.split('"').skip(1).step_by(2).collect();
        let record = |domain| (format!("test._domainkey.{domain}"), key.clone());
        let records: Vec<_> = domains.iter().map(record).collect();
        let lines = records.iter().map(|(name, key)| format!("{name} {key}\n"));
        scratch.write("dns", lines.collect::<String>());
        let settings = format!(
            "Socket inet:{port}@127.0.0.1
Background no
Syslog no
Mode sv
AuthservID {HOST}
AlwaysAddARHeader yes
{extra}
Domain csl:{}
Selector test
KeyFile {root}/test.private
RequireSafeKeys no
InternalHosts csl:{SIGNED_CLIENT}
MTA ORIGINATING
TestDNSData file:{root}/dns
Nameservers 127.0.0.1
",
            domains.join(",")
        );
        scratch.write("opendkim.conf", settings);
        let mut process =
            Process::server("OpenDKIM", "opendkim", ["-x", &format!("{root}/opendkim.conf")]);
        process.wait_for_port(port);
        Self { process, socket: Socket::Tcp(([127, 0, 0, 1], port).into()), records, scratch }
    }

    /// The message with a signature by the domain of its From address.
    #[track_caller]
    pub fn sign(&self, mail: &Mail) -> Mail {
        self.try_sign(mail).expect("no key for the sender's domain")
    }

    pub fn try_sign(&self, mail: &Mail) -> Option<Mail> {
        let outcome = Milter::connect_for(&self.socket, SIGNED_CLIENT).send(mail);
        Some(mail.clone().add_header("DKIM-Signature", &outcome.header("DKIM-Signature")?))
    }

    #[track_caller]
    pub fn verifies(&self, message: &[u8]) -> bool {
        let mail = Mail::raw("sender@client.example", "recipient@client.example", message);
        let results = Milter::connect(&self.socket).send(&mail).header("Authentication-Results");
        results.expect("OpenDKIM stamps every message").contains("dkim=pass")
    }
}
