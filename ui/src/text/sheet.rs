//! A sheet as a grid, with its rows' numbers and its columns' letters.

use pidesk_protocol::preview::{Label, SheetView};

use super::visible;

/// Each cell has its row and column among those on show in `data-cell`.
pub fn html(sheet: &SheetView) -> String {
    let mut html = String::from("<table><thead><tr><th></th>");
    sheet.columns.iter().for_each(|label| push_label(&mut html, label));
    html.push_str("</tr></thead><tbody>");
    for (row, (label, cells)) in sheet.rows.iter().enumerate() {
        html.push_str("<tr>");
        push_label(&mut html, label);
        for (column, cell) in cells.iter().enumerate().filter(|(_, cell)| cell.span != (0, 0)) {
            let is_hidden =
                label.is_hidden || sheet.columns.get(column).is_some_and(|it| it.is_hidden);
            let classes = [
                (cell.is_number, "right"),
                (is_hidden, "dim"),
                (cell.formula.is_some(), "computed"),
            ];
            let class: Vec<_> =
                classes.into_iter().filter_map(|(has, class)| has.then_some(class)).collect();
            let ((rows, columns), class) = (cell.span, class.join(" "));
            html += &format!(
                "<td data-cell=\"{row},{column}\" class=\"{class}\" rowspan=\"{rows}\" colspan=\"{columns}\">"
            );
            visible::push(&mut html, &cell.shown);
            html.push_str("</td>");
        }
        html.push_str("</tr>");
    }
    html + "</tbody></table>"
}

fn push_label(html: &mut String, label: &Label) {
    html.push_str("<th>");
    visible::push(html, &label.name);
    html.push_str(if label.is_hidden { " <small>hidden</small></th>" } else { "</th>" });
}
