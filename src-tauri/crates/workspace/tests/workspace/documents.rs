use std::fs;

use pidesk_protocol::preview::{PreviewContent, PreviewCursor};
use pidesk_scripted::documents::{docx, plain_pdf, zip};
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
        <style>p{}</style><p>Gr=FC=DFe</p><table><tr><th>Item</th><th>Net</th></tr><tr><td>Desk</td><td>240</td></tr></table>\r\n\
        --b\r\nContent-Type: application/pdf\r\nContent-Disposition: attachment; filename=offer.pdf\r\n\
        Content-Transfer-Encoding: base64\r\n\r\nJVBERg==\r\n--b--\r\n";
    let mut scene = Scene::new("");
    fs::write(scene.path("a.eml"), mail).unwrap();
    let text = scene.read("a.eml");
    assert!(text.starts_with("From: Müller <m@example.invalid>\nSubject: Offer\nAttachments: offer.pdf (4B)\n\nGrüße\n"), "{text}");
    assert_holds(text, "| Desk | 240 |");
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
