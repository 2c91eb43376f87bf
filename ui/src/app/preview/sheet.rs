//! A workbook's sheet: its tabs, its grid, and what lies behind the selected cell.

use leptos::ev::{KeyboardEvent, MouseEvent};
use leptos::html::Div;
use leptos::prelude::*;
use leptos::web_sys::Element;
use pidesk_protocol::{
    documents::Part,
    preview::{Label, SheetView},
};

use super::pager::Trail;
use crate::app::widgets::{all, empty, group, hint, live, maybe, span};
use crate::text::{self, visible};

pub fn sheet(sheet: SheetView, trail: Trail) -> AnyView {
    let tab = |(at, Label { name, is_hidden }): (usize, &Label)| {
        let label = if *is_hidden { format!("{name} (hidden)") } else { name.clone() };
        let open = move |_| trail.start_at(Some(Part::Number(at as u32 + 1)));
        view! { <button type="button" aria-pressed=(at == sheet.tab).to_string() on:click=open>{label}</button> }.into_any()
    };
    let tabs = group("choices sheet-tabs", sheet.tabs.iter().enumerate().map(tab));
    if sheet.rows.is_empty() {
        return all([empty("This sheet is empty."), tabs]);
    }
    let (html, last) =
        (text::sheet::html(&sheet), (sheet.rows.len() - 1, sheet.columns.len().saturating_sub(1)));
    let (selected, grid) = (RwSignal::new(None::<(usize, usize)>), NodeRef::<Div>::new());
    Effect::new(move || {
        let (Some(grid), Some((row, column))) = (grid.get(), selected.get()) else { return };
        let find = |selector: &str| grid.query_selector(selector).ok().flatten();
        if let Some(cell) = find(&format!("[data-cell='{row},{column}']")) {
            find("[aria-selected]")
                .iter()
                .for_each(|old| drop(old.remove_attribute("aria-selected")));
            let _ = cell.set_attribute("aria-selected", "true");
            crate::app::browser::reveal(&cell);
        }
    });
    let clicked = move |event: MouseEvent| {
        let place = event_target::<Element>(&event)
            .closest("[data-cell]")
            .ok()
            .flatten()
            .and_then(|it| it.get_attribute("data-cell"));
        let place = place
            .as_deref()
            .and_then(|it| it.split_once(','))
            .and_then(|(row, column)| Some((row.parse().ok()?, column.parse().ok()?)));
        selected.set(place.or(selected.get_untracked()));
    };
    let pressed = move |event: KeyboardEvent| {
        let (down, right) = match event.key().as_str() {
            "ArrowUp" => (-1, 0),
            "ArrowDown" => (1, 0),
            "ArrowLeft" => (0, -1),
            "ArrowRight" => (0, 1),
            _ => return,
        };
        event.prevent_default();
        let moved = |(row, column): (usize, usize)| {
            (
                row.saturating_add_signed(down).min(last.0),
                column.saturating_add_signed(right).min(last.1),
            )
        };
        selected.set(Some(selected.get_untracked().map_or((0, 0), moved)));
    };
    let behind = live(move || {
        let found = selected.get().and_then(|(row, column)| {
            let (label, cells) = sheet.rows.get(row)?;
            Some((format!("{}{}", sheet.columns.get(column)?.name, label.name), cells.get(column)?))
        });
        let Some((address, cell)) = found else {
            return hint("Select a cell to see its formula and its exact value.");
        };
        let value = visible::line(cell.value.as_ref().unwrap_or(&cell.shown));
        let formula =
            cell.formula.as_deref().map(visible::line).filter(|formula| *formula != value);
        all([
            span("address", address),
            maybe(formula.map(|it| span("mono", it))),
            span("mono value", value),
        ])
    });
    view! {
        <div class="formula-bar" aria-live="polite">{behind}</div>
        <div class="table-box sheet" tabindex="0" aria-label="Cells" node_ref=grid inner_html=html on:click=clicked on:keydown=pressed></div>
        {tabs}
    }
    .into_any()
}
