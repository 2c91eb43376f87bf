//! The tools that a model can call. A new one is a file here, and a line in [`all`].

mod bash;
pub(crate) mod connector;
mod deal_board;
mod dependencies;
mod facts;
mod files;
pub(crate) mod index;
mod install;
mod jev_decide;
mod replies;
mod restore;
mod spills;
mod tool;

use std::sync::LazyLock;

use pidesk_settings::Settings;
pub(crate) use spills::drop_old_spills;
pub(crate) use tool::{Approved, Context, Entry, Judged, Leave, Offer, Outcome, Ruling, Tool};

use crate::{Result, parts::Journal};

/// In the order in which they are offered.
pub(crate) fn all() -> &'static [Entry] {
    static ALL: LazyLock<Vec<Entry>> = LazyLock::new(|| {
        let mut all = vec![bash::entry()];
        all.extend(files::entries());
        all.extend([install::entry(), jev_decide::entry(), deal_board::entry(), restore::entry()]);
        all.extend(index::entries());
        all
    });
    &ALL
}

pub(crate) fn named(name: &str) -> Option<&'static Entry> {
    all().iter().find(|entry| entry.tool.answers_to(name))
}

pub(crate) fn offered(offer: Offer) -> impl Iterator<Item = &'static Entry> {
    all().iter().filter(move |entry| (entry.is_offered)(offer))
}

/// What the model of the present turn can be offered.
pub(crate) fn offer(journal: &Journal, settings: &Settings) -> Result<Offer> {
    Ok(Offer {
        has_jev: settings.jev.route.is_some(),
        has_board: journal.pinned_board()?.is_some(),
        has_loss: journal.branch()?.has_loss,
        has_index: false,
    })
}
