//! Each step in words.

use std::{io, ops::Range};

use pidesk_protocol::sizes::format_size;
use pidesk_record::{
    changes::{AppliedFile, ApplyReport, Capped, FileChange, RefreshReport, Refusal},
    connectors::ConnectorCall,
    entry::{
        Asked, Body, Call, CallResult, Choice, Details, Entry, Grant, Origin, Outcome, Requested,
        Seq, TurnEnd,
    },
    gate::{GateCheck, JevReading, Verdict},
    loss::in_words,
    model::Reply,
    requests::describe,
    sandbox::SandboxImage,
    steps::{Stage, Step},
    workspace::FileToolDetails,
};
use serde::Serialize;
use serde_json::Value;

use super::page::{Block, Heading, Page, Voice};
use crate::{Record, Result, json::word};

pub(super) struct Story<'a> {
    pub page: &'a mut dyn Page,
    record: &'a Record<'a>,
    left_behind: Vec<Range<Seq>>,
    /// The intent under the last heading, so that its late checkpoint needs no other.
    last_call: Option<Seq>,
}

impl<'a> Story<'a> {
    pub fn new(record: &'a Record<'a>, page: &'a mut dyn Page) -> Result<Self> {
        let left_behind = record.store.entries().left_behind()?;
        Ok(Self { page, record, left_behind, last_call: None })
    }

    pub fn tell(&mut self, step: &Step) -> Result<()> {
        let mut shown_command = None;
        for entry in step.entries() {
            match &entry.body {
                Body::Gate { origin, check, .. } => {
                    self.gate(entry, *origin, check)?;
                    shown_command = Some(check.command.clone());
                }
                Body::Request(requested) => self.request(entry, requested)?,
                Body::Override { gate, choice } => {
                    shown_command = self.decision(entry, *gate, *choice)?;
                }
                Body::ToolCall(call) => {
                    let is_shown =
                        shown_command.is_some() && call.command() == shown_command.as_deref();
                    if !is_shown && step.requested().is_none() {
                        self.call(entry, call)?;
                    }
                    self.last_call = Some(entry.seq);
                }
                Body::ToolResult(result) => self.result(entry, step.call(), result)?,
                _ => self.tell_entry(entry)?,
            }
        }
        if step.is_call() && step.stage() == Stage::NotRun {
            self.page.fact("Result", "not run")?;
        }
        Ok(())
    }

    fn tell_entry(&mut self, entry: &Entry) -> Result<()> {
        Ok(match &entry.body {
            Body::User { text, images } => {
                self.heading(entry, Voice::Person, "Person")?;
                self.page.put(Block::Said(text))?;
                images.iter().try_for_each(|image| self.page.put(Block::Picture(image)))
            }
            Body::Assistant(reply) => self.reply(entry, reply),
            Body::CutReply { text, thinking, cause } => {
                self.heading(entry, Voice::Alert, "Unfinished reply")?;
                self.thinking_and_text(thinking, text)?;
                self.page.fact("Cause", cause)
            }
            Body::Checkpoint { step, summary, error } => {
                self.go_on(entry, *step, "Files after")?;
                if let Some(summary) = summary {
                    self.page.fact("Lost", &in_words(&summary.losses.lost, ToString::to_string))?;
                    let unchecked = in_words(&summary.losses.unchecked, |it| {
                        format!("{} ({})", it.path, it.reason)
                    });
                    self.page.fact("Not checked for loss", &unchecked)?;
                    self.files("Changed", &summary.changed)?;
                }
                self.page.fact("Not saved for undo", error.as_deref().unwrap_or_default())
            }
            Body::TurnEnd(end) => self.turn_end(entry, end),
            Body::Compaction { summary, first_kept, .. } => {
                self.event(entry, &format!("A summary replaced what came before #{first_kept}"))?;
                self.page.put(Block::Prose(summary))
            }
            Body::Rewind { to, .. } => self.event(entry, &format!("Rewound to #{to}")),
            Body::Note { text, for_model } => {
                self.event(entry, if *for_model { "Note to the model" } else { "Note" })?;
                self.page.put(Block::Said(text))
            }
            Body::ConnectorFault { server, cause } => {
                self.event(entry, &format!("The connector {server} could not be used"))?;
                self.page.fact("Cause", cause)
            }
            Body::Board { event, board } => {
                self.event(entry, &format!("Board {}: {board}", words(event)))
            }
            Body::Foreign { format, data } => {
                let kind = data["type"].as_str().unwrap_or("entry");
                self.event(entry, &format!("Kept from {format}: {kind}"))
            }
            // The summary and the audit's answers have these.
            Body::Session { .. } | Body::Setup(_) | Body::Environment { .. } => Ok(()),
            Body::Snapshot => Ok(()),
            _ => return self.tell_in_full(entry),
        }?)
    }

