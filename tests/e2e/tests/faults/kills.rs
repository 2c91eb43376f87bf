//! `kill -9` at seeded points of a turn that streams, gates, reads, writes and runs commands.
//! The seed fixes after which entry and how much later each kill comes. `PIDESK_KILL_SEED` changes it.

use std::{
    collections::BTreeMap,
    env, fs, thread,
    time::{Duration, Instant},
};

use fastrand::Rng;
use parking_lot::Mutex;
use pidesk_e2e::{Home, Running, assert_contains, of_kind, patience, text_of};
use pidesk_record::session::Stream;
use pidesk_scripted::{JevTurn, ScriptedJev, ScriptedModel, Turn};
use pidesk_store::Store;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::files_in;

const WORKERS: u64 = 3;
const KILLS_EACH: usize = 70;
/// From inside a commit to inside a container's start.
const LONGEST_DELAYS_MICROS: [u64; 5] = [500, 5_000, 50_000, 250_000, 700_000];
/// Five crashes at one step end the turn, so after this many the turn is let past the step.
const MOST_KILLS_AT_A_STEP: u32 = 3;
const ROUNDS: usize = 3;
const ANSWER: &str = "Every round is done, and each of its steps ran once at most.";
const SAID: &str = "Next I take this step, and say so a word at a time while it streams.";

/// Each changing call leaves one line with its own name, and would leave two if it ran twice.
fn script() -> Vec<Turn> {
    let said =
        |turn: Turn| turn.thinking(SAID).with_text(SAID).chunk_delay(Duration::from_millis(5));
    let command = |name: String| json!({"command": format!("echo {name} >>{name}; echo {name}; sleep 0.25; echo end >>{name}")});
    let round = |round| {
        let (write, edit) = (format!("write-{round}"), format!("edit-{round}"));
        let edits = json!([{"oldText": "END", "newText": format!("{edit}\nEND")}]);
        [
            said(Turn::tool("bash", command(format!("bash-{round}")))),
            Turn::tool("write", json!({"path": write, "content": format!("{write}\n")}))
                .and_tool("read", json!({"path": edit}))
                .and_tool("edit", json!({"path": edit, "edits": edits})),
            said(Turn::tool("bash", command(format!("blocked-{round}"))))
                .and_tool("grep", json!({"pattern": "END"})),
        ]
    };
    (0..ROUNDS).flat_map(round).chain([said(Turn::default()).with_text(ANSWER)]).collect()
}

#[test]
fn killed_at_over_200_points_a_turn_loses_nothing_and_repeats_nothing() {
    kill_again_and_again("shared");
}

#[test]
fn so_it_is_with_synced_files() {
    kill_again_and_again("synced");
}

fn kill_again_and_again(files: &str) {
    let seed: u64 = env::var("PIDESK_KILL_SEED").map_or(5, |seed| seed.parse().unwrap());
    let model = ScriptedModel::steps(script());
    let jev = ScriptedJev::start(|request| {
        let destructive = if request.state_text().contains("blocked-") { 0.95 } else { 0.01 };
        JevTurn::gate(destructive, 0.01, 0.01).delay(Duration::from_millis(10))
    });
    let landed = Mutex::new(BTreeMap::<String, usize>::new());
    thread::scope(|scope| {
        for worker in 0..WORKERS {
            let (model, jev, landed) = (&model, &jev, &landed);
            scope.spawn(move || {
                let (mut rng, mut kills) = (Rng::with_seed(seed * WORKERS + worker), 0);
                while kills < KILLS_EACH {
                    let home = Home::new().with_env(model.env()).with_env(jev.env());
                    let mut trial = Trial::new(home.with_env([("PIDESK_FILES", files)]));
                    while trial.run_and_kill(&mut rng) {}
                    trial.check();
                    kills += trial.kills.len();
                    for kill in &trial.kills {
                        *landed.lock().entry(kill.place()).or_default() += 1;
                    }
                }
            });
        }
    });
    let landed = landed.into_inner();
    println!("{} kills: {landed:?}", landed.values().sum::<usize>());
    for place in ["in a reply", "in bash", "after assistant", "after tool_result"] {
        assert!(landed.contains_key(place), "no kill landed {place}: {landed:?}");
    }
}

