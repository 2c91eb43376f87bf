//! How an answer points to a file, and to a place in it.

use std::ops::Range;

use percent_encoding::percent_decode_str;
use pidesk_record::workspace::WORKSPACE_ROOT;

use crate::documents::{DocumentKind, Part};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Citation {
    /// As the shell sees it.
    pub path: String,
    pub part: Option<Part>,
}

impl Citation {
    /// The target of a link or an image, such as `contract.pdf#page=4`, unless it is an address of any kind.
    pub fn of_link(target: &str) -> Option<Self> {
        let target = target.strip_prefix("sandbox:").unwrap_or(target);
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let split = target
            .rsplit_once('#')
            .filter(|(path, rest)| rest.contains('=') || DocumentKind::named(path).is_some());
        let (path, fragment) = split.unwrap_or((target, ""));
        if path.is_empty() || path.contains(':') || path.starts_with("//") || path.starts_with('#')
        {
            return None;
        }
        let part = match fragment.split_once('=').unwrap_or(("", fragment)) {
            (_, "") => None,
            ("page" | "slide", number) => leading_number(number).map(Part::Number),
            (_, name) => Some(Part::Named(decoded(name))),
        };
        Some(Self { path: absolute(&decoded(path)), part })
    }

    /// Each citation in prose, such as `contract.pdf, page 4` or `costs.xlsx, sheet "Q3 plan"`, with its place.
    pub fn in_prose(text: &str) -> Vec<(Range<usize>, Self)> {
        let is_in_name = |c: char| c.is_alphanumeric() || "._-/".contains(c);
        let (mut found, mut start) = (Vec::<(Range<usize>, Self)>::new(), 0);
        for piece in text.split_inclusive(|c| !is_in_name(c)) {
            let name = piece.trim_end_matches(|c| !is_in_name(c));
            let end = start + name.len();
            let is_free =
                found.last().is_none_or(|(last, _)| last.end <= start) && !name.starts_with("//");
            if let Some((part, rest)) =
                DocumentKind::named(name).filter(|_| is_free).and_then(|_| part_at(&text[end..]))
            {
                found.push((
                    start..text.len() - rest.len(),
                    Self { path: absolute(name), part: Some(part) },
                ));
            }
            start += piece.len();
        }
        found
    }

    /// What [`Self::of_link`] reads back.
    pub fn link(&self) -> String {
        let escaped = |text: &str| text.replace('%', "%25").replace('#', "%23").replace(':', "%3A");
        match &self.part {
            None => escaped(&self.path),
            Some(Part::Number(number)) => format!("{}#page={number}", escaped(&self.path)),
            Some(Part::Named(name)) => format!("{}#name={}", escaped(&self.path), escaped(name)),
        }
    }
}

/// A path that may be relative to the workspace, as the shell sees it.
pub fn absolute(path: &str) -> String {
    match path.starts_with('/') {
        true => path.to_owned(),
        false => format!("{WORKSPACE_ROOT}/{}", path.trim_start_matches("./")),
    }
}

fn leading_number(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// The part that `text` starts by naming, and the text after that.
fn part_at(text: &str) -> Option<(Part, &str)> {
    let (word, rest) = text.trim_start_matches([',', ' ', '(']).split_once(' ')?;
    match word.to_lowercase().as_str() {
        "page" | "pages" | "p." | "pp." | "slide" | "slides" => Some((
            Part::Number(leading_number(rest)?),
            rest.trim_start_matches(|c: char| c.is_ascii_digit()),
        )),
        "sheet" | "section" => {
            let (name, rest) = match rest.strip_prefix(['"', '“']) {
                Some(quoted) => quoted.split_once(['"', '”'])?,
                None => rest.split_at(
                    rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()),
                ),
            };
            (!name.is_empty()).then(|| (Part::Named(name.to_owned()), rest))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cited(path: &str, part: Option<Part>) -> Citation {
        Citation { path: path.into(), part }
    }

    #[test]
    fn a_link_names_a_file_and_a_place_in_it() {
        for (target, path, part) in [
            ("./my%20chart.png", "/workspace/my chart.png", None),
            ("C#/notes.md", "/workspace/C#/notes.md", None),
            ("sandbox:/mnt/d/a.pdf#page=4", "/mnt/d/a.pdf", Some(Part::Number(4))),
            ("a.xlsx#sheet=Q3%20plan", "/workspace/a.xlsx", Some(Part::Named("Q3 plan".into()))),
            ("a.docx#Fees: 5%", "/workspace/a.docx", Some(Part::Named("Fees: 5%".into()))),
        ] {
            let citation = cited(path, part);
            assert_eq!(Citation::of_link(target).as_ref(), Some(&citation));
            assert_eq!(Citation::of_link(&citation.link()), Some(citation));
        }
        for address in
            ["https://example.com/a.pdf#page=1", "//example.com/a", "#top", "javascript:f()", ""]
        {
            assert_eq!(Citation::of_link(address), None);
        }
    }

    #[test]
    fn prose_cites_a_document_with_its_part() {
        let text = "See contract.pdf, page 4; (deck.pptx slide 12) and é/b.xlsx, sheet “Q3 plan”. Not a.pdf, b.txt, page 2.";
        let found = Citation::in_prose(text);
        let words: Vec<_> = found.iter().map(|(place, _)| &text[place.clone()]).collect();
        assert_eq!(
            words,
            ["contract.pdf, page 4", "deck.pptx slide 12", "é/b.xlsx, sheet “Q3 plan”"]
        );
        assert_eq!(found[0].1, cited("/workspace/contract.pdf", Some(Part::Number(4))));
        assert_eq!(found[2].1.part, Some(Part::Named("Q3 plan".into())));
    }
}
