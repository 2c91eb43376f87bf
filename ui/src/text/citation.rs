//! Where an answer cites a card of the board: `#7`, or `card 7`.

use std::ops::Range;

use super::push_escaped;

const WORD: &str = "card ";

/// Each citation's place and card, in order.
pub fn find(text: &str) -> impl Iterator<Item = (Range<usize>, u64)> {
    text.char_indices().filter_map(move |(start, _)| {
        let (before, rest) = text.split_at(start);
        let is_word = rest.get(..WORD.len()).is_some_and(|word| word.eq_ignore_ascii_case(WORD));
        let number = if is_word { &rest[WORD.len()..] } else { rest.strip_prefix('#')? };
        let after = number.trim_start_matches(|c: char| c.is_ascii_digit());
        let joins = |c: char| c.is_ascii_alphanumeric();
        let card = number[..number.len() - after.len()].parse().ok()?;
        (!before.ends_with(joins) && !after.starts_with(joins))
            .then_some((start..text.len() - after.len(), card))
    })
}

/// `text`, with a link for each citation of one of the board's `cards`.
pub fn html(text: &str, cards: u64) -> String {
    let (mut html, mut done) = (String::new(), 0);
    for (place, card) in find(text).filter(|(_, card)| (1..=cards).contains(card)) {
        push_escaped(&mut html, &text[done..place.start]);
        done = place.end;
        html +=
            &format!("<a role=\"link\" tabindex=\"0\" data-card=\"{card}\">{}</a>", &text[place]);
    }
    push_escaped(&mut html, &text[done..]);
    html
}

#[cfg(test)]
mod tests {
    use super::{find, html};

    #[test]
    fn only_whole_citations_count() {
        let text = "Card 3, (#12), card #4, 见#5和; not #1a2b3c, discard 7, a#8 or #";
        let found: Vec<_> = find(text).map(|(place, card)| (&text[place], card)).collect();
        assert_eq!(found, [("Card 3", 3), ("#12", 12), ("#4", 4), ("#5", 5)]);
    }

    #[test]
    fn a_card_that_is_not_on_the_board_stays_text() {
        let link = "<a role=\"link\" tabindex=\"0\" data-card=\"2\">#2</a>";
        assert_eq!(html("<#2> #0 #3", 2), format!("&lt;{link}&gt; #0 #3"));
    }
}