/// One turn in one session, killed again and again until it ends.
struct Trial {
    home: Home,
    id: String,
    /// Every whole line that any of the processes printed.
    shown: Vec<Value>,
    kills: Vec<Kill>,
    kills_at_this_step: u32,
}

/// What a process had committed when it was killed.
struct Kill {
    newest: Value,
    /// What a window would have been showing of the unfinished reply or command.
    stream: Stream,
}

impl Kill {
    fn place(&self) -> String {
        match text_of(&self.newest, "kind") {
            _ if !self.stream.thinking.is_empty() => "in a reply".to_owned(),
            "tool_call" => format!("in {}", text_of(&self.newest, "name")),
            kind => format!("after {kind}"),
        }
    }
}

impl Trial {
    fn new(home: Home) -> Self {
        for round in 0..ROUNDS {
            home.write(&format!("project/edit-{round}"), "END\n");
        }
        let id = home.new_session(&["--project", "project"]);
        Self { home, id, shown: Vec::new(), kills: Vec::new(), kills_at_this_step: 0 }
    }

    /// Says whether the process was killed before it ended.
    fn run_and_kill(&mut self, rng: &mut Rng) -> bool {
        let repeat_ask = rng.bool() || of_kind(&self.shown, "user").is_empty();
        let mut running = self.home.start_cli(&match repeat_ask {
            true => vec!["ask", "--session", &self.id, "--request-id", "once", "--json", "Go"],
            false => vec!["resume", &self.id, "--json"],
        });
        let before = self.kills.last().map_or(0, |kill| seq(&kill.newest));
        let (entries, longest) = (rng.usize(0..4), rng.choice(LONGEST_DELAYS_MICROS).unwrap());
        let must_move = self.kills_at_this_step >= MOST_KILLS_AT_A_STEP;
        watch(&mut running, before, |new| new.len() >= entries && (!must_move || moved(new)));
        thread::sleep(Duration::from_micros(rng.u64(..longest)));
        let ended = running.kill();

        let new = entries_after(&ended.stdout, before);
        self.kills_at_this_step = if moved(&new) { 1 } else { self.kills_at_this_step + 1 };
        self.shown.extend(entries_after(&ended.stdout, 0));
        if ended.code.is_some() {
            ended.succeeded();
            return false;
        }
        self.kills.push(self.inspect_store());
        true
    }

    /// Reads a copy, so that the next process meets the files just as the kill left them.
    fn inspect_store(&self) -> Kill {
        let copy = TempDir::new().unwrap();
        for name in ["session.db", "session.db-wal"] {
            let file = self.home.session_folder(&self.id).join(name);
            if file.exists() {
                fs::copy(file, copy.path().join(name)).unwrap();
            }
        }
        let store = Store::open(copy.path()).unwrap();
        let integrity: rusqlite::Result<String> =
            store.db().read(|db| db.query_row("PRAGMA integrity_check", [], |row| row.get(0)));
        assert_eq!(integrity.unwrap(), "ok");
        let newest = store.head().unwrap().seq;
        assert!(
            self.shown.iter().all(|entry| seq(entry) as u64 <= newest),
            "shown before it was saved"
        );
        Kill { newest: json!(store.entry(newest).unwrap()), stream: store.stream().unwrap() }
    }

    fn check(&self) {
        let entries = self.home.entries(&self.id);
        self.inspect_store();
        self.check_nothing_shown_is_lost(&entries);
        let ends = of_kind(&entries, "turn_end");
        assert_eq!((of_kind(&entries, "user").len(), ends.len()), (1, 1));
        assert_eq!(ends[0]["outcome"], "done");
        let replies = of_kind(&entries, "assistant");
        assert_eq!(replies.len(), script().len());
        assert_eq!(replies[replies.len() - 1]["text"], ANSWER);

        let is_call = |entry: &&Value| text_of(entry, "kind").starts_with("tool_");
        let calls: Vec<_> = entries.iter().filter(is_call).collect();
        assert_eq!(calls.len(), ROUNDS * 6 * 2);
        for pair in calls.chunks(2) {
            assert_eq!(pair[1]["call"], pair[0]["seq"], "{pair:#?}");
            self.check_call(pair[0], pair[1], &entries);
        }

        let last = seq(&entries[entries.len() - 1]).to_string();
        let fork = self.home.cli(&["fork", &self.id, &last]).succeeded().stdout;
        let files = files_in(&self.home.workspace(&self.id));
        assert_eq!(files_in(&self.home.workspace(fork.trim())), files, "the last checkpoint");
        let is_ours =
            |name: &&String| ["bash-", "write-", "edit-"].iter().any(|k| name.starts_with(k));
        assert_eq!(files.keys().find(|name| !is_ours(name)), None, "a stray file");
        assert_eq!(self.home.containers(&self.id), [""; 0]);
    }

