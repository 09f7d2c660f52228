//! Settings that are valid, but probably not what was meant.

use std::net::Ipv4Addr;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use nix::unistd::User;

use super::access::{self, Right};
use super::{Findings, addresses};
use crate::daemon::listen::group_id;
use crate::detector::knowledge_files;
use crate::pipeline::Setup;
use crate::policy::{BlockList, Skip};
use crate::settings::{Endpoint, Network, Settings, Source};

pub(super) fn check(source: &Source, setup: &Setup, findings: &mut Findings) {
    let Setup { settings, model, site, .. } = setup;
    let file = source.file_in_force().map_or("the defaults".into(), |file| file.to_string_lossy());
    findings.ok(format!("settings: {file}; state in {}", settings.state.display()));
    let origin = settings.model_origin();
    findings.ok(format!("model {} ({origin}), threshold {}", model.id(), model.threshold()));

    for group in [&settings.socket.group, &settings.feedback.group].into_iter().flatten() {
        if let Err(error) = group_id(group) {
            findings.fail(format!("{error:#} to own the socket"));
        }
    }
    let store = settings.monitor.store.as_deref().and_then(|store| url::Url::parse(store).ok());
    if store.is_some_and(|url| {
        url.password().is_some() || url.query_pairs().any(|(name, _)| name == "password")
    }) && source
        .file_in_force()
        .and_then(|file| file.metadata().ok())
        .is_some_and(|file| file.mode() & 0o004 != 0)
    {
        findings.fail(format!("every user can read the store's password in {file}; move it to .pgpass in the daemon's home"));
    }
    unreadable(source, settings, findings);
    if settings.withholds_mail() && !model.calibration().on_site {
        findings.warn(
            "phishing is held or rejected, but the threshold was not set on your own mail; run phishd calibrate --ham MAILDIR",
        );
    }
    if settings.policy.sure_threshold.is_some_and(|sure| sure <= model.threshold().get()) {
        findings.warn(format!(
            "sure_threshold is not above the model's threshold, {}, so all phishing gets sure_action",
            model.threshold()
        ));
    }
    for path in &settings.rules.block_lists {
        match settings.touching(path, || BlockList::read(path, site)) {
            Ok(list) if list.is_empty() => {
                findings.warn(format!("the block list {} is empty", path.display()))
            }
            Ok(list) => {
                findings.ok(format!("the block list {} has {} entries", path.display(), list.len()))
            }
            Err(error) => findings.fail(format!("{error:#}")),
        }
    }
    if settings.model.is_some() && settings.installed_model().exists() {
        findings.warn("the installed model is not used, because a flag or the \"model\" setting names another");
    }
    if settings.exceptions.senders.iter().any(|sender| !sender.names_a_domain()) {
        findings.warn(
            "an entry of exceptions.senders has no domain, so anyone with a domain can match it",
        );
    }
    let exempt =
        [&settings.outgoing.networks, &settings.internal.networks, &settings.exceptions.relays];
    for Network(network) in
        exempt.into_iter().flatten().filter(|network| network.0.prefix_len() == 0)
    {
        findings.warn(format!("no mail is scored from {network}, which is every address"));
    }
    if Skip::of_network(Ipv4Addr::LOCALHOST.into(), settings) == Some(Skip::Internal) {
        findings.warn(
            "internal.networks holds 127.0.0.1, so mail from local programs passes unseen too; prefer internal.daemon_names",
        );
    }
    if settings.listen.is_empty() {
        findings.warn("listen is empty, so the daemon starts only if systemd passes it a socket");
    }
    for endpoint in &settings.listen {
        if let Endpoint::Tcp { host, port } = endpoint
            && addresses(host, *port).iter().any(|address| !address.ip().is_loopback())
        {
            findings.warn(format!("{endpoint} is open to other hosts, and milters have no login; let only your MTAs reach it"));
        }
    }
}

/// Root can read what the daemon cannot, and the daemon runs as the owner of its state directory.
fn unreadable(source: &Source, settings: &Settings, findings: &mut Findings) {
    let owner =
        settings.state.metadata().ok().and_then(|state| User::from_uid(state.uid().into()).ok()?);
    let Some(User { name, .. }) = owner else { return };
    let knowledge =
        settings.site.knowledge.as_deref().into_iter().flat_map(knowledge_files).flatten();
    for file in source
        .file_in_force()
        .map(PathBuf::from)
        .into_iter()
        .chain(settings.model_file())
        .chain(knowledge)
        .chain(settings.rules.block_lists.iter().cloned())
    {
        if let Some(obstacle) = access::obstacle(&name, Right::Read, &file, None) {
            findings.warn(format!(
                "the daemon's user, {name}, has no access to {} by its owner and mode, so it may not load this",
                obstacle.display()
            ));
        }
    }
}