    /// For the entries that an audit rests on.
    pub fn tell_in_full(&mut self, entry: &Entry) -> Result<()> {
        Ok(match &entry.body {
            Body::Session { id, user, app_version, .. } => {
                self.event(entry, &format!("Session {id}"))?;
                self.page.fact("Account", user)?;
                self.page.fact("PiDesk", app_version)
            }
            Body::Setup(setup) => {
                self.event(entry, &format!("{} from {}", setup.model, setup.provider))?;
                self.page.fact("Tools", &setup.tools.join(", "))?;
                self.page.put(Block::Code(&setup.system_prompt))?;
                self.settings(&setup.settings)
            }
            Body::Override { gate, choice } => {
                return self.decision(entry, *gate, *choice).map(drop);
            }
            Body::Request(requested) => {
                self.request(entry, requested)?;
                let row = self.record.store.requests().after(entry.seq - 1, 1)?.pop();
                row.iter().try_for_each(|row| {
                    self.page.fact("Decision", &words(row.choice))?;
                    self.page.fact("Result", &words(row.outcome))?;
                    self.installed(&row.installed, &row.files_changed)
                })
            }
            Body::Import { project, report } => {
                self.event(entry, &format!("Copied in {project}"))?;
                self.page
                    .fact("Source commit", report.source_commit.as_deref().unwrap_or("none"))?;
                let (files, size) = (report.files, format_size(report.bytes));
                self.page
                    .fact("Files", &format!("{files} ({size}); {} left out", report.left_out_total))
            }
            Body::Attach { paths } => self.event(entry, &format!("Attached {}", paths.join(", "))),
            Body::Mount { mount } => {
                self.event(entry, &format!("Mounted {} at {}", mount.source, mount.path()))
            }
            Body::Environment { image, .. } => {
                self.event(entry, "Sandbox image")?;
                self.image(image)
            }
            Body::Prepare { command, image, error, .. } => {
                self.event(entry, "Installed dependencies, with network")?;
                self.page.put(Block::Code(command))?;
                image.iter().try_for_each(|image| self.image(image))?;
                self.page.fact("Failed", error.as_deref().unwrap_or_default())
            }
            Body::ApplyIntent { files, .. } => {
                self.event(entry, "Began to write to the project")?;
                self.page.fact("Files", &files.len().to_string())
            }
            Body::Apply { report } => self.applied(entry, "Applied to the project", report),
            Body::UndoApply { apply, report } => {
                self.applied(entry, &format!("Took back the Apply at #{apply}"), report)
            }
            Body::Refresh { report, .. } => self.refreshed(entry, report),
            Body::Discard { files, .. } => {
                self.event(entry, "The person discarded changes")?;
                files
                    .items
                    .iter()
                    .try_for_each(|file| self.page.fact("Discarded", &file.to_string()))?;
                let more = Some(files.omitted()).filter(|count| *count > 0);
                self.page
                    .fact("Other files", &more.map(|count| count.to_string()).unwrap_or_default())
            }
            Body::Settle { path, kept, .. } => self
                .event(entry, &format!("The person settled a conflict in {path}, keeping {kept}")),
            Body::Commit { report } => {
                let did = if report.commit.is_some() { "Committed to" } else { "Did not make" };
                self.event(entry, &format!("{did} the branch {}", report.branch))?;
                self.page.fact("Commit", report.commit.as_deref().unwrap_or_default())?;
                self.page.fact("Parent", report.parent.as_deref().unwrap_or_default())?;
                self.written(&report.files, &report.refused)
            }
            other => {
                self.event(entry, other.kind())?;
                self.page.put(Block::Code(&json(other)))
            }
        }?)
    }

