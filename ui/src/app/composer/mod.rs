//! Where the person types prompts and `!` commands.

mod clips;
mod completion;

use leptos::ev::{ClipboardEvent, KeyboardEvent};
use leptos::html::Textarea;
use leptos::prelude::*;
use pidesk_protocol::{
    api::{Ask, AttachText, ErrorCode, ReadDraft, SaveClips, SaveDraft},
    input::Input,
    window::Action,
};
use pidesk_record::{pending::Clips, session::Delivery};
use pidesk_settings::Limits;

pub use self::clips::add_image;
use self::completion::{Completion, Offer};
use crate::app::bridge::call;
use crate::app::dialogs::Dialog;
use crate::app::icon::Icon;
use crate::app::load::one_at_a_time;
use crate::app::state::{State, use_state};
use crate::app::widgets::{button, group, icon_button, live, quiet, span, when};
use crate::app::{actions, browser, rich_text, sync};
use crate::text::format;

pub const INPUT_ID: &str = "prompt";

#[derive(Clone, Copy)]
struct Composer {
    state: State,
    input: NodeRef<Textarea>,
    completion: Completion,
    sending: RwSignal<bool>,
    /// How many prompts back the arrow keys have gone.
    recalled: StoredValue<usize>,
    length: Memo<usize>,
    limit: Memo<usize>,
}

pub fn composer() -> AnyView {
    let state = use_state();
    keep_draft(state);
    clips::keep(state);
    browser::focus(INPUT_ID);
    let composer = Composer {
        state,
        input: NodeRef::new(),
        completion: Completion::for_draft(),
        sending: RwSignal::new(false),
        recalled: StoredValue::new(0),
        length: Memo::new(move |_| state.clips.read().after(&state.draft.read()).chars().count()),
        limit: Memo::new(move |_| match &*state.settings.read() {
            Some(settings) => settings.prompt_chars,
            None => Limits::default().prompt_chars,
        }),
    };
    let offer_to_attach = move || {
        let attach = button("Attach it as a file", move || composer.attach_draft());
        group("callout warn spread", [span("", "This is too long for a prompt."), attach])
    };
    view! {
        <section class="composer" aria-label="Composer">
            {when(move || composer.too_long(), offer_to_attach)}
            {clips::blindness()}
            <div class="composer-box" class:command=move || composer.is_command()>
                {composer.completion.view(move |offer| composer.take(offer))}
                {clips::chips()}
                {composer.text_area()}
                {composer.toolbar()}
            </div>
        </section>
    }
    .into_any()
}

/// Restores this session's draft, then saves every change to it.
fn keep_draft(state: State) {
    let Ok(session) = state.session() else { return };
    let restored = RwSignal::new(false);
    state.draft.set(String::new());
    let owner = session.clone();
    state.attempt(async move {
        let saved = call(ReadDraft { session: owner }).await?;
        if restored.try_set(true).is_none() && !saved.is_empty() {
            state.draft.write().insert_str(0, &saved);
        }
        Ok(())
    });
    let changed = move || {
        let text = state.draft.get();
        (restored.get_untracked() && state.is_current(&session))
            .then(|| SaveDraft { session: session.clone(), text })
    };
    // A session that another process owns cannot be written to; the text is still on screen.
    one_at_a_time(changed, |request| async move { drop(call(request).await) });
}

impl Composer {
    fn is_command(self) -> bool {
        Input::from_typed(&self.state.draft.read()).is_command()
    }

    fn is_blank(self) -> bool {
        self.state.draft.read().trim().is_empty() && *self.state.clips.read() == Clips::default()
    }

    fn too_long(self) -> bool {
        !self.is_command() && self.length.get() > self.limit.get()
    }

    fn text_area(self) -> AnyView {
        let draft = self.state.draft;
        let busy = self.state.busy();
        let placeholder = move || {
            if busy.get() { "Steer the turn while it runs" } else { "Ask, or ! for a command" }
        };
        // Only a `!` that the person types makes a command, not one that pasted text starts with.
        let pasted_first = StoredValue::new(false);
        let pasted = move |event: ClipboardEvent| {
            if !untrack(|| self.is_command()) && clips::take_paste(self.state, &event) {
                return;
            }
            let caret = self.input.get_untracked().and_then(|it| it.selection_start().ok()?);
            pasted_first.set_value(caret == Some(0));
        };
        let typed = move |_| {
            if let Some(input) = self.input.get_untracked() {
                let text = input.value();
                let is_pasted = std::mem::take(&mut *pasted_first.write_value());
                draft.set(if is_pasted { Input::Prompt(text).to_typed() } else { text });
                self.recalled.set_value(0);
                self.completion.typed_at(input.selection_start().ok().flatten());
            }
        };
        Effect::new(move || {
            let text = draft.read();
            let Some(input) = self.input.get() else { return };
            // Writing back what was just typed would end an input method's composition.
            if input.value() != *text {
                input.set_value(&text);
            }
            input.style(("height", "auto"));
            input.style(("height", format!("{}px", input.scroll_height())));
        });
        view! {
            <textarea
                id=INPUT_ID
                rows="1"
                aria-label="Ask, or type ! for a command"
                aria-controls=completion::LIST_ID
                aria-activedescendant=move || self.completion.chosen_id()
                placeholder=placeholder
                node_ref=self.input
                on:paste=pasted
                on:input=typed
                on:keydown=move |event| self.key(&event)
                on:blur=move |_| self.completion.dismiss()
            ></textarea>
        }
        .into_any()
    }

