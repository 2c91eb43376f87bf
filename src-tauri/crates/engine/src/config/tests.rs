use std::fs;

use super::*;

fn settings(file: &str, variables: &[(&str, &str)]) -> Result<Settings> {
    let home = tempfile::tempdir().unwrap();
    fs::write(home.path().join("settings.toml"), file).unwrap();
    let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
    Config::new(home.path().into(), Client::Cli, variables).settings()
}

const SAVED: &str =
    "[model]\nprovider = 'openai-compatible'\nmodel = 'mine'\nbase_url = 'http://127.0.0.1:1/v1'";

#[test]
fn another_provider_inherits_neither_address_nor_model() {
    let model = settings(SAVED, &[("PI_PROVIDER", "moonshot")]).unwrap().model;
    assert_eq!((model.model_id(), model.base_url.as_str()), ("kimi-k2.7-code", ""));
}

#[test]
fn the_environment_wins_unless_it_is_empty() {
    let model = settings(SAVED, &[("PI_MODEL", " theirs "), ("PI_BASE_URL", "")]).unwrap().model;
    assert_eq!((model.model_id(), model.base_url.as_str()), ("theirs", "http://127.0.0.1:1/v1"));
}

#[test]
fn a_gguf_file_chooses_the_built_in_runner_unless_a_server_is_named() {
    let provider = |file| settings(file, &[("PI_MODEL", "a.gguf")]).unwrap().model.provider;
    assert_eq!(["", SAVED].map(provider), [Provider::Local, Provider::OpenaiCompatible].map(Some));
}

#[test]
fn a_cloudflare_token_alone_does_not_turn_jev_on() {
    let both =
        settings("", &[("CLOUDFLARE_ACCOUNT_ID", "a"), ("CLOUDFLARE_API_TOKEN", "t")]).unwrap();
    assert_eq!((both.model.provider, both.jev.route), (Some(Provider::Cloudflare), None));
}

#[test]
fn no_other_provider_is_saved_beneath_an_address_from_the_environment() {
    let home = tempfile::tempdir().unwrap();
    let address = [("PI_BASE_URL".into(), "http://127.0.0.1:1/v1".into())];
    let config = Config::new(home.path().into(), Client::Cli, address);
    let is_allowed = |provider| {
        config.check_not_redirected(&ModelChoice { provider, ..Default::default() }).is_ok()
    };
    assert_eq!(
        [Provider::Anthropic, Provider::OpenaiCompatible, Provider::Local].map(is_allowed),
        [false, true, true]
    );
}

#[test]
fn jev_uses_the_models_cloudflare_account() {
    let file = "[model]\nprovider = 'cloudflare'\ncloudflare_account_id = 'a'\n[jev]\nroute = 'cloudflare'";
    assert_eq!(settings(file, &[]).unwrap().jev.cloudflare_account_id, "a");
    assert_eq!(
        settings(file, &[("PI_PROVIDER", "gemini")]).unwrap().jev.cloudflare_account_id,
        "a"
    );
}

#[test]
fn a_header_value_in_the_file_is_refused_and_not_repeated() {
    for headers in ["['x-team: s3cret']", "{ x-team = 's3cret' }", "'x-team: s3cret'"] {
        let problem = settings(&format!("[model]\nheaders = {headers}"), &[]).unwrap_err();
        assert!(!problem.to_string().contains("s3cret"), "{problem}");
    }
}

#[test]
fn a_file_from_notepad_reads_like_a_clean_one() {
    let notepad = format!("\u{feff}{}", SAVED.replace('\n', "\r\n"));
    assert_eq!(settings(&notepad, &[]).unwrap(), settings(SAVED, &[]).unwrap());
}

#[test]
fn bad_settings_name_their_cause() {
    let problem = |file, variables| settings(file, variables).unwrap_err().to_string();
    assert!(
        problem("[gate.thresholds]\ndestructive = 80", &[])
            .contains("gate.thresholds.destructive is 80")
    );
    assert!(problem("[limits]\nprompt_chars = 'many'", &[]).contains("line 2"));
    for price in ["input = nan", "output = -1", "cache_read = inf", "cache_write = -0.5"] {
        let name = price.split(' ').next().unwrap();
        let said = settings(&format!("[model.prices]\n{price}"), &[]).unwrap_err().to_string();
        assert!(said.contains(&format!("model.prices.{name} is")), "{said}");
    }
    let said = problem("[model]\napi_key = 's3cret'", &[]);
    assert!(said.contains("PI_API_KEY") && !said.contains("s3cret"), "{said}");
    assert!(problem("", &[("PI_PROVIDER", "nobody")]).contains("PI_PROVIDER: unknown provider"));
}
