//! The workspace and its mounts as a tree. A folder is read only when it is opened.

use leptos::prelude::*;
use pidesk_protocol::{
    api::ListFolder,
    preview::FileRef,
    workspace::{FileKind, FileNode},
};
use pidesk_record::workspace::{Mount, WORKSPACE_ROOT};

use crate::app::actions;

use crate::app::icon::Icon;
use crate::app::load::load_here;
use crate::app::state::use_state;
use crate::app::widgets::{all, code, group, hint, icon_button, live, maybe, quiet, span, when};
use crate::text::format;

pub fn files() -> AnyView {
    let mounts =
        use_state().fact(|view| view.info.mounts.iter().map(Mount::path).collect::<Vec<_>>());
    let root = |path: &str, open| {
        let (name, path) = (path.to_owned(), path.to_owned());
        node(FileNode { name, path, kind: FileKind::Folder, bytes: 0, link_target: None }, open)
    };
    group(
        "tab-list tree",
        [
            root(WORKSPACE_ROOT, true),
            live(move || all(mounts.get().iter().map(|path| root(path, false)))),
        ],
    )
}

fn node(file: FileNode, open: bool) -> AnyView {
    let state = use_state();
    let is_folder = file.kind == FileKind::Folder;
    let open = RwSignal::new(open);
    let path = StoredValue::new(file.path);
    let press = move |_| match is_folder {
        true => open.set(!open.get()),
        false => state.open_file(FileRef::now(path.get_value())),
    };
    let note = match (&file.link_target, file.kind) {
        (Some(target), _) => format!("→ {}", format::shortened(target, 24)),
        (None, FileKind::File) => format::bytes(file.bytes),
        (None, FileKind::Special) => "special".to_owned(),
        (None, FileKind::Folder | FileKind::Link) => String::new(),
    };
    view! {
        <div class="file-row">
            <button type="button" class="quiet" aria-expanded=move || is_folder.then(|| open.get().to_string()) on:click=press>
                {maybe((!is_folder).then(|| Icon::File.view()))} {code(&file.name)} {span("figures", note)}
            </button>
            {icon_button(Icon::Save, format!("Save {} as…", file.name), move || actions::save_as(state, FileRef::now(path.get_value())))}
        </div>
        {when(move || open.get(), move || group("branch", [page(path, 0)]))}
    }
    .into_any()
}

fn page(path: StoredValue<String>, offset: u64) -> AnyView {
    let state = use_state();
    let page = load_here(move |session| {
        state.files_changed.track();
        ListFolder { session, path: path.get_value(), offset }
    });
    let nodes = move || page.value().map(|page| page.nodes).unwrap_or_default();
    let next = Memo::new(move |_| page.value().and_then(|page| page.next));
    let continued = RwSignal::new(false);
    let rest = live(move || match (next.get(), continued.get()) {
        (Some(offset), true) => self::page(path, offset),
        (Some(_), false) => quiet("Show more", move || continued.set(true)),
        (None, _) => ().into_any(),
    });
    // Keyed, so that a folder stays open while the files around it change.
    let key = |file: &FileNode| {
        (file.path.clone(), file.kind as u8, (file.kind != FileKind::Folder).then_some(file.bytes))
    };
    view! {
        <For each=nodes key=key children=|file| node(file, false) />
        {page.show(|page| maybe((page.total == 0).then(|| hint("Empty"))))}
        {rest}
    }
    .into_any()
}
