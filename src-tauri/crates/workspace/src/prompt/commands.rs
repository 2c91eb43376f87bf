//! Pi's skills and prompt templates.

use std::collections::{BTreeMap, HashSet, VecDeque};

use pidesk_confined::list;
use pidesk_protocol::workspace::{SlashCommand, SlashCommandKind};
use serde_norway::Value;

use super::{project_folders, read_prompt_file, template::substitute};
use crate::{
    names::show_name,
    resolve::{Namespace, Spelling},
    text::cut,
};

const SKILL_FOLDERS: [&str; 2] = [".pi/skills", ".agents/skills"];
const TEMPLATE_FOLDER: &str = ".pi/prompts";
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;
/// Paths looked at in one skills or templates folder.
const MAX_SEARCHED: usize = 1000;

struct Command {
    listed: SlashCommand,
    body: String,
    /// A skill that only the person may start.
    hidden_from_model: bool,
}

pub(crate) fn listed(namespace: &Namespace) -> Vec<SlashCommand> {
    commands(namespace).into_values().map(|command| command.listed).collect()
}

pub(crate) fn expand(namespace: &Namespace, prompt: &str) -> Option<String> {
    let typed = prompt.trim().strip_prefix('/')?;
    let (name, arguments) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    let Command { listed, body, .. } = commands(namespace).remove(name)?;
    Some(match listed.kind {
        SlashCommandKind::Template => substitute(&body, arguments),
        SlashCommandKind::Skill => {
            let (name, path) = (skill_name(&listed), escape(&listed.path));
            let skill = format!(
                "<skill name=\"{name}\" location=\"{path}\">\n\
                 Paths in this skill are relative to its folder.\n\n{body}\n</skill>"
            );
            format!("{skill}\n\n{}", arguments.trim()).trim_end().to_owned()
        }
    })
}

pub(crate) fn skills(namespace: &Namespace) -> Option<String> {
    let offered = commands(namespace).into_values().filter(|command| {
        command.listed.kind == SlashCommandKind::Skill && !command.hidden_from_model
    });
    let describe = |Command { listed, .. }| {
        let (path, description) = (escape(&listed.path), escape(&listed.description));
        let name = skill_name(&listed);
        format!("<skill name=\"{name}\" location=\"{path}\">{description}</skill>\n")
    };
    let skills: String = offered.map(describe).collect();
    (!skills.is_empty()).then(|| {
        format!(
            "<skills>\nWhen a task fits one of these skills, read its file first. Paths in a \
             skill are relative to its folder.\n{skills}</skills>"
        )
    })
}

/// On a clash, the one nearest the working directory wins.
fn commands(namespace: &Namespace) -> BTreeMap<String, Command> {
    let mut found = Vec::new();
    for folder in project_folders(namespace) {
        for skills in SKILL_FOLDERS {
            found.extend(skills_in(namespace, format!("{folder}/{skills}")));
        }
        let templates = paths_in(namespace, &format!("{folder}/{TEMPLATE_FOLDER}"));
        found.extend(templates.iter().filter_map(|path| template(namespace, path)));
    }
    found.into_iter().rev().map(|command| (command.listed.name.clone(), command)).collect()
}

/// Follows links, as skills are often shared by linking to them.
fn skills_in(namespace: &Namespace, top: String) -> Vec<Command> {
    let (mut pending, mut visited) = (VecDeque::from([top]), HashSet::new());
    let mut skills = Vec::new();
    for _ in 0..MAX_SEARCHED {
        let Some(path) = pending.pop_front() else { break };
        let Ok(place) = namespace.resolve(&path, Spelling::Exact) else { continue };
        if place.folder().is_err() || !visited.insert(place.path) {
            continue;
        }
        match read_prompt_file(namespace, &format!("{path}/SKILL.md")) {
            Some((file, text)) => skills.extend(skill(last_name(&path), file, &text)),
            None => pending.extend(paths_in(namespace, &path)),
        }
    }
    skills
}

fn paths_in(namespace: &Namespace, folder: &str) -> Vec<String> {
    let place = namespace.resolve(folder, Spelling::Exact).ok();
    let entries = place.and_then(|it| list(it.folder().ok()?).ok()).unwrap_or_default();
    let mut names: Vec<_> = entries.iter().map(|entry| show_name(&entry.name)).collect();
    names.retain(|name| !name.starts_with('.') && name != "node_modules");
    names.sort();
    names.iter().take(MAX_SEARCHED).map(|name| format!("{folder}/{name}")).collect()
}

fn template(namespace: &Namespace, path: &str) -> Option<Command> {
    let name = last_name(path).strip_suffix(".md")?.to_owned();
    let (path, text) = read_prompt_file(namespace, path)?;
    let (header, body) = split_front_matter(&text);
    let first_line = || body.lines().next().map(str::to_owned);
    let listed = SlashCommand {
        name,
        description: shorten(&field(&header, "description").or_else(first_line)?),
        argument_hint: field(&header, "argument-hint"),
        kind: SlashCommandKind::Template,
        path,
    };
    Some(Command { listed, body: body.to_owned(), hidden_from_model: true })
}

fn skill(folder_name: &str, path: String, text: &str) -> Option<Command> {
    let (header, body) = split_front_matter(text);
    let name = field(&header, "name").filter(|name| is_skill_name(name));
    let name = name.or_else(|| is_skill_name(folder_name).then(|| folder_name.to_owned()))?;
    let listed = SlashCommand {
        name: format!("skill:{name}"),
        description: shorten(&field(&header, "description")?),
        argument_hint: field(&header, "argument-hint"),
        kind: SlashCommandKind::Skill,
        path,
    };
    let hidden_from_model = header["disable-model-invocation"].as_bool() == Some(true);
    Some(Command { listed, body: body.to_owned(), hidden_from_model })
}

fn is_skill_name(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
    };
    name.len() <= MAX_NAME_CHARS && name.split('-').all(is_word)
}

fn skill_name(skill: &SlashCommand) -> &str {
    skill.name.trim_start_matches("skill:")
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn split_front_matter(text: &str) -> (Value, &str) {
    match text.strip_prefix("---").and_then(|rest| rest.split_once("\n---")) {
        Some((header, body)) => (serde_norway::from_str(header).unwrap_or_default(), body.trim()),
        None => (Value::Null, text.trim()),
    }
}

fn field(header: &Value, name: &str) -> Option<String> {
    match &header[name] {
        // An unquoted hint such as `[file]` is a list to YAML.
        Value::Sequence(words) => {
            let words: Vec<_> = words.iter().filter_map(Value::as_str).collect();
            Some(format!("[{}]", words.join(", ")))
        }
        value => value.as_str().map(|text| text.trim().to_owned()).filter(|it| !it.is_empty()),
    }
}

fn shorten(description: &str) -> String {
    cut(description, MAX_DESCRIPTION_CHARS).unwrap_or(description).to_owned()
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
