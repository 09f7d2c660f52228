//! The mail server's queue and the mail store's folders, through their own programs. All of it needs root.
//!
//! Mail is found by phishd's id in `X-Phishd-Report`, since a sender chooses everything else. No shell
//! is involved, so a name from mail is never more than one argument.

mod dovecot;
mod held;
mod postfix;
mod program;
mod queue;
mod sendmail;

pub use dovecot::{Dovecot, Place};
pub use held::Held;
pub use program::program;
pub use queue::Queue;
