//! The `mcpServers` JSON that servers' own pages give, read into settings and the values kept apart from them.

use std::collections::BTreeMap;

use pidesk_settings::{ConnectorSettings, Source};
use secrecy::SecretString;
use serde_json::{Map, Value};

use crate::{
    secret_parts::{in_arguments, in_url},
    vault::Slot,
};

const MAX_BYTES: usize = 1 << 20;
const LISTS: [&str; 5] = ["/mcpServers", "/servers", "/context_servers", "/mcp/servers", "/mcp"];
const URLS: [&str; 3] = ["url", "serverUrl", "httpUrl"];

/// Not `Debug`: it holds secrets.
pub struct Pasted {
    pub name: String,
    /// Nothing is allowed in them, whatever the JSON says.
    pub settings: ConnectorSettings,
    /// Each with its account in the vault.
    pub(crate) values: Vec<(String, SecretString)>,
}

/// No error quotes a value.
pub fn read_pasted(text: &str) -> Result<Vec<Pasted>, String> {
    if text.len() > MAX_BYTES {
        return Err(format!("that is over {} MiB; paste only its mcpServers", MAX_BYTES >> 20));
    }
    let text = text.trim_start_matches('\u{feff}').trim();
    let fenced =
        text.strip_prefix("```").and_then(|text| text.strip_suffix("```")?.split_once('\n'));
    let text = fenced.map_or(text, |(_language, code)| code.trim());
    // Pages often give only the lines that go inside a file.
    let text = if text.starts_with('"') { &format!("{{{text}\n}}") } else { text };
    let json: Value =
        jsonc_parser::parse_to_serde_value(text, &Default::default()).map_err(|error| {
            format!(
                "that is not JSON, at line {}, column {}",
                error.line_display(),
                error.column_display()
            )
        })?;
    let servers = LISTS
        .iter()
        .find_map(|place| {
            json.pointer(place)
                .filter(|it| it.as_object().is_some_and(|all| all.values().all(Value::is_object)))
        })
        .unwrap_or(&json)
        .as_object();
    let servers = servers.filter(|all| !all.is_empty() && all.values().all(Value::is_object)).ok_or(
        r#"that names no server. The usual form is {"mcpServers": {"NAME": {"command": "…", "args": ["…"]}}}"#,
    )?;
    servers.iter().map(|(name, server)| read_server(name.trim(), server)).collect()
}

fn read_server(name: &str, server: &Value) -> Result<Pasted, String> {
    let fault = |what: &str| format!("{name} {what}");
    if server["type"] == "sse" || server["transport"] == "sse" {
        return Err(fault(
            "uses the old SSE transport. Use its streamable HTTP address, which often ends in /mcp",
        ));
    }
    if !server["cwd"].is_null() {
        return Err(fault(
            "has a cwd, but a connector runs in a folder of its own. Remove it, and give whole paths",
        ));
    }
    if !server["envFile"].is_null() {
        return Err(fault("has an envFile, which PiDesk does not read. Put its variables in env"));
    }
    let text = |value: &Value, field: &str| match value {
        Value::Null => Ok(String::new()),
        Value::String(text) if text.contains("${input:") => {
            Err(fault(&format!("has an ${{input:…}} in its {field}; put the value there")))
        }
        Value::String(text) if text.contains("${workspaceFolder") => Err(fault(&format!(
            "has ${{workspaceFolder}} in its {field}; put a folder's whole path there"
        ))),
        Value::String(text) => Ok(text.replace("${env:", "${")),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        Value::Array(_) | Value::Object(_) => Err(fault(&format!("needs text for its {field}"))),
    };
    let url = URLS.iter().find_map(|field| server.get(field)).unwrap_or(&Value::Null);
    let args = match &server["args"] {
        Value::Null => Vec::new(),
        Value::Array(args) => args.iter().map(|arg| text(arg, "args")).collect::<Result<_, _>>()?,
        _ => return Err(fault("needs a list for its args")),
    };
    let mut settings = ConnectorSettings {
        command: text(&server["command"], "command")?.trim().to_owned(),
        args,
        url: text(url, "url")?.trim().to_owned(),
        enabled: server["disabled"] != true && server["enabled"] != false,
        ..ConnectorSettings::default()
    };
    let pairs = |field: &str| {
        let none = &Map::new();
        let given = if server[field].is_null() { Some(none) } else { server[field].as_object() };
        let given =
            given.ok_or_else(|| fault(&format!("needs names with values for its {field}")))?;
        given
            .iter()
            .map(|(name, value)| Ok((name.clone(), text(value, field)?)))
            .collect::<Result<Vec<_>, String>>()
    };
    let (mut variables, headers) = (pairs("env")?, pairs("headers")?);
    take_out_secrets(&mut settings, &mut variables);
    let ((env, variables), (sources, headers)) =
        (part(variables).map_err(|it| fault(&it))?, part(headers).map_err(|it| fault(&it))?);
    (settings.env, settings.headers) = (env, sources);
    settings.check(name)?;
    let variables = variables.iter().map(|(name, value)| (Slot::Variable(name), value));
    let slots = variables.chain(headers.iter().map(|(name, value)| (Slot::Header(name), value)));
    let values =
        slots.map(|(slot, value)| (slot.account(name, &settings), value.as_str().into())).collect();
    Ok(Pasted { name: name.to_owned(), settings, values })
}

type Pairs = Vec<(String, String)>;

