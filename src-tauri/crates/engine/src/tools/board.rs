//! `deal_board`: a page of the turn's board, cut to fit the model's context.

use pidesk_protocol::{
    board::{Card, CardQuery},
    entry::CallStatus,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Outcome;
use crate::{Error, Result, runner::Runner};

const DEFAULT_CARDS: usize = 30;
const MAX_CARDS: usize = 200;
const MAX_PAGE_BYTES: usize = 24_000;
const MAX_FIELD_CHARS: usize = 500;

pub(super) const DESCRIPTION: &str = "\
Read the board: numbered cards with their fields and Jev's probabilities. Columns are `#`, each field, \
`jev.status`, `jev.QUESTION` (a noul's probability of yes, a choice's winner, a score's expected level) and \
`jev.QUESTION.OPTION` (that option's or level's probability). For arithmetic, and for long fields in full, \
read /mnt/pidesk/board.json with Python.";

pub(super) fn schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "filter": {
                "type": "array",
                "items": {"type": "string"},
                "description": "Conditions that must all hold, each COLUMN OP VALUE with OP one of \
                    = != > >= < <= ~ (contains), such as \"# = 7\"",
            },
            "search": {"type": "string", "description": "Text that any field holds"},
            "sort": {"type": "string", "description": "A column"},
            "descending": {"type": "boolean"},
            "offset": {"type": "integer", "description": "Matching cards to skip"},
            "limit": {"type": "integer", "description": format!("Default {DEFAULT_CARDS}, at most {MAX_CARDS}")},
        },
    })
}

/// Models send `null` for what they leave out.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    filter: Option<Vec<String>>,
    search: Option<String>,
    sort: Option<String>,
    descending: Option<bool>,
    offset: Option<usize>,
    limit: Option<usize>,
}

fn query(arguments: &Value) -> Result<CardQuery> {
    let given = Arguments::deserialize(arguments)
        .map_err(|error| Error::refused(format!("the arguments do not fit the schema: {error}")))?;
    let filters = given.filter.iter().flatten().map(|text| text.parse().map_err(Error::Refused));
    Ok(CardQuery {
        filters: filters.collect::<Result<_>>()?,
        search: given.search,
        sort: given.sort.filter(|column| !column.is_empty()),
        descending: given.descending.unwrap_or(false),
        offset: given.offset.unwrap_or(0),
        limit: Some(given.limit.unwrap_or(DEFAULT_CARDS).clamp(1, MAX_CARDS)),
    })
}

impl Runner {
    pub(super) async fn read_board(&self, arguments: &Value) -> Result<Outcome> {
        let pinned = self.state.branch.board.clone();
        let board = pinned.map_or_else(|| self.session.required_board(), Ok)?;
        let query = query(arguments)?;
        let (offset, mut lines) = (query.offset, vec![format!("Board: {board}.")]);
        lines.extend(board.run.iter().map(|run| format!("Questions: {}", json!(run.questions))));
        let page = self.session.cards(board, query).await?;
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
