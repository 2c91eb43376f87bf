//! A Tauri window with one word in it: what `window_figures` compares PiDesk with.

use std::borrow::Cow;

use tauri::utils::assets::{AssetKey, AssetsIter, CspHash};
use tauri::{Assets, Runtime, WebviewUrl, WebviewWindowBuilder};

struct OneWord;

impl<R: Runtime> Assets<R> for OneWord {
    fn get(&self, _: &AssetKey) -> Option<Cow<'_, [u8]>> {
        Some(b"<!doctype html><p>Empty".into())
    }

    fn iter(&self) -> Box<AssetsIter<'_>> {
        Box::new(std::iter::empty())
    }

    fn csp_hashes(&self, _: &AssetKey) -> Box<dyn Iterator<Item = CspHash<'_>> + '_> {
        Box::new(std::iter::empty())
    }
}

fn main() -> tauri::Result<()> {
    let mut context = tauri::generate_context!(assets = OneWord);
    context.config_mut().app.with_global_tauri = false;
    tauri::Builder::default()
        .setup(|app| {
            WebviewWindowBuilder::new(app, "main", WebviewUrl::default())
                .title("PiDesk's empty peer")
                .inner_size(1280.0, 800.0)
                .build()?;
            Ok(())
        })
        .run(context)
}
