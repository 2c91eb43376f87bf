//! `NAME__TOOL`: a call to one of the person's own MCP servers, which they allow.

use async_trait::async_trait;
use pidesk_connector::{CallError, Catalogue, Server, Tool as Listed};
use pidesk_gate::carries_secret;
use pidesk_protocol::connectors::Permission;
use pidesk_record::{
    connectors::{ConnectorCall, Doubt, ToolVersion},
    entry::{Asked, Body, Call, CallStatus, Choice, Grant, Seq},
};
use serde_json::{Map, Value};

use super::{
    replies,
    tool::{Approved, Context, Judged, Leave, Ledger, Outcome, Ruling, Tool},
};
use crate::{
    Error, Result, connectors::manage, key_variables::has_key_in, parts::Parts, tasks::blocking,
};

const MAY_HAVE_HAPPENED: &str = "It may have happened all the same, in part or in full, and it was not sent again. \
    Check what it did before you repeat it.";
const SUGGESTIONS: usize = 5;

struct ToConnector {
    server: String,
    tool: String,
    /// As the model gave them.
    arguments: Map<String, Value>,
}

/// What a connector's tools are offered as, in this session and at this moment.
pub(crate) fn catalogue(parts: &Parts) -> Result<Catalogue> {
    Ok(Catalogue::of(&parts.services.connectors.all(&parts.files.settings()?.mcp)))
}

pub(crate) fn read(parts: &Parts, call: &Call) -> Result<Box<dyn Tool>> {
    let catalogue = catalogue(parts)?;
    let Some(offered) = catalogue.named(&call.name) else {
        let like: Vec<_> = catalogue
            .search(&call.name)
            .into_iter()
            .take(SUGGESTIONS)
            .map(|it| &*it.name)
            .collect();
        let advice = if like.is_empty() {
            String::new()
        } else {
            format!(" The nearest are: {}.", like.join(", "))
        };
        return Err(Error::refused(format!(
            "No connector that is on has a tool named {:?}.{advice}",
            call.name
        )));
    };
    let arguments = call.arguments.as_object().cloned();
    let arguments =
        arguments.ok_or_else(|| Error::refused("The arguments must be one JSON object."))?;
    Ok(Box::new(ToConnector {
        server: offered.server.clone(),
        tool: offered.tool.name.clone(),
        arguments,
    }))
}

#[async_trait]
impl Tool for ToConnector {
    /// It is weighed twice: as the tool was last listed, so that a call that is refused starts nothing,
    /// and as the running server has it.
    async fn judge(
        &self,
        context: &Context<'_>,
        approval: Option<Approved>,
        _: Ledger<'_>,
    ) -> Result<Judged> {
        let parts = context.parts;
        let approved = match approval {
            Some(Approved::Request(Asked::Call(call), choice)) => {
                if choice == Choice::AllowAlways {
                    let ToolVersion { server, tool, digest } = &call.version;
                    manage::set_permission(&parts.services, server, tool, Some(digest))?;
                }
                Some(call)
            }
            _ => None,
        };
        let server = manage::server(&parts.services, &parts.files.settings()?, &self.server)?;
        let known = server.known_tool(&self.tool).filter(|_| server.is_on());
        let known = known.ok_or_else(|| {
            Error::refused(format!("{} was turned off or changed meanwhile", self.server))
        })?;
        let mut ruling = match self.weigh(parts, &server, &known, approved.as_ref()).await? {
            Weighed::Cleared(ruling) => ruling,
            Weighed::Held(call) => return Ok(ask(call, &known)),
        };
        let showing =
            (!server.is_running()).then(|| parts.live.show(format!("Starting {}", self.server)));
        let tool =
            match parts.live.unless_stopped(Box::pin(server.current_tool(&self.tool))).await? {
                Ok(tool) => tool,
                Err(fault) => return Ok(Judged::End { ruling, outcome: self.not_sent(fault) }),
            };
        drop(showing);
        if tool != known {
            ruling = match self.weigh(parts, &server, &tool, approved.as_ref()).await? {
                Weighed::Cleared(ruling) => ruling,
                Weighed::Held(call) => return Ok(ask(call, &tool)),
            };
        }
        Ok(Judged::Run { ruling, leave: Some(Leave::Connector(Box::new(server), tool)) })
    }

