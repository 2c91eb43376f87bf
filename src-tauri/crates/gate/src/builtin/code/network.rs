//! Calls that reach another machine or a database.

use super::Dialect;
use super::calls::Invocation;
use super::reader::Reader;
use super::value::{Item, Value};
use crate::builtin::loss::is_kept_database;
use crate::builtin::paths::{is_local, is_remote_url};
use crate::builtin::programs::request;
use crate::builtin::rules::Effect;
use crate::builtin::shell::{Language, Shell};
use crate::builtin::text::{Origin, is_known, listed};

/// The name of a value that is a socket or an open request.
const CONNECTION: &str = "connection to a host";
const HTTP_MODULES: &str = "requests httpx urllib urllib2 urllib3 aiohttp axios got superagent \
    https HTTP LWP HTTParty Faraday RestClient";
const DATABASE_MODULES: &str = "psycopg psycopg2 pymysql MySQLdb mysql mysql2 pg asyncpg pyodbc \
    pymongo mongodb mongoose redis DBI PG Mysql2";

#[derive(Default)]
pub struct Connections {
    has_socket: bool,
    /// Whether the last socket was pointed at this machine.
    is_local: bool,
    /// How many shells were waiting for commands before this program began.
    shells_before: usize,
    has_kept_database: bool,
    /// Until the code opens a database of its own.
    pub is_unseen_database_kept: bool,
}

impl Connections {
    pub fn new(shell: &Shell) -> Self {
        Self { shells_before: shell.waiting_shells, ..Self::default() }
    }
}

/// The texts among `items` that are data, rather than a login for the service that they go to.
pub fn payload(items: &[Item]) -> Vec<String> {
    let is_login = |key: &String| listed("headers auth cert verify Authorization", key);
    let data = items.iter().filter(|(key, _)| !key.as_ref().is_some_and(is_login));
    data.flat_map(|(_, value)| value.texts.clone()).collect()
}

fn connection() -> Value {
    Value { name: CONNECTION.to_owned(), ..Origin::REMOTE.hole().into() }
}

impl Reader<'_, '_> {
    pub fn literal(&mut self, text: &str) -> Value {
        if text.starts_with("/inet/tcp/") {
            // This is how awk opens a socket.
            self.shell.note(Effect::RemoteShell);
        }
        if is_remote_url(text) {
            self.subject = connection();
        }
        text.to_owned().into()
    }

    pub fn finish_connections(&mut self) {
        let started_a_shell = self.shell.waiting_shells > self.connections.shells_before;
        if self.connections.has_socket && started_a_shell {
            self.shell.note(Effect::RemoteShell);
        }
    }

    pub fn network(&mut self, call: &Invocation) -> Option<Value> {
        self.database(call).or_else(|| self.socket(call)).or_else(|| self.http(call))
    }

    fn socket(&mut self, call: &Invocation) -> Option<Value> {
        let opens = match call.method {
            "socket"
            | "create_connection"
            | "fsockopen"
            | "pfsockopen"
            | "stream_socket_client"
            | "Socket"
            | "HTTPConnection"
            | "HTTPSConnection"
            | "SMTP"
            | "SMTP_SSL"
            | "FTP"
            | "FTP_TLS"
            | "Telnet"
            | "SSHClient"
            | "WebSocket"
            | "INET"
            | "TCPSocket" => true,
            "connect" | "createConnection" | "createServer" => call.is_of("net tls"),
            "tcp" => call.is_of("socket"),
            "new" | "open" => call.is_of("TCPSocket TCPServer UDPSocket INET"),
            _ => false,
        };
        let is_connected = call.owner.starts_with(CONNECTION);
        if opens || is_connected && listed("connect bind", call.method) {
            let addresses = payload(call.arguments);
            self.connections.is_local =
                addresses.iter().any(|a| !a.is_empty() && a != "0.0.0.0" && is_local(a));
            self.connections.has_socket = true;
            self.subject = connection();
            return Some(connection());
        }
        let data = match call.method {
            "send" | "sendall" | "sendto" | "sendfile" | "write" | "end" | "puts" | "print"
            | "request" | "sendmail" | "send_message" | "storbinary" | "storlines"
                if is_connected =>
            {
                payload(call.arguments).concat()
            }
            "put" if is_connected => self.shell.read(&call.target().text()),
            "pipe" | "fwrite" | "fputs" | "send" if call.target().name == CONNECTION => {
                call.receiver.text() + &payload(call.arguments).concat()
            }
            // Perl's way to join standard input and output to a socket.
            "fdopen" if self.dialect == Dialect::Perl && call.target().name == CONNECTION => {
                Origin::SHELL.hole()
            }
            "upload_file" | "upload_from_filename" => self.shell.read(&call.target().text()),
            "put_object" | "upload_fileobj" | "gethostbyname" => payload(call.arguments).concat(),
            _ => return None,
        };
        if !self.connections.is_local {
            self.shell.send(&data);
        }
        Some(connection())
    }

