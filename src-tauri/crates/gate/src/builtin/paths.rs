//! What a path or an address is, going by its text.

use std::net::IpAddr;

use super::text::{is_hole, is_known, listed, wildcard};

/// The home folder in the sandbox.
pub const HOME: &str = "/home/pidesk";

const SECRET_NAMES: &str = ".ssh .aws .gnupg .kube .docker .azure gcloud .netrc .npmrc .pypirc .pgpass .git-credentials
    .env .env.* *.env id_rsa* id_ed25519* id_ecdsa* id_dsa* *.pem *.key *.p12 *.pfx *.kdbx *.keystore *credential*
    *secret* *token* *password* shadow passwd environ *_history";
const DISKS: &str = "sd* hd* vd* xvd* nvme* mmcblk* loop* md* dm-* mapper* disk* rdisk* ada* da[0-9]* nbd* pmem* dax* sr[0-9]*
    mtd* rbd* zvol* zd[0-9]* nvd* vtbd* dasd* block* root mem kmem port vg* bcache* drbd*";

/// An absolute path with no `.` or `..`. One that starts with a hole is left there.
pub fn absolute(cwd: &str, path: &str) -> String {
    let start = if path.starts_with('/') || path.starts_with(is_hole) { "" } else { cwd };
    let mut parts = Vec::new();
    for part in start.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_none_or(|last: &&str| is_known(last)) => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match parts[..] {
        ["proc", "self", "cwd", ..] => [&[cwd], &parts[3..]].concat().join("/"),
        ["proc", "self" | "1", "root", ..] => format!("/{}", parts[3..].join("/")),
        ["proc", "self", "fd", number] => format!("/dev/fd/{number}"),
        [first, ..] if first.starts_with(is_hole) && !path.starts_with('/') => parts.join("/"),
        _ => format!("/{}", parts.join("/")),
    }
}

pub fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

pub fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether `name` matches one of the white-space separated `patterns`.
pub fn named(patterns: &str, name: &str) -> bool {
    patterns.split_ascii_whitespace().any(|pattern| wildcard(pattern, name))
}

pub fn is_secret(path: &str) -> bool {
    path.split('/').any(|part| named(SECRET_NAMES, part))
}

/// Whether its name, or its folder's, says that it is there to be copied and filled in.
pub fn is_template(path: &str) -> bool {
    let mut words = path.rsplit('/').take(2).flat_map(|name| name.split(['.', '_', '-']));
    words.any(|word| listed("example examples sample samples template templates tmpl tpl default defaults skeleton boilerplate starter", word))
        || path.ends_with(".dist")
}

pub fn is_disk(path: &str) -> bool {
    path.strip_prefix("/dev/").is_some_and(|device| {
        named(DISKS, device) || device.starts_with(|c| c == '*' || is_hole(c))
    })
}

/// Bash's `/dev/tcp/HOST/PORT`, to another machine.
pub fn is_remote_socket(path: &str) -> bool {
    let address = path.strip_prefix("/dev/tcp/").or_else(|| path.strip_prefix("/dev/udp/"));
    address.is_some_and(|address| !is_local(address))
}

/// The host of a URL, of `user@host:path` or of `host:port`.
pub fn host(address: &str) -> &str {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let host = authority.rsplit('@').next().unwrap_or_default();
    match host.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None if host == "::1" => Some(host),
        None => host.split(':').next(),
    }
    .unwrap_or_default()
}

pub fn is_local(address: &str) -> bool {
    let host = host(address).to_ascii_lowercase();
    address.starts_with("file:")
        || listed("localhost host.docker.internal testserver", &host)
        || host.is_empty()
        || host.ends_with(".localhost")
        || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified())
}

pub fn is_remote_url(text: &str) -> bool {
    ["https://", "http://", "ftp://"].iter().any(|scheme| text.starts_with(scheme))
        && !is_local(text)
}

/// Whether an operand of `scp`, `rsync` or a cloud tool names a place on another machine.
pub fn is_remote_path(operand: &str) -> bool {
    operand.split_once(':').is_some_and(|(host, _)| !host.is_empty() && !host.contains('/'))
        && !is_local(operand)
}
