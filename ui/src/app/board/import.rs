//! Importing a table, and asking about one that can be read in several ways.

use leptos::prelude::*;
use pidesk_protocol::{
    api::ImportBoard,
    board::{BoardImport, ImportOptions},
    window::Picker,
};

use crate::app::bridge::{self, Reply, call};
use crate::app::dialogs::{Dialog, Size, close_button, modal};
use crate::app::encodings;
use crate::app::state::{State, use_state};
use crate::app::widgets::{button, field, group, primary, problem, prose, text_field, toggle};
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

pub fn choose(state: State, include_hidden: bool) {
    state.attempt(async move {
        match bridge::pick("Import a board", Picker::File).await?.pop() {
            Some(file) => {
                import(state, file, ImportOptions { include_hidden, ..ImportOptions::default() })
                    .await
            }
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
    let encoding = RwSignal::new(options.encoding.clone());
    let include_hidden = RwSignal::new(options.include_hidden);
    let retry = move || {
        let typed = Some(row.read_untracked().trim().to_owned()).filter(|text| !text.is_empty());
        let Ok(header_row) = typed.map(|row| row.parse()).transpose() else {
            return state.complain("The header row is a number, counted from 1.".to_owned());
        };
        again(ImportOptions {
            header_row,
            encoding: encoding.get_untracked(),
            include_hidden: include_hidden.get_untracked(),
            ..options.clone()
        });
    };
    let fields = [
        text_field("Header row", "Automatic", row),
        field(
            "Encoding",
            encodings::choice(encoding.get_untracked().as_deref(), move |name| encoding.set(name)),
        ),
    ];
    let body = [
        problem(cause),
        group("pair", fields),
        toggle("Include hidden rows and columns", include_hidden),
    ];
    modal(Size::Small, &title, body, [close_button("Cancel"), primary("Import", retry)])
}
