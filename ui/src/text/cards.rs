//! The board's cards as rows of a table or as tiles. Each is a button with its number in `data-card`.

use pidesk_protocol::board::{NUMBER_COLUMN, STATUS_COLUMN};
use pidesk_record::{
    board::{Board, Card},
    jev::{Answer, Question},
};

use super::{format, push_span, visible};

const CELL_CHARS: usize = 120;
const TILE_FIELDS: usize = 4;

#[derive(Clone, PartialEq)]
pub struct Column {
    /// As a filter names it.
    pub name: String,
    pub holds: Holds,
    pub is_numeric: bool,
    /// In pixels.
    pub width: usize,
}

#[derive(Clone, PartialEq)]
pub enum Holds {
    Number,
    Field(usize),
    Answer(String),
    Status,
}

impl Column {
    pub fn title(&self) -> &str {
        match &self.holds {
            Holds::Answer(question) => question,
            Holds::Status => "status",
            Holds::Number | Holds::Field(_) => &self.name,
        }
    }
}

/// Jev's answers follow the first field, so that they are in sight however wide the table is.
/// `sample` decides the widths.
pub fn columns(board: &Board, sample: &[Card], is_numeric: impl Fn(&str) -> bool) -> Vec<Column> {
    let column = |name: &str, holds, width| Column {
        name: name.to_owned(),
        is_numeric: is_numeric(name),
        holds,
        width,
    };
    let mut fields = board.columns.iter().enumerate().map(|(at, name)| {
        let lengths = sample
            .iter()
            .filter_map(|card| card.displayed().nth(at))
            .map(|(_, text)| text.chars().count());
        let least = if is_numeric(name) { 14 } else { 5 };
        column(
            name,
            Holds::Field(at),
            22 + 7 * lengths.fold(name.chars().count() + 2, usize::max).clamp(least, 44),
        )
    });
    let questions = board.run.iter().flat_map(|run| run.questions.iter());
    let answers = questions.map(|(name, question)| {
        let width = if matches!(question, Question::Noul { .. }) { 116 } else { 176 };
        Column {
            is_numeric: false,
            ..column(&format!("jev.{name}"), Holds::Answer(name.to_owned()), width)
        }
    });
    let status = board
        .run
        .as_ref()
        .filter(|run| run.scored < board.cards)
        .map(|_| column(STATUS_COLUMN, Holds::Status, 84));
    let number = column(NUMBER_COLUMN, Holds::Number, 36 + 8 * board.cards.to_string().len());
    [number].into_iter().chain(fields.next()).chain(answers).chain(status).chain(fields).collect()
}

pub fn rows(board: &Board, columns: &[Column], cards: &[Card]) -> String {
    let mut html = String::new();
    for card in cards {
        let fields: Vec<_> = card.displayed().map(|(_, text)| text).collect();
        html += &format!("<button type=\"button\" class=\"card-row\" data-card=\"{}\">", card.card);
        for column in columns {
            html.push_str(if column.is_numeric { "<span class=\"right\">" } else { "<span>" });
            match &column.holds {
                Holds::Number => push_span(&mut html, "card-number", &card.card.to_string()),
                Holds::Field(at) => {
                    visible::push(&mut html, &brief(fields.get(*at).unwrap_or(&"")))
                }
                Holds::Answer(question) => push_reading(&mut html, board, card, question),
                Holds::Status => push_span(
                    &mut html,
                    if card.error.is_some() { "badge bad" } else { "hint" },
                    card.status(),
                ),
            }
            html.push_str("</span>");
        }
        html.push_str("</button>");
    }
    html
}

/// The first field is the title.
pub fn tiles(board: &Board, cards: &[Card]) -> String {
    let mut html = String::new();
    for card in cards {
        html +=
            &format!("<button type=\"button\" class=\"card-tile\" data-card=\"{}\">", card.card);
        let mut filled = card.displayed().filter(|(_, text)| !text.trim().is_empty());
        push_span(
            &mut html,
            "title",
            &format!("#{} {}", card.card, brief(filled.next().unwrap_or_default().1)),
        );
        for (name, text) in filled.take(TILE_FIELDS) {
            push_span(&mut html, "hint", name);
            push_span(&mut html, "value", &brief(text));
        }
        for (question, _) in card.answers.iter() {
            push_span(&mut html, "hint", question);
            push_reading(&mut html, board, card, question);
        }
        push_span(&mut html, "badge bad", if card.error.is_some() { "failed" } else { "" });
        html.push_str("</button>");
    }
    html
}

fn brief(text: &str) -> String {
    format::shortened(text.trim(), CELL_CHARS).replace('\n', " ")
}

/// The likeliest answer, with its probability as a bar.
fn push_reading(html: &mut String, board: &Board, card: &Card, question: &str) {
    let (label, probability) = match card.answers.get(question) {
        None => return,
        Some(Answer::Noul { noul }) => (String::new(), Some(*noul)),
        Some(Answer::Choice { choice, probabilities, .. }) => {
            (choice.clone(), probabilities.get(choice).copied())
        }
        Some(answer @ Answer::Score { probabilities, .. }) => {
            let (level, asked) = (
                answer.level().unwrap_or_default(),
                board.run.as_ref().and_then(|run| run.questions.get(question)),
            );
            let name = asked
                .and_then(|it| it.levels().into_iter().nth(level))
                .unwrap_or_else(|| level.to_string());
            (name, probabilities.get(&level.to_string()).copied())
        }
    };
    html.push_str("<span class=\"reading-bar\">");
    if let Some(probability) = probability {
        *html += &format!(
            "<progress value=\"{probability}\"></progress><b>{}</b>",
            format::percent(probability)
        );
    }
    push_span(html, "value", &label);
    html.push_str("</span>");
}
