//! One message, as a mail program saves it.

use htmd::{
    Element, HtmlToMarkdown,
    element_handler::{HandlerResult, Handlers},
    node::Node,
};
use mail_parser::{Address, Message, MessageParser, MessagePart, MimeHeaders};
use pidesk_protocol::sizes::format_size;

use crate::{
    error::{Error, Result},
    text::{Text, table_row, table_rule, unescaped},
};

/// How deeply forwarded messages are opened.
const MAX_DEPTH: usize = 5;
const MAX_SPAN: usize = 50;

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
    let rich: Vec<_> = message.html_bodies().map(body).collect();
    let bodies = match rich.iter().any(|text| text.contains("|---|")) {
        true => rich,
        false => message.text_bodies().map(body).collect(),
    };
    let bodies = bodies.iter().map(|text| format!("\n{}\n", text.trim_end()));
    headers.chain(bodies).chain(forwarded).collect()
}

fn body(part: &MessagePart) -> String {
    let text = part.text_contents().unwrap_or_default();
    let unmarked = |handlers: &dyn Handlers, element: &Element| {
        Some(handlers.walk_children(element.node, element.context))
    };
    let converter = HtmlToMarkdown::builder()
        .skip_tags(vec!["head", "script", "style"])
        .add_handler(vec!["b", "strong", "i", "em"], unmarked)
        .add_handler(vec!["table"], table)
        .build();
    let converted = part.is_text_html().then(|| converter.convert(text).ok()).flatten();
    converted.map_or_else(|| text.replace("\r\n", "\n"), |markdown| unescaped(markdown.chars()))
}

/// Mail is also laid out with tables. One of data has several rows and columns, and none inside.
fn table(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let is = |node: &Node, names: &[&str]| node.tag_name().is_some_and(|it| names.contains(&it));
    let is_layout =
        element.node.children().iter().any(|it| it.find(|it| is(it, &["table"])).is_some());
    if is_layout {
        return handlers.fallback(element);
    }
    let (mut rows, mut caption) = (Vec::new(), String::new());
    let text = |node: &Node| {
        let text = handlers.walk_children_content(node, element.context);
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    for section in element.node.children().iter() {
        caption.extend(is(&section, &["caption"]).then(|| text(&section) + "\n"));
        for row in section.children().iter().filter(|it| is(it, &["tr"])) {
            let mut cells = Vec::new();
            for cell in row.children().iter().filter(|it| is(it, &["td", "th"])) {
                let span = cell.attr("colspan").and_then(|it| it.parse().ok()).unwrap_or(1_usize);
                cells.push(text(&cell));
                cells.resize(cells.len() + span.clamp(1, MAX_SPAN) - 1, String::new());
            }
            rows.push(cells);
        }
    }
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    if rows.len() < 2 || width < 2 {
        return handlers.fallback(element);
    }
    rows[0].resize(width, String::new());
    let mut lines: Vec<_> = rows.into_iter().map(table_row).collect();
    lines.insert(1, table_rule(width));
    Some(format!("\n\n{caption}{}\n", lines.concat()).into())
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