    async fn run(&self, context: &Context<'_>, step: Seq, leave: Option<Leave>) -> Result<Outcome> {
        let Parts { files, live, .. } = context.parts;
        let Some(Leave::Connector(server, tool)) = leave else {
            return Err(Error::refused("the call was not allowed"));
        };
        let (name, folder, limit) = (
            &self.server,
            files.layout.own_mount()?,
            files.config.settings_file.read()?.limits.output_chars,
        );
        let sending = Box::pin(server.call(&tool, tool.arguments_to_send(&self.arguments)));
        Ok(match live.unless_stopped(sending).await {
            // It has no file to write or picture to decode, and another thread would take longer.
            Ok(Ok(reply)) if reply.text.len() <= limit && reply.attachments.is_empty() => {
                replies::outcome(reply, name, &folder, step, limit)
            }
            Ok(Ok(reply)) => {
                let name = name.clone();
                blocking(move || Ok(replies::outcome(reply, &name, &folder, step, limit))).await?
            }
            Ok(Err(CallError::NotTaken(fault))) => self.not_sent(fault),
            Ok(Err(CallError::Rejected(cause))) => Outcome::new(
                CallStatus::Error,
                format!("{}\nThe call failed: {cause}", replies::heading(name)),
            ),
            Ok(Err(CallError::Unanswered(cause))) => Outcome::new(
                CallStatus::Interrupted,
                format!("The call to {name} has no result: {cause}\n{MAY_HAVE_HAPPENED}"),
            ),
            Err(_stopped) => Outcome::new(
                CallStatus::Interrupted,
                format!(
                    "The call was stopped, and {name} was told to cancel it.\n{MAY_HAVE_HAPPENED}"
                ),
            ),
        })
    }
}

enum Weighed {
    /// With a ruling for the record, unless the person's decision is on one already.
    Cleared(Option<Ruling>),
    Held(ConnectorCall),
}

impl ToConnector {
    async fn weigh(
        &self,
        parts: &Parts,
        server: &Server,
        tool: &Listed,
        approved: Option<&ConnectorCall>,
    ) -> Result<Weighed> {
        let mut call = ConnectorCall {
            version: ToolVersion {
                server: self.server.clone(),
                tool: self.tool.clone(),
                digest: tool.digest.clone(),
            },
            arguments: tool.arguments_to_send(&self.arguments).into(),
            read_only: tool.read_only,
            description: String::new(),
            doubt: None,
        };
        if approved.is_some_and(|approved| approved.is_same_as(&call)) {
            return Ok(Weighed::Cleared(None));
        }
        let permission = server.permission(tool).map_err(Error::connector(&self.server))?;
        let mut for_session = parts.journal.info()?.allowed_tools;
        for_session.retain(|it| (&it.server, &it.tool) == (&self.server, &self.tool));
        let grant = match permission {
            Permission::Allowed => Some(Grant::Always),
            _ => for_session.contains(&call.version).then_some(Grant::Session),
        };
        let was_allowed =
            permission == Permission::Changed || !for_session.is_empty() || approved.is_some();
        call.doubt = if has_secret(parts, &call.arguments).await? {
            Some(Doubt::Secret)
        } else if is_repeat(parts, &call)? {
            Some(Doubt::Repeat)
        } else {
            (was_allowed && grant.is_none()).then_some(Doubt::Changed)
        };
        Ok(match grant.filter(|_| call.doubt.is_none()) {
            Some(grant) => Weighed::Cleared(Some(Ruling::Request(Asked::Call(call), Some(grant)))),
            None => Weighed::Held(call),
        })
    }

    fn not_sent(&self, fault: pidesk_connector::Fault) -> Outcome {
        Outcome::new(
            CallStatus::NotRun,
            format!("The call was not run, as {} cannot be used: {fault}", self.server),
        )
    }
}

/// By its look, or as a key of PiDesk's or a value of any connector's.
async fn has_secret(
    Parts { services, files, live, .. }: &Parts,
    arguments: &Value,
) -> Result<bool> {
    let text = arguments.to_string();
    if carries_secret(arguments)
        || has_key_in(&services.config, &text)
        || services.keys.is_any_in(&text)
    {
        return Ok(true);
    }
    for server in services.connectors.all(&files.config.settings_file.read()?.mcp) {
        if live.unless_stopped(server.has_secret_in(&text)).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_repeat(Parts { journal, .. }: &Parts, call: &ConnectorCall) -> Result<bool> {
    for request in journal.branch()?.uncertain.clone() {
        if let Some(Body::Request(earlier)) =
            journal.store().entry(request)?.map(|entry| entry.body)
            && earlier.asked.call().is_some_and(|earlier| earlier.is_same_as(call))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn ask(call: ConnectorCall, tool: &Listed) -> Judged {
    let ToolVersion { server, tool: name, .. } = &call.version;
    let why = call.doubt.map(|doubt| format!(", and {doubt}")).unwrap_or_default();
    let text = format!(
        "CONNECTOR held: nobody is here to allow this call of {name} on {server}{why}. Nothing was sent.\n\
         Do not ask again now. Go on without it if you can, and tell the person what you need."
    );
    let call = ConnectorCall { description: tool.description.clone(), ..call };
    Judged::Ask {
        ruling: Ruling::Request(Asked::Call(call), None),
        unanswered: Outcome::new(CallStatus::Held, text),
    }
}
