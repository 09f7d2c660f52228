//! Keeps what strangers wrote from acting on the terminal.

/// Text from mail or a file name, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    let is_control = |next: char| {
        next.is_control() || matches!(next, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace(is_control, "\u{fffd}")
}
