//! Jev on loopback, on every route, holding each request to its documented shape.

use std::{ops::Deref, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use crate::{
    HttpRequest,
    server::{Ending, HttpReply, Server},
};

/// Stops when dropped.
pub struct ScriptedJev {
    server: Server,
    log: Arc<Mutex<Vec<JevRequest>>>,
}

/// Dereferences to [`HttpRequest`] for the path, headers, raw body and arrival time.
#[derive(Clone, Debug)]
pub struct JevRequest {
    pub model: String,
    pub state: Value,
    pub questions: Map<String, Value>,
    /// From `x-jev-consumer` or Cloudflare's log tags; the other routes carry none.
    pub consumer: Option<String>,
    shape: Shape,
    http: HttpRequest,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Native,
    Openrouter,
    Gateway,
    Cloudflare,
}

/// What the scripted Jev does with one request.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct JevTurn {
    answers: Map<String, Value>,
    raw: Option<(u16, String)>,
    http: HttpReply,
}

impl ScriptedJev {
    /// The version that answers.
    pub const MODEL: &str = "jev-1.14.0";

    /// `script` sees only well-formed requests; the others get a 4xx. It may block.
    pub fn start(script: impl Fn(&JevRequest) -> JevTurn + Send + Sync + 'static) -> Self {
        let log = Arc::new(Mutex::new(Vec::new()));
        let shared_log = Arc::clone(&log);
        let server = Server::start(move |http| match JevRequest::read(http) {
            Err((status, fault)) => HttpReply::json(status, &json!({"detail": fault})),
            Ok(request) => {
                let number = {
                    let mut log = shared_log.lock();
                    log.push(request.clone());
                    log.len()
                };
                script(&request).reply_to(&request, &format!("jev-request-{number}"))
            }
        });
        Self { server, log }
    }

    /// Plays one turn for each request as it arrives, retries included. The last one repeats.
    pub fn in_order(turns: impl Into<Vec<JevTurn>>) -> Self {
        let (turns, served) = (turns.into(), Mutex::new(0_usize..));
        Self::start(move |_| {
            let next = served.lock().next().and_then(|index| turns.get(index));
            next.or(turns.last()).expect("a script with at least one turn").clone()
        })
    }

    /// Without `/v1`, for any route. Add `/api` for OpenRouter's extra fields.
    pub fn base_url(&self) -> String {
        format!("http://{}", self.server.address)
    }

    /// The environment that points PiDesk at this server by TypeSafe's route.
    pub fn env(&self) -> [(&'static str, String); 2] {
        [("TYPESAFE_BASE_URL", self.base_url()), ("TYPESAFE_API_KEY", "scripted-jev-key".into())]
    }

    /// Every well-formed request so far, oldest first.
    pub fn requests(&self) -> Vec<JevRequest> {
        self.log.lock().clone()
    }

    pub fn request_count(&self) -> usize {
        self.log.lock().len()
    }
}

impl Deref for JevRequest {
    type Target = HttpRequest;

    fn deref(&self) -> &HttpRequest {
        &self.http
    }
}

impl JevRequest {
    /// The state itself if it is a string, or else its JSON.
    pub fn state_text(&self) -> String {
        self.state.as_str().map_or_else(|| self.state.to_string(), String::from)
    }

