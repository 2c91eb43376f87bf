//! Twenty sessions at work in one process, as in the window.

use std::{collections::BTreeMap, fs};

use pidesk_e2e::{Home, of_kind, text_of, wait_until};
use pidesk_engine::{Client, Config, Desk};
use pidesk_protocol::input::Input;
use pidesk_record::{pending::TurnLimits, session::Delivery};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

use crate::files_in;

const SESSIONS: usize = 20;

#[test]
fn twenty_sessions_run_at_once_and_mix_nothing() {
    let model = ScriptedModel::start(|request| {
        let name = request.last_user_text();
        let turn = match request.position() {
            0 => Turn::tool("write", json!({"path": "written", "content": format!("{name}\n")})),
            1 => Turn::bash(&format!(
                "echo {name} >>/tmp/mine; touch begun; until [ -f /mnt/pidesk/go ]; do sleep 0.5; done; cat written /tmp/mine"
            )),
            _ => Turn::text(request.last_tool_result().unwrap()),
        };
        turn.usage(name.len() as u64, 1)
    });
    let home = Home::new();
    let variables = model.env().into_iter().chain([("PI_API_KEY", "scripted-key".to_owned())]);
    let variables = variables.map(|(name, value)| (name.to_owned(), value));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _in_runtime = runtime.enter();
    let desk = runtime.block_on(Desk::open(Config::new(home.data(), Client::Window, variables)));

    let limits = TurnLimits { command_seconds: Some(600), ..TurnLimits::default() };
    let start = |number| {
        let (name, session) = ("n".repeat(number), desk.new_session(false).unwrap());
        runtime
            .block_on(session.ask(
                &Input::Prompt(name.clone()),
                Vec::new(),
                None,
                Delivery::FollowUp,
                limits,
            ))
            .unwrap();
        (name, session.id().to_string(), session)
    };
    let sessions: Vec<_> = (1..=SESSIONS).map(start).collect();
    for (_, id, _) in &sessions {
        wait_until("every command to be running", || home.workspace(id).join("begun").exists());
    }
    for (_, id, _) in &sessions {
        fs::write(home.session_folder(id).join("pidesk/go"), "").unwrap();
    }
    for (_, _, session) in &sessions {
        runtime.block_on(session.settled()).unwrap();
    }
    runtime.block_on(desk.shutdown()).unwrap();

    for (name, id, _) in &sessions {
        let entries = home.entries(id);
        let answer = text_of(of_kind(&entries, "assistant")[2], "text");
        assert_eq!(answer, format!("GATE passed (built-in rules)\n{name}\n{name}\n"));
        assert_eq!(of_kind(&entries, "gate").len(), 1);
        assert_eq!(of_kind(&entries, "turn_end")[0]["usage"]["input"], 3 * name.len());
        let files =
            [("begun".to_owned(), vec![]), ("written".to_owned(), format!("{name}\n").into())];
        assert_eq!(files_in(&home.workspace(id)), BTreeMap::from(files));
        assert!(home.containers(id).is_empty());
    }
}
