//! A real S3 server on loopback: MinIO, which `scripts/setup --tests` installs.

use std::{
    fs::{self, File},
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

use tempfile::TempDir;

const START_LIMIT: Duration = Duration::from_secs(180);

/// Has one empty bucket, and stops when dropped.
pub struct S3Server {
    process: Child,
    endpoint: String,
    _folder: TempDir,
}

impl S3Server {
    pub const BUCKET: &str = "reports";
    pub const KEY_ID: &str = "test-key-id";
    pub const SECRET: &str = "test-secret-of-the-bucket";

    pub fn start() -> Self {
        let folder = TempDir::new().expect("a scratch folder");
        let log = folder.path().join("log");
        let process = Command::new("minio")
            .args(["server", "--address", "127.0.0.1:0", "--certs-dir", "certs", "data"])
            .current_dir(folder.path())
            .env("HOME", folder.path())
            .envs([("MINIO_ROOT_USER", Self::KEY_ID), ("MINIO_ROOT_PASSWORD", Self::SECRET)])
            .envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")])
            .stderr(File::create(&log).expect("a log file"))
            .spawn()
            .expect("minio on PATH: run scripts/setup --tests, and source scripts/env");
        let mut server = Self { process, endpoint: String::new(), _folder: folder };
        let started = Instant::now();
        while server.endpoint.is_empty() {
            thread::sleep(Duration::from_millis(50));
            let log = fs::read_to_string(&log).unwrap_or_default();
            let is_running = matches!(server.process.try_wait(), Ok(None));
            assert!(is_running && started.elapsed() < START_LIMIT, "minio did not start:\n{log}");
            let address = log.split_once("API: ").and_then(|(_, rest)| rest.split_once('\n'));
            server.endpoint = address.map_or("", |(address, _)| address.trim()).to_owned();
        }
        server.send("", &["-X", "PUT"]);
        server
    }

    /// The environment that points PiDesk at this server.
    pub fn env(&self) -> [(&'static str, String); 3] {
        [
            ("AWS_ENDPOINT_URL_S3", self.endpoint.clone()),
            ("AWS_ACCESS_KEY_ID", Self::KEY_ID.into()),
            ("AWS_SECRET_ACCESS_KEY", Self::SECRET.into()),
        ]
    }

    /// `key` is percent-encoded, and may hold one of curl's ranges, such as `[1-20]`.
    pub fn put(&self, key: &str, content: &str) {
        self.send(key, &["-X", "PUT", "--data-raw", content]);
    }

    pub fn delete(&self, key: &str) {
        self.send(key, &["-X", "DELETE"]);
    }

    fn send(&self, key: &str, arguments: &[&str]) {
        let output = Command::new("curl")
            .args(["-q", "-sS", "--fail", "--retry", "5", "--noproxy", "*"])
            .args(["--aws-sigv4", "aws:amz:us-east-1:s3"])
            .args(["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"])
            .args(["-u", &format!("{}:{}", Self::KEY_ID, Self::SECRET)])
            .args(arguments)
            .arg(format!("{}/{}/{key}", self.endpoint, Self::BUCKET))
            .output()
            .expect("curl on PATH");
        assert!(output.status.success(), "{key}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

impl Drop for S3Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
