//! Keeps a host folder equal to an S3 prefix. The sandbox sees the folder, never the credentials.

mod config;
mod listing;
mod profile;

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use cap_std::fs::Dir;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{GetOptions, ObjectMeta, ObjectStore, aws::AmazonS3};
use parking_lot::Mutex;
use pidesk_confined::Kind;
use pidesk_record::workspace::{ImportPlan, ImportReport, LeftOutReason};
use tokio::io::AsyncWriteExt;

pub use self::config::Config;
use crate::{
    Cancel, OnProgress,
    error::{At, Error, Result},
    files::{StagedFile, open_host_folder},
    import::{
        Selected,
        gather::gather,
        report::{left_out, summarise},
        transfer::{Transfer, check_limit, check_room},
    },
    names::{show_name, show_path},
};

const PARALLEL_DOWNLOADS: usize = 8;
const MAX_OBJECTS: usize = 500_000;

/// The ETag of each file that is in the folder.
type Etags = BTreeMap<String, String>;

/// Downloads what is new or has a new ETag, and deletes what the bucket no longer has.
///
/// The ETags are kept beside `destination`, so a sync that was cut short carries on. Progress
/// counts the downloads; the report counts the whole folder.
pub async fn sync(
    config: &Config,
    bucket: &str,
    prefix: &str,
    destination: &Path,
    limit_bytes: u64,
    progress: &OnProgress<'_>,
    cancel: &Cancel,
) -> Result<ImportReport> {
    let location = format!("s3://{bucket}/{prefix}");
    let explain = |error| explain(config, &location, &error);
    let store = cancel
        .run_until_cancelled(config.connect(bucket))
        .await
        .ok_or(Error::Cancelled)?
        .map_err(explain)?;
    let listed =
        cancel.run_until_cancelled(listing::list(&store, prefix, limit_bytes, MAX_OBJECTS));
    let listing = listed.await.ok_or(Error::Cancelled)?.map_err(explain)?;
    check_limit(&location, listing.bytes, limit_bytes)?;
    if listing.count() > MAX_OBJECTS {
        return Err(Error::S3 { location, cause: format!("over {MAX_OBJECTS} objects") });
    }
    let ledger = Ledger::beside(destination)?;
    if listing.count() == 0 && !destination.exists() {
        return Err(Error::S3 { location, cause: "no objects lie under this folder".into() });
    }

    fs::create_dir_all(destination).at(destination.display())?;
    let dir = open_host_folder(destination)?;
    let current = prune(&dir, &listing.objects, ledger.load(), cancel)?;
    let wanted: Vec<_> = listing.objects.iter().filter(|it| !current.contains_key(it.0)).collect();
    let bytes = wanted.iter().map(|(_, object)| object.size).sum();
    check_room(bytes, destination)?;

    let downloads = ImportPlan { files: wanted.len() as u64, bytes, ..ImportPlan::default() };
    let transfer = Transfer::new(&downloads, progress, cancel);
    let etags = Mutex::new(current);
    let mirror = Mirror { config, location: &location, store: &store, dir: &dir, transfer, etags };
    let jobs: Vec<_> = wanted.iter().map(|(path, object)| mirror.download(path, object)).collect();
    let all = stream::iter(jobs).buffer_unordered(PARALLEL_DOWNLOADS).try_collect::<()>();
    let outcome = cancel.run_until_cancelled(all).await;
    let etags = mirror.etags.into_inner();
    ledger.save(&etags)?;
    outcome.ok_or(Error::Cancelled)??;
    mirror.transfer.finish(downloads);

    let present = listing.objects.iter().filter(|(path, _)| etags.contains_key(*path));
    let files: Vec<_> = present
        .map(|(path, it)| Selected { path: path.into(), kind: Kind::File, bytes: it.size })
        .collect();
    let unusable = listing.unusable.iter().map(|key| {
        let mut entry = left_out(Path::new(key), Kind::File, LeftOutReason::UnusableName);
        entry.path = show_name(key.as_ref());
        entry
    });
    Ok(summarise(location, &files, unusable.collect()))
}

