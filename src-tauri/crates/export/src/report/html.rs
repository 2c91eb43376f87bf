//! The report as one HTML file that loads and runs nothing.

use std::io::{self, Write};

use pidesk_protocol::hidden::escaped as visible;
use pidesk_record::{
    gate::{Probabilities, RiskClass, Thresholds, percent},
    model::Image,
};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::page::{Block, Heading, Page, Voice};

/// A second line of defence: nothing below writes a script or an address.
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
/// Not SVG, which is a document of its own.
const IMAGE_TYPES: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp"];

pub(super) struct Html<'a> {
    out: &'a mut dyn Write,
    in_step: bool,
}

impl<'a> Html<'a> {
    pub fn start(title: &str, out: &'a mut dyn Write) -> io::Result<Self> {
        let (title, style) = (escaped(title), include_str!("report.css"));
        write!(
            out,
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>\n{style}</style>\n</head>\n<body>\n<main>\n<h1>{title}</h1>\n"
        )?;
        Ok(Self { out, in_step: false })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.end_step()?;
        writeln!(self.out, "</main>\n</body>\n</html>")
    }

    fn end_step(&mut self) -> io::Result<()> {
        if std::mem::take(&mut self.in_step) { writeln!(self.out, "</article>") } else { Ok(()) }
    }
}

impl Page for Html<'_> {
    fn put(&mut self, block: Block) -> io::Result<()> {
        let html = match block {
            Block::Section(title) => {
                self.end_step()?;
                format!("<h2>{}</h2>", escaped(title))
            }
            Block::Heading(step) => {
                self.end_step()?;
                self.in_step = true;
                step_opening(&step)
            }
            Block::Fact(label, text) => fact(label, &escaped(text)),
            Block::Remark(text) => format!("<p class=\"remark\">{}</p>", escaped(text)),
            Block::Said(text) => format!("<p class=\"said\">{}</p>", escaped(text)),
            Block::Prose(text) => format!("<div class=\"prose\">{}</div>", prose(&visible(text))),
            Block::Code(text) => format!("<pre><code>{}</code></pre>", escaped(text.trim_end())),
            Block::Diff(text) => format!("<pre class=\"diff\">{}</pre>", diff(text)),
            Block::Picture(image) => picture(image),
            Block::Readings(read, limits) => fact("Jev", &readings(read, limits)),
        };
        writeln!(self.out, "{html}")
    }
}

fn step_opening(step: &Heading) -> String {
    let voice = match step.voice {
        Voice::Person => "person",
        Voice::Model => "model",
        Voice::Tool => "tool",
        Voice::Alert => "alert",
        Voice::Event => "event",
    };
    let (class, note) = if step.is_rewound { (" rewound", "rewound · ") } else { ("", "") };
    let (title, seq, time) = (escaped(step.title), step.seq, escaped(step.time));
    format!(
        "<article class=\"{voice}{class}\"><header><h3>{title}</h3><span>{note}#{seq} · {time}</span></header>"
    )
}

fn fact(label: &str, html: &str) -> String {
    format!("<dl><dt>{}</dt><dd>{html}</dd></dl>", escaped(label))
}

fn readings(read: &Probabilities, limits: &Thresholds) -> String {
    let reading = |class: RiskClass| {
        let style = if read.of(class) >= limits.of(class) { "reading over" } else { "reading" };
        let (read, limit) = (percent(read.of(class)).min(100), percent(limits.of(class)));
        format!(
            "<span class=\"{style}\"><span class=\"bar\"><span style=\"width:{read}%\"></span></span>\
             {class} {read}% (blocks at {limit}%)</span>"
        )
    };
    RiskClass::ALL.map(reading).concat()
}

fn diff(text: &str) -> String {
    let mut in_hunk = false;
    let line = |line: &str| {
        in_hunk = line.starts_with("@@") || (in_hunk && !line.starts_with("diff "));
        let tag = match line.chars().next() {
            _ if !in_hunk => "b",
            Some('@') => "i",
            Some('+') => "ins",
            Some('-') => "del",
            _ => "span",
        };
        format!("<{tag}>{}\n</{tag}>", escaped(line))
    };
    text.lines().map(line).collect()
}

fn picture(Image { mime, data }: &Image) -> String {
    let is_base64 = data.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    if is_base64 && IMAGE_TYPES.contains(&mime.as_str()) {
        format!("<img alt=\"An image from the session\" src=\"data:{mime};base64,{data}\">")
    } else {
        "<p class=\"remark\">An image that cannot be shown.</p>".to_owned()
    }
}

/// HTML in the text is shown as text, and a link or an image as its label and address.
fn prose(markdown: &str) -> String {
    let mut addresses = Vec::new();
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH;
    let events = Parser::new_ext(markdown, options).filter_map(|event| {
        Some(match event {
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            // A character reference can spell a hidden character too.
            Event::Text(text) => Event::Text(visible(&text).into_owned().into()),
            Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
            }
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                addresses.push(dest_url);
                return None;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => {
                Event::Text(format!(" ({})", visible(&addresses.pop()?)).into())
            }
            Event::Start(Tag::Heading { .. }) => Event::Start(Tag::Heading {
                level: HeadingLevel::H4,
                id: None,
                classes: Vec::new(),
                attrs: Vec::new(),
            }),
            Event::End(TagEnd::Heading(_)) => Event::End(TagEnd::Heading(HeadingLevel::H4)),
            other => other,
        })
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

/// For the content of an element. No text that comes from outside is put in an attribute.
fn escaped(text: &str) -> String {
    visible(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
