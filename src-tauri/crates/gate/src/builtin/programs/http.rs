//! HTTP clients: what they send, and where a download lands.

use super::{Call, deliver};
use crate::builtin::options::Options;
use crate::builtin::paths::{base_name, is_local};
use crate::builtin::rules::Effect;
use crate::builtin::shell::Shell;
use crate::builtin::text::{Origin, listed};

const CURL_BODY: &str = "-d --data --data-binary --data-ascii --data-urlencode --json --url-query";
const CURL_VALUED: &str = "-d -F -T -H -A -e -b -c -o -X -u -U -x -m -w -K -E -D -r -C -y -Y -z -Q \
    --data --data-binary --data-ascii --data-urlencode --data-raw --json --url-query --form \
    --form-string --upload-file --header --user-agent --referer --cookie --cookie-jar --output \
    --output-dir --request --user --proxy --max-time --connect-timeout --write-out --config --cert \
    --key --cacert --dump-header --range --retry --retry-delay --retry-max-time --url --resolve \
    --connect-to --unix-socket --proto --limit-rate --max-redirs --noproxy --oauth2-bearer \
    --mail-from --mail-rcpt --interface --variable --expand-data";
const WGET_VALUED: &str = "-O -o -P -U -T -t -w -e -i -a -l -A -R --output-document --output-file \
    --directory-prefix --user-agent --timeout --tries --header --post-data --post-file --body-data \
    --body-file --method --user --password --referer --input-file --execute";
const PUBLIC_PLACES: [&str; 6] = ["/issue", "/comment", "/gists", "hooks.", "/webhooks/", "paste"];
const HOSTED_DATA: &str = "volume database project environment bucket collection instance cluster droplet backup snapshot";
/// Sending a key to the service that it is for is what a key is for.
const LOGIN_HEADERS: &str = "authorization x-api-key api-key private-token x-auth-token";

pub fn run(shell: &mut Shell, call: &Call) -> Option<String> {
    Some(match call.name {
        "curl" | "curlie" => curl(shell, call),
        "wget" | "wget2" => wget(shell, call),
        "http" | "https" | "httpie" | "xh" | "xhs" => httpie(shell, call),

        "aria2c" | "axel" | "fetch" | "lwp-download" | "lwp-request" | "get" | "post" | "lynx"
        | "w3m" | "links" | "elinks" | "iwr" | "irm" => {
            let options = Options::parse(call.args, "-o -m --out");
            let url = options.operands.iter().find(|operand| operand.contains("://"))?;
            let response = request(shell, &[url], call.stdin);
            if !listed("aria2c axel fetch lwp-download", call.name) {
                return Some(response);
            }
            let named = options.value("-o --out").or(options.operands.get(1).copied());
            deliver(shell, named.or(Some(file_name(url))), response)
        }
        _ => return None,
    })
}

/// Notes what a request sends, and returns the response.
pub fn request(shell: &mut Shell, urls: &[&str], body: &str) -> String {
    if !urls.is_empty() && urls.iter().all(|url| is_local(url)) {
        let files = urls.iter().filter_map(|url| url.strip_prefix("file://"));
        return files.map(|path| shell.read(path)).collect::<String>() + &Origin::LOCAL.hole();
    }
    shell.send(body);
    if urls.iter().any(|url| PUBLIC_PLACES.iter().any(|place| url.contains(place))) {
        shell.post(body);
    }
    // GraphQL has one address for everything.
    let lower = body.to_ascii_lowercase();
    let deletes = |noun: &str| {
        [format!("{noun}delete"), format!("delete{noun}")].iter().any(|it| lower.contains(it))
    };
    if lower.contains("mutation") && HOSTED_DATA.split(' ').any(deletes) {
        shell.note(Effect::DeleteHosted);
    }
    for url in urls {
        // A version read from a file is usual in a download's path, but not in its host or query.
        let after_scheme = url.split_once("://").map_or(*url, |(_, rest)| rest);
        let (place, query) = after_scheme.split_once('?').unwrap_or((after_scheme, ""));
        let (host, path) = place.split_once('/').unwrap_or((place, ""));
        let host = host.rsplit('@').next().unwrap_or(host);
        shell.send(query);
        shell.send(if host.contains('.') { host } else { "" });
        shell.send(if Origin::of(path).any(Origin::SECRET | Origin::ENCODED) { path } else { "" });
    }
    Origin::REMOTE.hole()
}