/// Where each value is to be found, and those that are to be saved.
fn part(given: Pairs) -> Result<(BTreeMap<String, Source>, Pairs), String> {
    let (mut sources, mut values) = (BTreeMap::new(), Vec::new());
    for (name, value) in given {
        let source = match Source::try_from(value.clone()) {
            Ok(source) => source,
            Err(_) if value.contains("${") => {
                return Err("has a value that is part text and part ${variable}. Give the whole value, or only the variable".into());
            }
            Err(_) => {
                values.push((name.clone(), value));
                Source::Keyring
            }
        };
        sources.insert(name, source);
    }
    Ok((sources, values))
}

/// Puts a new one of `variables` in place of each secret in the arguments and the url.
fn take_out_secrets(settings: &mut ConnectorSettings, variables: &mut Pairs) {
    let mut without = |text: &str, secrets: &[&str]| {
        // Each is a slice of the text. A search could find a password in the name before it.
        let start = |secret: &str| secret.as_ptr().addr() - text.as_ptr().addr();
        let (mut secrets, mut rest, mut done) = (secrets.to_vec(), String::new(), 0);
        secrets.sort_by_key(|secret| start(secret));
        for secret in secrets {
            let Some(before) = text.get(done..start(secret)) else { continue };
            let mut names = (1..).map(|number| format!("SECRET_{number}"));
            let name = names
                .find(|name| variables.iter().all(|(taken, _)| taken != name))
                .unwrap_or_default();
            rest += &format!("{before}${{{name}}}");
            variables.push((name, secret.to_owned()));
            done = start(secret) + secret.len();
        }
        rest + &text[done..]
    };
    let secrets = in_arguments(&settings.args);
    settings.args =
        settings.args.iter().zip(&secrets).map(|(arg, secrets)| without(arg, secrets)).collect();
    // A login there is refused afterwards, with advice.
    settings.url = without(&settings.url, &in_url(&settings.url));
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> (Value, Vec<String>) {
        let pasted = read_pasted(text).unwrap().remove(0);
        let values = pasted.values.iter().map(|(_, value)| value.expose_secret().to_owned());
        (json!({&pasted.name: pasted.settings}), values.collect())
    }

    #[test]
    fn every_way_that_pages_give_a_server_reads_the_same() {
        let server = r#""a": {"type": "stdio", "command": "run", "autoApprove": ["x"], "env": {"T": "v", "P": 1, "E": "${env:F}"}}"#;
        for text in [
            format!("{{\"mcpServers\": {{{server}}}, \"theme\": 1}}"),
            format!("\u{feff}{{\r\n// Mine\r\n\"servers\": {{{server},}},}}"),
            format!("{{\"mcp\": {{\"servers\": {{{server}}}}}}}"),
            format!("\"mcpServers\": {{{server}}}"),
            format!("{server}, // and more"),
            format!("```json\n{server}\n```\n"),
        ] {
            let settings = json!({"a": {"command": "run", "env": {"E": "${F}", "P": "keyring", "T": "keyring"}}});
            assert_eq!(read(&text), (settings, vec!["v".into(), "1".into()]), "{text}");
        }
    }

    #[test]
    fn a_secret_among_the_arguments_or_in_the_url_is_kept_apart_too() {
        let args = [
            "postgres://postgres:postgres@db/postgres",
            "--password",
            "abc=",
            "--token=defg",
            "${SECRET_1}",
        ];
        let server = json!({"command": "run", "args": args, "env": {"SECRET_1": "keyring"}});
        let (settings, values) = read(&json!({"a": server}).to_string());
        let left = [
            "postgres://postgres:${SECRET_2}@db/postgres",
            "--password",
            "${SECRET_3}",
            "--token=${SECRET_4}",
            "${SECRET_1}",
        ];
        assert_eq!(settings["a"]["args"], json!(left));
        assert_eq!(values, ["postgres", "abc=", "defg"]);

        let (settings, values) = read(
            r#""a": {"url": "https://h.test/s/9f8e7d6c5b4a39281706/mcp?team=1&myApiKey=abcd"}"#,
        );
        assert_eq!(
            settings["a"]["url"],
            "https://h.test/s/${SECRET_1}/mcp?team=1&myApiKey=${SECRET_2}"
        );
        assert_eq!(values, ["9f8e7d6c5b4a39281706", "abcd"]);
    }

    #[test]
    fn what_cannot_be_followed_is_named_and_no_value_is_quoted() {
        for (text, cause) in [
            (r#"{"a": {"env": {"T": "hidden" "#, "line 1"),
            (r#"{"command": "hidden"}"#, "names no server"),
            (r#""a": {"type": "sse", "url": "https://h.test/hidden"}"#, "old SSE"),
            (r#""a": {"command": "run", "cwd": "/hidden"}"#, "cwd"),
            (r#""a": {"command": "run", "env": {"T": "hidden@${HOST}"}}"#, "part text"),
            (r#""a": {"command": "run", "env": {"T": "${input:hidden}"}}"#, "${input:"),
            (r#""a": {"command": "run", "args": ["${workspaceFolder}/hidden"]}"#, "whole path"),
            (r#""a": {"url": "https://me:hidden@h.test"}"#, "login"),
            (r#""a": {"env": {"T": "hidden"}}"#, "command or a url"),
        ] {
            let error = read_pasted(text).err().unwrap();
            assert!(error.contains(cause) && !error.contains("hidden"), "{text}: {error}");
        }
    }
}
