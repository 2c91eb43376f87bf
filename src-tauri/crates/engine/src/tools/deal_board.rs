//! `deal_board`: a page of the turn's board, cut to fit the model's context.

use async_trait::async_trait;
use pidesk_protocol::board::CardQuery;
use pidesk_record::{
    board::Card,
    entry::{CallStatus, Effect, Seq},
};
use pidesk_tool::About;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::tool::{Context, Entry, Leave, Outcome, Tool};
use crate::{Error, Result, board};

const DEFAULT_CARDS: usize = 30;
const MAX_CARDS: usize = 200;
const MAX_PAGE_BYTES: usize = 24_000;
const MAX_FIELD_CHARS: usize = 500;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct DealBoard {
    /// Conditions that must all hold, each COLUMN OP VALUE with OP one of = != > >= < <= ~
    /// (contains), such as "# = 7"
    filter: Vec<String>,
    /// Text that any field holds
    search: Option<String>,
    /// A column
    sort: Option<String>,
    descending: bool,
    /// Matching cards to skip
    offset: usize,
    /// Default 30, at most 200
    limit: Option<usize>,
}

pub(super) fn entry() -> Entry {
    let about = About {
        names: &["deal_board"],
        description: "Read the board: numbered cards with their fields and Jev's probabilities. Columns are `#`, each field, \
            `jev.status`, `jev.QUESTION` (a noul's probability of yes, a choice's winner, a score's expected level) and \
            `jev.QUESTION.OPTION` (that option's or level's probability). For arithmetic, and for long fields in full, \
            read /mnt/pidesk/board.json with Python.",
        effect: Effect::Reads,
    };
    Entry::new::<DealBoard>(about, |offer| offer.has_board)
}

#[async_trait]
impl Tool for DealBoard {
    async fn run(&self, context: &Context<'_>, _: Seq, _: Option<Leave>) -> Result<Outcome> {
        let journal = &context.parts.journal;
        let pinned = journal.pinned_board()?.as_deref().cloned();
        let board = pinned.map_or_else(|| board::required(journal), Ok)?;
        let query = self.query()?;
        let (offset, mut lines) = (query.offset, vec![format!("Board: {board}.")]);
        lines.extend(board.run.iter().map(|run| format!("Questions: {}", json!(run.questions))));
        let page = board::cards(journal, board, query).await?;
        lines.extend(page.notes);
        let (mut shown, mut bytes) = (0, 0);
        for line in page.cards.into_iter().map(card_line) {
            bytes += line.len();
            if bytes > MAX_PAGE_BYTES && shown > 0 {
                break;
            }
            lines.push(line);
            shown += 1;
        }
        let (next, matching) = (offset.saturating_add(shown), page.matching);
        lines.push(match next < matching {
            true => {
                format!("Shown: {shown} of {matching} matching cards. Go on with offset {next}.")
            }
            false => format!("Shown: {shown} of {matching} matching cards."),
        });
        Ok(Outcome::new(CallStatus::Ok, lines.join("\n")))
    }
}

impl DealBoard {
    fn query(&self) -> Result<CardQuery> {
        let filters = self.filter.iter().map(|text| text.parse().map_err(Error::Refused));
        Ok(CardQuery {
            filters: filters.collect::<Result<_>>()?,
            search: self.search.clone(),
            sort: self.sort.clone().filter(|column| !column.is_empty()),
            descending: self.descending,
            offset: self.offset,
            limit: Some(self.limit.unwrap_or(DEFAULT_CARDS).clamp(1, MAX_CARDS)),
        })
    }
}

/// The card as the file has it, less what the questions already say.
fn card_line(mut card: Card) -> String {
    let most = MAX_FIELD_CHARS.min(MAX_PAGE_BYTES / card.fields.len().max(1));
    for (_, text) in &mut card.fields.0 {
        if let Some((end, _)) = text.char_indices().nth(most) {
            text.replace_range(end.., "… [cut]");
        }
    }
    let mut line = json!(card);
    let answers = line["answers"].as_object_mut().into_iter().flat_map(|all| all.values_mut());
    for answer in answers.filter_map(Value::as_object_mut) {
        answer.retain(|part, _| !["type", "legend"].contains(&part.as_str()));
    }
    line.to_string()
}
