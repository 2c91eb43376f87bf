//! Every socket here is the test's own.

use std::path::Path;

use pidesk_protocol::sandbox::{DockerStatus, EndpointSource};
use pidesk_sandbox::{KnownSocket, Search};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixListener;

const LINUX: &str = r#"{"ApiVersion":"1.41","ServerVersion":"1.2.3","OSType":"linux"}"#;

fn endpoint(folder: &Path, name: &str) -> String {
    format!("unix://{}", folder.join(name).display())
}

/// Answers every request alike.
fn serve(folder: &Path, name: &str, status: u16, body: &'static str) -> String {
    let listener = UnixListener::bind(folder.join(name)).unwrap();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let mut lines = BufReader::new(&mut stream).lines();
            while lines.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
            let reply =
                format!("HTTP/1.1 {status} X\r\nContent-Length: {}\r\n\r\n{body}", body.len());
            stream.write_all(reply.as_bytes()).await.unwrap();
        }
    });
    endpoint(folder, name)
}

fn known(product: &str, endpoint: String) -> KnownSocket {
    KnownSocket { product: product.to_owned(), endpoint, installed: false, start: Vec::new() }
}

async fn chosen(search: &Search) -> (String, EndpointSource) {
    match search.status().await {
        DockerStatus::Ready { endpoint, chosen_by, .. } => (endpoint, chosen_by),
        other => panic!("{other}"),
    }
}

#[tokio::test]
async fn the_order_is_setting_variable_context_known_socket() {
    let folder = TempDir::new().unwrap();
    let dir = folder.path();
    let [setting, variable, context, colima] =
        ["a", "b", "c", "d"].map(|name| serve(dir, name, 200, LINUX));
    let meta = dir.join("contexts/meta").join(hex::encode(Sha256::digest("work")));
    std::fs::create_dir_all(&meta).unwrap();
    let description =
        serde_json::json!({"Name": "work", "Endpoints": {"docker": {"Host": context}}});
    std::fs::write(meta.join("meta.json"), description.to_string()).unwrap();
    std::fs::write(dir.join("config.json"), r#"{"currentContext": "work"}"#).unwrap();
    let mut search = Search {
        setting: Some(setting.clone()),
        docker_host: Some(variable.clone()),
        context: None,
        config_dir: Some(dir.to_owned()),
        known: vec![known("Docker", endpoint(dir, "none")), known("Colima", colima.clone())],
        ..Search::default()
    };

    assert_eq!(chosen(&search).await, (setting, EndpointSource::Setting));
    search.setting = None;
    assert_eq!(chosen(&search).await, (variable, EndpointSource::DockerHost));
    search.docker_host = None;
    assert_eq!(chosen(&search).await, (context, EndpointSource::Context { name: "work".into() }));
    search.context = Some("default".to_owned());
    assert_eq!(
        chosen(&search).await,
        (colima, EndpointSource::KnownSocket { product: "Colima".into() })
    );

    search.context = Some("gone".to_owned());
    assert!(search.status().await.to_string().contains("context does not exist"));
    search.setting = Some(endpoint(dir, "none"));
    assert!(matches!(search.status().await, DockerStatus::Stopped { can_start: false, .. }));
}

#[tokio::test]
async fn absent_stopped_forbidden_and_unsupported_are_told_apart() {
    let folder = TempDir::new().unwrap();
    let dir = folder.path();
    drop(UnixListener::bind(dir.join("stale")).unwrap());
    let windows = r#"{"ApiVersion":"1.41","OSType":"windows"}"#;
    let cases = [
        (known("Docker", endpoint(dir, "none")), "not installed"),
        (KnownSocket { installed: true, ..known("Colima", endpoint(dir, "none")) }, "Start Colima"),
        (known("Docker", endpoint(dir, "stale")), "not running"),
        (known("Docker", serve(dir, "refusing", 403, "{\"message\":\"no\"}")), "permission"),
        (known("Docker", serve(dir, "windows", 200, windows)), "Linux containers"),
        (known("Docker", "carrier-pigeon://loft".to_owned()), "unix://"),
    ];
    for (socket, expected) in cases {
        let status = Search { known: vec![socket], ..Search::default() }.status().await;
        assert!(status.to_string().contains(expected), "{status}");
    }
}

#[tokio::test]
async fn a_stopped_engine_is_started() {
    let folder = TempDir::new().unwrap();
    let dir = folder.path();
    serve(dir, "hidden", 200, LINUX);
    let search = |start: &[&str]| {
        let start = start.iter().map(|&word| word.to_owned()).collect();
        let socket =
            KnownSocket { installed: true, start, ..known("Docker", endpoint(dir, "socket")) };
        Search { known: vec![socket], ..Search::default() }
    };
    assert!(
        search(&["false"]).start_engine().await.unwrap_err().to_string().contains("`false` failed")
    );

    let (hidden, socket) = (dir.join("hidden"), dir.join("socket"));
    let search = search(&["mv", hidden.to_str().unwrap(), socket.to_str().unwrap()]);
    assert!(matches!(search.status().await, DockerStatus::Stopped { can_start: true, .. }));
    assert!(search.start_engine().await.unwrap().is_ready());
}
