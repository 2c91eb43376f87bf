//! Serves the scripted demo: prints its base URL, then runs until standard input closes.

use std::{io, time::Duration};

use pidesk_scripted::{ScriptedModel, demo};

/// Slow enough to watch an answer stream in.
const WORD_PACE: Duration = Duration::from_millis(25);

fn main() -> io::Result<()> {
    let model = ScriptedModel::start(|request| demo(request).chunk_delay(WORD_PACE));
    println!("{}", model.base_url());
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}
