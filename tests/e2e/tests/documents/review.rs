use pidesk_e2e::Home;
use pidesk_engine::{Client, Config, Desk};
use pidesk_protocol::{
    api::{ListChanges, ReadDiffs},
    review::{Detail, DiffLineKind, Scope},
};
use pidesk_scripted::documents::{docx, plain_pdf};

fn workbook(amount: f64) -> Vec<u8> {
    let mut book = rust_xlsxwriter::Workbook::new();
    book.add_worksheet()
        .write(0, 0, "Rent")
        .and_then(|sheet| sheet.write(0, 1, amount))
        .expect("cells");
    book.save_to_buffer().expect("a workbook")
}

#[tokio::test(flavor = "multi_thread")]
async fn a_changed_document_is_shown_as_its_text_or_cells_and_applied_whole() {
    let home = Home::new();
    for (folder, days) in [("project", 30), ("project/newer", 45)] {
        home.write(&format!("{folder}/a.docx"), docx(&format!("# Terms\nDue in {days} days.")));
        home.write(
            &format!("{folder}/b.pdf"),
            plain_pdf(&["Cover", &format!("Due in {days} days.")]),
        );
        home.write(&format!("{folder}/c.xlsx"), workbook(days.into()));
    }
    home.set_settings("[[gate.rules]]\naction = 'allow'\npattern = 'cp *'\n");
    let id = home.new_session(&["--project", "project"]);
    home.cli(&["shell", &id, "cp newer/* ."]).succeeded();

    let (desk, session) =
        (Desk::open(Config::new(home.data(), Client::Cli, [])).await, id.parse().unwrap());
    let outline = desk
        .query(ListChanges { session, scope: Scope::Session, include_ignored: false })
        .await
        .unwrap();
    let (session, files) =
        (id.parse().unwrap(), outline.files.iter().map(|it| (&it.change).into()).collect());
    let diffs = desk
        .query(ReadDiffs {
            session,
            comparison: outline.comparison,
            files,
            detail: Detail::Everything,
        })
        .await
        .unwrap();
    let lines = diffs.iter().flat_map(|diff| &diff.hunks).flat_map(|hunk| &hunk.lines);
    let changed: Vec<_> =
        lines.filter(|line| line.kind != DiffLineKind::Context).map(|line| &*line.text).collect();
    let [before, after] = ["Due in 30 days.", "Due in 45 days."];
    assert_eq!(changed, [before, after, before, after, "Sheet1!B1: 30", "Sheet1!B1: 45"]);
    assert!(diffs.iter().all(|diff| diff.read_as.is_some() && !diff.is_divisible));
}
