//! Which mail is not scored as incoming mail.

use std::net::IpAddr;

use strum::{Display, IntoStaticStr, VariantNames};

use crate::mail::{Authentication, Headers};
use crate::milter::Envelope;
use crate::settings::{Line, Network, Settings};

/// Why a message gets no verdict header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Skip {
    Outgoing,
    /// A second pass. It is the only mail that keeps the verdict headers it came with.
    Internal,
    Relay,
    Sender,
    Recipient,
}

impl Skip {
    /// Whether the message's authenticated sender is exempt.
    pub fn of_sender(
        raw: &[u8],
        authentication: &Authentication,
        settings: &Settings,
    ) -> Option<Self> {
        let exempt = &settings.exceptions.senders;
        if exempt.is_empty() || !authentication.is_aligned() {
            return None;
        }
        let sender = Headers::parse(raw).mailboxes("From").pop()?;
        exempt.iter().any(|pattern| pattern.matches(&sender.address)).then_some(Self::Sender)
    }

    /// What the envelope alone decides. The most specific rule wins: a login, then the MTA's name
    /// for its listener, then the narrowest network. A hop that is named or listed by its own address
    /// stays internal if it logs in, or its verdicts would be deleted as those of outgoing mail.
    pub fn of(envelope: &Envelope, settings: &Settings) -> Option<Self> {
        let Settings { internal, exceptions, .. } = settings;
        let is_the_client = |Network(hop): &Network| {
            hop.prefix_len() == hop.max_prefix_len()
                && Some(hop.addr()) == envelope.client
                && !hop.addr().is_loopback()
        };
        let by_listener = Self::of_listener(&envelope.daemon_name, settings);
        if envelope.login.is_some() {
            let is_hop =
                by_listener == Some(Self::Internal) || internal.networks.iter().any(is_the_client);
            return Some(if is_hop { Self::Internal } else { Self::Outgoing });
        }
        if let Some(skip) = by_listener.or_else(|| Self::of_network(envelope.client?, settings)) {
            return Some(skip);
        }
        // All of them, or a phisher would add abuse@ to the recipients.
        let mut recipients = envelope.recipients().peekable();
        let exempt = |recipient: String| {
            exceptions.recipients.iter().any(|pattern| pattern.matches(&recipient))
                || settings.treatment(&recipient).is_opted_out
        };
        (Self::may_depend_on_recipients(settings)
            && envelope.has_all_recipients()
            && recipients.peek().is_some()
            && recipients.all(exempt))
        .then_some(Self::Recipient)
    }

    pub fn may_depend_on_recipients(settings: &Settings) -> bool {
        !settings.exceptions.recipients.is_empty() || settings.domains.iter().any(|own| own.opt_out)
    }

    /// What the MTA's name for a listener makes of the mail that it takes.
    pub fn of_listener(name: &str, settings: &Settings) -> Option<Self> {
        let lists = [
            (&settings.internal.daemon_names, Self::Internal),
            (&settings.outgoing.daemon_names, Self::Outgoing),
        ];
        let is_listed =
            |names: &[Line]| names.iter().any(|listed| listed.0.eq_ignore_ascii_case(name));
        lists.into_iter().find_map(|(names, skip)| is_listed(names).then_some(skip))
    }

    /// What the narrowest network that holds `client` makes of its mail.
    pub fn of_network(client: IpAddr, settings: &Settings) -> Option<Self> {
        let lists = [
            (&settings.exceptions.relays, Self::Relay),
            (&settings.outgoing.networks, Self::Outgoing),
            (&settings.internal.networks, Self::Internal),
        ];
        let matches =
            lists.into_iter().filter_map(|(list, skip)| Some((narrowest(list, client)?, skip)));
        matches.max_by_key(|&(prefix, _)| prefix).map(|(_, skip)| skip)
    }
}

/// The longest prefix among the networks that hold `client`.
fn narrowest(networks: &[Network], client: IpAddr) -> Option<u8> {
    networks
        .iter()
        .filter(|network| network.0.contains(&client))
        .map(|network| network.0.prefix_len())
        .max()
}
