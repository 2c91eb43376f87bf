//! Reveals characters that would let a command or a file name read as something it is not.

use pidesk_protocol::hidden::is_hidden;

use super::push_escaped_char;

/// `text` as HTML, with each hidden character drawn as a marked `U+XXXX`.
pub fn html(text: &str) -> String {
    let mut html = String::with_capacity(text.len());
    push(&mut html, text);
    html
}

/// `text` on one line of plain text, with each hidden character and line break spelled out.
pub fn line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => line.push_str(" ↵ "),
            hidden if is_hidden(hidden) => line.push_str(&format!("<{}>", code_point(hidden))),
            other => line.push(other),
        }
    }
    line
}

pub(super) fn push(html: &mut String, text: &str) {
    for character in text.chars() {
        if is_hidden(character) {
            html.extend(["<span class=\"unseen\">", &code_point(character), "</span>"]);
        } else {
            push_escaped_char(html, character);
        }
    }
}

fn code_point(character: char) -> String {
    format!("U+{:04X}", u32::from(character))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn direction_overrides_and_controls_are_spelled_out() {
        assert_eq!(html("ls \u{202e}<b>"), "ls <span class=\"unseen\">U+202E</span>&lt;b&gt;");
        assert_eq!(line("a\rb\u{1b}\u{2066}\nc"), "a<U+000D>b<U+001B><U+2066> ↵ c");
    }

    #[test]
    fn ordinary_text_in_any_script_is_untouched() {
        let text = "שלום 你好\tمی\u{200c}خواهم 👩\u{200d}💻\n";
        assert_eq!(html(text), text);
    }
}