    fn toolbar(self) -> AnyView {
        let state = self.state;
        let (working, is_ours) = (state.busy(), state.fact(|view| view.owner.is_none()));
        let busy = Memo::new(move |_| working.get() && is_ours.get());
        let act = move |action| move || actions::perform(state, action);
        let blank = move || self.is_blank();
        let note = live(move || match Input::from_typed(&state.draft.read()) {
            Input::Command { private: true, .. } => span("note", "Command, kept from the model"),
            Input::Command { private: false, .. } => span("note", "Command, shared with the model"),
            Input::Prompt(_) => {
                let [length, limit] =
                    [self.length, self.limit].map(|count| format::number(count.get() as u64));
                span(if self.too_long() { "note bad" } else { "note" }, format!("{length}/{limit}"))
            }
        });
        view! {
            <div class="composer-tools">
                {icon_button(Icon::Attach, "Attach files", act(Action::Attach))}
                {icon_button(Icon::Mount, "Link data, read-only", act(Action::Mount))}
                {note}
                {when(move || busy.get() && !blank(), move || quiet("Send after this turn", move || self.send(Delivery::FollowUp)))}
                {when(move || busy.get(), move || button("Stop", act(Action::Stop)))}
                <button type="button" class="primary" disabled=move || blank() || self.too_long() on:click=move |_| self.send(Delivery::Steer)>
                    "Send"
                </button>
            </div>
        }
        .into_any()
    }

    fn key(self, event: &KeyboardEvent) {
        if browser::is_composing(event) || event.shift_key() {
            return;
        }
        match (event.key().as_str(), self.completion.chosen()) {
            ("Enter" | "Tab", Some(offer)) => self.take(offer),
            ("ArrowUp", Some(_)) => self.completion.step(-1),
            ("ArrowDown", Some(_)) => self.completion.step(1),
            ("Escape", Some(_)) => self.completion.dismiss(),
            ("Enter", None) if event.alt_key() => self.send(Delivery::FollowUp),
            ("Enter", None) => self.send(Delivery::Steer),
            ("ArrowUp", None) if self.can_recall() => self.recall(1),
            ("ArrowDown", None) if self.can_recall() => self.recall(-1),
            _ => return,
        }
        event.prevent_default();
    }

    /// History never replaces something that the person typed.
    fn can_recall(self) -> bool {
        self.recalled.get_value() > 0 || self.state.draft.read().is_empty()
    }

    fn recall(self, further_back: isize) {
        let prompts = self.state.timeline.read().prompts();
        let back = self.recalled.get_value().saturating_add_signed(further_back).min(prompts.len());
        self.recalled.set_value(back);
        self.state.draft.set(prompts.get(prompts.len() - back).cloned().unwrap_or_default());
    }

    fn take(self, offer: Offer) {
        if let Some(input) = self.input.get_untracked() {
            input.set_value(&offer.text);
            let _ = input.set_selection_range(offer.caret, offer.caret);
        }
        self.state.draft.set(offer.text);
        self.completion.dismiss();
    }

    fn send(self, delivery: Delivery) {
        let state = self.state;
        let text = state.draft.get_untracked();
        if self.is_blank() || self.too_long() {
            return;
        }
        // A command leaves the clips for the next prompt.
        let (input, sent) = match Input::from_typed(&text) {
            Input::Prompt(_) => {
                (Input::Prompt(state.clips.read().after(&text)), state.clips.get_untracked())
            }
            command => (command, Clips::default()),
        };
        self.recalled.set_value(0);
        state.attempt_once(self.sending, async move {
            let session = state.session()?;
            let ask = Ask {
                session: session.clone(),
                input,
                images: sent.images.clone(),
                request_id: Some(browser::unique_id()),
                limits: None,
                delivery,
            };
            match call(ask).await {
                Err(error) if error.code == Some(ErrorCode::NoModel) => state.show(Dialog::Setup),
                Err(error) => return Err(error),
                Ok(()) if state.is_current(&session) => {
                    replace_start(state, &text, "");
                    clips::remove(state, &sent);
                    state.toast.set(None);
                    sync::jump_to_newest(state);
                }
                Ok(()) => {
                    call(SaveDraft { session: session.clone(), text: String::new() }).await?;
                    if sent != Clips::default() {
                        call(SaveClips { session, clips: Clips::default() }).await?;
                    }
                }
            }
            Ok(())
        });
    }

    fn attach_draft(self) {
        let state = self.state;
        let pasted =
            Clips { texts: state.clips.read_untracked().texts.clone(), images: Vec::new() };
        // What was typed stays the prompt, if it is the pastes that are too long.
        let typed = Some(state.draft.get_untracked())
            .filter(|it| pasted.texts.is_empty() || it.len() > self.limit.get_untracked());
        let typed = typed.unwrap_or_default();
        state.attempt_once(self.sending, async move {
            let path =
                call(AttachText { session: state.session()?, text: pasted.after(&typed) }).await?;
            replace_start(state, &typed, &format!("@{} ", rich_text::relative(&path)));
            clips::remove(state, &pasted);
            browser::focus(INPUT_ID);
            Ok(())
        });
    }
}

/// Replaces what was sent, and keeps whatever was typed while it was on its way.
fn replace_start(state: State, sent: &str, replacement: &str) {
    state.draft.update(|draft| {
        if draft.starts_with(sent) {
            draft.replace_range(..sent.len(), replacement);
        }
    });
}
