use pidesk_model::{Candidate, ErrorKind, find_local_servers, list_models};
use pidesk_protocol::model::{ModelInfo, Provider};
use pidesk_scripted::{ClosedPort, JevTurn, ScriptedJev, ScriptedModel, Turn};

use crate::{client, client_for, settings};

#[tokio::test]
async fn only_servers_that_list_models_are_found() {
    let model = ScriptedModel::steps([Turn::text("ok")]);
    let something_else = ScriptedJev::start(|_| JevTurn::ok());
    let urls = [something_else.base_url(), model.base_url()];
    let candidates = [("other", &urls[0]), ("Ollama", &urls[1])]
        .map(|(name, base_url)| Candidate { name, provider: Provider::Ollama, base_url });
    let found = find_local_servers(&candidates).await;
    let [server] = &found[..] else { panic!("{found:?}") };
    assert_eq!((&*server.name, &server.base_url), ("Ollama", &urls[1]));
    assert_eq!(
        server.models,
        [ModelInfo { id: ScriptedModel::LISTED.into(), context_window: None }]
    );
}

#[tokio::test]
async fn a_base_url_without_v1_still_works() {
    let server = ScriptedModel::steps([Turn::text("ok")]);
    let mut settings = settings(Provider::Ollama, "", &server);
    settings.base_url = settings.base_url.replace("/v1", "");
    assert_eq!(list_models(&settings, None).await.unwrap().len(), 1);
}

#[tokio::test]
async fn the_connection_test_is_small_and_gives_the_real_cause() {
    let server =
        ScriptedModel::in_order([Turn::text("OK").model("m-2"), Turn::error(503, "loading")]);
    let client = client(Provider::Anthropic, "m", &server);
    assert_eq!(client.test_connection().await.unwrap(), "m-2");
    let request = &server.requests()[0];
    assert!(request.json()["max_tokens"] == 16 && request.json().get("thinking").is_none());

    assert!(client.test_connection().await.unwrap_err().message.contains("HTTP 503: loading"));
    assert_eq!(server.request_count(), 2);

    let port = ClosedPort::reserve();
    let mut settings = settings(Provider::Ollama, "m", &server);
    settings.base_url = port.base_url();
    assert_eq!(
        client_for(&settings).test_connection().await.unwrap_err().kind,
        ErrorKind::Unreachable
    );
}
