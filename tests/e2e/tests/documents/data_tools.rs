use pidesk_e2e::{Home, allow_for_minutes, assert_contains};
use serde_json::json;

use crate::{obedient, result_of};

const MAKE: &str = r#"set -e
python3 -W error::UserWarning - <<'PY'
import docx, matplotlib.pyplot as plot, pandas, pptx, xlsxwriter
pandas.DataFrame({"n": [4, 5]}).to_parquet("n.parquet")
first, second = pandas.read_parquet("n.parquet").n
book = xlsxwriter.Workbook("live.xlsx")
sheet = book.add_worksheet("Plan")
sheet.write_row("A1", ["Site", "Count", "Share", "Pay", "Zip"])
sheet.merge_range("A2:A3", "East")
sheet.write_column("B2", [first, second, 1])
sheet.write("C2", '=B2/SUM(B2:B4)+0*STDEV.S(B2:B4)*MAXIFS(B2:B4,B2:B4,">0")', book.add_format({"num_format": "0.0%"}))
sheet.write_column("D2", [900, '=IF(B3>1,"many","few")'])
sheet.write("E2", 501, book.add_format({"num_format": "00000"}))
sheet.set_column("D:D", None, None, {"hidden": True})
sheet.set_row(3, None, None, {"hidden": True})
sheet.write_comment("B2", "R&D only")
sheet.insert_textbox("G2", "Draft")
book.close()
SCRIPTS = "Zoë Привет 你好 こんにちは 한국어"
text = docx.Document()
text.add_paragraph(SCRIPTS)
text.add_paragraph("बिक्री रिपोर्ट")
text.save("text.docx")
deck = pptx.Presentation()
for title in "Agenda", "Results":
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = title
table = slide.shapes.add_table(2, 2, 900000, 2000000, 5000000, 900000).table
for at, word in enumerate(["Site", "Sum", "East", "9"]):
    table.cell(at // 2, at % 2).text = word
deck.save("deck.pptx")
plot.title(SCRIPTS + " ไทย مرحبا")
plot.savefig("chart.png")
PY
recalc live.xlsx; to-pdf text.docx; to-pdf deck.pptx
for kind in xls ods; do soffice -env:UserInstallation=file:///tmp/office --headless --convert-to $kind live.xlsx; done"#;

#[test]
fn the_data_environment_makes_what_the_readers_read_and_is_remembered() {
    allow_for_minutes();
    let model = obedient();
    let home = Home::new().with_env(model.env()).with_env([("TZ", "Asia/Kolkata")]);
    home.cli(&["environment", &home.new_session(&[]), "--data"]).succeeded();
    let id = home.new_session(&[]);
    assert_contains(
        &home.cli(&["shell", &id, MAKE]).succeeded().stdout,
        "Stored the results of 2 formulas. Errors: 0.",
    );
    let read = |arguments| result_of(&home, &id, "read", arguments);

    assert_contains(&read(json!({"path": "live.xlsx"})), "| many [=IF(");
    assert_contains(&read(json!({"path": "text.pdf"})), "बिक्री रिपोर्ट");
    for kind in ["xlsx", "xls", "ods"] {
        let name = format!("live.{kind}");
        let text = read(json!({"path": name}));
        for part in [
            "| row | A | B | C | D (hidden) | E |",
            "| 2 | East | 4 | 40.0% [0.4; =",
            "| 00501 |",
            "| 4 (hidden) |",
            "A2:A3",
        ] {
            assert_contains(&text, part);
        }
        assert_eq!(text.contains("Comment on B2: ") && text.contains("R&D only"), kind != "xls");
        assert_eq!(text.contains("Text box: Draft"), kind == "xlsx");
        home.cli(&["board", "import", &id, &home.workspace(&id).join(name).to_string_lossy()])
            .succeeded();
        let cards = home.cli(&["board", "show", &id, "--json"]).succeeded().json();
        assert_eq!(
            cards[0]["fields"],
            json!({"Site": "East", "Count": "4", "Share": "0.4", "Zip": "00501"}),
            "{kind}"
        );
        assert_eq!((&cards[1]["fields"]["Site"], cards.get(2)), (&json!("East"), None), "{kind}");
    }
    for name in ["text.docx", "text.pdf"] {
        assert_contains(
            &read(json!({"path": name})).replace(' ', ""),
            "ZoëПривет你好こんにちは한국어",
        );
    }
    assert_contains(
        &read(json!({"path": "deck.pptx", "page": 2})),
        "--- slide 2 of 2 ---\n## Results",
    );
    for name in ["deck.pptx", "deck.pdf"] {
        assert_contains(&read(json!({"path": name, "page": 2})), "| East | 9 |");
    }
    let system = model.requests()[0].system();
    assert!(
        system.contains("python-pptx") && system.contains("(Asia/Kolkata, UTC+05:30)"),
        "{system}"
    );

    home.cli(&["environment", &id, "--default"]).succeeded();
    home.cli(&["shell", &home.new_session(&[]), "command -v recalc"]).exited(1);
}
