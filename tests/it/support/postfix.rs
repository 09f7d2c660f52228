//! A private Postfix, configured from `deploy/postfix/main.cf`.

use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use walkdir::WalkDir;

use super::{HOST, Mail, Mta, Process, Run, Scratch, Sink, Smtp, Socket, free_port, project_text};

const SERVICES: &str = "\
pickup   unix n - n 60 1 pickup
cleanup  unix n - n - 0 cleanup
qmgr     unix n - n 300 1 qmgr
rewrite  unix - - n - - trivial-rewrite
bounce   unix - - n - 0 bounce
defer    unix - - n - 0 bounce
trace    unix - - n - 0 bounce
proxymap unix - - n - - proxymap
flush    unix n - n 1000? 0 flush
showq    unix n - n - - showq
error    unix - - n - - error
retry    unix - - n - - error
discard  unix - - n - - discard
smtp     unix - - n - - smtp
lmtp     unix - - n - - lmtp
scache   unix - - n - 1 scache
anvil    unix - - n - 1 anvil
postlog  unix-dgram n - n - 1 postlogd
";

pub struct Postfix {
    process: Process,
    address: SocketAddr,
    submission: SocketAddr,
    sink: Sink,
    scratch: Scratch,
}

impl Postfix {
    pub fn start(milter: &Socket) -> Self {
        Self::start_with(milter, "")
    }

    /// `extra` lines follow the shipped ones in main.cf, and so override them.
    pub fn start_with(milter: &Socket, extra: &str) -> Self {
        let shipped = project_text("deploy/postfix/main.cf");
        Self::plain(&(shipped.replace("inet:127.0.0.1:8897", &milter.to_string()) + extra))
    }

    /// The line of main.cf for the shipped table that removes incoming Authentication-Results.
    pub fn removing_stamps(folder: &Scratch) -> String {
        let table = folder.write("remove-stamps", project_text("deploy/postfix/remove-stamps"));
        format!("header_checks = regexp:{}\n", table.display())
    }

    /// With no milter, unless `extra` names one.
    pub fn plain(extra: &str) -> Self {
        let (scratch, sink) = (Scratch::new(), Sink::start());
        let [address, submission] = [(); 2].map(|()| ([127, 0, 0, 1], free_port()).into());
        let (root, next_hop) = (scratch.path().display(), sink.port());
        let main = format!(
            "compatibility_level = 3.6
queue_directory = {root}/queue
data_directory = {root}/queue/data
maillog_file = /dev/stdout
myhostname = {HOST}
inet_interfaces = 127.0.0.1
inet_protocols = all
mynetworks = 0.0.0.0/0 [::]/0
mydestination =
alias_maps =
alias_database =
relayhost = [127.0.0.1]:{next_hop}
smtpd_authorized_xclient_hosts = 127.0.0.0/8
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
local_header_rewrite_clients =
message_size_limit = 0
mailbox_size_limit = 0
in_flow_delay = 0
{extra}
"
        );
        let master = format!(
            "{address} inet n - n - - smtpd
{submission} inet n - n - - smtpd -o milter_macro_daemon_name=ORIGINATING
{SERVICES}"
        );
        for (name, content) in [("etc/main.cf", main), ("etc/master.cf", master)] {
            // Postfix waits for a file that was written in the last second to settle.
            let file = File::open(scratch.write(name, content)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        // `postfix start` would make these folders too, but takes a second to check them.
        let script = format!(
            "mkdir -p {root}/queue/pid; cd {root}/queue
             install -d -o postfix -m 700 active bounce corrupt data defer deferred flush hold \
                 incoming private saved trace
             install -d -o postfix -g postdrop -m 730 maildrop public
             exec \"$(postconf -c {root}/etc -h daemon_directory)/master\" -c {root}/etc -i"
        );
        let mut process = Process::server("Postfix", "sh", ["-ec", &script]);
        process.wait_until_ready(|| fs::exists(scratch.join("queue/public/postlog")).unwrap());
        Self { process, address, submission, sink, scratch }
    }

    /// What Postfix's own commands take as `-c` or `MAIL_CONFIG`.
    pub fn config_dir(&self) -> PathBuf {
        self.scratch.join("etc")
    }

    /// A session of a user who has logged in.
    pub fn smtp_as(&self, user: &str) -> Smtp {
        let mut smtp = self.smtp();
        smtp.xclient(&format!("LOGIN={user}"));
        smtp
    }

    /// Submits a message as a local program does.
    pub fn sendmail(&self, mail: &Mail) {
        let mut command = Command::new("/usr/sbin/sendmail");
        command.arg("-C").arg(self.config_dir()).args(["-i", "-f", mail.sender()]);
        command.args(mail.recipients()).run_with(&mail.bytes()).succeeded();
    }
}

impl Mta for Postfix {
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
        let entries = WalkDir::new(self.scratch.join("queue/hold")).into_iter().flatten();
        entries.filter(|entry| entry.file_type().is_file()).count()
    }

    fn log(&self) -> String {
        self.process.log()
    }
}
