use pidesk_protocol::preview::{PreviewContent, PreviewCursor, SheetView};
use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet, XlsxError};
use serde_json::json;

use crate::fixture::{Scene, assert_holds};

fn with(fill: impl FnOnce(&mut Worksheet) -> Result<&mut Worksheet, XlsxError>) -> Scene {
    let (scene, mut book) = (Scene::new(""), Workbook::new());
    fill(book.add_worksheet().set_name("Costs").unwrap()).unwrap();
    book.add_worksheet().set_name("Q3 plan").unwrap().write(0, 0, "later").unwrap();
    book.save(scene.path("a.xlsx")).unwrap();
    scene
}

fn sheet(scene: &Scene, cursor: PreviewCursor) -> (SheetView, Option<PreviewCursor>, Vec<String>) {
    let preview = scene.workspace.preview("a.xlsx", cursor).unwrap();
    let PreviewContent::Sheet(view) = preview.content else { panic!("no sheet") };
    (view, preview.next, preview.notes)
}

#[test]
fn a_cell_has_its_look_its_exact_value_and_its_formula() {
    let look = |code: &str| Format::new().set_num_format(code);
    let mut scene = with(|sheet| {
        sheet.merge_range(0, 0, 0, 1, "Plan", &Format::new())?;
        sheet.write_with_format(1, 0, 1234.567, &look("\"$\"#,##0"))?.write_with_format(
            1,
            1,
            0.25,
            &look("0%"),
        )?;
        sheet.write_with_format(1, 2, 501, &look("00000"))?.write_with_format(
            1,
            3,
            46023,
            &look("d mmm yyyy"),
        )?;
        sheet
            .write(2, 0, Formula::new("A2*2").set_result("2469.134"))?
            .set_row_hidden(2)?
            .set_column_hidden(3)
    });
    let expected = "| row | A | B | C | D (hidden) |\n|---|---|---|---|---|\n| 1 | Plan |\n\
        | 2 | $1,235 [1234.567] | 25% [0.25] | 00501 | 1 Jan 2026 [2026-01-01] |\n| 3 (hidden) | 2469.134 [=A2*2] |\n";
    assert_holds(
        scene.read("a.xlsx"),
        &format!("[Merged cells: A1:B1.]\n{expected}--- sheet Q3 plan (2 of 2) ---"),
    );
    assert_holds(scene.ok("read", json!({"path": "a.xlsx", "sheet": "q3 PLAN"})), "| 1 | later |");
    assert_holds(
        scene.error("read", json!({"path": "a.xlsx", "sheet": "Q4"})),
        "only Costs, Q3 plan",
    );
    assert_eq!(
        scene.ok("grep", json!({"pattern": "later"})),
        "a.xlsx, sheet Q3 plan:3: | 1 | later |"
    );

    let (view, ..) = sheet(&scene, PreviewCursor::default());
    assert_eq!([view.rows[0].1[0].span, view.rows[0].1[1].span], [(1, 2), (0, 0)]);
    let (amount, doubled) = (&view.rows[1].1[0], &view.rows[2].1[0]);
    assert_eq!(
        (&*amount.shown, amount.value.as_deref(), doubled.formula.as_deref()),
        ("$1,235", Some("1234.567"), Some("=A2*2"))
    );
}

#[test]
fn formulas_without_results_are_shown_with_a_note() {
    // Like its namesake for Python, this library stores 0 in place of each result.
    let mut scene = with(|sheet| sheet.write(0, 0, 70)?.write(0, 1, Formula::new("A1-20")));
    let (view, _, notes) = sheet(&scene, PreviewCursor::default());
    assert_eq!(view.rows[0].1[1].shown, "=A1-20");
    assert_holds(&notes[0], "saved without the results of its formulas, such as that in B1");
    assert_holds(scene.read("a.xlsx"), "| 1 | 70 | =A1-20 |");
}

#[test]
fn the_pages_of_a_sheet_lose_no_row() {
    let scene = with(|sheet| {
        (0..450).try_fold(sheet, |sheet, row| {
            sheet.write(row * 2, 2, Formula::new(format!("{row}+0")).set_result(row.to_string()))
        })
    });
    let (mut next, mut rows) = (Some(PreviewCursor::default()), Vec::new());
    while let Some(cursor) = next {
        let (view, after, _) = sheet(&scene, cursor);
        rows.extend(
            view.rows.into_iter().map(|(label, cells)| (label.name, cells[0].formula.clone())),
        );
        next = after;
    }
    assert_eq!(
        rows,
        (0..450)
            .map(|row| ((row * 2 + 1).to_string(), Some(format!("={row}+0"))))
            .collect::<Vec<_>>()
    );
}