/// Deletes what is not listed, and returns the ETags of the files that are up to date.
fn prune(
    dir: &Dir,
    objects: &BTreeMap<String, ObjectMeta>,
    mut etags: Etags,
    cancel: &Cancel,
) -> Result<Etags> {
    let mut intact = HashSet::new();
    for Selected { path, kind, bytes } in gather(dir, |_| true, cancel)?.0.into_iter().rev() {
        let key = show_path(&path);
        match (kind, objects.get(&key)) {
            // Fails, as it should, while the folder holds files.
            (Kind::Folder, _) => drop(dir.remove_dir(&path)),
            (_, None) => dir.remove_file(&path).at(&key)?,
            (_, Some(object)) if object.size == bytes => drop(intact.insert(key)),
            (_, Some(_)) => {}
        }
    }
    etags.retain(|path, etag| intact.contains(path) && objects[path].e_tag.as_ref() == Some(etag));
    Ok(etags)
}

struct Mirror<'a> {
    config: &'a Config,
    location: &'a str,
    store: &'a AmazonS3,
    dir: &'a Dir,
    transfer: Transfer<'a>,
    etags: Mutex<Etags>,
}

impl Mirror<'_> {
    async fn download(&self, path: &str, object: &ObjectMeta) -> Result<()> {
        let explain = |error| explain(self.config, self.location, &error);
        let options = GetOptions { if_match: object.e_tag.clone(), ..GetOptions::default() };
        let mut body = match self.store.get_opts(&object.location, options).await {
            // Deleted since the listing, or the marker of an empty folder.
            Err(object_store::Error::NotFound { .. }) => return Ok(()),
            response => response.map_err(explain)?.into_stream(),
        };
        let staged = StagedFile::create(self.dir).at(path)?;
        let mut file = tokio::fs::File::from_std(staged.file.try_clone().at(path)?);
        let mut received = 0;
        while let Some(chunk) = body.try_next().await.map_err(explain)? {
            received += chunk.len() as u64;
            check_limit(path, received, object.size)?;
            file.write_all(&chunk).await.at(path)?;
            self.transfer.advance(0, chunk.len() as u64);
        }
        file.flush().await.at(path)?;
        if let Some((folder, _)) = path.rsplit_once('/') {
            self.dir.create_dir_all(folder).at(path)?;
        }
        staged.commit(path).at(path)?;
        self.etags.lock().insert(path.to_owned(), object.e_tag.clone().unwrap_or_default());
        self.transfer.advance(1, 0);
        Ok(())
    }
}

/// The file beside the folder that holds its [`Etags`], out of the sandbox's sight.
struct Ledger {
    folder: PathBuf,
    name: String,
}

impl Ledger {
    fn beside(destination: &Path) -> Result<Self> {
        let destination = std::path::absolute(destination).at(destination.display())?;
        let name = format!(".{}.etags.json", destination.file_name().unwrap_or_default().display());
        Ok(Self { folder: destination.parent().unwrap_or(&destination).into(), name })
    }

    /// Losing it costs only a new download.
    fn load(&self) -> Etags {
        let bytes = fs::read(self.folder.join(&self.name)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    fn save(&self, etags: &Etags) -> Result<()> {
        let json = serde_json::json!(etags).to_string();
        let folder = open_host_folder(&self.folder)?;
        let staged = StagedFile::with_content(&folder, json.as_bytes(), None);
        staged.and_then(|staged| staged.commit(&self.name)).at(&self.name)
    }
}

/// Gives S3's error code but not its body, which can quote the key id and the session token.
fn explain(config: &Config, location: &str, error: &object_store::Error) -> Error {
    let text = error.to_string();
    let code = text.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>"));
    let cause = match code.map(|(code, _)| code) {
        Some("AccessDenied") if config.is_anonymous() => {
            "access denied. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or choose an AWS profile that has keys".to_owned()
        }
        Some("PreconditionFailed") => "an object changed during the sync. Try again".to_owned(),
        Some(code) => format!("the server answered {code}"),
        None => text,
    };
    Error::S3 { location: location.to_owned(), cause }
}
