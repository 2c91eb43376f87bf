//! Markdown from a model or a file. Raw HTML is shown as text, and no `href` or `src` is ever
//! written: a link carries its target in `data-link` or `data-file` for the window to act on.

use pidesk_protocol::citations::Citation;
use pulldown_cmark::{
    Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream,
};

use super::{citation, highlight, push_escaped, visible};

pub fn html(markdown: &str) -> String {
    html_citing(markdown, 0)
}

/// Like [`html`], and a citation of one of a board's `cards` is a link with `data-card`.
pub fn html_citing(markdown: &str, cards: u64) -> String {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut events = TextMergeStream::new(Parser::new_ext(markdown, options));
    let mut columns = Vec::new();
    let mut column = 0;
    let mut inert = Vec::new();
    let mut in_link = false;
    while let Some(event) = events.next() {
        in_link = matches!(event, Event::Start(Tag::Link { .. }))
            || in_link && event != Event::End(TagEnd::Link);
        let safe = match event {
            Event::Text(text) if !in_link => own(cited(&text, cards)),
            Event::Html(raw) | Event::InlineHtml(raw)
                if ["<br>", "<br/>", "<br />"].contains(&&*raw) =>
            {
                Event::HardBreak
            }
            Event::Html(raw) | Event::InlineHtml(raw) => Event::Text(raw),
            Event::Start(Tag::HtmlBlock) => Event::Start(Tag::Paragraph),
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::Paragraph),
            Event::Code(code) => own(format!("<code>{}</code>", visible::html(&code))),
            Event::Start(Tag::CodeBlock(kind)) => own(code_block(&kind, &inner_text(&mut events))),
            Event::Start(Tag::Link { dest_url, .. }) => own(open_link(&dest_url)),
            Event::Start(Tag::Image { dest_url, .. }) => {
                own(image(&dest_url, &inner_text(&mut events)))
            }
            // The content security policy forbids the `style` attributes that alignment would get.
            Event::Start(Tag::Table(alignments)) => {
                columns = alignments;
                Event::Start(Tag::Table(Vec::new()))
            }
            row @ Event::Start(Tag::TableHead | Tag::TableRow) => {
                column = 0;
                row
            }
            cell @ Event::Start(Tag::TableCell) => {
                inert.push(cell);
                column += 1;
                own(open_cell(columns.get(column - 1)).to_owned())
            }
            cell @ Event::End(TagEnd::TableCell) => {
                inert.push(own("</div>".to_owned()));
                cell
            }
            other => other,
        };
        inert.push(safe);
    }
    let mut html = String::with_capacity(markdown.len() * 2);
    pulldown_cmark::html::push_html(&mut html, inert.into_iter());
    html
}

/// Prose in which `contract.pdf, page 4` and the numbers of cards are links.
fn cited(text: &str, cards: u64) -> String {
    let (mut html, mut done) = (String::new(), 0);
    for (place, found) in Citation::in_prose(text) {
        html.extend([citation::html(&text[done..place.start], cards), open_link(&found.link())]);
        push_escaped(&mut html, &text[place.clone()]);
        html += "</a>";
        done = place.end;
    }
    html + &citation::html(&text[done..], cards)
}

/// HTML written here, as opposed to HTML found in the source.
fn own(html: String) -> Event<'static> {
    Event::InlineHtml(html.into())
}

/// Consumes events up to the end of the element that just started, and returns their text.
fn inner_text<'a>(events: &mut impl Iterator<Item = Event<'a>>) -> String {
    let mut text = String::new();
    let mut depth = 0_usize;
    for event in events {
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) if depth == 0 => break,
            Event::End(_) => depth -= 1,
            Event::Text(part) | Event::Code(part) => text.push_str(&part),
            _ => {}
        }
    }
    text
}

fn open_cell(alignment: Option<&Alignment>) -> &'static str {
    match alignment {
        Some(Alignment::Right) => "<div class=\"right\">",
        Some(Alignment::Center) => "<div class=\"center\">",
        _ => "<div>",
    }
}