    fn turn_end(&mut self, entry: &Entry, end: &TurnEnd) -> io::Result<()> {
        if end.outcome != Outcome::Done {
            self.heading(entry, Voice::Alert, &format!("Turn ended: {}", words(end.outcome)))?;
            self.page.fact("Cause", end.cause.as_deref().unwrap_or_default())?;
        }
        for (at, file) in self.record.files.of_answer(entry.seq)?.made().enumerate() {
            if at == 0 {
                self.event(entry, "Files of this answer")?;
            }
            self.page.fact(
                "Made",
                &format!(
                    "{}\nSHA-256: {}",
                    file.path,
                    file.sha256.as_deref().unwrap_or("not kept")
                ),
            )?;
        }
        Ok(())
    }

    fn reply(&mut self, entry: &Entry, reply: &Reply) -> io::Result<()> {
        if reply.text.trim().is_empty() && reply.thinking.trim().is_empty() {
            return Ok(());
        }
        self.heading(entry, Voice::Model, &format!("Model {}", reply.model))?;
        self.thinking_and_text(&reply.thinking, &reply.text)
    }

    fn thinking_and_text(&mut self, thinking: &str, text: &str) -> io::Result<()> {
        if !thinking.trim().is_empty() {
            self.page.put(Block::Remark(&format!("Thinking: {}", thinking.trim())))?;
        }
        if text.trim().is_empty() { Ok(()) } else { self.page.put(Block::Prose(text)) }
    }

    fn gate(&mut self, entry: &Entry, origin: Origin, check: &GateCheck) -> io::Result<()> {
        let (voice, verdict) = match check.verdict {
            Verdict::Pass => (Voice::Tool, "passed"),
            Verdict::Block => (Voice::Alert, "blocked"),
            Verdict::Hold => (Voice::Alert, "held"),
        };
        self.heading(entry, voice, &format!("bash{} · {verdict}", asked_by(origin)))?;
        self.page.put(Block::Code(&check.command))?;
        let builtin = &check.builtin;
        let rule = [&builtin.rule, &builtin.reason].into_iter().flatten();
        let reading =
            rule.fold(builtin.verdict.to_string(), |text, part| format!("{text} · {part}"));
        self.page.fact("Built-in rules", &reading)?;
        match &check.jev {
            Some(JevReading::Answered { probabilities, .. }) => {
                self.page.put(Block::Readings(probabilities, &check.thresholds))
            }
            Some(JevReading::Unavailable { cause, .. }) => {
                self.page.fact("Jev", &format!("no verdict: {cause}"))
            }
            None => Ok(()),
        }
    }

    fn request(&mut self, entry: &Entry, requested: &Requested) -> io::Result<()> {
        let Requested { origin, asked, granted, .. } = requested;
        let (voice, verdict) = match granted {
            Some(Grant::Flag) => (Voice::Tool, "allowed by --allow-install"),
            Some(Grant::Session) => (Voice::Tool, "allowed for the session"),
            Some(Grant::Always) => (Voice::Tool, "allowed in the settings"),
            None => (Voice::Alert, "held"),
        };
        match asked {
            Asked::Packages(asked) => {
                self.heading(entry, voice, &format!("install{} · {verdict}", asked_by(*origin)))?;
                self.page.fact("Asked for", &describe(asked))?;
                self.page.fact("Written into a manifest by hand", &asked.from_manifests.join(", "))
            }
            Asked::Call(ConnectorCall { version, arguments, read_only, doubt, .. }) => {
                self.heading(
                    entry,
                    voice,
                    &format!("Connector {}: {} · {verdict}", version.server, version.tool),
                )?;
                self.page.put(Block::Code(&json(arguments)))?;
                self.page
                    .fact("The server says", if *read_only { "that it only reads" } else { "" })?;
                self.page.fact("Held because", &doubt.map(|it| it.to_string()).unwrap_or_default())
            }
        }
    }

