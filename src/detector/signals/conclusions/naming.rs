//! Whether a message goes by the name of the domain or the mailbox that it comes from.

use crate::detector::facts::Facts;
use crate::detector::kinship::is_abbreviation;
use crate::detector::names::names;
use crate::detector::party::Party;

#[derive(Default)]
pub struct Naming {
    /// Whether the display name or the text names the sender's domain.
    pub mentions_domain: bool,
    /// Whether the mailbox is made of the display name.
    pub is_personal: bool,
    /// Whether the display name names that domain, and the text does, in a way that earns trust.
    pub is_credited_for_name: bool,
    pub is_credited_for_text: bool,
}

impl Naming {
    /// Agreeing with itself earns an imitation nothing.
    pub(super) fn of(facts: &Facts<'_>, is_imitation: bool) -> Self {
        let Some(from) = facts.from.first() else { return Self::default() };
        let name = &facts.name;
        let own_words: Vec<&str> = name.own_words().collect();
        let squashed = name.folded.text.replace(' ', "");
        let initials: String = name
            .words
            .iter()
            .flat_map(|(word, _)| word.chars().take(if word.len() <= 2 { 2 } else { 1 }))
            .collect();
        let letters: String =
            name.words.iter().filter_map(|(word, _)| word.chars().next()).collect();
        let owners = || facts.senders().filter(|sender| sender.has_own_domain());
        let in_name = owners().any(|owner| {
            let label = owner.apparent_label().replace('-', "");
            (label.len() >= 3 && (squashed.contains(&label) || initials.contains(&label)))
                || (letters.len() >= 3 && label.starts_with(&letters))
                || (label.len() >= 4 && is_abbreviation(&label, &squashed))
                || own_words.iter().any(|word| word.len() >= 4 && label.contains(word))
                || name.brands().any(|brand| owner.brands.contains(&brand))
        });
        let in_text = owners().any(|owner| is_named_in_text(facts, owner));

        // A hijacked account signs with its own name, above a button that leads elsewhere.
        let is_diverted =
            facts.leads_away() && facts.main_target().is_some_and(|main| main.is_call_to_action);
        let is_personal =
            own_words.iter().any(|word| word.len() >= 3 && from.address.contains(word))
                || (initials.len() >= 2 && from.address.starts_with(&initials));
        Self {
            mentions_domain: in_name || in_text,
            is_personal,
            is_credited_for_name: in_name && !is_imitation,
            is_credited_for_text: in_text && !is_imitation && !is_diverted,
        }
    }
}

pub fn is_named_in_text(facts: &Facts<'_>, party: &Party) -> bool {
    [&facts.subject, facts.top(), &facts.tail]
        .into_iter()
        .chain(facts.is_excerpt().then_some(&facts.lead))
        .any(|passage| names(passage, party))
}
