//! The built-in model, with the real llama.cpp from conda-forge and a small real model, which a
//! loopback hub serves under the catalogue's names.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    process::Command,
};

use parking_lot::Mutex;
use pidesk_e2e::{
    Home, Running, allow_for_minutes, assert_contains, in_repo, of_kind, output_of, text_of,
    wait_for, wait_until,
    window::{Window, processes},
};
use pidesk_scripted::{ClosedPort, HubFault, ScriptedHub};
use rustix::process::Signal;
use serde_json::Value;

const NAME: &str = "qwen3.5-4b";
const WORD: &str = "marzipan";
const QUESTION: &str =
    "Use the bash tool to run: cat /workspace/note.txt. Then tell me the secret word.";
const WAIT: &str = "Use the bash tool to run this command: sh /workspace/wait.sh";
/// What a small model can still follow, and a processor reads in good time.
const MOST_PROMPT_TOKENS: u64 = 2_000;

/// A model takes every core.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

fn small_model() -> String {
    output_of(&mut Command::new(in_repo("scripts/small-model"))).trim().into()
}

fn hub_and_home() -> (ScriptedHub, Home) {
    allow_for_minutes();
    let hub = ScriptedHub::serving(fs::read(small_model()).expect("the small model"));
    let home = Home::new().with_env([("HF_ENDPOINT", hub.address())]);
    home.write("note.txt", format!("The secret word is {WORD}.\n"));
    home.write("wait.sh", "until [ -f /mnt/pidesk/go ]; do sleep 0.1; done; echo woke\n");
    (hub, home)
}

fn servers(home: &Home) -> Vec<u32> {
    processes::with_program_in(&home.data())
}

