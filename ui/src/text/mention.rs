//! `@file` completion in the composer. Carets count UTF-16 units, as a text area does.

/// An `@` word that ends at the caret.
#[derive(Debug, Clone, PartialEq)]
pub struct Mention {
    before: String,
    pub query: String,
    after: String,
}

impl Mention {
    pub fn at(text: &str, caret: u32) -> Option<Self> {
        let units: Vec<u16> = text.encode_utf16().collect();
        let (head, tail) = units.split_at_checked(caret as usize)?;
        let head = String::from_utf16(head).ok()?;
        let word = head.rsplit(char::is_whitespace).next()?;
        Some(Self {
            query: word.strip_prefix('@')?.to_owned(),
            before: head.strip_suffix(word)?.to_owned(),
            after: String::from_utf16(tail).ok()?,
        })
    }

    /// The whole text with `path` filled in, and where the caret goes.
    pub fn complete(&self, path: &str) -> (String, u32) {
        let quote = if path.contains(char::is_whitespace) { "\"" } else { "" };
        let head = format!("{}@{quote}{path}{quote} ", self.before);
        let caret = head.encode_utf16().count() as u32;
        (head + self.after.trim_start_matches(' '), caret)
    }
}

#[cfg(test)]
mod tests {
    use super::Mention;

    #[test]
    fn completes_the_word_at_the_caret() {
        let mention = Mention::at("📈 sum @sa now", 10).unwrap();
        assert_eq!(mention.query, "sa");
        assert_eq!(
            mention.complete("sales q3.csv"),
            ("📈 sum @\"sales q3.csv\" now".to_owned(), 23)
        );
    }

    #[test]
    fn an_address_or_a_finished_word_is_no_mention() {
        assert_eq!(Mention::at("a@example.com", 13), None);
        assert_eq!(Mention::at("@a ", 3), None);
    }
}
