//! What the menu, the shortcuts and the buttons do.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{AttachWhenFree, ImportSession, NewSession, ReadClips, SaveAs, Stop},
    documents::is_picture,
    input::{ImageSource, Input},
    preview::FileRef,
    window::{Action, Picker},
};

use super::bridge::{self, Reply, call};
use super::dialogs::Dialog;
use super::panel::Tab;
use super::settings::Section;
use super::state::{Room, State};
use super::{browser, composer, review, sidebar, sync, transcript};
use crate::text::{format::file_name, visible};

/// On Windows the menu never gets a key that is pressed in the page.
pub fn listen_for_shortcuts(state: State) {
    if !web_sys::Window::navigator(&window())
        .user_agent()
        .is_ok_and(|agent| agent.contains("Windows"))
    {
        return;
    }
    window_event_listener(leptos::ev::keydown, move |event| {
        // AltGr comes as Ctrl and Alt.
        let action = Action::for_key(&event.key(), &event.code(), event.shift_key());
        if let Some(action) = action.filter(|_| event.ctrl_key() && !event.alt_key()) {
            event.prevent_default();
            perform(state, action);
        }
    });
}

pub fn perform(state: State, action: Action) {
    let show_tab = |tab| {
        state.show_conversation();
        state.panel_hidden.set(false);
        state.tab.set(tab);
    };
    match action {
        Action::NewSession => state.attempt(new_session(state, false)),
        Action::NewEphemeralSession => state.attempt(new_session(state, true)),
        Action::OpenProject => state.attempt(async move {
            if let Some(folder) = bridge::pick("Open a project", Picker::Folder).await?.pop() {
                state.show(Dialog::Import { folder });
            }
            Ok(())
        }),
        Action::Attach => state.attempt(async move {
            attach(state, bridge::pick("Attach files", Picker::Files).await?).await
        }),
        Action::Mount => state.show(Dialog::Mount { source: String::new() }),
        Action::ImportSession => state.attempt(async move {
            if let Some(file) = bridge::pick("Import a session", Picker::File).await?.pop() {
                state.dialog.set(None);
                sync::open(state, call(ImportSession { file: file.into() }).await?);
            }
            Ok(())
        }),
        Action::Export => state.show(Dialog::Export),
        Action::Settings => state.show(Dialog::Settings(Section::Model)),
        Action::Storage => state.show(Dialog::Storage),
        Action::Setup => state.show(Dialog::Setup),
        Action::Environment => state.show(Dialog::Environment(None)),
        Action::GateLog => state.show(Dialog::GateLog),
        Action::Ledger => state.show(Dialog::Ledger),
        Action::Search => {
            state.sidebar_hidden.set(false);
            browser::focus(sidebar::SEARCH_ID);
        }
        Action::FocusComposer => {
            state.show_conversation();
            browser::focus(composer::INPUT_ID);
        }
        Action::Find => transcript::open_find(state),
        Action::Review if untrack(|| state.room()) == Some(Room::Review) => {
            state.show_conversation()
        }
        Action::Review => review::open(state, state.scope.get_untracked()),
        Action::Stop => state.attempt(stop(state)),
        Action::ShowChanges => show_tab(Tab::Changes),
        Action::ShowFiles => show_tab(Tab::Files),
        Action::ShowBoard if untrack(|| state.room()) == Some(Room::Board) => {
            state.show_conversation()
        }
        Action::ShowBoard => state.open(Room::Board),
        Action::ToggleSidebar => state.sidebar_hidden.update(|hidden| *hidden = !*hidden),
        Action::TogglePanel
            if untrack(|| state.is_reviewing() || state.room() == Some(Room::Board)) =>
        {
            state.panel_beside_room.update(|shown| *shown = !*shown)
        }
        Action::TogglePanel => state.panel_hidden.update(|hidden| *hidden = !*hidden),
    }
}

pub fn take_drop(state: State, files: Vec<String>, mut folders: Vec<String>) {
    state.dragging.set(false);
    if folders.len() > 1 {
        return state.complain("Drop one folder at a time.".to_owned());
    }
    if let Some(folder) = folders.pop() {
        state.show(Dialog::Import { folder });
    }
    for image in files.iter().filter(|file| is_picture(file)) {
        composer::add_image(state, ImageSource::File(image.into()));
    }
    state.attempt(attach(state, files));
}

pub fn copy(state: State, text: String) {
    state.attempt(async move {
        browser::copy(&text)
            .await
            .map_err(|_| bridge::failure("The clipboard could not be written."))?;
        state.confirm("Copied");
        Ok(())
    });
}

pub fn save_as(state: State, file: FileRef) {
    state.attempt(async move {
        let session = state.session()?;
        let name = file_name(&file.path).to_owned();
        if let Some(destination) = bridge::pick("Save as", Picker::Save { name }).await?.pop() {
            let report = call(SaveAs { session, file, destination: (&destination).into() }).await?;
            match report.left_out_in_words() {
                None => state.confirm(format!("Saved {destination}")),
                Some(left_out) => state.complain(visible::line(&left_out)),
            }
        }
        Ok(())
    });
}

pub async fn new_session(state: State, ephemeral: bool) -> Reply<()> {
    state.dialog.set(None);
    sync::open(state, call(NewSession { ephemeral }).await?);
    Ok(())
}

async fn attach(state: State, files: Vec<String>) -> Reply<()> {
    if !files.is_empty() {
        call(AttachWhenFree {
            session: state.session()?,
            files: files.into_iter().map(Into::into).collect(),
        })
        .await?;
        browser::focus(composer::INPUT_ID);
    }
    Ok(())
}

/// Messages that were waiting their turn go back into the composer. A command is never joined to
/// other text: the model would be sent a private one, or the shell would run prose.
async fn stop(state: State) -> Reply<()> {
    let session = state.session()?;
    let mut inputs = call(Stop { session: session.clone() }).await?;
    if inputs.is_empty() || !state.is_current(&session) {
        return Ok(());
    }
    state.clips.set(call(ReadClips { session }).await?);
    let draft = state.draft.get_untracked();
    inputs.extend((!draft.trim().is_empty()).then(|| Input::from_typed(&draft)));
    let typed =
        |inputs: &[Input]| inputs.iter().map(Input::to_typed).collect::<Vec<_>>().join("\n");
    if inputs.len() > 1 {
        let commands: Vec<_> = inputs.extract_if(.., |input| input.is_command()).collect();
        if !commands.is_empty() {
            state.complain(format!("Not run: {}", visible::line(&typed(&commands))));
        }
    }
    state.draft.set(typed(&inputs));
    Ok(())
}
