use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::json;

use crate::{
    HttpRequest, Request, Turn,
    server::{HttpReply, Server},
};

/// A chat model on loopback. It serves `…/chat/completions`, Anthropic's `…/messages` and
/// `…/models`, and stops when dropped.
pub struct ScriptedModel {
    server: Server,
    log: Arc<Mutex<Vec<HttpRequest>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Checked,
    Lean,
}

impl ScriptedModel {
    /// The one model that `…/models` lists.
    pub const LISTED: &str = "scripted-demo";

    /// Answers each request with what `script` returns. The script may block.
    /// As real providers do, it answers 400 when a tool call has no result next to it.
    pub fn start(script: impl Fn(&Request) -> Turn + Send + Sync + 'static) -> Self {
        Self::serve(Mode::Checked, script)
    }

    /// For benchmarks: requests are not checked, and are logged without their bodies.
    pub fn start_lean(script: impl Fn(&Request) -> Turn + Send + Sync + 'static) -> Self {
        Self::serve(Mode::Lean, script)
    }

    /// Plays the step at the conversation's [`Request::position`], so a client that is killed and
    /// resumes gets the same one again. The last step repeats.
    pub fn steps(steps: impl Into<Vec<Turn>>) -> Self {
        let steps = steps.into();
        Self::start(move |request| pick(&steps, request.position()))
    }

    /// Like [`Self::steps`], but every user message starts the list again.
    pub fn steps_per_ask(steps: impl Into<Vec<Turn>>) -> Self {
        let steps = steps.into();
        Self::start(move |request| pick(&steps, request.step()))
    }

    /// Plays one turn for each request as it arrives, retries included. The last one repeats.
    pub fn in_order(turns: impl Into<Vec<Turn>>) -> Self {
        let (turns, served) = (turns.into(), Mutex::new(0..));
        Self::start(move |_| pick(&turns, served.lock().next().unwrap_or_default()))
    }

    fn serve(mode: Mode, script: impl Fn(&Request) -> Turn + Send + Sync + 'static) -> Self {
        let log = Arc::new(Mutex::new(Vec::new()));
        let shared_log = Arc::clone(&log);
        let server = Server::start(move |http| {
            if http.method == "GET" && http.path.ends_with("/v1/models") {
                return HttpReply::json(200, &json!({"data": [{"id": Self::LISTED}]}));
            }
            let is_chat = ["/chat/completions", "/messages"].iter().any(|p| http.path.ends_with(p));
            if http.method != "POST" || !is_chat {
                return HttpReply::json(404, &json!({"error": {"message": "no such path"}}));
            }
            let body = if mode == Mode::Lean { Bytes::new() } else { http.body.clone() };
            shared_log.lock().push(HttpRequest { body, ..http.clone() });
            let request = Request::new(http);
            let fault = if mode == Mode::Checked { request.check().err() } else { None };
            let turn = fault.map_or_else(|| script(&request), |fault| Turn::error(400, &fault));
            turn.reply_to(&request)
        });
        Self { server, log }
    }

    /// Up to and including `/v1`, as `PI_BASE_URL` wants it.
    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.server.address)
    }

    /// The environment that points PiDesk at this server.
    pub fn env(&self) -> [(&'static str, String); 3] {
        [
            ("PI_PROVIDER", "openai-compatible".into()),
            ("PI_MODEL", Self::LISTED.into()),
            ("PI_BASE_URL", self.base_url()),
        ]
    }

    /// Every chat request so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.log.lock().iter().cloned().map(Request::new).collect()
    }

    pub fn request_count(&self) -> usize {
        self.log.lock().len()
    }
}

fn pick(turns: &[Turn], index: usize) -> Turn {
    turns.get(index).or(turns.last()).expect("a script with at least one step").clone()
}
