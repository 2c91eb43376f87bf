//! Choosing the encoding of text that is not UTF-8.

use leptos::prelude::*;
use pidesk_protocol::preview::ENCODINGS;

use super::widgets::select;

/// `None` is UTF-8.
pub fn choice(chosen: Option<&str>, choose: impl Fn(Option<String>) + 'static) -> AnyView {
    let offered =
        ENCODINGS.iter().map(|(name, purpose)| ((*name).to_owned(), format!("{purpose} ({name})")));
    let other = chosen.filter(|chosen| ENCODINGS.iter().all(|(name, _)| name != chosen));
    let options = [(String::new(), "UTF-8".to_owned())]
        .into_iter()
        .chain(offered)
        .chain(other.map(|it| (it.into(), it.into())));
    select("Encoding", chosen.unwrap_or_default(), options, move |name| {
        choose(Some(name).filter(|it| !it.is_empty()))
    })
}
