//! Scores 10,000 cards through the CLI against a loopback Jev that limits its rate, and fails unless
//! each card was answered exactly once and holds its own answer.
//!
//! `cargo build --release -p pidesk-cli && cargo run --release -p pidesk-e2e --example board_run`

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use pidesk_e2e::Home;
use pidesk_scripted::{JevTurn, ScriptedJev};
use serde_json::Value;

const CARDS: usize = 10_000;
/// The server answers this many calls in each period, and the rest with 429.
const CALLS_PER_PERIOD: u32 = 50;
const PERIOD: Duration = Duration::from_millis(250);

struct Account {
    period_start: Instant,
    used: u32,
    refused: u32,
    /// How often each card was answered.
    answered: Vec<u32>,
}

impl Account {
    fn serve(&mut self, card: usize) -> JevTurn {
        if self.period_start.elapsed() >= PERIOD {
            (self.period_start, self.used) = (Instant::now(), 0);
        }
        if self.used == CALLS_PER_PERIOD {
            self.refused += 1;
            let wait = PERIOD.saturating_sub(self.period_start.elapsed());
            return JevTurn::rate_limited(wait + Duration::from_millis(1));
        }
        self.used += 1;
        self.answered[card] += 1;
        JevTurn::ok().noul("needs_action", probability(card))
    }
}

fn probability(card: usize) -> f64 {
    card as f64 / CARDS as f64
}

fn main() {
    let answered = vec![0; CARDS];
    let account = Account { period_start: Instant::now(), used: 0, refused: 0, answered };
    let account = Arc::new(Mutex::new(account));
    let served = account.clone();
    let jev = ScriptedJev::start(move |request| {
        let card = request.state["id"].as_str().and_then(|id| id.parse().ok());
        served.lock().serve(card.expect("a card's id"))
    });
    let home = Home::new().with_env(jev.env());
    let rows = (0..CARDS).map(|id| format!("{id},Account {id},Waiting for a signature\n"));
    home.write("cards.csv", rows.fold("id,account,notes\n".to_owned(), |csv, row| csv + &row));
    let id = home.new_session(&[]);
    let timed = |command: &str, arguments: &[&str]| {
        let began = Instant::now();
        let finished = home.cli(&[&["board", command, &id], arguments].concat()).succeeded();
        (began.elapsed().as_secs_f64(), finished.stdout)
    };

    let (import, _) = timed("import", &["cards.csv"]);
    let (run, _) = timed("run", &[]);
    let calls = jev.request_count();
    let (rerun, _) = timed("run", &[]);
    let (sort, shown) = timed("show", &["--json", "--sort", "jev.needs_action"]);

    let cards: Vec<Value> = serde_json::from_str(&shown).expect("the cards");
    let is_right = |(at, card): &(usize, &Value)| {
        card["card"] == at + 1 && card["answers"]["needs_action"]["noul"] == probability(*at)
    };
    let lost = CARDS - cards.iter().enumerate().filter(is_right).count();
    let (account, repeated_calls) = (account.lock(), jev.request_count() - calls);
    let twice = account.answered.iter().filter(|times| **times > 1).count();
    let fastest = PERIOD.as_secs_f64() * (CARDS as f64 / f64::from(CALLS_PER_PERIOD) - 1.0);
    println!("{CARDS} cards, {calls} calls, {} of them refused with 429", account.refused);
    println!("lost: {lost}; scored twice: {twice}; calls of a second run: {repeated_calls}");
    println!("run: {run:.1} s, {:.2} times the least that the rate limit allows", run / fastest);
    println!("import: {import:.2} s; second run: {rerun:.2} s; sort and print: {sort:.2} s");
    assert!(account.refused > 0, "the limit was never reached, so nothing was shown about it");
    assert_eq!((lost, twice, repeated_calls), (0, 0, 0));
}