    fn installed(&mut self, packages: &[String], files: &[String]) -> io::Result<()> {
        self.page.fact("Installed", &packages.join(", "))?;
        self.page.fact("Updated", &files.join(", "))
    }

    /// Returns the command that it showed.
    fn decision(&mut self, entry: &Entry, gate: Seq, choice: Choice) -> Result<Option<String>> {
        let question = self.record.store.entry(gate)?.map(|it| it.body);
        if let Some(Body::Request(requested)) = &question {
            let did = match (choice, &requested.asked) {
                (Choice::Refuse, _) => "refused",
                (Choice::AllowForSession, Asked::Packages(_)) => {
                    "allowed every request of the session, from"
                }
                (Choice::AllowForSession, Asked::Call(_)) => {
                    "allowed the tool for the session, from"
                }
                (Choice::AllowAlways, _) => "allowed the tool in every session, from",
                (Choice::Run | Choice::BuiltinOnly, _) => "allowed",
            };
            self.heading(entry, Voice::Alert, &format!("The person {did} the request at #{gate}"))?;
            self.page.fact(
                "Asked for",
                &match &requested.asked {
                    Asked::Packages(asked) => describe(asked),
                    Asked::Call(call) => call.in_brief(),
                },
            )?;
            return Ok(None);
        }
        let did = match choice {
            Choice::Run | Choice::AllowForSession | Choice::AllowAlways => "chose to run",
            Choice::Refuse => "refused",
            Choice::BuiltinOnly => "turned Jev off for the session and ran",
        };
        self.heading(entry, Voice::Alert, &format!("The person {did} the command at #{gate}"))?;
        let Some(Body::Gate { check, .. }) = question else {
            return Ok(None);
        };
        self.page.put(Block::Code(&check.command))?;
        self.page.fact("The gate had said", &check.line())?;
        Ok(Some(check.command))
    }

    fn call(&mut self, entry: &Entry, call: &Call) -> io::Result<()> {
        let path = call.arguments["path"].as_str().map(|path| format!(" {path}"));
        let title = format!("{}{}{}", call.name, path.unwrap_or_default(), asked_by(call.origin));
        self.heading(entry, Voice::Tool, &title)?;
        let fields = call.arguments.as_object();
        match call.command() {
            Some(command) => self.page.put(Block::Code(command)),
            None if expects_diff(call) => Ok(()),
            None if fields.is_some_and(|fields| fields.keys().all(|key| key == "path")) => Ok(()),
            None => self.page.put(Block::Code(&call.arguments.to_string())),
        }
    }

    fn result(
        &mut self,
        entry: &Entry,
        call: Option<&Call>,
        result: &CallResult,
    ) -> io::Result<()> {
        self.go_on(entry, result.call, "Result of")?;
        let diff = match &result.details {
            Some(Details::File(
                FileToolDetails::Write { diff, .. } | FileToolDetails::Edit { diff, .. },
            )) => diff.as_ref(),
            _ => None,
        };
        if let Some(call) = call.filter(|call| expects_diff(call) && diff.is_none()) {
            self.page.put(Block::Code(&json(&call.arguments)))?;
        }
        let code =
            result.exit_code().map(|code| format!(" · exit code {code}")).unwrap_or_default();
        let outcome = format!("{}{code} · {} ms", words(result.status), result.duration_ms);
        self.page.fact("Result", &outcome)?;
        if let Some(installed) = result.installed() {
            self.installed(&installed.packages, &installed.files)?;
        }
        match diff {
            Some(diff) => self.page.put(Block::Diff(&diff.unified))?,
            None => self.page.put(Block::Code(&result.text))?,
        }
        if diff.is_some_and(|diff| diff.truncated) {
            self.page.put(Block::Remark("The diff is cut here."))?;
        }
        result.images.iter().try_for_each(|image| self.page.put(Block::Picture(image)))
    }

    fn applied(&mut self, entry: &Entry, title: &str, report: &ApplyReport) -> io::Result<()> {
        self.event(entry, title)?;
        self.written(&report.applied, &report.refused)?;
        self.page.fact("kept saves", &report.displaced.join(", "))?;
        if report.interrupted {
            self.page.put(Block::Remark("PiDesk had stopped in the middle of this."))?;
        }
        Ok(())
    }

