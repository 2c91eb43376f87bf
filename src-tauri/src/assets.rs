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
);

/// wasm-bindgen's loader, and the call that starts it.
const SCRIPT: &str = concat!(include_str!(concat!(env!("OUT_DIR"), "/ui.js")), "\n__wbg_init();");

static FILES: [(&str, &[u8]); 4] = [
    ("/index.html", include_bytes!("../../ui/assets/index.html")),
    ("/style.css", STYLE.as_bytes()),
    ("/ui.js", SCRIPT.as_bytes()),
    ("/ui_bg.wasm", include_bytes!(concat!(env!("OUT_DIR"), "/ui_bg.wasm"))),
];

pub struct Embedded;

impl<R: Runtime> Assets<R> for Embedded {
    fn get(&self, key: &AssetKey) -> Option<Cow<'_, [u8]>> {
        FILES.iter().find(|(path, _)| *path == key.as_ref()).map(|&(_, content)| content.into())
    }

    fn iter(&self) -> Box<AssetsIter<'_>> {
        Box::new(FILES.iter().map(|&(path, content)| (path.into(), content.into())))
    }

    /// The page has no inline script or style.
    fn csp_hashes(&self, _: &AssetKey) -> Box<dyn Iterator<Item = CspHash<'_>> + '_> {
        Box::new(std::iter::empty())
    }
}
