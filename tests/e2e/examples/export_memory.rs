//! The CLI's peak memory while it exports and verifies records of growing length. Linux only.
//!
//! `cargo build -p pidesk-cli && cargo run -p pidesk-e2e --example export_memory`

use std::{error::Error, fs, process::Stdio, thread, time::Duration};

use pidesk_e2e::{Home, measure};
use pidesk_record::{entry::Body, ledger::CallRecord};
use pidesk_store::Store;
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const LENGTHS: [u64; 2] = [10_000, 100_000];
/// `ID` stands for the session. The checks read what the exports above them wrote.
const COMMANDS: [&str; 9] = [
    "export ID --format jsonl -o out.jsonl",
    "export ID --format md -o out.md",
    "export ID --format html -o out.html",
    "export ID --format pi -o pi.jsonl",
    "export ID --gate-log --format csv -o gate.csv",
    "export ID --ledger --format csv -o ledger.csv",
    "export ID --format zip -o out.zip",
    "verify out.jsonl",
    "verify out.zip",
];

fn main() -> Result<()> {
    let [short, long] = LENGTHS.map(|_| Home::new());
    let ids = [session(&short, LENGTHS[0])?, session(&long, LENGTHS[1])?];
    println!("| Peak resident MiB | {} entries | {} entries | Ratio |", LENGTHS[0], LENGTHS[1]);
    println!("|---|---|---|---|");
    for command in COMMANDS {
        let peaks = [peak_mib(&short, command, &ids[0])?, peak_mib(&long, command, &ids[1])?];
        let name = command.split(" -o ").next().unwrap_or(command);
        println!("| `{name}` | {:.1} | {:.1} | {:.2} |", peaks[0], peaks[1], peaks[1] / peaks[0]);
    }
    let bytes = fs::metadata(long.path("out.jsonl"))?.len();
    println!("\nThe longer record is {} MiB as JSONL.", bytes >> 20);
    Ok(())
}

/// Repeats a prompt, a reply, and a command with its verdict and 2 KB of output.
fn session(home: &Home, entries: u64) -> Result<String> {
    let id = home.new_session(&[]);
    let check = home.cli(&["gate", "check", "--json", "seq 500"]).succeeded().json();
    let call = CallRecord { consumer: "pidesk-agent".into(), ..CallRecord::default() };
    Store::open(&home.session_folder(&id))?.commit(|commit| {
        for before in (commit.head()?.seq..entries).step_by(5) {
            let output: String = (before..before + 300).map(|number| format!("{number}\n")).collect();
            let arguments = json!({"command": "seq 500"});
            let step = [
                json!({"kind": "user", "text": format!("Count on from {before}")}),
                json!({"kind": "assistant", "text": "I will **count**.",
                    "tool_calls": [{"id": "c", "name": "bash", "arguments": arguments.to_string()}]}),
                json!({"kind": "gate", "call_id": "c", "origin": "model", "verdict": "pass",
                    "command": "seq 500", "builtin": check["builtin"], "thresholds": {}}),
                json!({"kind": "tool_call", "call_id": "c", "name": "bash", "arguments": arguments,
                    "origin": "model", "gate": before + 3}),
                json!({"kind": "tool_result", "call": before + 4, "call_id": "c", "name": "bash",
                    "status": "ok", "text": output, "duration_ms": 1}),
            ];
            for body in step {
                commit.append(serde_json::from_value::<Body>(body)?)?;
            }
            commit.record_calls(std::slice::from_ref(&call))?;
        }
        Ok(())
    })?;
    Ok(id)
}

/// Linux's high-water mark, read every millisecond until the process ends.
fn peak_mib(home: &Home, command: &str, id: &str) -> Result<f64> {
    let words: Vec<_> =
        command.split(' ').map(|word| if word == "ID" { id } else { word }).collect();
    let mut child = home.cli_command(&words).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let mut peak = None;
    loop {
        peak = measure::peak_mib(child.id()).or(peak);
        match child.try_wait()? {
            Some(exit) if exit.success() => return Ok(peak.ok_or("no reading")?),
            Some(exit) => return Err(format!("{command}: {exit}").into()),
            None => thread::sleep(Duration::from_millis(1)),
        }
    }
}
