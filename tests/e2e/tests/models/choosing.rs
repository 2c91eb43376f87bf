//! The list of models, the picker and signing in.

use std::fs;

use pidesk_e2e::{
    Home, assert_contains, text_of,
    window::{Desktop, ENTER, Window},
};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::{Value, json};

/// Lists `models`, and answers with its name and the model that was asked for.
fn server(name: &'static str, models: &[&str]) -> ScriptedModel {
    let server =
        ScriptedModel::start(move |request| Turn::text(format!("{name} ran {}.", request.model())));
    let listed = models.iter().map(|id| json!({"id": id, "context_length": 64_000}));
    server.set_page("/v1/models", json!({"data": Value::from_iter(listed)}));
    server
}

fn home_with(own: &ScriptedModel, found: &ScriptedModel) -> Home {
    let home = Home::new().with_env([("PIDESK_LOCAL_SERVERS", found.base_url())]);
    let address = own.base_url();
    home.set_settings(&format!(
        "[model]\nprovider = 'openai-compatible'\nmodel = 'alpha'\nbase_url = '{address}'"
    ));
    home
}

#[test]
fn the_list_has_what_can_be_used_now_and_what_can_be_downloaded() {
    let (own, found) = (server("Own", &["alpha", "beta"]), server("Found", &["gamma"]));
    let home =
        home_with(&own, &found).with_env([("ANTHROPIC_API_KEY", "k"), ("PI_API_KEY", "own")]);

    let listed = home.cli(&["models", "--json"]).succeeded().json();

    let rows = listed.as_array().expect("a list");
    let mut providers: Vec<_> =
        rows.iter().map(|it| (text_of(it, "provider"), it["ready"] == true)).collect();
    providers.dedup();
    assert_eq!(providers, [("openai-compatible", true), ("anthropic", true), ("local", false)]);
    let chosen: Vec<_> =
        rows.iter().filter(|it| it["chosen"] == true).map(|it| text_of(it, "id")).collect();
    assert_eq!(chosen, ["alpha"]);
    let printed = home.cli(&["models"]).succeeded().stdout;
    for part in
        ["* alpha  64k window", "gamma", "claude-sonnet-5-6", "recommended for this computer"]
    {
        assert_contains(&printed, part);
    }
}

#[test]
fn a_picked_model_is_that_sessions_alone_and_gets_no_other_servers_key() {
    let (own, found) = (server("Own", &["alpha", "beta"]), server("Found", &["gamma"]));
    let home =
        home_with(&own, &found).with_env([("ANTHROPIC_API_KEY", "k"), ("PI_API_KEY", "own")]);
    let window = Window::open(&home);
    let picked = window.session();

    window.click("#chip-model");
    window.wait_for_text(".models", "claude-sonnet-5-6");
    window.wait_for_text(".models .badge", "in use");
    window.inspect("model-picker");
    window.fill("Search the models", &format!("BET{ENTER}"));
    window.wait_for_text("#chip-model", "beta");
    window.ask("One");
    window.wait_for_text(".answer", "Own ran beta.");
    window.wait_for_text("#chip-spend", "at least $0.00");

    window.click("#chip-model");
    window.press("gamma");
    window.wait_for_text("#chip-model", "gamma");
    window.ask("Two");
    window.wait_for_text(".answer", "Found ran gamma.");
    let keys = [&own, &found].map(|it| it.requests()[0].header("authorization").map(String::from));
    assert_eq!(keys, [Some("Bearer own".into()), None]);
    window.press("New session");
    window.wait_for_text("#chip-model", "alpha");
    window.quit();

    let ask = |home: &Home| home.cli(&["ask", "--session", &picked, "Three"]).succeeded().stdout;
    assert_eq!(ask(&home), "Found ran gamma.\n");
    assert_eq!(home.cli(&["ask", "Four"]).succeeded().stdout, "Own ran alpha.\n");
    let home = home.with_env([("PI_PROVIDER", "openai-compatible")]);
    assert_eq!(ask(&home), "Own ran alpha.\n");
    let home = home.with_env([("PI_PROVIDER", ""), ("PI_MODEL", "delta")]);
    assert_eq!(ask(&home), "Own ran delta.\n");

    let window = Window::open(&home);
    window.click("#chip-model");
    window.press("beta");
    window.wait_for_text(".toast", "PI_MODEL is set in the environment");
}

#[test]
fn the_first_run_offers_a_server_that_is_already_running() {
    let found = server("Found", &["gamma"]);
    let home = Home::new().with_env([("PIDESK_LOCAL_SERVERS", found.base_url())]);
    let window = Window::open(&home);
    window.press("Use gamma");
    window.wait_for_count(".setup .way", 0);
    window.press("Done");
    window.ask("Hello");
    window.wait_for_text(".answer", "Found ran gamma.");
}

fn openrouter() -> (ScriptedModel, Home) {
    let model = ScriptedModel::start(|request| match request.header("authorization") {
        Some(key) if key.ends_with(ScriptedModel::SIGNED_IN_KEY) => Turn::text("Signed in."),
        _ => Turn::error(401, "No such key"),
    });
    let home = Home::new().with_browser();
    let address = model.base_url();
    home.set_settings(&format!(
        "[model] # Mine\nprovider = 'openrouter'\nbase_url = '{address}'\n"
    ));
    (model, home)
}

#[test]
fn signing_in_from_the_window_gives_chat_and_jev() {
    let (_model, home) = openrouter();
    let window = Window::open_on(Desktop::start().with_keyring(), &home);

    window.press("Sign in with OpenRouter");

    window.wait_for_text(".setup", "on OpenRouter");
    assert_eq!(window.texts(".setup .badge"), ["ready"; 5]);
    window.press("Done");
    window.wait_for_text("#chip-gate", "Jev");
    window.ask("Hello");
    window.wait_for_text(".answer", "Signed in.");
    home.assert_in_no_file(ScriptedModel::SIGNED_IN_KEY);
}

#[test]
fn login_keeps_the_key_for_later_commands_and_the_comments_of_the_settings() {
    let ((_model, home), desktop) = (openrouter(), Desktop::start().with_keyring());
    home.cli(&["login"]).failed_with("no OS keyring");
    let run = |arguments| desktop.run(&mut home.cli_command(arguments));

    run(&["login"]).succeeded();

    assert_eq!(run(&["ask", "Hello"]).succeeded().stdout, "Signed in.\n");
    let saved = fs::read_to_string(home.data().join("settings.toml")).expect("the settings");
    assert_contains(&saved, "[model] # Mine");
    assert_contains(&saved, "route = \"openrouter\"");
    home.assert_in_no_file(ScriptedModel::SIGNED_IN_KEY);
}
