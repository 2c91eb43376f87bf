//! The board and `jev_decide`, through the real CLI and the real window.

mod asks;
mod decide;
mod runs;
#[cfg(target_os = "linux")]
mod window;

use pidesk_e2e::{Finished, Home, of_kind, text_of};
use pidesk_scripted::{JevRequest, JevTurn, ScriptedJev};
use serde_json::Value;

struct Desk {
    home: Home,
    id: String,
}

impl Desk {
    fn new(variables: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        let home = Home::new().with_env(variables);
        let id = home.new_session(&[]);
        Self { home, id }
    }

    /// Imports tickets whose `id` is their card's number.
    fn with_tickets(self, count: u64) -> Self {
        let rows = (1..=count).map(|id| format!("{id},\"{},000\"\n", count + 1 - id));
        self.home.write("tickets.csv", rows.fold("id,amount\n".to_owned(), |csv, row| csv + &row));
        self.board("import", &["tickets.csv"]).succeeded();
        self
    }

    #[track_caller]
    fn board(&self, command: &str, arguments: &[&str]) -> Finished {
        self.home.cli(&[&["board", command, &self.id], arguments].concat())
    }

    #[track_caller]
    fn cards(&self) -> Vec<Value> {
        serde_json::from_str(&self.board("show", &["--json"]).succeeded().stdout).expect("a list")
    }

    /// The entries of one ask.
    #[track_caller]
    fn ask(&self) -> Vec<Value> {
        self.home.cli(&["ask", "--session", &self.id, "--json", "Which first?"]).succeeded().lines()
    }
}

/// The route on which each call names its consumer.
fn gateway(jev: &ScriptedJev) -> [(&'static str, String); 2] {
    [("JEV_GATEWAY_URL", jev.base_url()), ("JEV_GATEWAY_TOKEN", "scripted".into())]
}

fn ticket(request: &JevRequest) -> Option<u64> {
    request.state["id"].as_str()?.parse().ok()
}

/// Gives ticket N the probability N / 1000.
fn score_ticket(request: &JevRequest) -> JevTurn {
    JevTurn::ok().noul("needs_action", ticket(request).unwrap_or(0) as f64 / 1000.0)
}

fn results(entries: &[Value]) -> Vec<&str> {
    of_kind(entries, "tool_result").into_iter().map(|result| text_of(result, "text")).collect()
}
