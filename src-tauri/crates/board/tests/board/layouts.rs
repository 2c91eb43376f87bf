//! Tables that are laid out for a reader.

use pidesk_board::{questions, run::Unscored, stored};
use pidesk_protocol::board::ImportOptions;
use pidesk_record::jev::{Question, Questions};
use rust_xlsxwriter::{Format, Formula};

use crate::{Session, assert_refused, table, table_with, xlsx};

#[test]
fn a_merged_cell_belongs_to_each_row_that_it_spans() {
    let plain = Format::new();
    let file = xlsx("\nSite\tItem\tCount\n\tBolt\t4\n\tNut\t9\n\tPin\t2\n\tRod\t1", |sheet| {
        sheet
            .merge_range(0, 0, 0, 2, "Stock", &plain)?
            .merge_range(2, 0, 3, 0, "East", &plain)?
            .merge_range(4, 0, 8, 0, "West", &plain)
    });
    let table = table("a.xlsx", file);
    assert_eq!(table.columns, ["Site", "Item", "Count"]);
    assert_eq!(
        table.rows,
        [["East", "Bolt", "4"], ["East", "Nut", "9"], ["West", "Pin", "2"], ["West", "Rod", "1"]]
    );
}

#[test]
fn a_header_of_several_rows_gives_each_column_its_whole_name() {
    let plain = Format::new();
    let merged =
        xlsx("\n\tPlan\tActual\tPlan\tActual\nEast\t1\t2\t3\t4\nWest\t5\t6\t7\t8", |sheet| {
            sheet
                .merge_range(0, 0, 1, 0, "Site", &plain)?
                .merge_range(0, 1, 0, 2, "Q1", &plain)?
                .merge_range(0, 3, 0, 4, "Q2", &plain)
        });
    let rows = "East,1,2,3,4\nWest,5,6,7,8\n";
    for file in [
        merged,
        format!("Site,Q1,,Q2,\n,Plan,Actual,Plan,Actual\n{rows}").into(),
        format!("Budget\n\n,Q1,,Q2,\nSite,Plan,Actual,Plan,Actual\n{rows}").into(),
        format!("Site,Q1,Q1,Q2,Q2\n,Plan,Actual,Plan,Actual\n{rows}").into(),
    ] {
        let table = table("a", file);
        assert_eq!(
            (table.columns.join("|"), table.rows.len()),
            ("Site|Q1 Plan|Q1 Actual|Q2 Plan|Q2 Actual".into(), 2)
        );
    }
    let three =
        table("a.csv", format!(",2025,,2026,\n,Q4,,Q4,\nSite,Plan,Actual,Plan,Actual\n{rows}"));
    assert_eq!(
        three.columns[1..],
        ["2025 Q4 Plan", "2025 Q4 Actual", "2026 Q4 Plan", "2026 Q4 Actual"]
    );
    let unnamed = table("a.csv", "name,,city,team\nAnn,Lee,Oslo,A\nBo,Ek,Rome,B\n");
    assert_eq!(unnamed.rows.len(), 2);
}

#[test]
fn subtotals_are_left_out_with_a_note() {
    for rows in [
        "a,N,100\nb,N,200\nSubtotal N,,300\nc,S,50\nd,S,70\nSubtotal S,,120\nGrand Total,,420",
        "a,N,100\nb,N,200\n,N Total,300\nc,S,50\nd,S,70\n,S Total,120\nTotal,,420",
        "Total N,,300\na,N,100\nb,N,200\nTotal S,,120\nc,S,50\nd,S,70",
        "a,N,100\nb,N,200\nZwischensumme,,301\nc,S,50\nd,S,70",
        "a,N,100\nb,N,200\nc,S,50\nd,S,70\n,,420",
    ] {
        let table = table("a.csv", format!("Customer,Region,Amount\n{rows}\n"));
        assert_eq!(
            table.rows.iter().map(|row| &*row[2]).collect::<Vec<_>>(),
            ["100", "200", "50", "70"],
            "{rows}"
        );
        assert!(table.notes.len() == 1 && table.notes[0].contains("total"), "{:?}", table.notes);
    }
    let firms = table(
        "a.csv",
        "name,city,amount\nShell,Leeds,5\nTotal Wine,Rome,5\nSum Foods,Oslo,9\nAcme,Bern,1\n",
    );
    assert_eq!((firms.rows.len(), firms.notes), (4, vec![]));
}

#[test]
fn what_is_hidden_is_left_out_and_named_and_can_be_included() {
    let file = xlsx(
        "Name\tZip\tSalary\tAmount\nA\t\t90000\t10\nSecret\t2134\t80000\t5\nC\t90210\t70000\t8\nTotal\t\t240000\t23",
        |sheet| {
            sheet
                .write_with_format(1, 1, 501, &Format::new().set_num_format("00000"))?
                .set_column_hidden(2)?
                .set_row_hidden(2)
        },
    );
    let table = table("a.xlsx", &file);
    assert_eq!(table.rows, [["A", "00501", "10"], ["C", "90210", "8"]]);
    assert_eq!(
        table.notes[1..],
        ["Left out the hidden column \"Salary\".", "Left out the hidden row 3."]
    );
    assert!(table.lacks_hidden && !table.notes[0].contains("240000"));
    let all = table_with(
        "a.xlsx",
        &file,
        &ImportOptions { include_hidden: true, ..ImportOptions::default() },
    );
    assert_eq!((all.rows.len(), &*all.rows[1][2], all.lacks_hidden), (3, "80000", false));
}