fn code_block(kind: &CodeBlockKind<'_>, code: &str) -> String {
    let language = match kind {
        CodeBlockKind::Fenced(label) => label.split([' ', ',']).next().unwrap_or_default(),
        CodeBlockKind::Indented => "",
    };
    let code = code.strip_suffix('\n').unwrap_or(code);
    let mut html = format!("<figure class=\"code\"><figcaption>{}", visible::html(language));
    html.push_str("<button type=\"button\" class=\"quiet\" data-copy=\"");
    push_escaped(&mut html, code);
    html.push_str("\">Copy</button></figcaption><pre>");
    html.push_str(&highlight::html(code, language));
    html + "</pre></figure>"
}

fn open_link(target: &str) -> String {
    let attribute = if Citation::of_link(target).is_some() { "data-file" } else { "data-link" };
    let mut html = format!("<a role=\"link\" tabindex=\"0\" {attribute}=\"");
    push_escaped(&mut html, target);
    html.push_str("\" title=\"");
    push_escaped(&mut html, &visible::line(target));
    html + "\">"
}

/// An image without a source, for the window to fill from the workspace. Any other is a link.
pub fn image(target: &str, description: &str) -> String {
    if Citation::of_link(target).is_none() {
        return format!(
            "{}[image not loaded: {}]</a>",
            open_link(target),
            visible::html(description)
        );
    }
    let mut html = String::from("<img data-file=\"");
    push_escaped(&mut html, target);
    html.push_str("\" alt=\"");
    push_escaped(&mut html, description);
    html + "\">"
}

#[cfg(test)]
mod tests {
    use super::html;

    #[test]
    fn raw_html_is_text() {
        assert_eq!(html("a <img src=x onerror=f()>"), "<p>a &lt;img src=x onerror=f()&gt;</p>\n");
        assert_eq!(html("<script>f()</script>"), "<p>&lt;script&gt;f()&lt;/script&gt;</p>\n");
    }

    #[test]
    fn nothing_can_be_fetched_or_followed() {
        for source in [
            "![x](https://example.com/a.png)",
            "![x](//example.com/a.png)",
            "![![y](http://example.com/b)](data:image/png;base64,AA)",
            "[x](javascript:f())",
            "<https://example.com> <a@example.com>",
            "[x][r]\n\n[r]: https://example.com 't'",
        ] {
            let html = html(source);
            assert!(html.contains("<a role=\"link\""), "{html}");
            assert!(!["href", "src=", "<img"].iter().any(|part| html.contains(part)), "{html}");
        }
    }

    #[test]
    fn a_quote_cannot_leave_its_attribute() {
        assert_eq!(
            html("![\"a](<./x\" onload=\"f.png>)"),
            "<p><img data-file=\"./x&quot; onload=&quot;f.png\" alt=\"&quot;a\"></p>\n"
        );
        assert!(!html("```\"><b>\n\"><b>\n```").contains("<b>"));
    }

    #[test]
    fn a_cited_page_is_a_link_to_it() {
        let link = "data-file=\"/workspace/my_deal.pdf#page=4\"";
        let html = html("As my_deal.pdf, page 4 says.");
        assert!(html.contains(link) && html.contains(">my_deal.pdf, page 4</a> says"), "{html}");
    }

    #[test]
    fn tables_align_by_class() {
        let html = html("| a | b |\n|---|--:|\n| x | 1 |");
        assert!(
            html.contains("<td><div>x</div></td><td><div class=\"right\">1</div></td>"),
            "{html}"
        );
    }

    #[test]
    fn code_is_highlighted_and_copied_as_written() {
        let html = html("```py\nimport os\n```");
        assert!(html.contains("data-copy=\"import os\""), "{html}");
        assert!(html.contains("<pre><span class=\"keyword\">import</span> os</pre>"), "{html}");
    }
}