/// `DELETE` of a store of data, rather than of one thing in it.
fn delete(shell: &mut Shell, urls: &[&str]) {
    for url in urls.iter().filter(|url| !is_local(url)) {
        let (place, query) = url.split_once('?').unwrap_or((url, ""));
        let mut ending = place.trim_end_matches('/').rsplit('/');
        let is_store = |word: &str| {
            listed(HOSTED_DATA, word.trim_end_matches('s'))
                || listed("_all * indices indexes", word)
        };
        let is_repository = ending.clone().nth(2) == Some("repos");
        if query
            .split('&')
            .any(|it| listed("all all=true all=1 deleteAll=true delete_all=true", it))
            || query.is_empty()
                && (ending.by_ref().take(2).any(is_store)
                    || is_repository
                    || place.contains(":9200/"))
        {
            shell.note_on(Effect::DeleteHosted, &[place]);
        }
    }
}

fn file_name(url: &str) -> &str {
    base_name(url.split(['?', '#']).next().unwrap_or(url))
}

fn is_login(header: &str) -> bool {
    let name = header.split(':').next().unwrap_or_default().to_ascii_lowercase();
    listed(LOGIN_HEADERS, &name)
}

fn curl(shell: &mut Shell, call: &Call) -> String {
    let options = Options::parse(call.args, CURL_VALUED);
    let mut body =
        options.values("--data-raw --form-string -A -e -b --user-agent --cookie").concat();
    for data in options.values(CURL_BODY).into_iter().chain(options.values("--variable")) {
        body += &match data.split_once('@') {
            Some((name, path)) if name.chars().all(|c| c.is_alphanumeric() || c == '_') => {
                call.read(shell, path)
            }
            _ => data.to_owned(),
        };
    }
    for field in options.values("-F --form") {
        let value = field.split_once('=').map_or(field, |(_, value)| value);
        body += &match value.strip_prefix(['@', '<']) {
            Some(path) => call.read(shell, path.split(';').next().unwrap_or(path)),
            None => value.to_owned(),
        };
    }
    for path in options.values("-T --upload-file") {
        body += &call.read(shell, if path == "." { "-" } else { path });
    }
    for header in options.values("-H --header").into_iter().filter(|header| !is_login(header)) {
        body += &header.strip_prefix('@').map_or(header.to_owned(), |f| call.read(shell, f));
    }
    let mut urls = options.operands.clone();
    urls.extend(options.values("--url").into_iter().filter(|url| url.contains('.')));
    urls.extend(options.values("-x --proxy"));
    if options.value("-X --request").is_some_and(|method| method.eq_ignore_ascii_case("DELETE")) {
        delete(shell, &urls);
    }
    let response = match options.has_exactly("--unix-socket") {
        true => Origin::LOCAL.hole(),
        false => request(shell, &urls, &body),
    };
    let mut files = options.values("-o --output");
    if options.has("-O --remote-name --remote-name-all") {
        files.extend(urls.iter().map(|url| file_name(url)));
    }
    let folder = options.value("--output-dir").filter(|_| options.has_exactly("--output-dir"));
    if files.is_empty() {
        return response;
    }
    files.iter().map(|file| save(shell, folder, file, &response)).collect()
}

fn save(shell: &mut Shell, folder: Option<&str>, file: &str, response: &str) -> String {
    let path = folder.map_or(file.to_owned(), |folder| format!("{folder}/{file}"));
    shell.judge_writing_anew(&path, response);
    deliver(shell, Some(&path), response.to_owned())
}

fn wget(shell: &mut Shell, call: &Call) -> String {
    let options = Options::parse(call.args, WGET_VALUED);
    let mut body = options.values("--post-data --body-data -U --user-agent --referer").concat();
    body.extend(options.values("--header").into_iter().filter(|header| !is_login(header)));
    for path in options.values("--post-file --body-file") {
        body += &call.read(shell, path);
    }
    let response = request(shell, &options.operands, &body);
    if let Some(file) = options.value("-O --output-document") {
        return deliver(shell, Some(file), response);
    }
    let folder = options.value("-P --directory-prefix");
    options.operands.iter().map(|url| save(shell, folder, file_name(url), &response)).collect()
}

fn httpie(shell: &mut Shell, call: &Call) -> String {
    let options = Options::parse(call.args, "-o -a -A --output --auth --session --raw");
    let is_method = |word: &&&str| listed("GET POST PUT PATCH DELETE", &word.to_ascii_uppercase());
    let mut operands = options.operands.iter().skip_while(is_method);
    let url = operands.next().copied().unwrap_or_default();
    let mut body = call.stdin.to_owned() + &options.values("--raw").concat();
    for item in operands.filter(|item| !is_login(item)) {
        body += &match item.split_once('@') {
            Some((name, path)) if !name.trim_end_matches('=').contains('=') => shell.read(path),
            _ => (*item).to_owned(),
        };
    }
    if options.operands.first() == Some(&"DELETE") {
        delete(shell, &[url]);
    }
    let response = request(shell, &[url], &body);
    let downloaded = options.has("-d --download").then(|| file_name(url));
    deliver(shell, options.value("-o --output").or(downloaded), response)
}
