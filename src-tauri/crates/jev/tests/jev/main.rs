#![allow(clippy::unwrap_used)]

mod failures;
mod limits;
mod recorded;
mod routes;

use pidesk_jev::{JevClient, Outcome, Policy};
use pidesk_record::jev::{Question, Questions};
use pidesk_scripted::ScriptedJev;
use pidesk_settings::{JevRoute, JevSettings};

const KEY: &str = "jev-planted-key";

fn settings(route: JevRoute, base_url: String) -> JevSettings {
    let cloudflare_account_id = "acc1".into();
    JevSettings { route: Some(route), base_url, cloudflare_account_id, ..JevSettings::default() }
}

fn client(route: JevRoute, server: &ScriptedJev) -> JevClient {
    JevClient::new(&settings(route, server.base_url()), Some(KEY.into())).unwrap()
}

fn questions() -> Questions {
    [
        ("sends", Question::noul_with("Does it send data?", "It leaves", "It stays")),
        ("kind", Question::choice("What is it?", &[("write", "Changes"), ("read", "Looks")])),
        ("reach", Question::score("How far?", &["File", "Folder", "Everything"])),
    ]
    .into()
}

async fn ask(client: &JevClient, policy: Policy) -> Outcome {
    client.decide("pidesk-gate", &"ls -la".into(), &questions(), policy).await
}
