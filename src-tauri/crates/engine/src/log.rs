//! The log: what happened and when, never what was said. It holds no key, prompt, reply or command,
//! but an error of this computer can name a path.

use std::{io, sync::LazyLock};

use tracing::Level;
use tracing_appender::rolling::{RollingFileAppender, Rotation};
use tracing_subscriber::{
    filter::Targets,
    fmt::writer::{EitherWriter, MakeWriter},
    layer::SubscriberExt,
};

use crate::{Config, folders::create_private_folder};

const DAYS_KEPT: usize = 7;

/// For the whole process. Nothing is created before there is something to say.
pub fn start_log(config: &Config) {
    let (folder, process) = (config.log_folder(), config.process_name());
    let open = move || {
        create_private_folder(&folder).ok()?;
        let files =
            RollingFileAppender::builder().rotation(Rotation::DAILY).max_log_files(DAYS_KEPT);
        let files = files.filename_prefix("pidesk").filename_suffix("log").build(folder).ok()?;
        let opening = format!("--- {process}, version {}\n", env!("CARGO_PKG_VERSION"));
        io::Write::write_all(&mut files.make_writer(), opening.as_bytes()).ok()?;
        Some(files)
    };
    let format = tracing_subscriber::fmt()
        .with_writer(Files(LazyLock::new(open)))
        .with_target(false)
        .log_internal_errors(false);
    // Libraries log whole messages, so only this crate is heard.
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
    // A second call in one process changes nothing.
    let _ = tracing::subscriber::set_global_default(format.finish().with(own));
}

/// Work goes on without a log that cannot be written, as on a full disk.
struct Files<Open>(LazyLock<Option<RollingFileAppender>, Open>);

impl<'a, Open: FnOnce() -> Option<RollingFileAppender>> MakeWriter<'a> for Files<Open> {
    type Writer = EitherWriter<<RollingFileAppender as MakeWriter<'a>>::Writer, io::Sink>;

    fn make_writer(&'a self) -> Self::Writer {
        self.0.as_ref().map(RollingFileAppender::make_writer).into()
    }
}
