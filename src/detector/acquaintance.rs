//! What the detector asks the site's memory about a message, and what it is told.

use serde::Deserialize;

/// Someone who sends or gets mail.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contact {
    pub address: String,
    /// Who answers for the address: its domain, or the mailbox where anyone can get one.
    pub identity: String,
    /// Its registrable domain, unless that is the site's, or one where anyone can get an address.
    pub domain: Option<String>,
    /// The display name in a form that ignores order and look-alike letters, if it has two words.
    pub name: Option<String>,
}

/// Something that a sender does, by which its mail could do harm in other hands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Practice {
    Link,
    ReplyTo,
    Account,
    Number,
    File,
    Topic,
    Brand,
}

/// What one reading of a message shows of its sender.
#[derive(Clone, Debug, Default)]
pub struct Traits {
    pub sender: Contact,
    /// Those in Reply-To, apart from the sender and the site.
    pub reply_to: Vec<Contact>,
    /// The identities of the other outsiders in To and Cc.
    pub copied: Vec<String>,
    /// The identity of the list that it came through, as far as that can be checked.
    pub list: Option<String>,
    /// The domains of the sender, Reply-To and the main link that no knowledge file vouches for.
    pub unlisted: Vec<String>,
    pub message_id: Option<String>,
    /// The latest Message-IDs that it answers.
    pub ancestors: Vec<String>,
    /// The identities of the people whose mail it quotes.
    pub quoted: Vec<String>,
    pub habits: Vec<(Practice, String)>,
    /// Bank accounts that stand only in what it quotes.
    pub quoted_accounts: Vec<String>,
    /// Whether it does more than `habits` can list.
    pub is_partial: bool,
}

/// The default is a stranger who reminds the site of no one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Acquaintance {
    /// The site has known the sender for some time.
    pub is_known: bool,
    /// The site has written to it.
    pub is_written_to: bool,
    /// It has sent authenticated mail in three separate weeks, over 30 days or more.
    pub is_regular: bool,
    /// It does nothing but what it has long done.
    pub is_as_usual: bool,
    /// Some of that, it has done only in flagged mail.
    pub is_doubted: bool,
    /// The sender is familiar, and has sent authenticated mail before.
    pub can_authenticate: bool,
    /// It came through a list that the site writes to.
    pub is_relayed: bool,
    /// Someone whom the site writes to is in To or Cc, and would see a fraud.
    pub is_witnessed: bool,
    /// It has a link, a file or the like that its sender never had.
    pub has_news: bool,
    pub has_new_reply_to: bool,
    pub account: Account,
    pub look_alike: Option<LookAlike>,
    /// A stranger goes by the name of someone whom the site writes to.
    pub has_borrowed_name: bool,
    pub thread: Thread,
}

/// A familiar sender's bank account.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Account {
    #[default]
    Unremarkable,
    /// None was on record, or it is only quoted.
    First,
    /// Another mailbox of the sender's has given a different one.
    Another,
    Changed,
}

/// A stranger's claim to be in a conversation with the site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Thread {
    #[default]
    Unremarkable,
    /// It answers mail that the site sent to others.
    Intruded,
    /// It answers or quotes mail that the site is not known to have sent.
    Unknown,
    /// Likewise, and the site's mail has been watched for long enough to be sure.
    Invented,
}

/// A domain that the site writes to, and that one in the message can be taken for.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct LookAlike {
    /// The one in the message.
    pub shown: String,
    /// For the operator alone, as is the time.
    pub original: String,
    pub last_written: i64,
    pub likeness: Likeness,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Likeness {
    /// It could also be its owner's second domain, or a namesake's.
    Loose,
    /// It serves only to be misread.
    Close,
}