/// An ask whose command waits to be let go, and the id of its session.
fn ask_until_waiting(home: &Home) -> (Running, String) {
    let id = home.new_session(&["--attach", "wait.sh"]);
    let asking =
        home.start_cli(&["ask", "--session", &id, "--json", "--command-timeout", "900", WAIT]);
    asking.wait_for_stdout(r#""kind":"tool_call""#);
    (asking, id)
}

fn status_without_key(server: u32) -> String {
    let arguments = processes::arguments(server);
    let after =
        |flag: &str| arguments.iter().skip_while(|it| *it != flag).nth(1).expect(flag).clone();
    assert_eq!(after("--host"), "127.0.0.1");
    let mut stream =
        TcpStream::connect(format!("127.0.0.1:{}", after("--port"))).expect("the server");
    let request = "POST /v1/chat/completions HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\n{}";
    stream.write_all(request.as_bytes()).expect("a server that reads");
    let mut status = [0; 12];
    stream.read_exact(&mut status).expect("a server that answers");
    String::from_utf8_lossy(&status).into_owned()
}

#[test]
fn with_no_key_the_cli_gets_a_model_that_uses_the_container_and_its_server_never_outlives_it() {
    let _alone = ONE_AT_A_TIME.lock();
    let (_hub, home) = hub_and_home();
    home.cli(&["ask", "Hello"]).failed_with("pidesk-cli models pull");

    let pulled = home.cli(&["models", "pull", NAME]).succeeded();
    for said in ["2.9 GB to download", "weaker", "Downloading llama.cpp"] {
        assert_contains(&pulled.stderr, said);
    }
    let listed = home.cli(&["models", "--json"]).succeeded().json();
    assert_eq!((text_of(&listed[0], "id"), &listed[0]["chosen"]), (NAME, &Value::Bool(true)));

    let (waiting, _) = ask_until_waiting(&home);
    let [server] = servers(&home)[..] else { panic!("{:?}", servers(&home)) };
    assert_eq!(status_without_key(server), "HTTP/1.1 401");
    let id = home.new_session(&["--attach", "note.txt"]);
    let lines = home.cli(&["ask", "--session", &id, "--json", QUESTION]).succeeded().lines();
    let (result, replies) = (of_kind(&lines, "tool_result")[0], of_kind(&lines, "assistant"));
    assert_eq!(text_of(result, "name"), "bash");
    assert_contains(text_of(result, "text"), WORD);
    assert_contains(text_of(replies[replies.len() - 1], "text"), WORD);
    let counted = |name: &str| replies[0]["usage"][name].as_u64().expect("a count");
    let tokens = counted("input") + counted("cache_read");
    assert!((1..MOST_PROMPT_TOKENS).contains(&tokens), "{tokens} tokens");
    assert_eq!(servers(&home), [server], "both processes used the one server");
    waiting.kill();
    wait_until("the server to end with its last user", || servers(&home).is_empty());

    let asking = home.start_cli(&["ask", "Hello"]);
    let server = wait_for("the server", || servers(&home).pop());
    processes::kill(processes::parent_of(server));
    wait_until("the server to end with its keeper", || !servers(&home).contains(&server));
    asking.finish().failed_with("llama.cpp stopped while it ran");

    home.set_settings("[local]\nidle_seconds = 1");
    let (waiting, id) = ask_until_waiting(&home);
    wait_until("the idle server to end", || servers(&home).is_empty());
    fs::write(home.session_folder(&id).join("pidesk/go"), "").expect("the session's folder");
    assert_contains(&waiting.finish().succeeded().stdout, "woke");

    let whole = fs::read(small_model()).expect("the small model");
    let cut = home.write("cut.gguf", &whole[..whole.len() / 2]).display().to_string();
    let home = home.with_env([("PI_PROVIDER", "local".into()), ("PI_MODEL", small_model())]);
    assert_contains(&home.cli(&["doctor"]).succeeded().stdout, "it called a tool");
    let failed = home.with_env([("PI_MODEL", cut)]).cli(&["doctor"]).failed_with("may be damaged");
    assert_contains(&failed.stderr, "not within the file bounds");
}

#[test]
fn the_first_run_of_the_window_downloads_a_model_that_answers_from_the_container() {
    let _alone = ONE_AT_A_TIME.lock();
    let (hub, home) = hub_and_home();
    let stall = 100_000_000;
    hub.set_fault(Some(HubFault::StallsAt(stall)));
    let window = Window::open(&home);
    window.wait_for_text(".setup .way", "weaker and slower");
    window.wait_for_text(".built-in .primary", " GB");
    window.inspect("setup-first-model");

    window.click(".built-in .primary");
    window.wait_for_text("dialog .activity", "26% of 0.4 GB");
    window.inspect("setup-downloading");
    window.press("Cancel download");
    window.wait_for_text(".built-in .primary", "Resume");
    hub.set_fault(None);
    window.click(".built-in .primary");
    window.wait_for_text(".setup", "(Built-in model)");
    assert_eq!(hub.starts(), [0, stall]);
    window.press("Done");

    window.ask(&format!("!!echo The secret word is {WORD}. > note.txt"));
    window.wait_for_count(".step", 1);
    window.ask(QUESTION);
    window.wait_for(".turn-end");
    let entries = home.entries(&window.session());
    let call = of_kind(&entries, "tool_call")[1];
    assert_eq!((text_of(call, "name"), text_of(call, "origin")), ("bash", "model"));
    assert_contains(text_of(of_kind(&entries, "tool_result")[1], "text"), WORD);
    assert_contains(&window.text(".answer"), WORD);
    window.inspect("built-in-answer");
    window.press("Settings");
    window.wait_for_text("dialog .built-in", "Delete");
    window.inspect("settings-built-in");

    assert_eq!(servers(&home).len(), 1);
    window.kill();
    wait_until("the server to end with the window", || servers(&home).is_empty());
}

#[test]
fn each_obstacle_is_named_before_anything_is_stored() {
    let (hub, closed) = (ScriptedHub::serving(vec![7; 50_000]), ClosedPort::reserve());
    let home = Home::new().with_env([("PI_PROVIDER", "local"), ("PI_MODEL", NAME)]);
    home.cli(&["ask", "Hi"]).failed_with("Get it (2.7 GB)");
    home.cli(&["models", "pull", "qwen9"]).failed_with("choose one of qwen3.5-4b");
    let home = home
        .with_env([("HF_ENDPOINT", closed.base_url()), ("CONDA_CHANNEL_ALIAS", closed.base_url())]);
    home.cli(&["models", "pull", NAME]).failed_with("Check the network");

    let home = home.with_env([("HF_ENDPOINT", hub.address())]);
    hub.set_fault(Some(HubFault::StallsAt(100)));
    let pulling = home.start_cli(&["models", "pull", NAME]);
    wait_until("the download", || pulling.stderr_so_far().contains("Downloading"));
    pulling.signal(Signal::INT);
    pulling.finish().failed_with("the same command goes on");
    hub.set_fault(None);
    home.cli(&["models", "pull", NAME]).failed_with("could not download llama.cpp");
    assert_eq!(hub.starts(), [0, 100]);

    let huge = home.write("huge.gguf", "GGUF");
    let file = fs::File::options().write(true).open(&huge).expect("a scratch file");
    file.set_len(1 << 42).expect("a sparse file");
    let home = home.with_env([("PI_MODEL", "huge.gguf")]);
    home.cli(&["ask", "Hi"]).failed_with("of memory and this computer has");
    let folder = huge.parent().expect("a folder");
    let ask_for = |model: &str| {
        let mut command = home.cli_command(&["ask", "Hi"]);
        command.env_remove("PI_PROVIDER").env("HOME", folder).env("PI_MODEL", model);
        Running::start(&mut command).finish()
    };
    ask_for("~/huge.gguf").failed_with("of memory and this computer has");
    ask_for("~/absent.gguf").failed_with(&format!("no file {}/absent.gguf", folder.display()));
    assert_eq!(home.cli(&["sessions", "--json"]).succeeded().stdout.trim(), "[]");
}
