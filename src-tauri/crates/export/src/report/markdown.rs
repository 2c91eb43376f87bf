//! The report as Markdown that holds no HTML, link or image, whatever it was given.

use std::io::{self, Write};

use pidesk_protocol::hidden::escaped as visible;
use pidesk_record::gate::{RiskClass, percent};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::page::{Block, Page};

/// No dialect can find HTML, a link, an image or a fence in text without these.
const MARKUP: [&str; 6] = ["<", "](", "]:", "![", "```", "~~~"];

pub(super) struct Markdown<'a> {
    out: &'a mut dyn Write,
    in_facts: bool,
}

impl<'a> Markdown<'a> {
    pub fn start(title: &str, out: &'a mut dyn Write) -> io::Result<Self> {
        writeln!(out, "# {}", inline(title))?;
        Ok(Self { out, in_facts: false })
    }
}

impl Page for Markdown<'_> {
    fn put(&mut self, block: Block) -> io::Result<()> {
        let is_fact = matches!(block, Block::Fact(..) | Block::Readings(..));
        let text = match block {
            Block::Section(title) => format!("## {}", inline(title)),
            Block::Heading(step) => {
                let rewound = if step.is_rewound { " · rewound" } else { "" };
                let (title, time) = (inline(step.title), inline(step.time));
                format!("### {title}\n\n*#{} · {time}{rewound}*", step.seq)
            }
            Block::Fact(label, text) => format!("- **{}:** {}", inline(label), inline(text)),
            Block::Remark(text) => format!("*{}*", inline(text)),
            Block::Said(text) | Block::Code(text) => fenced("text", &visible(text)),
            Block::Diff(text) => fenced("diff", &visible(text)),
            Block::Prose(text) => quoted(&visible(text)),
            Block::Picture(_) => "*The HTML report shows this image.*".to_owned(),
            Block::Readings(read, limits) => {
                let readings = RiskClass::ALL.map(|class| {
                    let (read, limit) = (percent(read.of(class)), percent(limits.of(class)));
                    format!("{class} {read}% (blocks at {limit}%)")
                });
                format!("- **Jev:** {}", readings.join(", "))
            }
        };
        let continues_list = std::mem::replace(&mut self.in_facts, is_fact) && is_fact;
        writeln!(self.out, "{}{text}", if continues_list { "" } else { "\n" })
    }
}

/// On one line, with nothing in it that is markup.
fn inline(text: &str) -> String {
    let characters: Vec<_> = visible(text.trim()).chars().collect();
    let is_letter = |at: usize| characters.get(at).is_some_and(|c| c.is_alphanumeric());
    let mut escaped = String::new();
    for (at, &c) in characters.iter().enumerate() {
        let is_inside_word = at > 0 && is_letter(at - 1) && is_letter(at + 1);
        match c {
            '\n' => escaped.push(' '),
            // Not every dialect takes a backslash before these.
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if is_inside_word => escaped.push(c),
            '#' if is_letter(at + 1) => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// The fence is longer than any run of backticks in the text.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// A model's Markdown as a quotation, so that its headings cannot pass for the report's.
/// A block that could hold more than formatting is shown as its source.
fn quoted(text: &str) -> String {
    let mut blocks = Vec::new();
    let (mut depth, mut done, mut code) = (0_usize, 0, None);
    let as_source = |source: &str| match source.trim_matches('\n') {
        source if MARKUP.iter().any(|markup| source.contains(markup)) => fenced("text", source),
        source => source.to_owned(),
    };
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(kind)) if depth == 0 => {
                blocks.push(as_source(text.get(done..range.start).unwrap_or_default()));
                (depth, code) = (1, Some((language(&kind), String::new())));
            }
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Text(part) => code.iter_mut().for_each(|(_, code)| code.push_str(&part)),
            _ => {}
        }
        if depth == 0 {
            blocks.push(match code.take() {
                Some((language, code)) => fenced(&language, &code),
                None => as_source(text.get(done..range.end).unwrap_or_default()),
            });
            done = range.end;
        }
    }
    blocks.push(as_source(text.get(done..).unwrap_or_default()));
    blocks.retain(|block| !block.trim().is_empty());
    let body = blocks.join("\n\n");
    let lines =
        body.lines().map(|line| if line.is_empty() { ">".to_owned() } else { format!("> {line}") });
    lines.collect::<Vec<_>>().join("\n")
}

fn language(kind: &CodeBlockKind) -> String {
    match kind {
        CodeBlockKind::Fenced(info) => {
            info.chars().take_while(char::is_ascii_alphanumeric).collect()
        }
        CodeBlockKind::Indented => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::Options;

    use super::*;

    #[test]
    fn plain_formatting_and_code_survive_a_quotation() {
        let answer = "It is **42**.\n\n- one\n- two\n\n```rust\nlet a: Vec<u8>;\n```\n\nSee <b>.";
        let expected = "> It is **42**.\n>\n> - one\n> - two\n>\n> ```rust\n> let a: Vec<u8>;\n> ```\n>\n\
                        > ```text\n> See <b>.\n> ```";
        assert_eq!(quoted(answer), expected);
    }

    #[test]
    fn no_mix_of_fragments_becomes_html_a_link_or_a_heading_of_the_report() -> io::Result<()> {
        const FRAGMENTS: [&str; 24] = [
            "\n",
            "\n\n",
            "\r",
            "    ",
            "\t",
            "> ",
            "- ",
            "1. ",
            "# ",
            "```",
            "````",
            "~~~",
            "`",
            "\\",
            "<img src=x>",
            "<!--",
            "![a](b)",
            "[a]",
            "[a]: b",
            "(b)",
            "|a|\n|-|\n",
            "===",
            "é",
            "<div>",
        ];
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..3_000 {
            let text: String =
                (0..random.usize(..12)).filter_map(|_| random.choice(FRAGMENTS)).collect();
            let mut out = Vec::new();
            let mut page = Markdown::start(&text, &mut out)?;
            for block in [
                Block::Prose(&text),
                Block::Fact("a", &text),
                Block::Remark(&text),
                Block::Code(&text),
            ] {
                page.put(block)?;
            }
            page.put(Block::Section("End"))?;
            let page = String::from_utf8_lossy(&out);
            let (mut depth, mut headings) = (0, 0);
            for event in Parser::new_ext(&page, Options::ENABLE_TABLES) {
                match event {
                    Event::Html(_)
                    | Event::InlineHtml(_)
                    | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                        panic!("{event:?} from {text:?} in:\n{page}")
                    }
                    Event::Start(tag) => {
                        headings += u32::from(depth == 0 && matches!(tag, Tag::Heading { .. }));
                        depth += 1;
                    }
                    Event::End(_) => depth -= 1,
                    _ => {}
                }
            }
            assert_eq!(headings, 2, "from {text:?} in:\n{page}");
        }
        Ok(())
    }
}
