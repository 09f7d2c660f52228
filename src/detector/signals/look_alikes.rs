//! Domains made to be mistaken for a brand's.

use super::Findings;
use crate::detector::facts::Facts;
use crate::detector::knowledge::{Brands, loose};
use crate::detector::names::brand_in_host;
use crate::detector::party::Party;

signals! {
    LOOK_ALIKE_SENDER = 3.0,
    LOOK_ALIKE_LINK = 3.0,
    BRAND_IN_LINK = 1.5,
    DOMAIN_IN_LINK = 3.0,
}

/// Targets that are compared with the brands' domains.
const COMPARED: usize = 8;

fn observe(facts: &Facts<'_>, found: &mut Findings) {
    let brands = &facts.knowledge.brands;
    if let Some(title) = facts.sender.as_deref().and_then(|sender| imitated(sender, brands)) {
        found.flag(
            LOOK_ALIKE_SENDER,
            format_args!("sent from {}, which imitates {title}", facts.origin()),
        );
    }
    for target in facts.targets.iter().filter(|target| target.is_foreign()).take(COMPARED) {
        let (party, host) = (&target.party, &target.party.host);
        if party.subdomains().skip(1).any(|label| matches!(label, "com" | "net" | "org" | "gov")) {
            found.flag(
                DOMAIN_IN_LINK,
                format_args!("links to {host}, which only starts like another site"),
            );
        }
        if let Some(title) = imitated(party, brands) {
            found.flag(LOOK_ALIKE_LINK, format_args!("links to {host}, which imitates {title}"));
        } else if let Some(brand) =
            brand_in_host(party, facts.knowledge).filter(|&brand| !facts.is_sent_by(brand))
        {
            found.flag(
                BRAND_IN_LINK,
                format_args!("links to {host}, which is not {}'s", brands.title(brand)),
            );
        }
    }
}

/// The brand that the party's label passes for, in another alphabet or by a slip of spelling.
fn imitated<'a>(party: &Party, brands: &'a Brands) -> Option<&'a str> {
    if party.is_known() {
        return None;
    }
    let label = party.apparent_label();
    let homograph =
        brands.named(&loose(&label)).filter(|_| label != party.label() && label.len() >= 5);
    Some(brands.title(homograph.map(|name| name.brand).or_else(|| brands.imitated(&label))?))
}
