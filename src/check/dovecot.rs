//! Dovecot's set-up, as `doveconf` prints it: whether it takes phishd's settings and runs both scripts.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::{Findings, is_same_file};
use crate::servers::{Dovecot, program};
use crate::settings::Settings;

const FILING: &str = "/junk.sieve";
const REPORTING: &str = "/report.sieve";
const GUIDE: &str = "see docs/dovecot.md";

pub(super) fn check(settings: &Settings, findings: &mut Findings) -> Result<()> {
    let printed = match program("dovecot").arg("--version").output() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        printed => printed.context("cannot run dovecot")?.stdout,
    };
    let printed = String::from_utf8_lossy(&printed);
    let version = printed.split_whitespace().next().context("dovecot gives no version")?;
    let listing = Dovecot(&settings.servers).command("doveconf").arg("-n").output();
    let listing = listing.context("cannot run doveconf")?;
    let [text, complaint] =
        [&listing.stdout, &listing.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    if !listing.status.success() {
        let complaint = complaint.lines().next_back().unwrap_or_default();
        let Some(file) = our_refused_file(complaint) else { bail!("{complaint}") };
        let suffix = if version.starts_with("2.3.") { "" } else { "-2.4" };
        findings.fail(format!(
            "Dovecot {version} refuses {file} and will not start: replace it with this version's \
             95-phishd{suffix}.conf or beside-rspamd{suffix}.conf; {GUIDE}"
        ));
        return Ok(());
    }
    let pairs = text.lines().filter_map(|line| line.trim().split_once(" = ")).collect::<Vec<_>>();
    let setting_for =
        |script| pairs.iter().find(|(_, value)| names(value, script)).map(|(name, _)| *name);
    let (filing, reporting) = (setting_for(FILING), setting_for(REPORTING));
    if filing.or(reporting).is_none() {
        findings.ok(format!("Dovecot {version} is installed, without phishd's scripts"));
        return Ok(());
    }
    findings.ok(format!("Dovecot {version} accepts phishd's settings"));
    let values = BTreeMap::from_iter(pairs.iter().copied());
    for name in filing.into_iter().chain(reporting) {
        if let Some(missing) = predecessor(name).filter(|name| !values.contains_key(&**name)) {
            findings.warn(format!(
                "Dovecot never reads {name}, because there is no {missing}: use the next free number; {GUIDE}"
            ));
        }
    }
    if reporting.is_some() {
        reports(values.get("sieve_pipe_bin_dir").copied(), settings, findings);
    }
    Ok(())
}

/// Other filters have scripts of these names too.
fn names(setting: &str, script: &str) -> bool {
    setting.contains("phishd") && setting.ends_with(script)
}

/// The file that doveconf complains of, if it holds phishd's settings.
fn our_refused_file(complaint: &str) -> Option<&str> {
    let (file, _) = complaint.split_once("configuration file ")?.1.split_once(" line ")?;
    let text = std::fs::read_to_string(file).ok()?;
    text.lines().any(|line| names(line, REPORTING)).then_some(file)
}

/// Dovecot 2.3 stops reading numbered settings at the first gap.
fn predecessor(name: &str) -> Option<String> {
    let earlier = |number: &str| number.parse::<u32>().ok()?.checked_sub(1).filter(|n| *n > 0);
    if let Some(number) = name.strip_prefix("sieve_before") {
        return earlier(number)
            .map(|n| if n == 1 { "sieve_before".into() } else { format!("sieve_before{n}") });
    }
    let (number, _) = name.strip_prefix("imapsieve_mailbox")?.split_once('_')?;
    earlier(number).map(|n| format!("imapsieve_mailbox{n}_name"))
}

/// A report that fails does not fail the user's move, so nobody would notice.
fn reports(programs: Option<&str>, settings: &Settings, findings: &mut Findings) {
    let script = programs.map(|folder| Path::new(folder).join("phishd-report"));
    let Some(text) = script.and_then(|script| std::fs::read_to_string(script).ok()) else {
        findings.warn(format!(
            "users' reports are lost: Dovecot's sieve_pipe_bin_dir has no phishd-report; {GUIDE}"
        ));
        return;
    };
    let socket = settings.feedback_socket();
    let dialled = text.split_whitespace().skip_while(|word| *word != "--socket").nth(1);
    if let Some(dialled) = dialled.filter(|path| !is_same_file(Path::new(path), &socket)) {
        findings.warn(format!(
            "users' reports are lost: phishd-report sends them to {dialled}; write {} there",
            socket.display()
        ));
    }
}
