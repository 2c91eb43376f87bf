use std::fs;

use pidesk_protocol::preview::{PreviewContent, PreviewCursor};
use pidesk_scripted::documents::{docx, docx_of, plain_pdf, zip};
use serde_json::json;

use crate::fixture::{Scene, assert_holds};

#[test]
fn a_word_file_is_plain_for_the_model_and_formatted_for_the_person() {
    let mut scene = Scene::new("");
    fs::write(
        scene.path("terms.docx"),
        docx("# Fees\nPay within *30* days to acct_no 7.\nItem\tRate\nDesign\t95"),
    )
    .unwrap();
    let text = scene.read("terms.docx");
    assert_holds(&text, "# Fees\n\nPay within 30 days to acct_no 7.");
    assert_holds(&text, "| Design | 95 |");
    assert_eq!(
        scene.ok("grep", json!({"pattern": "within 30 days"})),
        "terms.docx:3: Pay within 30 days to acct_no 7."
    );
    let shown = scene.workspace.preview("terms.docx", PreviewCursor::default()).unwrap().content;
    assert!(
        matches!(&shown, PreviewContent::Markdown { text } if text.contains("**30**")),
        "{shown:?}"
    );
}

#[test]
fn a_message_is_decoded_as_its_headers_say() {
    let mail = "From: =?iso-8859-1?Q?M=FCller?= <m@example.invalid>\r\nSubject: Offer\r\nMIME-Version: 1.0\r\n\
        Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\n\
        Content-Type: text/html; charset=iso-8859-1\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n\
        <style>p{}</style><p>Gr=FC=DFe</p><table><tr><td>Item</td><td>Qty</td><td>Net</td></tr><tr><td>A_1 <b>D</b>esk</td><td></td><td>240</td></tr></table>\r\n\
        --b\r\nContent-Type: application/pdf\r\nContent-Disposition: attachment; filename=offer.pdf\r\n\
        Content-Transfer-Encoding: base64\r\n\r\nJVBERg==\r\n--b--\r\n";
    let mut scene = Scene::new("");
    fs::write(scene.path("a.eml"), mail).unwrap();
    let text = scene.read("a.eml");
    assert!(text.starts_with("From: Müller <m@example.invalid>\nSubject: Offer\nAttachments: offer.pdf (4B)\n\nGrüße\n"), "{text}");
    assert_holds(text, "| A_1 Desk |  | 240 |");
    assert_holds(scene.ok("grep", json!({"pattern": "Grüße"})), "a.eml:5: Grüße");
}

#[test]
fn a_file_that_cannot_be_read_says_why_everywhere() {
    let (whole, mut scene) = (docx("Hello"), Scene::new(""));
    let mut bomb = zip(&[("word/document.xml", "small")]);
    let entry = bomb.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
    bomb[entry + 24..entry + 28].copy_from_slice(&(300_u32 << 20).to_le_bytes());
    let mut locked = cfb::CompoundFile::create(std::io::Cursor::new(Vec::new())).unwrap();
    locked.create_stream("EncryptedPackage").unwrap();
    let locked = locked.into_inner().into_inner();
    let encrypted = String::from_utf8(plain_pdf(&["a"])).unwrap().replace(
        "/Root 1 0 R",
        &format!(
            "/Root 1 0 R/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({0})/U({0})>>",
            "x".repeat(32)
        ),
    );
    for (name, bytes, cause) in [
        ("cut.docx", &whole[..whole.len() / 2], "it is damaged"),
        ("cut.pdf", b"%PDF-1.7\n1 0 obj", "it is damaged"),
        ("empty.xlsx", b"", "it is empty"),
        ("bomb.docx", &bomb, "it unpacks to over the limit of 256 MB"),
        ("locked.xlsx", &locked, "it has a password"),
        ("locked.pptx", &locked, "it has a password"),
        ("locked.pdf", encrypted.as_bytes(), "it has a password"),
    ] {
        fs::write(scene.path(name), bytes).unwrap();
        assert_holds(
            scene.error("read", json!({"path": name})),
            &format!("{name} cannot be read: {cause}"),
        );
        assert_holds(scene.error("grep", json!({"path": name, "pattern": "a"})), cause);
        assert_holds(scene.workspace.preview(name, PreviewCursor::default()).unwrap_err(), cause);
    }
    assert_holds(
        scene.ok("grep", json!({"pattern": "a"})),
        "Could not be searched: bomb.docx, cut.docx",
    );
    fs::write(scene.path("export.xls"), "name\tsum\n").unwrap();
    assert_eq!(scene.read("export.xls"), "name\tsum\n");
}

#[test]
fn a_word_file_has_its_own_clause_numbers_footnote_marks_and_equations() {
    let part = |root: &str, inner: &str| {
        let schemas = "http://schemas.openxmlformats.org";
        format!(
            r#"<w:{root} xmlns:w="{schemas}/wordprocessingml/2006/main" xmlns:m="{schemas}/officeDocument/2006/math">{inner}</w:{root}>"#
        )
    };
    let levels = [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")];
    let levels = (0..).zip(levels).map(|(at, (format, text))| {
        format!(r#"<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{format}"/><w:lvlText w:val="{text}"/></w:lvl>"#)
    });
    let numbering = format!(
        r#"<w:abstractNum w:abstractNumId="0">{}</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>"#,
        levels.collect::<String>()
    );
    let clauses = [0, 1, 2, 2, 0, 1].map(|level| {
        format!(r#"<w:p><w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="1"/></w:numPr></w:pPr><w:r><w:t>x</w:t></w:r></w:p>"#)
    });
    let last = r#"<w:p><w:r><w:rPr><w:b/></w:rPr><w:t>Fee:</w:t></w:r><w:r><w:t>5</w:t><w:footnoteReference w:id="7"/></w:r>
        <m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:sSup><m:e><m:r><m:t>10</m:t></m:r></m:e>
        <m:sup><m:r><m:t>-6</m:t></m:r></m:sup></m:sSup></m:den></m:f><m:r><m:t>&lt;2</m:t></m:r></m:oMath></w:p>"#;
    let note = r#"<w:footnote w:id="7"><w:p><w:r><w:t>Net</w:t></w:r></w:p></w:footnote>"#;
    let mut scene = Scene::new("");
    let file = docx_of(&[
        ("document", &part("document", &format!("<w:body>{}{last}</w:body>", clauses.concat()))),
        ("numbering", &part("numbering", &numbering)),
        ("footnotes", &part("footnotes", note)),
    ]);
    fs::write(scene.path("a.docx"), file).unwrap();
    let text = scene.read("a.docx");
    assert_eq!(
        text.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>(),
        ["1. x", "1.1 x", "(a) x", "(b) x", "2. x", "2.1 x", "Fee:5[1](1/(10^(-6)))<2", "[1] Net"]
    );
}
