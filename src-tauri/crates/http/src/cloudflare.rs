//! What chat and Jev requests through Cloudflare's AI Gateway have in common.

use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::json;

use crate::{BadSetting, header_value};

/// Workers AI's code for a spent daily allowance. It comes with a 429, but waiting does not help.
pub const ALLOWANCE_SPENT: &str = "3036";

/// Checks an account id, which becomes part of a URL.
pub fn account_id(id: &str) -> Result<&str, BadSetting> {
    let id = id.trim();
    if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') {
        return Err(BadSetting(
            "Cloudflare needs an account id of letters and digits; \
             enter it in Settings or set CLOUDFLARE_ACCOUNT_ID"
                .into(),
        ));
    }
    Ok(id)
}

/// Routes a request through a gateway, logged without its content and never answered from its cache.
pub fn gateway_headers(gateway_id: &str) -> Result<HeaderMap, BadSetting> {
    // The gateway named `default` creates itself.
    let gateway_id = Some(gateway_id.trim()).filter(|id| !id.is_empty()).unwrap_or("default");
    let mut headers = HeaderMap::new();
    headers.insert("cf-aig-gateway-id", header_value("gateway id", gateway_id)?);
    headers.insert("cf-aig-collect-log", HeaderValue::from_static("true"));
    headers.insert("cf-aig-collect-log-payload", HeaderValue::from_static("false"));
    headers.insert("cf-aig-skip-cache", HeaderValue::from_static("true"));
    Ok(headers)
}

/// Tags a request so that it can be found in the gateway's log.
pub fn tag(
    headers: &mut HeaderMap,
    consumer: &str,
    session: Option<&str>,
) -> Result<(), BadSetting> {
    let mut tags = json!({"app": "pidesk", "consumer": consumer});
    if let Some(session) = session {
        tags["session"] = session.into();
    }
    headers.insert("cf-aig-metadata", header_value("log tag", &tags.to_string())?);
    Ok(())
}