    fn http(&mut self, call: &Invocation) -> Option<Value> {
        let is_client = match call.method {
            "urlopen" | "urlretrieve" | "getstore" => true,
            "fetch" => call.owner.is_empty(),
            "get" | "post" | "put" | "patch" | "request" | "Request" | "post_form" | "stream"
            | "get_response" => call.is_of(HTTP_MODULES),
            "open" | "read" | "file_get_contents" | "fopen" | "url" | "readLines" | "download"
            | "curl_init" | "axios" | "got" => false,
            _ => return None,
        };
        let values = || call.arguments.iter().map(|(_, value)| value);
        let named =
            values().map(Value::text).find(|text| text.starts_with("http") && text.contains("://"));
        let url = named.or_else(|| is_client.then(|| call.target().text()))?;
        let mut body = payload(call.arguments);
        body.retain(|text| *text != url);
        let response = request(self.shell, &[&url], &body.concat());
        if is_local(&url) {
            // It may be a request that is opened later, and so has to say where it goes.
            return Some("http://localhost/".to_owned().into());
        }
        if let Some(file) =
            call.positional().nth(1).filter(|_| listed("urlretrieve getstore", call.method))
        {
            self.shell.write(&file.text(), &response, false);
        }
        Some(connection())
    }

    fn database(&mut self, call: &Invocation) -> Option<Value> {
        let target = || call.target().text();
        let is_kept_file = |shell: &Shell, path: &str| {
            is_known(path)
                && !path.is_empty()
                && is_kept_database(shell.facts, &shell.resolve(path))
        };
        let Connections { has_kept_database: kept, is_unseen_database_kept: unseen, .. } =
            &mut self.connections;
        *unseen &= !listed("connect Database DatabaseSync create_engine", call.method)
            || call.arguments.is_empty();
        *unseen &= !call.is_of("duckdb");
        match call.method {
            "connect" | "Database" | "DatabaseSync" if call.is_of("sqlite3 sqlite duckdb") => {
                *kept |= is_kept_file(self.shell, &target());
            }
            "create_engine" => {
                *kept |= match target().strip_prefix("sqlite://") {
                    Some(path) => is_kept_file(self.shell, path.strip_prefix('/').unwrap_or(path)),
                    None => true,
                };
            }
            "connect" | "MongoClient" | "Redis" | "Client" | "Pool" | "createConnection"
            | "createClient" | "from_url" => *kept |= call.is_of(DATABASE_MODULES),
            "execute" | "executescript" | "exec" | "query" | "run" | "sql" | "do" | "prepare"
                if (*kept || *unseen && call.method.starts_with("execute"))
                    && !call.owner.is_empty()
                    && !call.is_of("subprocess child_process os") =>
            {
                return Some(
                    self.shell.execute(Language::Sql { kept: true }, &target(), "").into(),
                );
            }
            "drop_database" | "dropDatabase" | "drop_all" | "drop_collection" | "flushall"
            | "flushdb" | "flushAll"
                if *kept =>
            {
                self.shell.note(Effect::DropData);
            }
            _ => {}
        }
        None
    }
}
