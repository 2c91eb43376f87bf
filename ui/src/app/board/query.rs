//! Which cards the person wants, in what order, and exporting them.

use leptos::prelude::*;
use pidesk_protocol::{
    api::ExportBoard,
    board::{BoardFormat, CardQuery, NUMBER_COLUMN, STATUS_COLUMN},
    window::Picker,
};
use pidesk_record::board::Board;

use crate::app::bridge::{self, call};
use crate::app::state::State;
use crate::app::widgets::{all, live, select};

const FILTER_HELP: &str = "Filter: any text, or amount > $50k; closes > 50%";

#[derive(Clone, Copy)]
pub struct Query {
    typed: RwSignal<String>,
    /// A column, and whether it descends.
    sort: RwSignal<(String, bool)>,
    sortable: Memo<Vec<String>>,
    pub cards: Memo<CardQuery>,
}

impl Query {
    pub fn new(board: Memo<Option<Board>>) -> Self {
        let (typed, sort) =
            (RwSignal::new(String::new()), RwSignal::new((NUMBER_COLUMN.to_owned(), false)));
        let sortable = Memo::new(move |_| board.read().as_ref().map(sortable).unwrap_or_default());
        let cards = Memo::new(move |_| {
            // A run of other questions takes the old columns away.
            let sort = Some(sort.get()).filter(|(by, _)| sortable.read().contains(by));
            let (sort, descending) =
                sort.filter(|(by, descending)| by != NUMBER_COLUMN || *descending).unzip();
            CardQuery {
                sort,
                descending: descending.unwrap_or_default(),
                ..filtered_by(&typed.read())
            }
        });
        Self { typed, sort, sortable, cards }
    }

    /// Whether it descends, if the cards are sorted by it.
    pub fn direction_of(self, column: &str) -> Option<bool> {
        let (by, descending) = self.sort.get();
        (by == column).then_some(descending)
    }

    /// A second time turns the order round.
    pub fn sort_by(self, column: &str, descending: bool) {
        let descending = untrack(|| self.direction_of(column)).map_or(descending, |was| !was);
        self.sort.set((column.to_owned(), descending));
    }

    pub fn field(self) -> AnyView {
        view! { <input type="search" aria-label="Filter" placeholder=FILTER_HELP spellcheck="false" bind:value=self.typed /> }.into_any()
    }

    /// For tiles, which have no headings to press.
    pub fn order(self) -> AnyView {
        live(move || {
            let ((by, descending), names) = (self.sort.get(), self.sortable.get());
            let options = names.into_iter().map(|name| (name.clone(), name));
            let (label, flip) = (if descending { "Descending" } else { "Ascending" }, move |_| {
                self.sort.update(|sort| sort.1 = !sort.1)
            });
            all([
                select("Sort by", &by, options, move |name| self.sort_by(&name, name.starts_with("jev."))),
                view! { <button type="button" class="quiet icon-only" aria-label=label title=label on:click=flip>{if descending { "↓" } else { "↑" }}</button> }.into_any(),
            ])
        })
    }

    pub fn export(self, state: State, format: BoardFormat) {
        let (query, name) = (
            self.cards.get_untracked(),
            if format == BoardFormat::Csv { "board.csv" } else { "board.xlsx" },
        );
        state.attempt(async move {
            let (session, picker) = (state.session()?, Picker::Save { name: name.into() });
            if let Some(destination) = bridge::pick("Export the board", picker).await?.pop() {
                call(ExportBoard { session, query, format, destination: (&destination).into() })
                    .await?;
                state.confirm(format!("Saved {destination}"));
            }
            Ok(())
        });
    }
}

fn sortable(board: &Board) -> Vec<String> {
    let answers = board.answer_columns().into_iter().map(|column| column.to_string());
    let own = [NUMBER_COLUMN.to_owned()].into_iter().chain(board.columns.iter().cloned());
    own.chain([STATUS_COLUMN.to_owned()]).chain(answers).collect()
}

/// Each part between semicolons is a condition, or else text to look for.
fn filtered_by(typed: &str) -> CardQuery {
    let (mut query, mut words) = (CardQuery::default(), Vec::new());
    for part in typed.split(';').filter(|part| !part.trim().is_empty()) {
        match part.parse() {
            Ok(filter) => query.filters.push(filter),
            Err(_) => words.push(part),
        }
    }
    CardQuery { search: Some(words.join(";")), ..query }
}
