//! One agent through one scripted turn, timed from the model's side.

use std::{
    fmt,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use pidesk_e2e::{Home, Running, measure::peak_mib};
use pidesk_scripted::{Request, ScriptedModel, Turn};
use serde_json::json;

use crate::{
    agents::{Agent, Project},
    milliseconds,
};

#[derive(Clone, Copy)]
pub struct Scenario<'a> {
    pub project: &'a Project,
    pub tool: Tool,
    pub steps: usize,
    /// In each reply.
    pub calls: usize,
    pub wait: Duration,
}

#[derive(Clone, Copy)]
pub enum Tool {
    Read,
    Bash,
    /// The two in turn.
    Both,
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Bash => "bash",
            Self::Both => "read and bash",
        })
    }
}

pub struct Run {
    pub start_ms: f64,
    /// From each reply to the end of the next request.
    pub steps_ms: Vec<f64>,
    /// From each reply to the head of the next request.
    pub until_headers_ms: Vec<f64>,
    pub peak_mib: f64,
}

struct Exchange {
    began: Instant,
    arrived: Instant,
    replied: Instant,
}

pub fn measure(agent: &Agent, scenario: Scenario) -> Run {
    let Scenario { project, tool, steps, calls, wait } = scenario;
    let exchanges = Arc::new(Mutex::new(Vec::new()));
    let (send_pid, pid) = mpsc::channel();
    let (send_peak, peak) = mpsc::channel();
    let (log, pid) = (exchanges.clone(), Mutex::new(pid));
    let model = ScriptedModel::start_lean(move |request| {
        let step = log.lock().len();
        let turn = if step < steps {
            (0..calls).fold(Turn::default(), |turn, call| add_call(turn, tool, step * calls + call))
        } else {
            assert_all_ran(request, steps * calls);
            send_peak.send(peak_mib(pid.lock().recv().expect("a pid"))).expect("a listener");
            Turn::text("Done.")
        };
        thread::sleep(wait);
        let (began, arrived) = (request.began, request.arrived);
        log.lock().push(Exchange { began, arrived, replied: Instant::now() });
        turn.model("scripted").usage(1_000, 10).in_one_piece()
    });

    let home = Home::new();
    let mut ask = agent.prepare(&home, project, &model.base_url());
    let started = Instant::now();
    let running = Running::start(&mut ask);
    send_pid.send(running.pid()).expect("a server");
    assert_eq!(running.finish().succeeded().stdout.trim(), "Done.");

    let exchanges = exchanges.lock();
    let since_reply = |moment: fn(&Exchange) -> Instant| {
        exchanges.windows(2).map(|pair| milliseconds(moment(&pair[1]) - pair[0].replied)).collect()
    };
    Run {
        start_ms: milliseconds(exchanges[0].arrived - started),
        steps_ms: since_reply(|next| next.arrived),
        until_headers_ms: since_reply(|next| next.began),
        peak_mib: peak.recv().ok().flatten().expect("the peak"),
    }
}

/// Each call reads a file of its own, through the tool or through the shell.
fn add_call(turn: Turn, tool: Tool, number: usize) -> Turn {
    let path = Project::file(number % 100);
    match (tool, number % 2) {
        (Tool::Read, _) | (Tool::Both, 0) => turn.and_tool("read", json!({"path": path})),
        _ => turn.and_tool("bash", json!({"command": format!("cat {path}")})),
    }
}

/// A call that failed would be quick, and would make its agent look fast.
fn assert_all_ran(last: &Request, calls: usize) {
    let results = last.tool_results();
    assert_eq!(results.len(), calls);
    for (number, result) in results.into_iter().enumerate() {
        assert!(result.contains(&format!("file {}, line 19:", number % 100)), "{result}");
    }
}
