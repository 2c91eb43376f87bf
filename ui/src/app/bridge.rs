//! The only place that speaks to Tauri.

use js_sys::JSON;
use pidesk_protocol::{
    api::{ApiError, Query},
    window::{Notice, Picker},
};
use serde::de::DeserializeOwned;
use serde_json::json;
use wasm_bindgen::prelude::*;

pub type Reply<T> = Result<T, ApiError>;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["__TAURI__", "core"], js_name = invoke)]
    async fn tauri_invoke(command: &str, arguments: JsValue) -> Result<JsValue, JsValue>;
}

pub async fn call<Q: Query>(query: Q) -> Reply<Q::Reply> {
    let fields = serde_json::to_string(&query).map_err(failure)?;
    parse(&send(Q::NAME, fields).await?)
}

/// Waits until there is news.
pub async fn notices() -> Reply<Vec<Notice>> {
    parse(&invoke("notices", "{}".to_owned()).await?)
}

/// The chosen paths: none if the person cancelled.
pub async fn pick(title: &str, picker: Picker) -> Reply<Vec<String>> {
    parse(&invoke("pick", json!({ "title": title, "picker": picker }).to_string()).await?)
}

pub async fn open_link(link: &str) -> Reply<()> {
    parse(&invoke("open_link", json!({ "link": link }).to_string()).await?)
}

pub fn failure(message: impl ToString) -> ApiError {
    ApiError { message: message.to_string(), code: None }
}

async fn send(name: &str, fields: String) -> Reply<String> {
    invoke("call", format!(r#"{{"request":{{"{name}":{fields}}}}}"#)).await
}

async fn invoke(command: &str, arguments: String) -> Reply<String> {
    let arguments = JSON::parse(&arguments).map_err(rejection)?;
    tauri_invoke(command, arguments).await.map(|reply| stringify(&reply)).map_err(rejection)
}

fn parse<T: DeserializeOwned>(json: &str) -> Reply<T> {
    serde_json::from_str(json).map_err(|error| failure(format!("A reply was unreadable: {error}")))
}

fn stringify(value: &JsValue) -> String {
    JSON::stringify(value).ok().and_then(|json| json.as_string()).unwrap_or_default()
}

/// The commands reject with an `ApiError`, and Tauri itself with a string.
fn rejection(error: JsValue) -> ApiError {
    serde_json::from_str(&stringify(&error))
        .unwrap_or_else(|_| failure(error.as_string().unwrap_or_else(|| format!("{error:?}"))))
}
