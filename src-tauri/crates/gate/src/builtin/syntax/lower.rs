//! From the grammar's nodes to [`Statement`]s, undoing the places where the grammar and bash differ.

use std::ops::Range;
use std::rc::Rc;

use tree_sitter::Node;

use super::heredocs::Heredoc;
use super::{Assignment, Part, Span, Statement, Word, starts_a_word};
use crate::limits::{MAX_DEPTH, Unreadable};

pub type Lowered<T> = Result<T, Unreadable>;

pub struct Lowering<'a> {
    pub source: &'a str,
    /// The same, for spans.
    pub shared: Rc<str>,
    pub root: Node<'a>,
    pub heredocs: &'a [Heredoc],
    pub depth: usize,
}

pub fn named<'a>(node: Node<'a>) -> Vec<Node<'a>> {
    node.named_children(&mut node.walk()).collect()
}

fn field<'a>(node: Node<'a>, name: &str) -> Lowered<Node<'a>> {
    node.child_by_field_name(name).ok_or(Unreadable::Syntax)
}

pub fn fields<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

fn branch(statement: Statement) -> Statement {
    Statement::Branch(Box::new(statement))
}

pub fn empty() -> Statement {
    Statement::Sequence(Vec::new())
}

impl<'a> Lowering<'a> {
    pub fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        if self.depth >= MAX_DEPTH {
            return Err(Unreadable::TooDeep);
        }
        self.depth += 1;
        let result = lower(self);
        self.depth -= 1;
        result
    }

    pub fn slice(&self, range: Range<usize>) -> &'a str {
        self.source.get(range.start..range.end.min(self.source.len())).unwrap_or_default()
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        let end = range.start + self.slice(range.clone()).trim_end().len();
        Span { source: Rc::clone(&self.shared), range: range.start..end }
    }

    pub fn text(&self, node: Node) -> &'a str {
        self.slice(node.byte_range())
    }

    pub fn statement(&mut self, node: Node<'a>) -> Lowered<Statement> {
        self.nested(|this| match node.kind() {
            "list" | "redirected_statement" | "pipeline" => {
                this.chain(node).map(Statement::Sequence)
            }
            "command" | "declaration_command" | "unset_command" | "variable_assignments" => {
                this.simple(node.children(&mut node.walk()).collect())
            }
            "variable_assignment" => this.simple(vec![node]),
            "subshell" => Ok(Statement::Subshell(Box::new(this.block(node)?))),
            "test_command" => this.expansion(node.byte_range()),
            "compound_statement" if this.text(node).starts_with("((") => {
                this.expansion(node.byte_range())
            }
            "while_statement" => Ok(branch(Statement::Loop(Box::new(this.block(node)?)))),
            "if_statement" | "elif_clause" | "else_clause" => Ok(branch(this.block(node)?)),
            "for_statement" | "c_style_for_statement" => this.for_loop(node),
            "case_statement" => this.case(node),
            "function_definition" => Ok(Statement::Function {
                name: this.text(field(node, "name")?).to_owned(),
                body: Rc::new(this.function_body(node)?),
            }),
            "program" | "compound_statement" | "do_group" | "negated_command" => this.block(node),
            "comment" => this.comment(node),
            // `$(<file)`
            "file_redirect" => {
                let words = vec![vec![Part::Text("cat".to_owned())]];
                let mut cat = vec![Statement::Simple {
                    assignments: Vec::new(),
                    words,
                    span: this.span(node.byte_range()),
                }];
                this.redirect(node, &mut cat)?;
                Ok(Statement::Sequence(cat))
            }
            _ => Err(Unreadable::Syntax),
        })
    }

    pub fn block(&mut self, node: Node<'a>) -> Lowered<Statement> {
        self.sequence(named(node))
    }

    fn sequence(&mut self, nodes: Vec<Node<'a>>) -> Lowered<Statement> {
        nodes
            .into_iter()
            .map(|node| self.statement(node))
            .collect::<Lowered<_>>()
            .map(Statement::Sequence)
    }

    fn comment(&self, node: Node) -> Lowered<Statement> {
        starts_a_word(self.source.as_bytes(), node.start_byte())
            .then(empty)
            .ok_or(Unreadable::Syntax)
    }

    fn expansion(&mut self, range: Range<usize>) -> Lowered<Statement> {
        Ok(Statement::Expansion(self.words(range)?.concat()))
    }

    fn function_body(&mut self, node: Node<'a>) -> Lowered<Statement> {
        let mut body = vec![self.statement(field(node, "body")?)?];
        for redirect in fields(node, "redirect") {
            self.redirect(redirect, &mut body)?;
        }
        Ok(Statement::Sequence(body))
    }

    /// Lists and pipelines lean left and can be thousands long, so they are walked in a loop.
    fn chain(&mut self, node: Node<'a>) -> Lowered<Vec<Statement>> {
        let mut spine = Vec::new();
        let mut first = Some(node);
        while let Some(link) =
            first.filter(|n| matches!(n.kind(), "list" | "redirected_statement" | "pipeline"))
        {
            let mut rest = named(link);
            let has_body = rest.first().is_some_and(|child| !child.kind().ends_with("_redirect"));
            first = has_body.then(|| rest.remove(0));
            spine.push((link.kind(), rest));
        }
        let mut chain = vec![first.map_or_else(|| Ok(empty()), |first| self.statement(first))?];
        for (kind, rest) in spine.into_iter().rev() {
            for next in rest {
                match kind {
                    _ if next.kind() == "comment" => drop(self.comment(next)?),
                    "list" => chain.extend(self.chain_or_branch(next)?),
                    "pipeline" => self.pipe_into(next, &mut chain)?,
                    _ => self.redirect(next, &mut chain)?,
                }
            }
        }
        Ok(chain)
    }

    fn chain_or_branch(&mut self, node: Node<'a>) -> Lowered<Vec<Statement>> {
        Ok(self.nested(|this| this.chain(node))?.into_iter().map(branch).collect())
    }

    /// Pipes the last of `chain` into the first command of `node`.
    fn pipe_into(&mut self, node: Node<'a>, chain: &mut Vec<Statement>) -> Lowered<()> {
        let mut following = self.nested(|this| this.chain(node))?.into_iter();
        let mut last = chain.last_mut().ok_or(Unreadable::Syntax)?;
        while let Statement::Branch(inner) = last {
            last = inner;
        }
        let mut stages = Vec::new();
        for side in [std::mem::replace(last, empty())].into_iter().chain(following.next()) {
            match side {
                Statement::Pipeline(more) if stages.is_empty() => stages = more,
                Statement::Pipeline(more) => stages.extend(more),
                stage => stages.push(stage),
            }
        }
        *last = Statement::Pipeline(stages);
        chain.extend(following);
        Ok(())
    }

    fn simple(&mut self, children: Vec<Node<'a>>) -> Lowered<Statement> {
        let mut commands = Vec::new();
        let mut assignments = Vec::new();
        let mut spans: Vec<Range<usize>> = Vec::new();
        let mut redirects = Vec::new();
        let mut end_of_previous = None;
        let whole = children
            .first()
            .zip(children.last())
            .map(|(first, last)| first.start_byte()..last.end_byte());
        let span = self.span(whole.unwrap_or_default());
        for child in children {
            let mut range = child.byte_range();
            range.start = range.end.min(self.source.len()) - self.text(child).trim_start().len();
            let gap = end_of_previous.map(|end| self.slice(end..range.start).replace("\\\n", ""));
            end_of_previous = Some(range.end);
            // The grammar runs on into the next line when that begins with a backslash.
            if gap.as_ref().is_some_and(|gap| gap.contains('\n')) {
                let words = self.all_words(spans.drain(..))?;
                commands.push(Statement::Simple {
                    assignments: std::mem::take(&mut assignments),
                    words,
                    span: span.clone(),
                });
            }
            match (child.kind(), spans.last_mut()) {
                ("variable_assignment", _) => assignments.push(self.assignment(child)?),
                ("file_redirect" | "herestring_redirect", _) => redirects.push(child),
                ("subshell" | "comment", _) => commands.push(self.statement(child)?),
                (_, Some(span)) if gap.is_some_and(|gap| gap.is_empty()) => span.end = range.end,
                _ => spans.push(range),
            }
        }
        commands.push(Statement::Simple { assignments, words: self.all_words(spans)?, span });
        for redirect in redirects {
            self.redirect(redirect, &mut commands)?;
        }
        Ok(if commands.len() == 1 { commands.remove(0) } else { Statement::Sequence(commands) })
    }

    fn all_words(&mut self, spans: impl IntoIterator<Item = Range<usize>>) -> Lowered<Vec<Word>> {
        let mut words = Vec::new();
        for span in spans {
            words.extend(self.expanded_words(span)?);
        }
        Ok(words)
    }

    pub fn words_of(&mut self, nodes: &[Node]) -> Lowered<Vec<Word>> {
        match (nodes.first(), nodes.last()) {
            (Some(first), Some(last)) => self.expanded_words(first.start_byte()..last.end_byte()),
            _ => Ok(Vec::new()),
        }
    }

    fn assignment(&mut self, node: Node<'a>) -> Lowered<Assignment> {
        let name = field(node, "name")?;
        let (variable, subscript) =
            self.text(name).split_once('[').unwrap_or((self.text(name), ""));
        let value = node.child_by_field_name("value");
        let mut words = match value {
            Some(array) if array.kind() == "array" => {
                let items = named(array).into_iter().filter(|item| item.kind() != "comment");
                self.all_words(items.map(|item| item.byte_range()))?
            }
            Some(value) => self.words(value.byte_range())?,
            None => Vec::new(),
        };
        if subscript.contains(['$', '`']) {
            words.push(vec![Part::Arithmetic(self.words(name.byte_range())?.concat())]);
        }
        Ok(Assignment {
            name: variable.to_owned(),
            append: !subscript.is_empty()
                || self.slice(name.end_byte()..node.end_byte()).starts_with('+'),
            array: !subscript.is_empty() || value.is_some_and(|value| value.kind() == "array"),
            words,
        })
    }

    fn for_loop(&mut self, node: Node<'a>) -> Lowered<Statement> {
        let body_node = field(node, "body")?;
        let body = branch(self.statement(body_node)?);
        let Some(variable) = node.child_by_field_name("variable") else {
            let header = self.expansion(node.start_byte()..body_node.start_byte())?;
            return Ok(Statement::Sequence(vec![header, body]));
        };
        let values = fields(node, "value");
        let words = if values.is_empty() { None } else { Some(self.words_of(&values)?) };
        Ok(Statement::For { variable: self.text(variable).to_owned(), words, body: Box::new(body) })
    }

    fn case(&mut self, node: Node<'a>) -> Lowered<Statement> {
        let subject = self.words(field(node, "value")?.byte_range())?;
        let mut arms = Vec::new();
        let mut falls_through = false;
        for item in named(node).into_iter().filter(|item| item.kind() == "case_item") {
            falls_through |= item.child_by_field_name("fallthrough").is_some();
            let values = fields(item, "value");
            let patterns = self.all_words(values.iter().map(Node::byte_range))?;
            let body = named(item).into_iter().filter(|child| !values.contains(child)).collect();
            arms.push((patterns, branch(self.sequence(body)?)));
        }
        Ok(Statement::Case { subject, arms, falls_through })
    }
}
