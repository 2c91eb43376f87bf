//! Editing what a run asks about each card.

use leptos::prelude::*;
use pidesk_protocol::api::SaveQuestions;
use pidesk_record::jev::{Question, Questions};
use serde_json::Value;

use crate::app::bridge::call;
use crate::app::dialogs::{Size, close_button, modal};
use crate::app::icon::Icon;
use crate::app::state::use_state;
use crate::app::widgets::{
    all, button, choices, field, group, hint, icon_button, primary, switch, text_field,
};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Noul,
    Choice,
    Score,
}

const KINDS: [(Kind, &str); 3] =
    [(Kind::Noul, "Yes or no"), (Kind::Choice, "Choice"), (Kind::Score, "Score")];

#[derive(Clone, Copy)]
struct Draft {
    name: RwSignal<String>,
    kind: RwSignal<Kind>,
    /// The question, what counts as yes, what counts as no, and the options or levels.
    texts: [RwSignal<String>; 4],
    saved: StoredValue<Question>,
}

fn as_typed(question: &Question) -> (Kind, [String; 4]) {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let (mut yes, mut no) = (String::new(), String::new());
    let (kind, lines): (_, Vec<_>) = match question {
        Question::Noul { criteria, .. } => {
            if let Some(criteria) = criteria {
                (yes, no) = (text(&criteria.yes), text(&criteria.no));
            }
            (Kind::Noul, Vec::new())
        }
        Question::Choice { criteria, .. } => {
            let line = |(name, meaning): (&str, &Value)| match meaning {
                Value::Null => name.to_owned(),
                meaning => format!("{name}: {}", text(meaning)),
            };
            (Kind::Choice, criteria.iter().map(line).collect())
        }
        Question::Score { criteria, .. } => (Kind::Score, criteria.iter().map(text).collect()),
    };
    (kind, [text(question.instructions()), yes, no, lines.join("\n")])
}

impl Draft {
    fn new(name: &str, question: &Question) -> Self {
        let (kind, texts) = as_typed(question);
        Self {
            name: RwSignal::new(name.to_owned()),
            kind: RwSignal::new(kind),
            texts: texts.map(RwSignal::new),
            saved: StoredValue::new(question.clone()),
        }
    }

    /// One that was not touched stays exactly as it was, since any change is paid for by a new run.
    fn question(self) -> Question {
        let typed = (self.kind.get_untracked(), self.texts.map(|text| text.get_untracked()));
        if typed == as_typed(&self.saved.read_value()) {
            return self.saved.get_value();
        }
        let [asked, yes, no, lines] = typed.1.each_ref().map(|text| text.trim());
        let lines: Vec<_> = lines.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let option = |line: &str| {
            let (name, meaning) = line.split_once(':').unwrap_or((line, ""));
            let meaning = Some(meaning.trim()).filter(|meaning| !meaning.is_empty());
            (name.trim().to_owned(), Value::from(meaning))
        };
        match typed.0 {
            Kind::Noul if yes.is_empty() && no.is_empty() => Question::noul(asked),
            Kind::Noul => Question::noul_with(asked, yes, no),
            Kind::Choice => Question::Choice {
                instructions: asked.into(),
                criteria: lines.into_iter().map(option).collect(),
            },
            Kind::Score => Question::score(asked, &lines),
        }
    }

    fn editor(self, remove: AnyView) -> AnyView {
        let [asked, yes, no, lines] = self.texts;
        let list = move |label| {
            field(label, view! { <textarea rows="4" bind:value=lines></textarea> }.into_any())
        };
        let criteria = switch(move || match self.kind.get() {
            Kind::Noul => group(
                "pair",
                [text_field("Yes means", "Optional", yes), text_field("No means", "Optional", no)],
            ),
            Kind::Choice => list("Options, one on each line, as name: meaning"),
            Kind::Score => list("Levels, one on each line, lowest first"),
        });
        let top =
            [text_field("Name", "closes", self.name), choices("Type", self.kind, &KINDS), remove];
        group("question", [group("with-button", top), text_field("Question", "", asked), criteria])
    }
}

pub fn questions(saved: &Questions) -> AnyView {
    let state = use_state();
    let drafts = saved.iter().map(|(name, question)| Draft::new(name, question));
    let drafts = RwSignal::new(drafts.collect::<Vec<_>>());
    let editors = switch(move || {
        all(drafts.get().into_iter().enumerate().map(|(at, draft)| {
            let remove = move || drafts.update(|drafts| _ = drafts.remove(at));
            draft.editor(icon_button(Icon::Close, format!("Remove question {}", at + 1), remove))
        }))
    });
    // A draft's signals must outlive the click that makes them.
    let owner = Owner::current().unwrap_or_default();
    let add = move || drafts.write().push(owner.with(|| Draft::new("", &Question::noul(""))));
    let save = move || {
        let named =
            |draft: Draft| (draft.name.read_untracked().trim().to_owned(), draft.question());
        let questions = drafts.get_untracked().into_iter().map(named).collect();
        state.attempt(async move {
            call(SaveQuestions { session: state.session()?, questions }).await?;
            state.board_changed.notify();
            state.close_dialog();
            state.confirm("Questions saved");
            Ok(())
        });
    };
    let advice =
        hint("Jev sees one card at a time. After a change, the next run scores every card again.");
    modal(
        Size::Medium,
        "Questions",
        [advice, group("ruled", [editors])],
        [
            group("start", [button("Add a question", add)]),
            close_button("Cancel"),
            primary("Save", save),
        ],
    )
}
