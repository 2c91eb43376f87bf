//! Hidden rows and columns, merged cells, comments and text boxes in XLSX.

use quick_xml::events::{BytesStart, Event};

use super::{
    looks::{Looks, remark},
    xml::{Archive, attribute, scan, text},
};
use crate::{
    error::{Error, Result},
    sheet::Area,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Formulas {
    None,
    Some,
    /// A program that computes nothing stored 0 for each, and asked for them to be computed on opening.
    Placeholders,
}

pub(super) fn looks(archive: &mut Archive, sheet: &str) -> Result<(Looks, Formulas)> {
    let book = book_part(archive)?;
    let part = part_of(archive, &book, sheet)?;
    let is_due = find(archive, &book, "fullCalcOnLoad", |it| it.local_name().as_ref() == "calcPr")
        .is_ok_and(|it| it == "1");
    let (mut looks, mut row, mut formulas) = (Looks::default(), 0_u32, Formulas::None);
    let (mut has_formula, mut in_result) = (false, false);
    scan(archive, &part, |event| {
        let element = match event {
            Event::Start(element) => element,
            Event::Text(result) if in_result && result.as_ref() != "0" => {
                return formulas = Formulas::Some;
            }
            _ => return in_result = false,
        };
        match element.local_name().as_ref() {
            "c" => has_formula = false,
            "v" => in_result = has_formula,
            "f" => {
                has_formula = true;
                formulas = if is_due && formulas != Formulas::Some {
                    Formulas::Placeholders
                } else {
                    Formulas::Some
                };
            }
            "row" => {
                row = attribute(&element, "r").unwrap_or(row.saturating_add(1));
                looks
                    .hidden_rows
                    .extend(is_hidden(&element, "ht").then(|| row.saturating_sub(1)..row));
            }
            "col" if is_hidden(&element, "width") => {
                let [first, last] =
                    ["min", "max"].map(|end| attribute(&element, end).unwrap_or(0_u32));
                looks.hidden_columns.push(first.saturating_sub(1)..last);
            }
            "mergeCell" => {
                looks.merges.extend(attribute(&element, "ref").and_then(|it: String| area(&it)));
            }
            _ => {}
        }
    })?;
    looks.hidden_rows.sort_by_key(|rows| rows.start);
    Ok((looks, formulas))
}

pub(super) fn remarks(archive: &mut Archive, sheet: &str) -> Result<Vec<String>> {
    let book = book_part(archive)?;
    let part = part_of(archive, &book, sheet)?;
    let (folder, name) = part.rsplit_once('/').unwrap_or_default();
    let (mut targets, mut remarks) = (Vec::new(), Vec::new());
    // A sheet with neither has no such list.
    let _ = scan(archive, &format!("{folder}/_rels/{name}.rels"), |event| {
        if let Event::Start(link) = event
            && attribute(&link, "Type").is_some_and(|kind: String| {
                kind.ends_with("/comments") || kind.ends_with("/drawing")
            })
        {
            targets.extend(attribute::<String>(&link, "Target"));
        }
    });
    for target in targets {
        let part = match (target.strip_prefix('/'), target.strip_prefix("../")) {
            (Some(absolute), _) => absolute.to_owned(),
            (_, Some(rest)) => format!("{}/{rest}", folder.rsplit_once('/').unwrap_or_default().0),
            _ => format!("{folder}/{target}"),
        };
        let (mut title, mut words, mut in_text) = (String::new(), String::new(), false);
        let read = scan(archive, &part, |event| match event {
            Event::Start(element) => match element.local_name().as_ref() {
                "comment" => {
                    title = format!(
                        "Comment on {}",
                        attribute::<String>(&element, "ref").unwrap_or_default()
                    )
                }
                "txBody" => title = "Text box".to_owned(),
                "p" | "br" => words.push(' '),
                name => in_text = name == "t",
            },
            Event::End(element)
                if ["comment", "txBody"].contains(&element.local_name().as_ref()) =>
            {
                remarks.extend(remark(&title, &std::mem::take(&mut words)));
            }
            Event::End(_) => in_text = false,
            event if in_text => words += &text(&event),
            _ => {}
        });
        remarks
            .extend(read.err().map(|cause| format!("Comments or text boxes are missing: {cause}")));
    }
    Ok(remarks)
}

/// One that was dragged shut is hidden too.
fn is_hidden(element: &BytesStart, size: &str) -> bool {
    attribute(element, "hidden").is_some_and(|it: String| it == "1" || it == "true")
        || attribute(element, size) == Some(0.0)
}

fn book_part(archive: &mut Archive) -> Result<String> {
    let is_main = |it: &BytesStart| {
        attribute(it, "Type").is_some_and(|kind: String| kind.ends_with("/officeDocument"))
    };
    Ok(find(archive, "_rels/.rels", "Target", is_main)?.trim_start_matches('/').to_owned())
}

fn part_of(archive: &mut Archive, book: &str, sheet: &str) -> Result<String> {
    let is = |element: &BytesStart, name, value: &str| {
        attribute::<String>(element, name).as_deref() == Some(value)
    };
    let (folder, name) = book.split_at(book.rfind('/').map_or(0, |slash| slash + 1));
    let id = find(archive, book, "id", |it| {
        it.local_name().as_ref() == "sheet" && is(it, "name", sheet)
    })?;
    let target =
        find(archive, &format!("{folder}_rels/{name}.rels"), "Target", |it| is(it, "Id", &id))?;
    Ok(match target.strip_prefix('/') {
        Some(absolute) => absolute.to_owned(),
        None if target.starts_with(folder) => target,
        None => format!("{folder}{target}"),
    })
}

/// An attribute of the first element that fits.
fn find(
    archive: &mut Archive,
    part: &str,
    name: &str,
    fits: impl Fn(&BytesStart) -> bool,
) -> Result<String> {
    let mut found = None;
    scan(archive, part, |event| match event {
        Event::Start(element) if found.is_none() && fits(&element) => {
            found = attribute(&element, name)
        }
        _ => {}
    })?;
    found.ok_or_else(|| Error::damaged(format!("{part} does not lead to the sheet")))
}

/// Such as `A1:B2`.
fn area(reference: &str) -> Option<Area> {
    let corner = |address: &str| {
        let (letters, row) = address.split_at(address.find(|c: char| c.is_ascii_digit())?);
        let column = letters.bytes().try_fold(0_u32, |column, letter| {
            column
                .checked_mul(26)?
                .checked_add(letter.to_ascii_uppercase().checked_sub(b'@')?.into())
        })?;
        Some((row.parse::<u32>().ok()?, column))
    };
    let (first, last) = reference.split_once(':')?;
    let ((top, left), (bottom, right)) = (corner(first)?, corner(last)?);
    Some(Area { rows: top.checked_sub(1)?..bottom, columns: left.checked_sub(1)?..right })
}
