//! What a tool gave back. None of it is trusted, and nothing that it links to is fetched.

use base64::{Engine, engine::general_purpose::STANDARD};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

use crate::secrets::Secrets;

#[derive(Debug, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    pub attachments: Vec<Attachment>,
    /// The tool says that it failed.
    pub is_error: bool,
}

#[derive(Debug, PartialEq)]
pub struct Attachment {
    /// As the server gave it.
    pub mime: String,
    pub bytes: Vec<u8>,
}

impl Reply {
    pub(crate) fn read(result: CallToolResult, secrets: &Secrets) -> Self {
        let (mut texts, mut attachments) = (Vec::new(), Vec::new());
        let (written, mut repeats_attachment) =
            (result.structured_content.as_ref().map(Value::to_string), false);
        let mut attach =
            |mime: String, data: &str| match STANDARD.decode(data.replace(['\r', '\n'], "")) {
                Ok(bytes) => {
                    repeats_attachment |=
                        !data.is_empty() && written.as_ref().is_some_and(|it| it.contains(data));
                    attachments.push(Attachment { mime: secrets.hide(mime), bytes });
                    None
                }
                Err(_) => Some("[An attachment was left out: it is not base64.]".to_owned()),
            };
        for block in result.content {
            texts.extend(match block {
                ContentBlock::Text(block) => Some(block.text),
                ContentBlock::Image(block) => attach(block.mime_type, &block.data),
                ContentBlock::Audio(block) => attach(block.mime_type, &block.data),
                ContentBlock::Resource(block) => match block.resource {
                    ResourceContents::TextResourceContents { text, .. } => Some(text),
                    ResourceContents::BlobResourceContents { mime_type, blob, .. } => {
                        attach(mime_type.unwrap_or_default(), &blob)
                    }
                    _ => Some(UNKNOWN_KIND.to_owned()),
                },
                ContentBlock::ResourceLink(link) => {
                    Some(format!("[A link, which was not opened: {} at {}]", link.name, link.uri))
                }
                _ => Some(UNKNOWN_KIND.to_owned()),
            });
        }
        let is_new = !repeats_attachment
            && result.structured_content.is_some_and(|data| !is_told(&data, &texts));
        texts.extend(written.filter(|_| is_new));
        Self {
            text: secrets.hide(texts.join("\n")),
            attachments,
            is_error: result.is_error == Some(true),
        }
    }
}

const UNKNOWN_KIND: &str = "[A part of an unknown kind was left out.]";

/// Most servers repeat their data as text: whole, or as the one value in it, a block for each item.
fn is_told(data: &Value, texts: &[String]) -> bool {
    let says = |text: &String, value: &Value| {
        value == text || serde_json::from_str(text).is_ok_and(|it: Value| it == *value)
    };
    let only = data
        .as_object()
        .filter(|fields| fields.len() == 1)
        .and_then(|fields| fields.values().next());
    let items = only
        .and_then(Value::as_array)
        .filter(|items| !items.is_empty() && items.len() == texts.len());
    texts.iter().any(|text| says(text, data) || only.is_some_and(|value| says(text, value)))
        || items.is_some_and(|items| texts.iter().zip(items).all(|(text, item)| says(text, item)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn structured_data_is_told_once() {
        for (texts, data, expected) in [
            (vec![], json!({"a": 1}), r#"{"a":1}"#),
            (vec!["{ \"a\": 1 }"], json!({"a": 1}), "{ \"a\": 1 }"),
            (vec!["hello"], json!({"result": "hello"}), "hello"),
            (vec!["1", "2"], json!({"result": [1, 2]}), "1\n2"),
            (vec!["Two rows."], json!({"rows": [1, 2]}), "Two rows.\n{\"rows\":[1,2]}"),
        ] {
            let content: Vec<_> =
                texts.iter().map(|text| json!({"type": "text", "text": text})).collect();
            let result =
                serde_json::from_value(json!({"content": content, "structuredContent": data}))
                    .unwrap();
            assert_eq!(Reply::read(result, &Secrets::default()).text, expected);
        }
    }

    #[test]
    fn an_image_is_not_told_again_as_base64() {
        let content = json!([{"type": "image", "mimeType": "image/png", "data": "AAEC"}]);
        let result = json!({"content": content, "structuredContent": {"content": content}});
        let reply = Reply::read(serde_json::from_value(result).unwrap(), &Secrets::default());
        assert_eq!((&*reply.text, &*reply.attachments[0].bytes), ("", &[0, 1, 2][..]));
    }
}