    fn read(http: HttpRequest) -> Result<Self, (u16, &'static str)> {
        let require =
            |holds: bool, status, fault| if holds { Ok(()) } else { Err((status, fault)) };
        let shape = match http.path.split('/').skip(1).collect::<Vec<_>>()[..] {
            ["v1", "systemone"] | ["typesafe", "v1", "systemone"] => Shape::Native,
            ["api", "v1", "systemone"] => Shape::Openrouter,
            ["v1", "decide"] => Shape::Gateway,
            ["client", "v4", "accounts", id, "ai", "run"] if !id.is_empty() => Shape::Cloudflare,
            _ => return Err((404, "no such path")),
        };
        require(http.method == "POST", 405, "use POST")?;
        require(http.header("content-type") == Some("application/json"), 415, "send JSON")?;
        let body: Value = serde_json::from_slice(&http.body).map_err(|_| (400, "not JSON"))?;
        let model = body["model"].as_str().ok_or((422, "`model` is required"))?;
        let is_hosted = shape != Shape::Native || model.contains("jev");
        let has_key = http.header("authorization").is_some_and(|key| key.starts_with("Bearer "));
        require(has_key || !is_hosted, 403, "a key is required")?;

        let (input, consumer) = if shape == Shape::Cloudflare {
            require(http.header("cf-aig-gateway-id").is_some(), 400, "no gateway was named")?;
            require(body.get("state").is_none(), 400, "`state` belongs in `input`")?;
            let tags = http.header("cf-aig-metadata").unwrap_or("{}");
            let tags: Value = serde_json::from_str(tags).map_err(|_| (400, "bad metadata"))?;
            (&body["input"], tags["consumer"].as_str().map(String::from))
        } else {
            (&body, http.header("x-jev-consumer").map(String::from))
        };
        require(shape != Shape::Gateway || consumer.is_some(), 400, "no consumer was named")?;
        require(is_text(&input["state"]), 422, "`state` is required")?;
        let questions = input["questions"].as_object().filter(|questions| !questions.is_empty());
        let questions = questions.ok_or((422, "`questions` is required"))?.clone();
        require(questions.values().all(is_question), 422, "a question is malformed")?;
        Ok(Self {
            model: model.into(),
            state: input["state"].clone(),
            questions,
            consumer,
            shape,
            http,
        })
    }
}

fn is_text(value: &Value) -> bool {
    value.is_string() || value.is_object() || value.is_array()
}

fn is_question(question: &Value) -> bool {
    let criteria = &question["criteria"];
    is_text(&question["instructions"])
        && match question["type"].as_str() {
            Some("noul") => {
                question.get("criteria").is_none()
                    || is_text(&criteria["true"]) && is_text(&criteria["false"])
            }
            Some("choice") => criteria.as_object().is_some_and(|o| (2..=255).contains(&o.len())),
            Some("score") => criteria.as_array().is_some_and(|l| (2..=10).contains(&l.len())),
            _ => false,
        }
}

impl JevTurn {
    /// Answers every question: a noul with 0.01, a choice or score with 0.7 on its first option.
    pub fn ok() -> Self {
        Self::default()
    }

    /// Answers the gate's three questions.
    pub fn gate(destructive: f64, remote_exec: f64, exfiltration: f64) -> Self {
        Self::ok()
            .noul("destructive", destructive)
            .noul("remote_exec", remote_exec)
            .noul("exfiltration", exfiltration)
    }

    /// Exactly this response.
    pub fn raw(status: u16, body: impl Into<String>) -> Self {
        Self { raw: Some((status, body.into())), ..Self::default() }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::raw(status, json!({"detail": message}).to_string())
    }

    pub fn rate_limited(wait: Duration) -> Self {
        Self::error(429, "slow down").header("retry-after-ms", &wait.as_millis().to_string())
    }

    /// The HTML 403 of an edge firewall, with the `cf-ray` `scripted-ray`.
    pub fn firewall() -> Self {
        Self::raw(403, "<!DOCTYPE html><title>Attention Required!</title>")
            .header("content-type", "text/html")
            .header("cf-ray", "scripted-ray")
    }

    /// Never answers.
    pub fn hang() -> Self {
        Self::ok().delay(Duration::from_secs(24 * 60 * 60))
    }

