//! One message, as a mail program saves it.

use mail_parser::{Address, Message, MessageParser, MessagePart, MimeHeaders};
use pidesk_protocol::sizes::format_size;

use crate::{
    error::{Error, Result},
    text::Text,
};

/// How deeply forwarded messages are opened.
const MAX_DEPTH: usize = 5;

pub(crate) fn text(bytes: &[u8]) -> Result<Text> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let message =
        MessageParser::new().parse(bytes).ok_or_else(|| Error::new("it is not a mail message"))?;
    Ok(Text::whole(tell(&message, MAX_DEPTH), Vec::new()))
}

fn tell(message: &Message, depth: usize) -> String {
    let attached: Vec<_> = message.attachments().map(describe).collect();
    let headers = [
        ("From", message.from().map(people)),
        ("To", message.to().map(people)),
        ("Cc", message.cc().map(people)),
        ("Date", message.date().map(|date| date.to_rfc3339())),
        ("Subject", message.subject().map(str::to_owned)),
        ("Attachments", (!attached.is_empty()).then(|| attached.join(", "))),
    ];
    let headers =
        headers.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}\n", value?)));
    let forwarded = message.attachments().filter_map(MessagePart::message).filter(|_| depth > 0);
    let forwarded =
        forwarded.map(|inner| format!("\n--- attached message ---\n{}", tell(inner, depth - 1)));
    // A sender's plain version has its tables flattened.
    let has_table = |part: &MessagePart| {
        part.is_text_html() && part.text_contents().is_some_and(|it| it.contains("<th"))
    };
    let bodies: Vec<_> = if message.html_bodies().any(has_table) {
        message.html_bodies().collect()
    } else {
        message.text_bodies().collect()
    };
    headers
        .chain(bodies.into_iter().map(|part| format!("\n{}\n", body(part).trim_end())))
        .chain(forwarded)
        .collect()
}

fn body(part: &MessagePart) -> String {
    let text = part.text_contents().unwrap_or_default();
    let converter =
        htmd::HtmlToMarkdown::builder().skip_tags(vec!["head", "script", "style"]).build();
    let converted = part.is_text_html().then(|| converter.convert(text).ok()).flatten();
    converted.unwrap_or_else(|| text.replace("\r\n", "\n"))
}

fn people(address: &Address) -> String {
    let person = |it: &mail_parser::Addr| match (it.name(), it.address()) {
        (Some(name), Some(address)) => format!("{name} <{address}>"),
        (name, address) => name.or(address).unwrap_or_default().to_owned(),
    };
    address.iter().map(person).collect::<Vec<_>>().join(", ")
}

fn describe(part: &MessagePart) -> String {
    format!("{} ({})", part.attachment_name().unwrap_or("unnamed"), format_size(part.len() as u64))
}