    fn written(&mut self, files: &[AppliedFile], refused: &[Refusal]) -> io::Result<()> {
        for file in files {
            let hash = |hash: &Option<String>| hash.clone().unwrap_or_else(|| "absent".to_owned());
            let (before, after) = (hash(&file.hash_before), hash(&file.hash_after));
            let text = format!("{}\nSHA-256 before: {before}\nSHA-256 after: {after}", file.path);
            self.page.fact(&file.status.to_string(), &text)?;
        }
        refused.iter().try_for_each(|file| self.page.fact("refused", &file.to_string()))
    }

    fn refreshed(&mut self, entry: &Entry, report: &RefreshReport) -> io::Result<()> {
        self.event(entry, "Merged in the project's newer work")?;
        self.page.fact("Source commit", report.source_commit.as_deref().unwrap_or_default())?;
        self.files("Updated", &report.updated)?;
        self.page.fact("Merged", &report.merged.join(", "))?;
        self.page.fact("Git", &report.git.join(" "))?;
        report.conflicts.iter().try_for_each(|file| self.page.fact("Conflict", &file.to_string()))
    }

    /// A line for each section, without what is unset.
    fn settings(&mut self, settings: &Value) -> io::Result<()> {
        for (name, section) in settings.as_object().into_iter().flatten() {
            let values = section.as_object().into_iter().flatten();
            let set = values.filter(|(_, value)| !value.is_null() && *value != "");
            let pairs: Vec<_> = set.map(|(key, value)| format!("{key} = {value}")).collect();
            self.page.fact(name, &pairs.join(" · "))?;
        }
        Ok(())
    }

    fn image(&mut self, image: &SandboxImage) -> io::Result<()> {
        self.page.fact("Name", &image.name)?;
        self.page.fact("Digest", &image.digest)
    }

    fn files(&mut self, label: &str, files: &Capped<FileChange>) -> io::Result<()> {
        let names = files.items.iter().map(|file| format!("{} ({})", file.path, file.status));
        let more = (files.omitted() > 0).then(|| format!("and {} more", files.omitted()));
        self.page.fact(label, &names.chain(more).collect::<Vec<_>>().join(", "))
    }

    /// Stays under the heading of the call `of`, or starts another if something came between.
    fn go_on(&mut self, entry: &Entry, of: Seq, title: &str) -> io::Result<()> {
        if self.last_call == Some(of) {
            Ok(())
        } else {
            self.event(entry, &format!("{title} #{of}"))
        }
    }

    fn event(&mut self, entry: &Entry, title: &str) -> io::Result<()> {
        self.heading(entry, Voice::Event, title)
    }

    fn heading(&mut self, entry: &Entry, voice: Voice, title: &str) -> io::Result<()> {
        self.last_call = None;
        let seq = match entry.body {
            Body::Checkpoint { step, .. } => step,
            _ => entry.seq,
        };
        let nearest = self.left_behind.partition_point(|stretch| stretch.start > seq);
        // A rewind takes back none of these.
        let stands = matches!(
            entry.body,
            Body::ApplyIntent { .. }
                | Body::Apply { .. }
                | Body::UndoApply { .. }
                | Body::Commit { .. }
        );
        let is_rewound =
            !stands && self.left_behind.get(nearest).is_some_and(|it| it.contains(&seq));
        self.page.put(Block::Heading(Heading {
            seq: entry.seq,
            time: &entry.time,
            title,
            voice,
            is_rewound,
        }))
    }
}

/// Its arguments need showing only if no diff comes to stand for them.
fn expects_diff(call: &Call) -> bool {
    matches!(call.name.as_str(), "write" | "edit") && call.command().is_none()
}

fn asked_by(origin: Origin) -> &'static str {
    match origin {
        Origin::Model => "",
        Origin::Person => ", by the person",
        Origin::PersonPrivate => ", by the person and kept from the model",
        Origin::Mcp => ", over MCP",
    }
}

fn words(value: impl Serialize) -> String {
    word(value).replace('_', " ")
}

fn json(value: &impl Serialize) -> String {
    format!("{:#}", serde_json::json!(value))
}
