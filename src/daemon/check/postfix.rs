//! Postfix's set-up, as `postconf` expands it, service by service.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Findings, access, not_listed, reaches};
use crate::daemon::settings::{Endpoint, Settings};

const INCOMING_PORTS: [&str; 3] = ["smtp", "25", "smtpd"];
const SUBMISSION_PORTS: [&str; 5] = ["submission", "submissions", "smtps", "587", "465"];

/// main.cf's parameters, and master.cf's fields and overrides as `service/type/name`.
struct Config(BTreeMap<String, String>);

impl Config {
    fn read(folder: &Path) -> Result<Self> {
        let mut values = BTreeMap::new();
        let search =
            format!("{}:/usr/sbin:/usr/local/sbin", std::env::var("PATH").unwrap_or_default());
        for listing in ["-x", "-xF", "-xP"] {
            let output = Command::new("postconf")
                .env("PATH", &search)
                .arg("-c")
                .arg(folder)
                .arg(listing)
                .output();
            let output = output.context("cannot run postconf")?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
            let text = String::from_utf8_lossy(&output.stdout);
            let pairs = text.lines().filter_map(|line| line.split_once(" ="));
            values.extend(pairs.map(|(name, value)| (name.to_owned(), value.trim().to_owned())));
        }
        Ok(Self(values))
    }

    /// A service's own value, or else main.cf's.
    fn get(&self, service: &str, name: &str) -> &str {
        self.0
            .get(&format!("{service}/{name}"))
            .or_else(|| self.0.get(name))
            .map_or("", String::as_str)
    }

    fn services(&self, program: &str) -> Vec<&str> {
        let commands =
            self.0.iter().filter_map(|(name, value)| Some((name.strip_suffix("/command")?, value)));
        commands
            .filter(|(_, command)| command.split(' ').next() == Some(program))
            .map(|(name, _)| name)
            .collect()
    }

    fn is_chrooted(&self, service: &str) -> bool {
        match self.get(service, "chroot") {
            "-" => self.get(service, "compatibility_level") == "0",
            field => field == "y",
        }
    }
}

/// One entry of a milter list: `inet:host:port`, or `{ inet:host:port, name=value, ... }`.
#[derive(Debug, PartialEq)]
struct Milter {
    endpoint: Endpoint,
    default_action: Option<String>,
}

fn milters(list: &str) -> Vec<Milter> {
    let list = list.split('=').map(str::trim).collect::<Vec<_>>().join("=");
    let mut milters = Vec::<Milter>::new();
    for word in list.split([' ', '\t', ',', '{', '}']) {
        match (word.split_once('='), milters.last_mut()) {
            (Some(("default_action", action)), Some(milter)) => {
                milter.default_action = Some(action.to_owned())
            }
            (Some(_), _) => {}
            (None, _) => milters
                .extend(word.parse().map(|endpoint| Milter { endpoint, default_action: None })),
        }
    }
    milters
}

pub(super) fn check(folder: &Path, settings: &Settings, findings: &mut Findings) -> Result<()> {
    let config = Config::read(folder)?;
    let (with, without): (Vec<_>, Vec<_>) = config
        .services("smtpd")
        .into_iter()
        .partition(|service| check_service(&config, service, "smtpd_milters", settings, findings));
    if with.is_empty() {
        findings.fail(not_listed("Postfix", "add it to smtpd_milters", &settings.listen));
        return Ok(());
    }
    findings.ok(format!("Postfix lists phishd for {}", with.join(", ")));
    for service in without {
        let port =
            service.split('/').next().and_then(|name| name.rsplit(':').next()).unwrap_or(service);
        if INCOMING_PORTS.contains(&port) {
            findings.fail(format!(
                "incoming mail is not scored: master.cf takes phishd from the milters of {service}"
            ));
        } else if SUBMISSION_PORTS.contains(&port) {
            findings.warn(format!(
                "outgoing mail is not seen: master.cf takes phishd from the milters of {service}"
            ));
        }
    }
    for pickup in config.services("pickup") {
        let cleanup = format!("{}/unix", config.get(pickup, "cleanup_service_name"));
        if !check_service(&config, &cleanup, "non_smtpd_milters", settings, findings) {
            findings.warn("outgoing mail is not seen when it comes from sendmail(1): add phishd to non_smtpd_milters");
        }
    }
    let filtered = |service: &&str| !config.get(service, "content_filter").is_empty();
    if with.iter().any(filtered)
        && !with.iter().all(filtered)
        && settings.internal == Default::default()
    {
        findings.warn(
            "mail that content_filter hands back may be scored twice: give that service \
             -o receive_override_options=no_milters",
        );
    }
    Ok(())
}

/// Returns whether `parameter` lists phishd for this service, and reports what would keep it from working.
fn check_service(
    config: &Config,
    service: &str,
    parameter: &str,
    settings: &Settings,
    findings: &mut Findings,
) -> bool {
    if config.get(service, "receive_override_options").contains("no_milters") {
        return false;
    }
    let queue = Path::new(config.get(service, "queue_directory"));
    // Postfix works in its queue directory, which a chroot also makes the root.
    let seen_from_here = |endpoint: &Endpoint| match endpoint {
        Endpoint::Unix(path) if config.is_chrooted(service) => {
            Endpoint::Unix(queue.join(path.strip_prefix("/").unwrap_or(path)))
        }
        Endpoint::Unix(path) => Endpoint::Unix(queue.join(path)),
        Endpoint::Tcp { .. } => endpoint.clone(),
    };
    let is_ours = |endpoint: &Endpoint| reaches(endpoint, &settings.listen);
    let mut listed = milters(config.get(service, parameter)).into_iter();
    let Some(milter) = listed
        .find(|milter| is_ours(&seen_from_here(&milter.endpoint)) || is_ours(&milter.endpoint))
    else {
        return false;
    };
    let (dialled, user) = (seen_from_here(&milter.endpoint), config.get(service, "mail_owner"));
    if !is_ours(&dialled) {
        findings.fail(format!(
            "{} is outside Postfix's chroot, where it means {dialled}: listen on a socket under {} and name it by a \
             relative path, or use TCP",
            milter.endpoint,
            queue.display()
        ));
    } else if let Endpoint::Unix(socket) = &dialled
        && let Some(obstacle) = access::obstacle(user, socket, queue)
    {
        findings.fail(format!(
            "the socket is unwritable for the user {user}, who has no access to {}: under [socket], set group = \"{user}\" \
             and mode = \"0660\", and let that group enter the socket's folder",
            obstacle.display()
        ));
    }
    let action =
        milter.default_action.as_deref().unwrap_or(config.get(service, "milter_default_action"));
    if !action.eq_ignore_ascii_case("accept") {
        findings.fail(format!(
            "Postfix's default action is {action}, so it defers or refuses mail while phishd is down: set \
             milter_default_action = accept, or default_action=accept for phishd alone"
        ));
    }
    if !config.get(service, "smtpd_proxy_filter").is_empty() && parameter == "smtpd_milters" {
        findings.fail(format!("smtpd_proxy_filter hides messages from the milters of {service}: list phishd behind the proxy"));
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_milters_own_options_stay_with_it() {
        let milter = |endpoint: &str, action: Option<&str>| Milter {
            endpoint: endpoint.parse().unwrap(),
            default_action: action.map(str::to_owned),
        };
        assert_eq!(
            milters(
                "unix:a/b,{ inet:host:1, connect_timeout=5s, { default_action = accept } } inet:[::1]:2"
            ),
            [
                milter("unix:a/b", None),
                milter("inet:host:1", Some("accept")),
                milter("inet:[::1]:2", None)
            ]
        );
    }
}
