//! Verifying a file, whichever kind of export it is.

use std::path::Path;

use pidesk_protocol::session::Verified;

use crate::{
    Result,
    bundle::Bundle,
    chain::follow_chain,
    lines::{self, Input},
};

/// Checks a JSONL export or a bundle and, if one is given, that its head hash is `kept_head`.
pub fn verify(path: &Path, kept_head: Option<&str>) -> Result<Verified> {
    let check = || match lines::open(path)? {
        Input::Text(file) => follow_chain(lines::lines(file), kept_head, |_| Ok(())),
        Input::Zip(file) => Bundle::open(file)?.verify(kept_head),
    };
    check().map_err(|error| error.within(path.display()))
}
