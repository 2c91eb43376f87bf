//! The real window, through WebDriver, with real Docker and a real keyring.
//!
//! `PIDESK_SCREENSHOTS=FOLDER` keeps a picture of every screen; add `GTK_THEME=Adwaita:dark` for
//! the dark theme.

#![cfg(target_os = "linux")]

mod analyst;
mod apply;
mod composer;
mod developer;
mod engines;
mod first_run;
mod frame;
mod gate;
mod input;
mod losses;
mod main_job;
mod prompts;
mod records;
mod rendering;
mod requests;
mod review;
mod sessions;
mod transcript;
mod turns;

use pidesk_e2e::{Home, in_repo};
use pidesk_scripted::ScriptedModel;

const TOTAL: &str = "What is the total amount in sales.csv?";

/// A data folder that asks `model`, and the id of its one session, which holds `sales.csv`.
fn with_sales(model: &ScriptedModel) -> (Home, String) {
    let home = Home::new().with_env(model.env());
    let sales = in_repo("tests/scripted/samples/sales.csv");
    let id = home.new_session(&["--attach", &sales.to_string_lossy()]);
    (home, id)
}
