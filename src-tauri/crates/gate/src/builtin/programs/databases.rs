//! Database clients, and where they take their statements from.

use super::{Call, made_from};
use crate::builtin::loss;
use crate::builtin::options::Options;
use crate::builtin::shell::{Language, Shell};
use crate::builtin::text::listed;

pub fn run(shell: &mut Shell, call: &Call) -> Option<String> {
    // The options that hold statements, those that name a file of them, and others with a value.
    let (inline, from_file, valued) = match call.name {
        "sqlite3" | "sqlite" | "duckdb" | "litecli" => ("-cmd -c -s", "-init -f", "-separator"),
        "psql" | "pgcli" | "usql" => ("-c --command", "-f --file", "-h -p -U -d -v -o -F"),
        "mysql" | "mariadb" | "mycli" | "mysqlsh" => ("-e --execute", "", "-h -P -u -D -S -p"),
        "mongo" | "mongosh" => ("--eval", "-f --file", "-u -p --host --port"),
        "sqlcmd" | "snowsql" | "clickhouse-client" | "clickhouse" => {
            ("-Q -q --query", "-i -f", "-S -U -P -d -h")
        }
        "cqlsh" | "cockroach" | "hive" | "beeline" | "spark-sql" | "trino" | "influx" => {
            ("-e --execute -execute", "-f --file", "-u -p")
        }
        "sqlplus" | "cypher-shell" | "bq" | "redis-cli" | "valkey-cli" | "turso" => ("", "", ""),
        "wrangler" | "supabase" if call.args.iter().any(|arg| listed("d1 db", arg)) => {
            ("--command", "--file", "")
        }
        _ => return None,
    };
    // A bare `-p` asks for the password.
    let args: Vec<_> = call.args.iter().filter(|arg| *arg != "-p").cloned().collect();
    let options = Options::parse(&args, &format!("{inline} {from_file} {valued}"));
    let mut statements = options.values(inline);
    let kept = if listed("sqlite3 sqlite duckdb litecli", call.name) {
        statements.extend(options.operands.iter().skip(1));
        let file = options.operands.first().map(|file| shell.resolve(file));
        file.is_some_and(|file| loss::is_kept_database(shell.facts, &file))
    } else {
        let is_statement = |word: &&&str| word.contains(' ') && !word.contains('=');
        statements.extend(options.operands.iter().filter(is_statement));
        true
    };
    let language = Language::Sql { kept };
    for code in statements.into_iter().chain([call.stdin]) {
        shell.spawn(language, code, &[], "");
    }
    for file in options.values(from_file) {
        shell.spawn_file(language, file, &[], call.stdin);
    }
    Some(made_from(shell, call))
}
