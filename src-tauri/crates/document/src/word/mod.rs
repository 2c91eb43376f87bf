//! DOCX as Markdown, with what Word itself works out for display written into the text.

mod equations;
mod numbers;

use std::{collections::HashMap, fs::File};

use office_oxide::docx::{
    BlockElement, DocxDocument, NoteBody, Paragraph, ParagraphContent, Run, RunContent,
};

use self::numbers::Lists;
use crate::error::{Error, Result};

/// Unless `is_formatted`, without bold and italics, whose marks would hide words from a search.
pub(crate) fn markdown(file: &File, is_formatted: bool) -> Result<String> {
    let mut document =
        DocxDocument::from_reader(equations::spelled_out(file)?).map_err(Error::damaged)?;
    let mut lists = Lists::new(document.numbering.as_ref(), document.styles.as_ref());
    let [mut footnotes, mut endnotes, mut comments] = ["", "endnote ", "comment "].map(Marks::new);
    each_paragraph(&mut document.body.elements, &mut |paragraph| {
        if let Some(number) = lists.take_number(paragraph) {
            put_in_front(paragraph, number);
        }
        for run in runs(paragraph) {
            for content in &mut run.content {
                *content = RunContent::Text(match content {
                    RunContent::FootnoteRef(id, _) => footnotes.of(*id),
                    RunContent::EndnoteRef(id, _) => endnotes.of(*id),
                    RunContent::CommentRef(id) => comments.of(*id),
                    _ => continue,
                });
            }
            if !is_formatted {
                let look = run.properties.get_or_insert_default();
                (look.bold, look.italic) = (Some(false), Some(false));
            }
        }
    });
    footnotes.label(&mut document.footnotes);
    endnotes.label(&mut document.endnotes);
    comments.label(&mut document.comments);
    for margin in &mut document.headers_footers {
        let name = if margin.is_header { "Page header:" } else { "Page footer:" };
        label(&mut margin.content, name.to_owned());
    }
    Ok(document.to_markdown())
}

/// The marks of one kind of note, numbered as the text comes to them.
struct Marks {
    kind: &'static str,
    numbers: HashMap<u32, usize>,
}

impl Marks {
    fn new(kind: &'static str) -> Self {
        Self { kind, numbers: HashMap::new() }
    }

    fn of(&mut self, id: u32) -> String {
        let next = self.numbers.len() + 1;
        format!("[{}{}]", self.kind, self.numbers.entry(id).or_insert(next))
    }

    fn label(self, notes: &mut [NoteBody]) {
        for note in notes {
            if let Some(number) = self.numbers.get(&note.id) {
                label(&mut note.content, format!("[{}{number}]", self.kind));
            }
        }
    }
}

/// In front of the first text, if there is any.
fn label(blocks: &mut [BlockElement], name: String) {
    let mut name = Some(name);
    each_paragraph(blocks, &mut |paragraph| {
        let has_text = runs(paragraph)
            .flat_map(|run| &run.content)
            .any(|content| matches!(content, RunContent::Text(text) if !text.trim().is_empty()));
        if let Some(name) = name.take_if(|_| has_text) {
            put_in_front(paragraph, name);
        }
    });
}

fn put_in_front(paragraph: &mut Paragraph, text: String) {
    let run = Run { properties: None, content: vec![RunContent::Text(text + " ")] };
    paragraph.content.insert(0, ParagraphContent::Run(run));
}

fn runs(paragraph: &mut Paragraph) -> impl Iterator<Item = &mut Run> {
    paragraph.content.iter_mut().flat_map(|content| match content {
        ParagraphContent::Run(run) => std::slice::from_mut(run),
        ParagraphContent::Hyperlink(link) => &mut link.runs,
    })
}

fn each_paragraph(blocks: &mut [BlockElement], visit: &mut dyn FnMut(&mut Paragraph)) {
    for block in blocks {
        match block {
            BlockElement::Paragraph(paragraph) => {
                visit(paragraph);
                for content in runs(paragraph).flat_map(|run| &mut run.content) {
                    if let RunContent::TextBox(blocks) = content {
                        each_paragraph(blocks, visit);
                    }
                }
            }
            BlockElement::Table(table) => {
                for cell in table.rows.iter_mut().flat_map(|row| &mut row.cells) {
                    each_paragraph(&mut cell.content, visit);
                }
            }
        }
    }
}
