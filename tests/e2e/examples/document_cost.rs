//! What reading documents and sorting a large board cost, each as a ratio within this run.
//!
//! `PIDESK_BENCH_PDF=FILE` also compares the text of a PDF of your own.

use std::{env, fs, path::Path, process::Command, time::Instant};

use pidesk_e2e::{Home, measure::median, output_of};
use pidesk_engine::{Client, Config, Desk};
use pidesk_protocol::{
    api::{ReadBoard, ReadNumberedCards, SelectCards},
    board::CardQuery,
    preview::PreviewCursor,
};
use pidesk_scripted::documents::{docx, plain_pdf};
use pidesk_workspace::{Cancel, FileTool, Fingerprints, Workspace};
use serde_json::json;

const ROUNDS: usize = 9;
const PROSE: &str =
    "The supplier provides design, support and training on request, and invoices them monthly";

/// Medians in milliseconds. The two take turns.
fn compare(mut first: impl FnMut(), mut second: impl FnMut()) -> (f64, f64) {
    let timed = |work: &mut dyn FnMut()| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64() * 1e3
    };
    let (a, b) = (0..ROUNDS).map(|_| (timed(&mut first), timed(&mut second))).unzip();
    (median(a), median(b))
}

fn report(what: &str, (base, other): (f64, f64)) {
    println!("{what}: {:.2}× ({other:.1} against {base:.1} ms)", other / base);
}

fn lines(count: usize, separator: &str) -> String {
    (0..count)
        .map(|row| {
            ["Design".to_owned(), row.to_string(), format!("{}.50\n", row % 997)].join(separator)
        })
        .collect()
}

fn pdf(pages: usize) -> Vec<u8> {
    let page = format!("{}\n{}", format!("{PROSE}\n").repeat(35), lines(15, "\t"));
    plain_pdf(&vec![page.as_str(); pages])
}

fn workbook(rows: usize) -> Vec<u8> {
    let mut book = rust_xlsxwriter::Workbook::new();
    book.add_worksheet()
        .write_row_matrix(0, 0, (0..rows).map(|row| [row as f64; 8]))
        .expect("cells");
    book.save_to_buffer().expect("a workbook")
}

fn against_pdftotext(workspace: &Workspace, file: &Path, name: &str) -> (f64, f64) {
    // No line matches, so every page is read.
    let search =
        FileTool::parse("grep", &json!({"path": name, "pattern": "zzzyx"})).expect("a call");
    compare(
        || drop(output_of(Command::new("pdftotext").arg(file).arg(file.with_extension("txt")))),
        || {
            drop(
                workspace
                    .run(&search, &mut Fingerprints::default(), &Cancel::new())
                    .expect("its text"),
            )
        },
    )
}

fn boards(home: &Home) {
    let runtime = tokio::runtime::Runtime::new().expect("a runtime");
    let desk = runtime.block_on(Desk::open(Config::new(home.data(), Client::Cli, [])));
    let [small, large] = [10_000, 100_000].map(|cards| {
        let id = home.new_session(&[]);
        home.write("cards.csv", format!("service,hours,amount\n{}", lines(cards, ",")));
        home.cli(&["board", "import", &id, "cards.csv"]).succeeded();
        let session: pidesk_record::session::SessionId = id.parse().expect("an id");
        let board = runtime.block_on(desk.query(ReadBoard { session: session.clone() }));
        (session, board.ok().flatten().expect("a board"))
    });
    let sort = |(session, board)| {
        let query = CardQuery { sort: Some("amount".into()), ..CardQuery::default() };
        runtime.block_on(desk.query(SelectCards { session, board, query })).expect("a selection");
    };
    report(
        "sorting and totalling 100,000 cards, against 10,000",
        compare(|| sort(small.clone()), || sort(large.clone())),
    );
    let scroll = |(session, board): (_, pidesk_record::board::Board)| {
        let numbers = (1..=60).map(|nth| nth * board.cards / 60).collect();
        runtime.block_on(desk.query(ReadNumberedCards { session, board, numbers })).expect("cards");
    };
    report(
        "reading the next 60 of them",
        compare(|| scroll(small.clone()), || scroll(large.clone())),
    );
}

fn main() {
    pidesk_engine::take_over_if_asked();
    let home = Home::new();
    let long = home.write("files/long.pdf", pdf(500));
    let workspace =
        Workspace::open(&home.path("files"), &[], &Default::default()).expect("a workspace");
    report(
        "text of 500 pages, against pdftotext",
        against_pdftotext(&workspace, &long, "long.pdf"),
    );
    if let Some(own) = env::var_os("PIDESK_BENCH_PDF") {
        let own = home.write("files/own.pdf", fs::read(own).expect("the PDF"));
        report(
            "text of PIDESK_BENCH_PDF, against pdftotext",
            against_pdftotext(&workspace, &own, "own.pdf"),
        );
    }
    type Make = fn(usize) -> Vec<u8>;
    let kinds: [(&str, usize, Make); 4] = [
        ("pdf", 50, pdf),
        ("csv", 100_000, |rows| lines(rows, ",").into()),
        ("xlsx", 10_000, workbook),
        ("docx", 2_000, |paragraphs| docx(&format!("{PROSE}\n").repeat(paragraphs))),
    ];
    for (kind, size, make) in kinds {
        let [small, large] = [size, 10 * size].map(|size| {
            home.write(&format!("files/{size}.{kind}"), make(size));
            format!("{size}.{kind}")
        });
        let show = |name: &str| {
            drop(workspace.preview(name, PreviewCursor::default()).expect("a preview"))
        };
        report(
            &format!("first page of {large}, against {small}"),
            compare(|| show(&small), || show(&large)),
        );
    }
    boards(&home);
}
