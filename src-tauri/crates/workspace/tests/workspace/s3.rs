use std::{collections::HashMap, fs, path::PathBuf, sync::Mutex};

use pidesk_protocol::workspace::Progress;
use pidesk_record::workspace::ImportReport;
use pidesk_scripted::S3Server;
use pidesk_workspace::{Cancel, Error, s3};
use tempfile::TempDir;

use crate::fixture::{assert_holds, files_in};

struct Mirror {
    variables: HashMap<&'static str, String>,
    limit: u64,
    cancel_when_listed: bool,
    folder: PathBuf,
    _scratch: TempDir,
}

impl Mirror {
    fn of(server: &S3Server) -> Self {
        let scratch = TempDir::new().unwrap();
        let (variables, folder) = (server.env().into(), scratch.path().join("mount"));
        Self { variables, limit: u64::MAX, cancel_when_listed: false, folder, _scratch: scratch }
    }

    /// Also says how many objects were downloaded.
    async fn sync(&self, bucket: &str, prefix: &str) -> Result<(ImportReport, u64), Error> {
        let config = s3::Config::read(|name| self.variables.get(name).cloned(), None)?;
        let (last, cancel) = (Mutex::new(Progress::default()), Cancel::new());
        let progress = |progress| {
            *last.lock().unwrap() = progress;
            if self.cancel_when_listed {
                cancel.cancel();
            }
        };
        let report =
            s3::sync(&config, bucket, prefix, &self.folder, self.limit, &progress, &cancel);
        Ok((report.await?, last.into_inner().unwrap().files_done))
    }
}

#[tokio::test]
async fn the_folder_follows_the_prefix_and_only_new_etags_are_downloaded() {
    let server = S3Server::start();
    for key in ["q3/same", "q3/changed", "q3/old/gone", "q3/a%20b/%C3%A9%2B%25", "q30/other"] {
        server.put(key, "one");
    }
    server.put("q3/empty/", "");
    let mirror = Mirror::of(&server);
    let (report, downloads) = mirror.sync(S3Server::BUCKET, "q3").await.unwrap();
    assert_eq!(files_in(&mirror.folder), "a b/é+% changed old/gone same");
    assert_eq!((report.files, report.bytes, downloads), (4, 12, 4));
    assert_eq!(mirror.sync(S3Server::BUCKET, "q3").await.unwrap().1, 0);

    server.put("q3/changed", "two");
    server.delete("q3/old/gone");
    server.put("q3/old", "now a file");
    assert_eq!(mirror.sync(S3Server::BUCKET, "q3").await.unwrap().1, 2);
    assert_eq!(files_in(&mirror.folder), "a b/é+% changed old same");
    assert_eq!(fs::read_to_string(mirror.folder.join("changed")).unwrap(), "two");
}

#[tokio::test]
async fn a_key_that_cannot_be_a_file_is_listed_and_the_rest_arrive() {
    let server = S3Server::start();
    server.put("[10-29]", "row");
    server.put("1%0Aline", "row");
    let mirror = Mirror::of(&server);
    let (report, _) = mirror.sync(S3Server::BUCKET, "").await.unwrap();
    let left_out: Vec<_> = report.left_out.iter().map(|it| it.path.as_str()).collect();
    assert_eq!((report.files, left_out), (20, vec![r"1\x0Aline"]));
}

#[tokio::test]
async fn a_sync_that_cannot_be_done_names_the_cause_and_keeps_the_last_copy() {
    let server = S3Server::start();
    server.put("q3/a", "12345");
    let mut mirror = Mirror::of(&server);
    let failure = async |mirror: &Mirror| mirror.sync(S3Server::BUCKET, "q3").await.unwrap_err();
    assert_holds(mirror.sync("absent", "").await.unwrap_err(), "NoSuchBucket");
    assert_holds(mirror.sync(S3Server::BUCKET, "q4").await.unwrap_err(), "no objects lie under");
    mirror.limit = 4;
    assert_holds(failure(&mirror).await, "is 5B, over the limit of 4B");
    assert!(!mirror.folder.exists());
    (mirror.limit, mirror.cancel_when_listed) = (5, true);
    assert!(matches!(failure(&mirror).await, Error::Cancelled));
    mirror.cancel_when_listed = false;
    mirror.sync(S3Server::BUCKET, "q3").await.unwrap();

    mirror.variables.insert("AWS_SECRET_ACCESS_KEY", "wrong".into());
    assert_eq!(
        failure(&mirror).await.to_string(),
        "s3://reports/q3: the server answered SignatureDoesNotMatch"
    );
    mirror.variables.remove("AWS_SECRET_ACCESS_KEY");
    assert_holds(failure(&mirror).await, "set both AWS_ACCESS_KEY_ID and");
    mirror.variables.remove("AWS_ACCESS_KEY_ID");
    assert_holds(failure(&mirror).await, "access denied. Set AWS_ACCESS_KEY_ID");
    assert_eq!(files_in(&mirror.folder), "a");
}

#[tokio::test]
async fn keys_and_address_come_from_a_profile_unless_variables_give_them() {
    let server = S3Server::start();
    server.put("row", "one");
    let mut mirror = Mirror::of(&server);
    let home = TempDir::new().unwrap();
    let mut take = |name| mirror.variables.remove(name).unwrap();
    let keys = format!(
        "aws_access_key_id = {}\r\naws_secret_access_key={}\r\n",
        take("AWS_ACCESS_KEY_ID"),
        take("AWS_SECRET_ACCESS_KEY")
    );
    let address = format!("endpoint_url = {}\n", take("AWS_ENDPOINT_URL_S3"));
    fs::create_dir(home.path().join(".aws")).unwrap();
    fs::write(home.path().join(".aws/credentials"), format!("\u{feff}[work]\r\n{keys}")).unwrap();
    let config = format!(
        "[profile work]\n{address}s3 =\n  max_queue_size = 5\n[profile sso]\nsso_session = x\n{address}"
    );
    fs::write(home.path().join(".aws/config"), config).unwrap();
    mirror
        .variables
        .extend([("HOME", home.path().display().to_string()), ("AWS_PROFILE", "work".into())]);

    assert_eq!(mirror.sync(S3Server::BUCKET, "").await.unwrap().1, 1);

    mirror.variables.insert("AWS_PROFILE", "sso".into());
    let refusal = mirror.sync(S3Server::BUCKET, "").await.unwrap_err().to_string();
    assert!(refusal.contains("the AWS profile sso is missing or has no keys"), "{refusal}");
}
