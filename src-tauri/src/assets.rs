//! Everything that the webview can load, compiled into the program.

use std::borrow::Cow;

use tauri::utils::assets::{AssetKey, AssetsIter, CspHash};
use tauri::{Assets, Runtime};

const STYLE: &str = concat!(
    include_str!("../../ui/assets/theme.css"),
    include_str!("../../ui/assets/controls.css"),
    include_str!("../../ui/assets/layout.css"),
    include_str!("../../ui/assets/text.css"),
    include_str!("../../ui/assets/transcript.css"),
    include_str!("../../ui/assets/panel.css"),
    include_str!("../../ui/assets/review.css"),
    include_str!("../../ui/assets/dialogs.css"),
    include_str!("../../ui/assets/board.css"),
    include_str!("../../ui/assets/preview.css"),
);

const PAGE: [(&str, &[u8]); 3] = [
    ("/index.html", include_bytes!("../../ui/assets/index.html")),
    ("/style.css", STYLE.as_bytes()),
    ("/start.js", b"import start from './ui.js'; start();"),
];

/// The WebAssembly modules and their loaders.
static BUILT: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/served.rs"));

fn files() -> impl Iterator<Item = (&'static str, &'static [u8])> {
    PAGE.into_iter().chain(BUILT.iter().copied())
}

pub struct Embedded;

impl<R: Runtime> Assets<R> for Embedded {
    fn get(&self, key: &AssetKey) -> Option<Cow<'_, [u8]>> {
        files().find(|(path, _)| *path == key.as_ref()).map(|(_, content)| content.into())
    }

    fn iter(&self) -> Box<AssetsIter<'_>> {
        Box::new(files().map(|(path, content)| (path.into(), content.into())))
    }

    /// The page has no inline script or style.
    fn csp_hashes(&self, _: &AssetKey) -> Box<dyn Iterator<Item = CspHash<'_>> + '_> {
        Box::new(std::iter::empty())
    }
}
