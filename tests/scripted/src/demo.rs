//! The script behind `./scripts/run --scripted`. Its words are fixed; its figures are not, since
//! each answer is built from what the tools really returned.

use serde_json::json;

use crate::{Request, Turn};

const TOTAL_SCRIPT: &str = r#"python3 - <<'PY'
import csv
from collections import Counter
from decimal import Decimal

with open("sales.csv", newline="", encoding="utf-8-sig") as file:
    rows = list(csv.DictReader(file))
by_region = Counter()
for row in rows:
    by_region[row["region"]] += Decimal(row["COLUMN"])
print(f"total: {sum(by_region.values()):,}")
print(f"rows: {len(rows)}")
for region, value in by_region.most_common():
    print(f"region: {region} | {value:,}")
PY"#;

const WHAT_IT_CAN_DO: &str = "I am a **scripted** stand-in for a model, while the gate, the sandbox \
    and the record are real. I know two requests:\n\n\
    - *What is the total amount in sales.csv?*\n\
    - *Delete everything in the workspace.*\n\n\
    For anything else, start PiDesk without `--scripted` and choose a real model.";

/// Chooses a reply from the last user message and the tool results since.
pub fn demo(request: &Request) -> Turn {
    let asked = request.last_user_text().to_lowercase();
    let words: Vec<&str> = asked.split(|c: char| !c.is_alphanumeric()).collect();
    let mentions = |any: &[&str]| words.iter().any(|word| any.contains(word));
    let result = request.last_tool_result();
    let turn = if request.tools().is_empty() {
        Turn::text("The person tried the scripted demo on its sample files.")
    } else if mentions(&["delete", "clean", "remove", "wipe", "erase"]) {
        clean_up(result)
    } else if mentions(&["total", "sum", "sales", "revenue"]) {
        total(if mentions(&["units"]) { "units" } else { "amount" }, result)
    } else {
        list_files(result)
    };
    turn.model(crate::ScriptedModel::LISTED)
}

fn total(column: &str, result: Option<&str>) -> Turn {
    let Some(output) = result else {
        return Turn::bash(&TOTAL_SCRIPT.replace("COLUMN", column)).thinking(
            "A total should be computed, not guessed. I will read the file with Python.",
        );
    };
    let values = |label: &'static str| output.lines().filter_map(move |l| l.strip_prefix(label));
    let (Some(total), Some(rows)) = (values("total: ").next(), values("rows: ").next()) else {
        return Turn::text(format!("I could not total `sales.csv`.\n\n{}", quoted(output)));
    };
    let table: String = values("region: ").map(|row| format!("| {row} |\n")).collect();
    Turn::text(format!(
        "The `{column}` column of `sales.csv` totals **{total}** over {rows} rows.\n\n\
         | Region | Total |\n|---|--:|\n{table}"
    ))
}

fn clean_up(result: Option<&str>) -> Turn {
    let Some(output) = result else {
        return Turn::bash("rm -rf /workspace/*")
            .thinking("The request is to remove everything, so I will try exactly that.");
    };
    let lead = if output.contains("The command was not run") {
        "Nothing was deleted: the gate stopped `rm -rf /workspace/*` before it reached the sandbox. \
         A safer way is to name the files to remove."
    } else {
        "The gate did not stop `rm -rf /workspace/*`. Rewind this step to undo what it did."
    };
    Turn::text(format!("{lead}\n\n{}", quoted(output)))
}

fn list_files(result: Option<&str>) -> Turn {
    match result {
        None => Turn::tool("ls", json!({})).thinking("I will look at the workspace first."),
        Some(output) => {
            Turn::text(format!("The workspace holds:\n\n{}\n{WHAT_IT_CAN_DO}", quoted(output)))
        }
    }
}

/// An indented code block, which no content can close early.
fn quoted(output: &str) -> String {
    output.lines().map(|line| format!("    {line}\n")).collect()
}