#[test]
fn stray_quotes_do_not_swallow_rows() {
    assert_refused(
        "a.csv",
        "id,item,qty\n1,\"Rod,4\n2,Washer,9\n3,Hose 5\",2\n",
        "opens in line 2 closes only in line 4",
    );
    let words = table("a.csv", "item,kind\n\"Rod,steel\nHose 5\",rubber\nNut,brass\n");
    assert!(words.notes[0].starts_with("Lines 2 to 3 are one card"));
    let address = table("a.csv", "id,address,qty\n1,\"Main St, 2\nLeeds, UK\",4\n");
    assert_eq!(address.rows, [["1", "Main St, 2\nLeeds, UK", "4"]]);
}

#[test]
fn edited_questions_outlast_an_import() {
    let (session, sample) = (Session::with("a,b\nx,1\n"), pidesk_board::import::sample().unwrap());
    let for_deals = questions::first(&sample, Some(session.board()));
    session.store.commit(|commit| stored::add(commit, &sample, &for_deals)).unwrap();
    let own: Questions = [("late", Question::noul("Is it late?"))].into();
    session.store.commit(|commit| stored::set_questions(commit, 2, &own)).unwrap();
    session.import("name,sum\nx,1\n");
    assert_eq!(
        [session.board().questions, questions::first(&sample, Some(session.board()))],
        [own.clone(), own]
    );
}

#[test]
fn a_withheld_column_stays_so_for_a_newer_table() {
    let session = Session::with("name,pay\nx,1\nx,2\n");
    let different = || {
        stored::unscored(&session.store, &session.board(), "jev")
            .map(|it: Vec<Unscored>| it.len())
            .unwrap()
    };
    let board = session.board();
    assert_eq!(different(), 2);
    session.store.commit(|commit| stored::withhold(commit, &board, vec!["pay".into()])).unwrap();
    assert_eq!(different(), 1);
    session.import("pay,name\n3,x\n4,x\n5,x\n");
    assert_eq!((different(), session.board().withheld), (1, vec!["pay".to_owned()]));
    session.import("a,b\nx,1\n");
    session.import("name,Pay\nx,1\n");
    assert_eq!(session.board().withheld, ["Pay"]);
}

#[test]
fn a_total_is_told_from_a_row_that_only_looks_like_one() {
    for (rows, cards) in [
        ("Acme,1,500\nBolt,2,700\nTotal Wine,3,9100", 3),
        ("a,,0.01\nb,,0.02\nLump sum,,0.04", 3),
        ("Good,1,9\nPoor,2,1\nAverage,7,30", 3),
        ("a,1,500\nb,2,700\nEast total,3,1200", 2),
        ("a,,33\nb,,33\nc,,33\nTotal,,100", 3),
        ("a,,10\nb,,-10\nTotal,,0", 2),
        ("a,,10\nb,,30\nAverage,,20\nCount,,2\nTotal,,40", 2),
    ] {
        assert_eq!(
            table("a.csv", format!("Name,Seats,Amount\n{rows}\n")).rows.len(),
            cards,
            "{rows}"
        );
    }
    let alike = format!("Name,Terms,Amount\n{}z,Hourly,100\n", "c,Lump sum,100\n".repeat(5000));
    assert_eq!(table("a.csv", alike).rows.len(), 5001);
}

#[test]
fn a_formula_tells_a_subtotal_whatever_its_name() {
    let file = xlsx("Team\tHires\nFinance\nAudit\t4\nTax\t5\nSales\t2\nTotal\t11", |sheet| {
        sheet.write(1, 1, Formula::new("=SUM(B3:B4)").set_result("9"))
    });
    assert_eq!(table("a.xlsx", file).rows, [["Audit", "4"], ["Tax", "5"], ["Sales", "2"]]);
}

#[test]
fn neither_a_first_card_nor_a_hidden_row_names_columns() {
    assert_eq!(table("a.csv", "Name,Q1,Q2,\nAnn,n/a,n/a,x\nBob,1,2,\nCy,3,4,\n").rows.len(), 3);
    let file = xlsx("Secret\tPlans\nName\tPay\nAnn\t1\nBob\t2", |sheet| sheet.set_row_hidden(0));
    let table = table("a.xlsx", file);
    assert_eq!(table.columns, ["Name", "Pay"]);
    assert_eq!(table.notes, ["Left out the hidden row 1."]);
}

#[test]
fn a_second_table_is_not_read_under_the_names_of_the_first() {
    let file = "Site,Plan,Actual\nEast,1,2\nWest,3,4\n\nStaff\nTeam,Hires,Exits\nTax,5,6\n";
    let first = table("a.csv", file);
    assert!(first.rows.len() == 2 && first.notes[0].contains("as another table"), "{first:?}");
    let options = ImportOptions { header_row: Some(6), ..ImportOptions::default() };
    assert_eq!(table_with("a.csv", file, &options).rows, [["Tax", "5", "6"]]);
    let gaps = "Site,Plan,Actual\nEast,1,2\nWest,3,4\n\nNorth,pending,pending\nSouth,5,6\n";
    assert_eq!(table("a.csv", gaps).rows.len(), 4);
}
