use pidesk_model::SignIn;
use pidesk_record::provider::Provider;
use pidesk_scripted::{ScriptedModel, Turn};
use secrecy::ExposeSecret;
use url::Url;

use crate::settings;

/// A sign-in, and the address that it asks the browser to come back to.
async fn begin(server: &ScriptedModel) -> (SignIn, Url) {
    let sign_in = SignIn::begin(&settings(Provider::Openrouter, "", server)).await.unwrap();
    let page = Url::parse(sign_in.page()).unwrap();
    let callback = page.query_pairs().find(|(name, _)| name == "callback_url").unwrap().1;
    let callback = Url::parse(&callback).unwrap();
    (sign_in, callback)
}

async fn visit(address: impl reqwest::IntoUrl) -> u16 {
    let browser = reqwest::Client::builder().no_proxy().build().unwrap();
    browser.get(address).send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn the_browser_brings_a_code_that_only_this_sign_in_can_exchange() {
    let server = ScriptedModel::steps([Turn::text("ok")]);
    let (sign_in, callback) = begin(&server).await;
    assert_eq!(callback.host_str(), Some("127.0.0.1"));

    assert_eq!(visit(callback.join("/elsewhere?code=wrong").unwrap()).await, 404);
    assert_eq!(visit(sign_in.page()).await, 200);

    assert_eq!(sign_in.finish().await.unwrap().expose_secret(), ScriptedModel::SIGNED_IN_KEY);
}

#[tokio::test]
async fn a_wrong_code_and_a_refusal_are_named() {
    let server = ScriptedModel::steps([Turn::text("ok")]);
    for (query, cause) in
        [("?code=stale", "HTTP 403: Invalid code"), ("?error=access_denied", "declined")]
    {
        let (sign_in, callback) = begin(&server).await;
        visit(format!("{callback}{query}")).await;
        let error = sign_in.finish().await.unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
}
