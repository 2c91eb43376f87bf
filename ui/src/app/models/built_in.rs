//! The models that PiDesk downloads and runs itself.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{CancelPull, PullModel, ReadBuiltIn, ReadSettings, RemoveModel},
    offers::{BuiltIn, BuiltInModel},
    sizes::gigabytes,
};
use pidesk_record::{model::ModelChoice, provider::Provider};

use crate::app::bridge::call;
use crate::app::load::{Loaded, load};
use crate::app::state::{State, use_state};
use crate::app::widgets::{
    all, button, group, heading, hint, live, maybe, primary, problem, quiet, span, when,
};

pub fn read() -> Loaded<BuiltIn> {
    let state = use_state();
    load(move || {
        state.built_in_changed.track();
        Some(ReadBuiltIn {})
    })
}

/// A row for each model that `is_shown`, with its download. `chosen` is called when one that the
/// person asked for is ready, unless this view has gone by then.
pub fn offers(
    is_shown: fn(&BuiltInModel) -> bool,
    chosen: impl Fn(ModelChoice) + 'static,
) -> AnyView {
    let state = use_state();
    let (built_in, failure) = (read(), RwSignal::new(None));
    let chosen = StoredValue::new_local(std::rc::Rc::new(chosen));
    let get = move |name: String| {
        failure.set(None);
        state.attempt(async move {
            if let Err(error) = call(PullModel { name: name.clone() }).await {
                // A cancelled download is no failure, and one that ends out of sight gets a toast.
                let is_shown =
                    error.code.is_none() && failure.try_set(Some(error.message.clone())).is_none();
                return if is_shown { Ok(()) } else { Err(error) };
            }
            state.settings_changed(call(ReadSettings {}).await?);
            state.confirm(format!("{name} is ready"));
            let choice = ModelChoice { provider: Provider::Local, model: name, base_url: None };
            chosen.try_get_value().inspect(|chosen| chosen(choice));
            Ok(())
        });
    };
    let use_it = move |model: String| {
        chosen.get_value()(ModelChoice { provider: Provider::Local, model, base_url: None });
    };
    let at_rest = Memo::new(move |_| built_in.value().filter(|it| it.download.is_none()));
    let rows = live(move || {
        let Some(built_in) = at_rest.get() else { return ().into_any() };
        let shown = built_in.models.iter().filter(|model| is_shown(model));
        all(shown.map(|model| row(state, &built_in, model, get, use_it)))
    });
    group(
        "built-in",
        [
            built_in.status(),
            rows,
            progress(built_in),
            live(move || maybe(failure.get().map(problem))),
        ],
    )
}

fn row(
    state: State,
    built_in: &BuiltIn,
    model: &BuiltInModel,
    get: impl Fn(String) + 'static,
    use_it: impl Fn(String) + 'static,
) -> AnyView {
    let [name, to_remove] = [(); 2].map(|()| model.name.clone());
    let left = built_in.bytes_to_get(model);
    let verb = if model.partial_bytes > 0 { "Resume" } else { "Download" };
    let label = format!("{verb} {}", gigabytes(left));
    let action = match left {
        _ if model.obstacle.is_some() => None,
        0 => Some(button("Use", move || use_it(name.clone()))),
        _ if model.is_recommended => Some(primary(label, move || get(name.clone()))),
        _ => Some(button(label, move || get(name.clone()))),
    };
    let remove = (model.is_downloaded || model.partial_bytes > 0).then(|| {
        quiet("Delete", move || state.attempt(call(RemoveModel { name: to_remove.clone() })))
    });
    let runtime = (built_in.runtime_bytes > 0 && model.obstacle.is_none()).then(|| {
        hint(format!("llama.cpp, which runs it, adds {}.", gigabytes(built_in.runtime_bytes)))
    });
    let about = group("grow", [heading(&model.name), hint(model.summary()), maybe(runtime)]);
    group("spread", [about, maybe(remove), maybe(action)])
}

/// The download that is under way, if any.
pub fn progress(built_in: Loaded<BuiltIn>) -> AnyView {
    let state = use_state();
    let download = Memo::new(move |_| built_in.value()?.download);
    let bar = move || {
        let text = live(move || maybe(download.get().map(|now| span("", now.to_string()))));
        let cancel = button("Cancel download", move || state.attempt(call(CancelPull {})));
        let fraction = move || download.get().and_then(|now| now.fraction()).unwrap_or(0.0);
        view! {
            <div class="activity">
                {group("spread", [text, cancel])}
                <progress aria-label="Download" value=fraction></progress>
            </div>
        }
        .into_any()
    };
    when(move || download.read().is_some(), bar)
}
