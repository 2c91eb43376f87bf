//! The placeholders of a prompt template.

use std::sync::LazyLock;

use regex::{Captures, Regex};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x) \$ (?<plain> [0-9]+ | @ | ARGUMENTS )
        | \$\{ (?<which> [0-9]+ | @ | ARGUMENTS ) :- (?<default> [^}]* ) \}
        | \$\{ @ : (?<from> [0-9]+ ) (?: : (?<length> [0-9]+ ) )? \}",
    )
    .expect("the pattern is a valid constant")
});

/// One pass, so that a `$1` typed in an argument stays as it is.
pub(super) fn substitute(template: &str, arguments: &str) -> String {
    let words = split_words(arguments);
    let range = |first: usize, length: usize| {
        words
            .iter()
            .skip(first.saturating_sub(1))
            .take(length)
            .copied()
            .collect::<Vec<_>>()
            .join(" ")
    };
    let fill = |found: &Captures| {
        let number = |name| found.name(name).map(|it| it.as_str().parse().unwrap_or(usize::MAX));
        let value = match found.name("plain").or(found.name("which")).map(|it| it.as_str()) {
            Some("@" | "ARGUMENTS") => words.join(" "),
            Some(position) => position
                .parse()
                .ok()
                .filter(|it| *it > 0)
                .map(|it| range(it, 1))
                .unwrap_or_default(),
            None => range(number("from").unwrap_or(1), number("length").unwrap_or(usize::MAX)),
        };
        found
            .name("default")
            .filter(|_| value.is_empty())
            .map_or(value, |it| it.as_str().to_owned())
    };
    PLACEHOLDER.replace_all(template, fill).into_owned()
}

/// Quotes group words, but open only at a word's start, so `don't` is one plain word.
fn split_words(text: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), text.trim());
    while let Some(first) = rest.chars().next() {
        let quoted = rest.strip_prefix(['"', '\'']).and_then(|inside| inside.split_once(first));
        let (word, after) =
            quoted.or_else(|| rest.split_once(char::is_whitespace)).unwrap_or((rest, ""));
        words.push(word);
        rest = after.trim_start();
    }
    words
}
