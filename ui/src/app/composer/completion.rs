//! The list above the composer that completes `@file` and `/command`.

use leptos::prelude::*;
use pidesk_protocol::api::{CompletePath, ListSlashCommands};

use crate::app::load::load;
use crate::app::state::use_state;
use crate::app::widgets::{all, code, live, span};
use crate::text::mention::Mention;

const MAX_OFFERS: usize = 8;
pub const LIST_ID: &str = "completions";

#[derive(Clone, PartialEq)]
pub struct Offer {
    name: String,
    description: String,
    /// The composer's text and caret once the offer is taken.
    pub text: String,
    pub caret: u32,
}

#[derive(Clone, Copy)]
pub struct Completion {
    /// Where the person is typing; absent once they have dismissed the list.
    caret: RwSignal<Option<u32>>,
    offers: Memo<Vec<Offer>>,
    chosen: RwSignal<usize>,
}

impl Completion {
    pub fn for_draft() -> Self {
        let state = use_state();
        let caret = RwSignal::new(None);
        let mention = Memo::new(move |_| Mention::at(&state.draft.read(), caret.get()?));
        let slash = Memo::new(move |_| {
            let draft = state.draft.read();
            let name = draft.strip_prefix('/').filter(|name| !name.contains(char::is_whitespace));
            caret.get().and(name.map(str::to_owned))
        });
        let paths = load(move || {
            Some(CompletePath { typed: mention.get()?.query, session: state.session().ok()? })
        });
        let commands = load(move || {
            slash.get().and(Some(ListSlashCommands { session: state.session().ok()? }))
        });
        let offers = Memo::new(move |_| {
            let mut offers = Vec::new();
            if let Some(mention) = mention.get() {
                offers.extend(paths.value().unwrap_or_default().into_iter().map(|name| {
                    let (text, caret) = mention.complete(&name);
                    Offer { name, description: String::new(), text, caret }
                }));
            } else if let Some(typed) = slash.get() {
                let commands = commands.value().unwrap_or_default().into_iter();
                offers.extend(commands.filter(|command| command.name.contains(&typed)).map(
                    |command| {
                        let text = format!("/{} ", command.name);
                        let caret = text.encode_utf16().count() as u32;
                        Offer { name: text.clone(), description: command.description, text, caret }
                    },
                ));
            }
            offers.truncate(MAX_OFFERS);
            offers
        });
        Self { caret, offers, chosen: RwSignal::new(0) }
    }

    pub fn typed_at(self, caret: Option<u32>) {
        self.caret.set(caret);
        self.chosen.set(0);
    }

    pub fn dismiss(self) {
        self.caret.try_set(None);
    }

    pub fn chosen(self) -> Option<Offer> {
        self.offers.read().get(self.chosen.get()).cloned()
    }

    /// The id of the chosen item, for screen readers.
    pub fn chosen_id(self) -> Option<String> {
        self.chosen().map(|_| item_id(self.chosen.get()))
    }

    pub fn step(self, by: isize) {
        let count = self.offers.read().len().max(1) as isize;
        self.chosen.update(|chosen| *chosen = (*chosen as isize + by).rem_euclid(count) as usize);
    }

    pub fn view(self, take: impl Fn(Offer) + Copy + Send + 'static) -> AnyView {
        let item = move |(index, offer): (usize, Offer)| {
            let label = all([code(&offer.name), span("hint", offer.description.clone())]);
            // On mouse down, so that the composer never loses the focus.
            let press = move |event: leptos::ev::MouseEvent| {
                event.prevent_default();
                take(offer.clone());
            };
            let selected = move || (self.chosen.get() == index).to_string();
            view! { <li role="option" id=item_id(index) aria-selected=selected on:mousedown=press>{label}</li> }.into_any()
        };
        let items = live(move || all(self.offers.get().into_iter().enumerate().map(item)));
        let hidden = move || self.offers.read().is_empty();
        view! { <ul id=LIST_ID role="listbox" aria-label="Completions" hidden=hidden>{items}</ul> }
            .into_any()
    }
}

fn item_id(index: usize) -> String {
    format!("completion-{index}")
}
