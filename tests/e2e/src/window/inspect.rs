//! What every screen must get right. With `PIDESK_SCREENSHOTS=FOLDER`, pictures of each are kept.

use std::{env, fs, path::Path, thread, time::Duration};

use serde_json::json;

use super::Window;

/// The smallest window, and the usual one.
const SIZES: [(u32, u32); 2] = [(800, 600), (1280, 800)];
/// Only pictures wait for this: a row's fade, and the display catching up with the page.
const SETTLING: Duration = Duration::from_millis(700);

const FAULTS: &str = "
    const scope = document.querySelector('dialog') ?? document;
    const shown = [...scope.querySelectorAll('button, input, select, textarea, img')]
        .filter(e => e.getClientRects().length && !e.closest('.covered'));
    const nameless = e => !(e.innerText?.trim() || e.ariaLabel || e.labels?.length || e.alt);
    const outside = e => { const box = e.getBoundingClientRect(); return box.left < 0 || box.right > innerWidth; };
    const columns = [...scope.querySelectorAll('main, .room > *, .review-totals, .panel, .column, .dialog-body, footer, form')];
    const describe = fault => e => `${fault}: ${e.outerHTML.slice(0, 160)}`;
    return [
        ...shown.filter(nameless).map(describe('no label')),
        ...shown.filter(e => !e.closest('.board-cards')).filter(outside).map(describe('outside the window')),
        ...columns.filter(e => e.scrollWidth > e.clientWidth + 1).map(describe('overflows')),
    ];";

impl Window {
    /// Asserts that at both sizes every control has a label and nothing overflows sideways.
    #[track_caller]
    pub fn inspect(&self, screen: &str) {
        for (width, height) in SIZES {
            self.resize(width, height);
            if let Some(folder) = env::var_os("PIDESK_SCREENSHOTS") {
                fs::create_dir_all(&folder).expect("a folder for pictures");
                thread::sleep(SETTLING);
                self.screenshot(&Path::new(&folder).join(format!("{screen}-{width}.png")));
            }
            assert_eq!(self.script(FAULTS, &[]), json!([]), "{screen} at {width}×{height}");
        }
    }
}
