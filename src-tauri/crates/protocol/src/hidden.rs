//! Characters that could hide or reorder what a reader sees.

use std::borrow::Cow;

/// Controls, direction marks, and characters of no width. The joiners U+200C and U+200D are left
/// alone: emoji and several scripts are spelled with them.
pub fn is_hidden(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}' => {
            true
        }
        '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{e0000}'..='\u{e007f}' => true,
        other => other.is_control(),
    }
}

/// `text` with its hidden characters as escapes, such as `\u{202e}`.
pub fn escaped(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut shown = String::new();
    for c in text.replace("\r\n", "\n").chars() {
        if is_hidden(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn escape_sequences_and_overrides_are_shown_and_not_obeyed() {
        let shown = super::escaped("é\t\x1b]0;x\x07\r\nok\rno\u{202e}");
        assert_eq!(shown, "é\t\\u{1b}]0;x\\u{7}\nok\\rno\\u{202e}");
    }
}
