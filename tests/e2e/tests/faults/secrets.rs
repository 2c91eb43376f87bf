//! Known keys are planted, used against servers that echo them back, and then looked for.

use std::{env, fs, io};

use pidesk_e2e::{Home, Running, assert_contains, docker, of_kind, wait_until, window::Desktop};
use pidesk_engine::{Client, Config, Desk};
use pidesk_scripted::{JevTurn, S3Server, ScriptedJev, ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{ask_until_begun, files_in, results};

const MODEL_KEY: &str = "sk-planted-for-the-model";
const JEV_KEY: &str = "ts-planted-for-jev";
const KEYS: [&str; 3] = [MODEL_KEY, JEV_KEY, S3Server::SECRET];
const LOOK_AROUND: &str = "touch begun; until [ -f /mnt/pidesk/go ]; do sleep 0.1; done; \
                           env; tr '\\0' '\\n' </proc/1/environ; cat /mnt/bucket/report";

/// Each server answers once if it is sent its own key, and from then on refuses and repeats it.
fn echoing_servers() -> (ScriptedModel, ScriptedJev) {
    let sent = |header: Option<&str>| format!("Refused {}", header.unwrap_or_default());
    let model = ScriptedModel::start(move |request| {
        let refusal = sent(request.header("authorization"));
        match request.last_user_text() == "Go" && refusal.ends_with(MODEL_KEY) {
            true if request.position() == 0 => Turn::bash(LOOK_AROUND),
            true if request.position() == 1 => Turn::bash("echo second"),
            _ => Turn::error(401, &refusal),
        }
    });
    let jev = ScriptedJev::start(move |request| {
        let refusal = sent(request.header("authorization"));
        match request.state_text().contains("begun") && refusal.ends_with(JEV_KEY) {
            true => JevTurn::gate(0.01, 0.01, 0.01),
            false => JevTurn::error(401, &refusal),
        }
    });
    (model, jev)
}

#[track_caller]
fn assert_no_key(place: &str, content: impl AsRef<[u8]>) {
    let text = String::from_utf8_lossy(content.as_ref());
    for key in KEYS {
        assert!(!text.contains(key), "{key} is in {place}");
    }
}

fn assert_no_key_in_files(home: &Home) {
    let files = files_in(&home.path(""));
    assert!(files.keys().any(|name| name.ends_with("session.db")));
    files.iter().for_each(|(name, content)| assert_no_key(name, content));
}

#[test]
fn keys_from_the_environment_reach_only_their_own_service() {
    let ((model, jev), bucket) = (echoing_servers(), S3Server::start());
    bucket.put("report", "from the bucket");
    let home = Home::new().with_env(model.env()).with_env(jev.env()).with_env(bucket.env());
    let home = home.with_env([("PI_API_KEY", MODEL_KEY), ("TYPESAFE_API_KEY", JEV_KEY)]);
    let home = home.with_env([("RUST_LOG", "trace"), ("RUST_BACKTRACE", "full")]);
    let id = home.new_session(&["--mount", &format!("bucket=s3://{}", S3Server::BUCKET)]);

    let asking = ask_until_begun(&home, &id);
    assert_no_key("the container's settings", docker(&["inspect", &home.containers(&id)[0]]));
    assert_no_key_in_files(&home);
    fs::write(home.session_folder(&id).join("pidesk/go"), "").unwrap();
    let asked = asking.finish().failed_with("Refused Bearer [key]");

    let entries = asked.lines();
    assert_contains(results(&entries)[0], "HOME=/home/pidesk");
    assert_contains(results(&entries)[0], "from the bucket");
    assert_contains(results(&entries)[1], "Refused Bearer [key]");
    assert_no_key("the output of ask", asked.stdout + &asked.stderr);
    let commands = [
        "doctor --json",
        "models --json",
        "sessions --json",
        "gate check --json ls",
        "export ID --format jsonl",
        "export ID --format md",
        "export ID --format html",
        "export ID --format pi",
        "export ID --gate-log --format csv",
        "export ID --ledger --format jsonl",
        "export ID --format zip -o bundle.zip",
    ];
    for command in commands {
        let ran = home.cli(&command.replace("ID", &id).split(' ').collect::<Vec<_>>());
        let ran = ran.exited(match command.split(' ').next() {
            Some("gate") => 3,
            Some("doctor") => 1,
            _ => 0,
        });
        assert_no_key(command, ran.stdout + &ran.stderr);
    }
    let mut bundle =
        zip::ZipArchive::new(fs::File::open(home.path("bundle.zip")).unwrap()).unwrap();
    bundle.extract(home.path("bundle")).unwrap();
    assert_no_key_in_files(&home);
    model.requests().iter().for_each(|request| assert_no_key("a prompt", request.body_text()));
    jev.requests().iter().for_each(|request| assert_no_key("a question", request.body_text()));
}

/// The window's backend is this test itself, run again on a desktop with a keyring of its own.
#[test]
fn keys_saved_from_the_window_come_back_in_no_reply() {
    if env::var_os("PIDESK_TEST_BACKEND").is_some() {
        return serve_requests();
    }
    let ((model, jev), home) = (echoing_servers(), Home::new());
    let settings = json!({
        "model": {"provider": "openai-compatible", "model": "any", "base_url": model.base_url()},
        "jev": {"route": "typesafe", "base_url": jev.base_url()},
    });
    let (id, desktop) = (home.new_session(&[]), Desktop::start().with_keyring());
    fs::write(home.session_folder(&id).join("pidesk/go"), "").unwrap();
    let mut command = home.command(&env::current_exe().unwrap());
    command.args(["--exact", "secrets::keys_saved_from_the_window_come_back_in_no_reply"]);
    command.arg("--nocapture").env("PIDESK_TEST_BACKEND", "1");
    let mut backend = Running::start(desktop.enter(&mut command));
    let mut send = |request: Value| backend.send(format!("{request}\n"));
    let (model_key, jev_key) = (json!({"model": "openai-compatible"}), json!({"jev": "typesafe"}));

    send(json!({"SaveSettings": {"settings": settings}}));
    send(json!({"SaveKey": {"name": model_key, "key": MODEL_KEY, "this_run_only": false}}));
    send(json!({"SaveKey": {"name": jev_key, "key": JEV_KEY, "this_run_only": true}}));
    send(
        json!({"Ask": {"session": id, "input": {"prompt": "Go"}, "images": [], "request_id": "1", "delivery": "steer"}}),
    );
    wait_until("the held command", || of_kind(&home.entries(&id), "gate").len() == 2);
    let requests = json!({
        "Watch": {"session": id, "after": 0},
        "ReadPage": {"session": id, "limit": 100},
        "ReadGateLog": {"session": id, "filter": {}, "limit": 100},
        "ReadLedger": {"session": id, "limit": 100},
        "ListSessions": {},
        "ReadSettings": {},
        "ReadKeyStatus": {"name": model_key},
        "Diagnose": {},
        "ListModelSources": {},
        "TestModel": {"settings": settings["model"], "typed": {"headers": []}},
        "TestJev": {"settings": settings["jev"]},
        "ListModels": {"settings": settings["model"], "typed": {"headers": []}},
    });
    requests.as_object().unwrap().iter().for_each(|(name, fields)| send(json!({name: fields})));

    let served = backend.finish().succeeded();
    let failures: Vec<_> = served.stdout.lines().filter(|line| line.contains("\"Err\"")).collect();
    assert_eq!(failures.len(), 2, "{failures:#?}");
    failures.iter().for_each(|failure| assert_contains(failure, "Refused Bearer [key]"));
    assert_contains(&served.stdout, "HOME=/home/pidesk");
    assert_no_key("a reply", served.stdout + &served.stderr);
    assert_no_key_in_files(&home);

    // Another process has the key that was saved, and not the one that was for that run only.
    let asked = Running::start(desktop.enter(&mut home.cli_command(&["ask", "--json", "Go"])));
    assert_contains(results(&asked.finish().lines())[0], "GATE held");
}

/// Prints the reply to each request on stdin, and at the end every event.
#[tokio::main]
async fn serve_requests() {
    let desk = Desk::open(Config::from_env(Client::Window).unwrap()).await;
    let mut events = desk.subscribe();
    for line in io::stdin().lines() {
        println!("{}", json!(desk.call(serde_json::from_str(&line.unwrap()).unwrap()).await));
    }
    desk.shutdown().await.unwrap();
    while let Ok(event) = events.try_recv() {
        println!("{}", json!(event));
    }
}
