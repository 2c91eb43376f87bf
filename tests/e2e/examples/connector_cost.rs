//! What PiDesk adds to a call of a connector, and what ten connectors add to its start.
//!
//! A step is timed at the scripted model, from one reply to the next request. The same calls are then
//! made straight to the same server, and the rest of the step is PiDesk's, its own request included.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
    time::{Duration, Instant},
};

use pidesk_e2e::{Home, measure::median, servers::Program};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::{Value, json};

const CALLS: usize = 100;
const ROUNDS: usize = 5;
const STARTS: usize = 41;

fn main() {
    let echo = |call: usize| ("s0__echo", json!({"message": call.to_string()}));
    let list = |call: usize| ("ls", json!({"limit": call + 1}));
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|_| [direct_ms(), step_ms(0, list), step_ms(1, echo), step_ms(10, echo)])
        .collect();
    let [direct, own, one, ten] =
        [0, 1, 2, 3].map(|at| median(rounds.iter().map(|round| round[at]).collect()));
    println!("a call straight to the server: {direct:.2} ms; a step with ls: {own:.2} ms");
    for (servers, step) in [(1, one), (10, ten)] {
        println!(
            "with {servers} configured: a step {step:.2} ms, {:.2}x one with ls; PiDesk adds {:.2} ms",
            step / own,
            step - direct
        );
    }

    let model = ScriptedModel::steps([Turn::text("Done.").in_one_piece()]);
    let homes = [0, 10].map(|servers| home_with(servers, &model));
    let (mut first_request, mut listing) = ([vec![], vec![]], [vec![], vec![]]);
    for _ in 0..STARTS {
        for (at, home) in homes.iter().enumerate() {
            let started = Instant::now();
            home.cli(&["ask", "Go"]).succeeded();
            first_request[at]
                .push(milliseconds(model.requests().pop().expect("a request").arrived - started));
            let started = Instant::now();
            assert!(home.cli_command(&["new"]).output().expect("the CLI").status.success());
            listing[at].push(milliseconds(started.elapsed()));
        }
    }
    for (what, samples) in [("a new session", listing), ("the first request", first_request)] {
        let [none, ten] = samples.map(median);
        println!(
            "from the start to {what}: {none:.1} ms with none, {ten:.1} ms with ten, ratio {:.2}",
            ten / none
        );
    }
}

/// Each server has been listed, and none is running.
fn home_with(servers: usize, model: &ScriptedModel) -> Home {
    let home = Home::new().with_env(model.env());
    let section = |n| format!("[mcp.s{n}]\n{}allow = ['echo']\n", Program::everything().toml());
    home.set_settings(&(0..servers).map(section).collect::<String>());
    (0..servers)
        .for_each(|n| drop(home.cli(&["connectors", "check", &format!("s{n}")]).succeeded()));
    home
}

fn step_ms(servers: usize, call: impl Fn(usize) -> (&'static str, Value)) -> f64 {
    let calls = (0..CALLS).map(call).map(|(name, arguments)| Turn::tool(name, arguments));
    let turns: Vec<_> = calls.chain([Turn::text("Done.")]).map(Turn::in_one_piece).collect();
    let (send, exchanges) = std::sync::mpsc::channel();
    let turns = parking_lot::Mutex::new(turns.into_iter());
    let model = ScriptedModel::start_lean(move |request| {
        let turn = turns.lock().next().expect("a turn");
        send.send((request.arrived, Instant::now())).expect("a listener");
        turn
    });
    let home = home_with(servers, &model);
    let id = home.new_session(&[]);
    home.cli(&["ask", "--session", &id, "Go"]).succeeded();
    assert_eq!(home.entries(&id).iter().filter(|entry| entry["status"] == "ok").count(), CALLS);
    let exchanges: Vec<_> = exchanges.try_iter().collect();
    median(exchanges.windows(2).map(|pair| milliseconds(pair[1].0 - pair[0].1)).collect())
}

fn direct_ms() -> f64 {
    let mut command = Program::everything().command();
    let mut server = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .expect("the server");
    let (mut stdin, stdout) = server.stdin.take().zip(server.stdout.take()).expect("its pipes");
    let mut lines = BufReader::new(stdout).lines().map(|line| line.expect("a line"));
    let mut ask = |method: &str, params: Value| {
        let (started, request) = (
            Instant::now(),
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
        );
        stdin.write_all(format!("{request}\n").as_bytes()).expect("a server that reads");
        lines.find(|line| line.contains("\"result\"")).expect("a result");
        milliseconds(started.elapsed())
    };
    ask(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}),
    );
    let times = (0..CALLS)
        .map(|call| {
            ask("tools/call", json!({"name": "echo", "arguments": {"message": call.to_string()}}))
        })
        .collect();
    server.kill().and_then(|()| server.wait()).expect("a process of this benchmark");
    median(times)
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}