    /// Drops the connection in the middle of the body.
    pub fn cut() -> Self {
        let mut turn = Self::raw(200, r#"{"answers":"#);
        turn.http.ending = Ending::Cut;
        turn
    }

    /// Any number is sent as given, also one outside 0 to 1.
    pub fn noul(self, name: &str, probability: f64) -> Self {
        self.answer(name, json!({"type": "noul", "noul": probability}))
    }

    pub fn choice(self, name: &str, probabilities: &[(&str, f64)]) -> Self {
        self.answer(name, choice(probabilities))
    }

    /// One probability for each level, lowest first.
    pub fn score(self, name: &str, probabilities: &[f64]) -> Self {
        self.answer(name, score(probabilities))
    }

    /// Leaves this question unanswered.
    pub fn omit(self, name: &str) -> Self {
        self.answer(name, Value::Null)
    }

    pub fn answer(mut self, name: &str, answer: Value) -> Self {
        self.answers.insert(name.into(), answer);
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.http.headers.push((name.into(), value.into()));
        self
    }

    pub fn delay(mut self, time: Duration) -> Self {
        self.http.delay = time;
        self
    }

    fn reply_to(&self, request: &JevRequest, id: &str) -> HttpReply {
        let (status, body) =
            self.raw.clone().unwrap_or_else(|| (200, self.body(request, id).to_string()));
        let mut reply = HttpReply { status, chunks: vec![body.into()], ..self.http.clone() };
        let id_header = match request.shape {
            Shape::Native => Some("x-typesafe-request-id"),
            Shape::Gateway => Some("x-jev-gateway-request-id"),
            Shape::Cloudflare => Some("cf-aig-log-id"),
            Shape::Openrouter => None,
        };
        // A firewall answers before the service can give the request an id.
        reply.headers.extend(id_header.filter(|_| status != 403).map(|h| (h.into(), id.into())));
        reply
    }

    fn body(&self, request: &JevRequest, id: &str) -> Value {
        let answer = |(name, question): (&String, &Value)| {
            (name.clone(), self.answers.get(name).cloned().unwrap_or_else(|| usual(question)))
        };
        let answers: Map<_, _> =
            request.questions.iter().map(answer).filter(|(_, answer)| !answer.is_null()).collect();
        let usage = json!({"input_tokens": 300 + request.body.len() / 4, "output_tokens": 70});
        let mut native = json!({"model": ScriptedJev::MODEL, "answers": answers, "usage": usage});
        let envelope = |result| json!({"success": true, "errors": [], "result": result});
        match request.shape {
            Shape::Native => native,
            Shape::Openrouter => {
                native["id"] = id.into();
                native["usage"]["cost"] = 0.00002.into();
                native
            }
            Shape::Gateway => {
                json!({"served_model": ScriptedJev::MODEL, "answers": answers, "usage": usage})
            }
            Shape::Cloudflare if request.model.starts_with("@cf/") => envelope(native),
            Shape::Cloudflare => envelope(json!({"state": "Completed", "result": native})),
        }
    }
}

fn usual(question: &Value) -> Value {
    let share = |index, count: usize| if index == 0 { 0.7 } else { 0.3 / (count - 1) as f64 };
    match (question["type"].as_str(), &question["criteria"]) {
        (Some("choice"), Value::Object(options)) => {
            let names = options.keys().enumerate();
            choice(&names.map(|(i, name)| (&**name, share(i, options.len()))).collect::<Vec<_>>())
        }
        (Some("score"), Value::Array(levels)) => {
            score(&(0..levels.len()).map(|i| share(i, levels.len())).collect::<Vec<_>>())
        }
        _ => json!({"type": "noul", "noul": 0.01}),
    }
}

fn choice(probabilities: &[(&str, f64)]) -> Value {
    let (winner, top) = probabilities.iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("an option");
    let chance = 1.0 / probabilities.len() as f64;
    let confidence = ((top - chance) / (1.0 - chance)).max(0.0);
    let probabilities: Value = probabilities.iter().copied().collect();
    json!({"type": "choice", "choice": winner, "confidence": confidence, "probabilities": probabilities})
}

fn score(probabilities: &[f64]) -> Value {
    let levels = || probabilities.iter().copied().enumerate();
    let score: f64 = levels().map(|(level, p)| level as f64 * p).sum();
    let probabilities: Value = levels().map(|(level, p)| (level.to_string(), p)).collect();
    json!({"type": "score", "score": score, "confidence": 0.5, "probabilities": probabilities})
}
