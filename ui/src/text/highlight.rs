//! Colours comments, strings, numbers and keywords. A grammar-based highlighter would be several
//! times the size of the whole window, for snippets that are mostly a few lines long.

use std::ops::Range;

use super::push_span;

/// `language` is a fence's label or a file's extension. Unknown ones are shown plain.
pub fn html(code: &str, language: &str) -> String {
    marked(code, language, &[])
}

/// The same, with a `mark` around each of `marks`, which are in order.
pub fn marked(code: &str, language: &str, marks: &[Range<usize>]) -> String {
    let language = language.to_ascii_lowercase();
    let syntax = SYNTAXES.iter().find(|syntax| lists(syntax.names, &language));
    let (mut html, mut at, mut marks) =
        (String::with_capacity(code.len() * 2), 0, marks.iter().peekable());
    while at < code.len() {
        let after_space = at == 0 || code[..at].ends_with(char::is_whitespace);
        let token = syntax.and_then(|syntax| syntax.token(&code[at..], after_space));
        let (class, end) = token.map_or(("", code.len()), |(class, length)| (class, at + length));
        while at < end {
            let mark = marks.peek().copied();
            if mark.is_some_and(|mark| mark.start == at) {
                html += "<mark>";
            }
            let edge = mark.map_or(end, |mark| if at < mark.start { mark.start } else { mark.end });
            let stop = edge.min(end);
            push_span(&mut html, class, &code[at..stop]);
            at = stop;
            if marks.next_if(|mark| mark.end == at).is_some() {
                html += "</mark>";
            }
        }
    }
    html
}

/// The language of a file, in the form that [`html`] takes.
pub fn language_of(path: &str) -> &str {
    path.rsplit(['.', '/']).next().unwrap_or(path)
}

struct Syntax {
    names: &'static str,
    line_comment: Option<&'static str>,
    block_comments: bool,
    /// Longest first. Only a backtick or a tripled quote may span lines.
    quotes: &'static [&'static str],
    keywords: &'static str,
}

impl Syntax {
    /// The class and byte length of the token at the start of `code`.
    fn token(&self, code: &str, after_space: bool) -> Option<(&'static str, usize)> {
        let first = code.chars().next()?;
        // `$#` and `a#b` are not comments.
        let starts_comment = |mark: &str| code.starts_with(mark) && (after_space || mark != "#");
        if self.line_comment.is_some_and(starts_comment) {
            return Some(("comment", code.find('\n').unwrap_or(code.len())));
        }
        if self.block_comments && code.starts_with("/*") {
            return Some(("comment", code.find("*/").map_or(code.len(), |end| end + 2)));
        }
        if let Some(quote) = self.quotes.iter().find(|quote| code.starts_with(**quote)) {
            return Some(("string", string_length(code, quote)));
        }
        let in_word = |character: char| character.is_alphanumeric() || character == '_';
        if !in_word(first) {
            return Some(("", first.len_utf8()));
        }
        let length = code.find(|character| !in_word(character)).unwrap_or(code.len());
        let class = match first {
            '0'..='9' => "number",
            _ if lists(self.keywords, &code[..length]) => "keyword",
            _ if code[length..].starts_with('(') => "function",
            _ => "",
        };
        Some((class, length))
    }
}

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

fn string_length(code: &str, quote: &str) -> usize {
    let spans_lines = quote == "`" || quote.len() > 1;
    let mut characters = code.char_indices().skip(quote.len());
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '\n' if !spans_lines => return at,
            _ if code[at..].starts_with(quote) => return at + quote.len(),
            _ => {}
        }
    }
    code.len()
}

const SYNTAXES: [Syntax; 7] = [
    Syntax {
        names: "python py pyi ruby rb r",
        line_comment: Some("#"),
        block_comments: false,
        quotes: &["\"\"\"", "'''", "\"", "'"],
        keywords: "and as assert async await break class continue def del do elif else end except \
                   False finally for from function global if import in is lambda nil None not or \
                   pass raise require return True try while with yield",
    },
    Syntax {
        names: "bash sh shell zsh console dockerfile makefile",
        line_comment: Some("#"),
        block_comments: false,
        quotes: &["\"", "'"],
        keywords: "case do done elif else esac export fi for function if in local return then until \
                   while FROM RUN COPY ENV ARG WORKDIR CMD",
    },
    Syntax {
        names: "rust rs",
        line_comment: Some("//"),
        block_comments: true,
        quotes: &["\""],
        keywords: "as async await break const continue crate dyn else enum false fn for if impl in \
                   let loop match mod move mut pub ref return self Self static struct super trait \
                   true type unsafe use where while",
    },
    Syntax {
        names: "javascript js mjs jsx typescript ts tsx java kotlin kt go c h cpp cc hpp cs swift php",
        line_comment: Some("//"),
        block_comments: true,
        quotes: &["\"", "'", "`"],
        keywords: "async await break case catch class const continue default defer else enum export \
                   extends false finally for from fun func function if import int interface let new \
                   nil null of package private public range return static struct switch this throw \
                   true try type typeof undefined val var void while yield",
    },
    Syntax {
        names: "sql",
        line_comment: Some("--"),
        block_comments: true,
        quotes: &["'"],
        keywords: "AND AS BY CREATE DELETE FROM GROUP HAVING INSERT INTO JOIN LIMIT NOT NULL ON OR \
                   ORDER SELECT SET TABLE UPDATE VALUES WHERE WITH and as by create delete from \
                   group having insert into join limit not null on or order select set table update \
                   values where with",
    },
    Syntax {
        names: "json jsonl css",
        line_comment: None,
        block_comments: true,
        quotes: &["\""],
        keywords: "true false null",
    },
    Syntax {
        names: "toml yaml yml ini",
        line_comment: Some("#"),
        block_comments: false,
        quotes: &["\"", "'"],
        keywords: "true false null",
    },
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_each_kind_of_token() {
        assert_eq!(
            html(r#"if f(1): "a\"<" # é"#, "Python"),
            "<span class=\"keyword\">if</span> <span class=\"function\">f</span>(\
             <span class=\"number\">1</span>): <span class=\"string\">&quot;a\\&quot;&lt;&quot;</span> \
             <span class=\"comment\"># é</span>"
        );
    }

    #[test]
    fn a_hash_inside_a_word_is_no_comment_and_an_open_quote_ends_with_its_line() {
        assert_eq!(html("echo $#", "sh"), "echo $#");
        assert_eq!(html("'é\nx", "sh"), "<span class=\"string\">&#39;é</span>\nx");
    }

    #[test]
    fn a_mark_can_begin_and_end_within_tokens() {
        assert_eq!(
            marked("x = 'a b' + c", "py", &[0..1, 7..11]),
            "<mark>x</mark> = <span class=\"string\">&#39;a </span><mark>\
             <span class=\"string\">b&#39;</span> +</mark> c"
        );
    }

    #[test]
    fn an_unknown_language_is_only_escaped() {
        assert_eq!(html("if <a>", language_of("docs/notes.txt")), "if &lt;a&gt;");
    }
}
