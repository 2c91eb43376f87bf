//! One card in full, and Jev's answers as bars.

use leptos::prelude::*;
use pidesk_protocol::{api::ReadCards, board::CardQuery};
use pidesk_record::{
    board::{Board, Card},
    jev::{Answer, Named},
};

use crate::app::dialogs::{Size, close_button, modal};
use crate::app::load::load_here;
use crate::app::widgets::{all, bar, group, heading, hint, problem};

pub fn card(board: Board, number: u64) -> AnyView {
    let origin = hint(format!("Board: {board}"));
    let offset = number.saturating_sub(1) as usize;
    let query = CardQuery { offset, limit: Some(1), ..CardQuery::default() };
    let page =
        load_here(move |session| ReadCards { session, board: board.clone(), query: query.clone() });
    let body = page.show(|page| all(page.cards.iter().map(details)));
    modal(Size::Medium, &format!("Card #{number}"), [body, origin], [close_button("Close")])
}

fn details(card: &Card) -> AnyView {
    let fields =
        all(card.displayed().zip(card.fields.iter()).map(|((name, shown), (_, exact))| {
            let exact = (shown != exact).then(|| format!("Exactly {exact}"));
            view! { <dt>{name.to_owned()}</dt><dd dir="auto" title=exact>{shown.to_owned()}</dd> }
                .into_any()
        }));
    let scores = match &card.error {
        Some(cause) => problem(format!("Scoring failed: {cause}")),
        None if card.answers.is_empty() => hint("Jev has not scored this card."),
        None => answers(&card.answers),
    };
    view! { <dl class="facts card-fields">{fields}</dl> {scores} }.into_any()
}

pub fn answers(answers: &Named<Answer>) -> AnyView {
    all(answers.iter().map(|(name, answer)| {
        let (title, bars) = match answer {
            Answer::Noul { noul } => (name.to_owned(), bar("yes", *noul, None)),
            Answer::Choice { choice, probabilities, .. } => (
                format!("{name}: {choice}"),
                all(probabilities.iter().map(|(option, &p)| bar(option, p, None))),
            ),
            Answer::Score { score, legend, probabilities, .. } => {
                let label = |level| match legend.get(level).and_then(|text| text.as_str()) {
                    Some(text) => format!("{level}: {text}"),
                    None => level.to_owned(),
                };
                (
                    format!("{name}: {score:.2}"),
                    all(probabilities.iter().map(|(level, &p)| bar(&label(level), p, None))),
                )
            }
        };
        group("bars", [heading(title), bars])
    }))
}