    fn check_nothing_shown_is_lost(&self, entries: &[Value]) {
        for entry in &self.shown {
            assert_eq!(entry, &entries[seq(entry) - 1]);
        }
        for Kill { newest, stream } in &self.kills {
            assert_eq!(newest["hash"], entries[seq(newest) - 1]["hash"]);
            let next = |kind| of_kind(&entries[seq(newest)..], kind)[0];
            if !stream.thinking.is_empty() {
                let cut = next("cut_reply");
                assert_eq!(text_of(cut, "thinking"), stream.thinking);
                assert_eq!(text_of(cut, "text"), stream.text);
            }
            if !stream.output.is_empty() {
                assert!(text_of(next("tool_result"), "text").ends_with(&stream.output));
            }
        }
    }

    fn check_call(&self, call: &Value, result: &Value, entries: &[Value]) {
        let (status, arguments) = (text_of(result, "status"), &call["arguments"]);
        let name = match text_of(call, "name") {
            "read" | "grep" => return assert_eq!(status, "ok", "a read is run again: {result}"),
            "bash" => text_of(arguments, "command").split(' ').nth(1).unwrap(),
            _ => text_of(arguments, "path"),
        };
        let content = fs::read_to_string(self.home.workspace(&self.id).join(name));
        let runs =
            content.iter().flat_map(|text| text.lines()).filter(|line| line == &name).count();
        // A command can be killed between making its file and writing to it.
        let changed = content.is_ok_and(|text| text != "END\n");
        match status {
            _ if name.starts_with("blocked") => assert_eq!((status, changed), ("blocked", false)),
            "ok" => assert_eq!(runs, 1, "{name}"),
            "interrupted" => {
                assert!(runs <= 1, "{name} ran {runs} times");
                let told = if changed { &format!("\n- {name} (") } else { "changed no files" };
                assert_contains(text_of(result, "text"), told);
            }
            _ => panic!("{result}"),
        }
        let checkpoints = of_kind(entries, "checkpoint").into_iter();
        let saved: Vec<_> = checkpoints
            .filter(|checkpoint| checkpoint["step"] == call["seq"])
            .flat_map(|checkpoint| checkpoint["summary"]["changed"]["items"].as_array().unwrap())
            .map(|file| text_of(file, "path"))
            .collect();
        assert_eq!(saved, Vec::from_iter(changed.then_some(name)), "the checkpoint of {call}");
    }
}

/// Polls finely, since a step can be over in a millisecond.
fn watch(running: &mut Running, after: usize, enough: impl Fn(&[Value]) -> bool) {
    let (started, mut seen) = (Instant::now(), None);
    while !running.has_ended() {
        let stdout = running.stdout_so_far();
        if seen.replace(stdout.len()) != Some(stdout.len())
            && enough(&entries_after(&stdout, after))
        {
            return;
        }
        assert!(started.elapsed() < patience(), "the turn is stuck after:\n{stdout}");
        thread::sleep(Duration::from_micros(500));
    }
}

/// The printed entries past `after`, without a last line that the kill cut short.
fn entries_after(stdout: &str, after: usize) -> Vec<Value> {
    let whole = stdout.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let entries = whole.map(|line| serde_json::from_str(line).unwrap());
    entries.filter(|entry| seq(entry) > after).collect()
}

/// Whether the turn got to another step.
fn moved(entries: &[Value]) -> bool {
    ["assistant", "tool_result"].iter().any(|kind| !of_kind(entries, kind).is_empty())
}

/// 0 for the summary line.
fn seq(entry: &Value) -> usize {
    entry["seq"].as_u64().unwrap_or(0) as usize
}
