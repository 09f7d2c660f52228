//! Keeps what strangers wrote from acting on a terminal, or turning the text around it.

/// Text from mail or a file name, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.replace(is_obeyed, "\u{fffd}")
}

/// JSON on one line, with those characters escaped.
pub fn json_line(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let mut line = String::new();
    for next in serde_json::to_string(value)?.chars() {
        if is_obeyed(next) {
            line += &format!("\\u{:04x}", u32::from(next))
        } else {
            line.push(next)
        }
    }
    Ok(line)
}

fn is_obeyed(next: char) -> bool {
    next.is_control()
        || matches!(next, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
