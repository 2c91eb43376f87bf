//! Importing a table, and asking about one that can be read in several ways.

use leptos::prelude::*;
use pidesk_protocol::{
    api::ImportBoard,
    board::{BoardImport, ImportOptions},
    window::Picker,
};

use crate::app::bridge::{self, Reply, call};
use crate::app::dialogs::{Dialog, Size, close_button, modal};
use crate::app::state::{State, use_state};
use crate::app::widgets::{button, group, primary, problem, prose, text_field};
use crate::text::format::file_name;

/// An import that did not go through.
#[derive(Clone)]
pub struct Doubt {
    file: String,
    options: ImportOptions,
    /// The sheets to choose from, or why the file was refused.
    reason: Result<Vec<String>, String>,
}

pub fn sample(state: State) {
    state.send(|session| ImportBoard { session, file: None, options: ImportOptions::default() });
}

pub fn choose(state: State) {
    state.attempt(async move {
        match bridge::pick("Import a board", Picker::File).await?.pop() {
            Some(file) => import(state, file, ImportOptions::default()).await,
            None => Ok(()),
        }
    });
}

async fn import(state: State, file: String, options: ImportOptions) -> Reply<()> {
    let session = state.session()?;
    state.dialog.set(None);
    let request = ImportBoard { session, file: Some((&file).into()), options: options.clone() };
    let reason = match call(request).await {
        Ok(BoardImport::Done) => return Ok(()),
        Ok(BoardImport::ChooseSheet(sheets)) => Ok(sheets),
        Err(error) if error.code.is_some() => return Err(error),
        Err(error) => Err(error.message),
    };
    state.show(Dialog::BoardImport(Doubt { file, options, reason }));
    Ok(())
}

pub fn settle(Doubt { file, options, reason }: Doubt) -> AnyView {
    let state = use_state();
    let title = format!("Import {}", file_name(&file));
    let again = move |options| state.attempt(import(state, file.clone(), options));
    let cause = match reason {
        Err(cause) => cause,
        Ok(sheets) => {
            let choices = sheets.into_iter().map(|sheet| {
                let chosen = ImportOptions { sheet: Some(sheet.clone()), ..options.clone() };
                let again = again.clone();
                button(sheet, move || again(chosen.clone()))
            });
            let body = [prose("It holds several tables. Which one?"), group("actions", choices)];
            return modal(Size::Small, &title, body, [close_button("Cancel")]);
        }
    };
    let row = RwSignal::new(options.header_row.map(|row| row.to_string()).unwrap_or_default());
    let encoding = RwSignal::new(options.encoding.clone().unwrap_or_default());
    let retry = move || {
        let typed = |text: RwSignal<String>| {
            Some(text.read_untracked().trim().to_owned()).filter(|text| !text.is_empty())
        };
        let Ok(header_row) = typed(row).map(|row| row.parse()).transpose() else {
            return state.complain("The header row is a number, counted from 1.".to_owned());
        };
        again(ImportOptions { header_row, encoding: typed(encoding), ..options.clone() });
    };
    let fields =
        [text_field("Header row", "Automatic", row), text_field("Encoding", "UTF-8", encoding)];
    let body = [problem(cause), group("pair", fields)];
    modal(Size::Small, &title, body, [close_button("Cancel"), primary("Import", retry)])
}
