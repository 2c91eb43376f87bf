//! The report as one HTML file that loads and runs nothing.

use std::io::{self, Write};

use pidesk_protocol::{citations::Citation, hidden::escaped as visible, sizes::format_size};
use pidesk_record::{
    answer::AnswerFiles,
    gate::{Probabilities, RiskClass, Thresholds, percent},
    model::Image,
};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::page::{Block, Heading, Page, Voice};

/// A second line of defence: nothing below writes a script or an address.
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";
/// Not SVG, which is a document of its own.
const IMAGE_TYPES: [&str; 5] = ["image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp"];

const MAX_NAMED_FILES: usize = 20;

pub(super) struct Html<'a> {
    out: &'a mut dyn Write,
    /// Until the first question is written.
    title: String,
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
        Ok(Self { out, title, in_step: false })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.end_step()?;
        writeln!(self.out, "</details>\n</main>\n</body>\n</html>")
    }

    /// The prompts of one turn.
    pub fn question(&mut self, prompts: &[String], time: &str) -> io::Result<()> {
        let day = escaped(time.get(..10).unwrap_or(time));
        writeln!(self.out, "<section class=\"finding\">\n<p class=\"label\">Question · {day}</p>")?;
        // A session is named after its first question, which then stands just above.
        let title = std::mem::take(&mut self.title);
        let mut questions = prompts.iter().map(|text| escaped(text)).filter(|text| *text != title);
        questions.try_for_each(|text| writeln!(self.out, "<p class=\"question\">{text}</p>"))
    }

    /// Returns the paths of the images that the text has in it.
    pub fn answer(
        &mut self,
        markdown: &str,
        picture: &mut dyn FnMut(&str) -> Option<Image>,
    ) -> io::Result<Vec<String>> {
        let mut shown = Vec::new();
        let html = prose(&visible(markdown), &mut |path| {
            picture(path).inspect(|_| shown.push(path.to_owned()))
        });
        writeln!(self.out, "<div class=\"prose\">{html}</div>").map(|()| shown)
    }

    pub fn figure(&mut self, image: &Image, caption: &str) -> io::Result<()> {
        writeln!(
            self.out,
            "<figure>{}<figcaption>{}</figcaption></figure>",
            picture(image),
            escaped(caption)
        )
    }

    pub fn end_answer(&mut self, files: &AnswerFiles, unfinished: Option<&str>) -> io::Result<()> {
        if let Some(cause) = unfinished {
            writeln!(
                self.out,
                "<p class=\"over\">This answer is unfinished: {}</p>",
                escaped(cause)
            )?;
        }
        let mut names: Vec<_> = files
            .made()
            .take(MAX_NAMED_FILES)
            .map(|file| format!("{} ({})", file.path, format_size(file.bytes)))
            .collect();
        let more = files.omitted + (files.made().count() - names.len()) as u64;
        names.extend((more > 0).then(|| format!("and {more} more")));
        if !names.is_empty() {
            writeln!(
                self.out,
                "<p class=\"remark\">Files made: {}</p>",
                escaped(&names.join(", "))
            )?;
        }
        writeln!(self.out, "</section>")
    }

    /// With no answer above it, it is all that there is to read, and starts open.
    pub fn fold_what_follows(&mut self, is_closed: bool) -> io::Result<()> {
        let open = if is_closed { "" } else { " open" };
        writeln!(
            self.out,
            "<details{open}><summary>Evidence: every step, and the gate's verdicts</summary>"
        )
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
            Block::Prose(text) => {
                format!("<div class=\"prose\">{}</div>", prose(&visible(text), &mut |_| None))
            }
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

/// HTML in the text is shown as text, and a link or an image as its label and address. An image
/// that `find` has by its path in the sandbox is shown, and a citation is only its label.
fn prose(markdown: &str, find: &mut dyn FnMut(&str) -> Option<Image>) -> String {
    let mut endings = Vec::new();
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
            Event::Start(Tag::Image { dest_url, .. })
                if let Some(image) =
                    Citation::of_link(&dest_url).and_then(|file| find(&file.path)) =>
            {
                endings.push(Event::InlineHtml("</span></span>".into()));
                Event::InlineHtml(
                    format!("<span class=\"figure\">{}<span>", picture(&image)).into(),
                )
            }
            Event::Start(Tag::Link { dest_url, .. })
                if Citation::of_link(&dest_url).is_some_and(|it| it.part.is_some()) =>
            {
                endings.push(Event::InlineHtml("</cite>".into()));
                Event::InlineHtml("<cite>".into())
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                endings.push(Event::Text(format!(" ({})", visible(&dest_url)).into()));
                return None;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => endings.pop()?,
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
