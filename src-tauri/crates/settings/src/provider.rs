//! What is known of each chat provider, as data. A new one is a [`Provider`] and its [`Spec`].

use pidesk_record::provider::Provider;

/// A protocol for requests and streamed replies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    ChatCompletions,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub label: &'static str,
    pub wire: Wire,
    /// The models, by the start of their id, that need another wire.
    pub other_wires: &'static [(&'static str, Wire)],
    /// `{account}` stands for the Cloudflare account id.
    pub address: Option<&'static str>,
    /// The path that an address with none is given.
    pub root: &'static str,
    /// `None` where only the person's computer or account can tell.
    pub default_model: Option<&'static str>,
    /// A hosted service needs a key. Any other server is the person's own, and may be slow.
    pub is_hosted: bool,
    /// The header that holds the bare key, in place of `Authorization: Bearer`.
    pub key_header: Option<&'static str>,
    pub key_variable: Option<KeyVariable>,
    /// The header that sends a conversation to the machine that has its prefix cached.
    pub session_header: Option<&'static str>,
    /// Whether a reply can say what it cost.
    pub may_report_cost: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyVariable {
    pub name: &'static str,
    /// Whether the key also goes to a saved address that is not the provider's own.
    pub follows_saved_address: bool,
}

const HOSTED: Spec = Spec {
    label: "",
    wire: Wire::ChatCompletions,
    other_wires: &[],
    address: None,
    root: "/v1",
    default_model: None,
    is_hosted: true,
    key_header: None,
    key_variable: None,
    session_header: None,
    may_report_cost: false,
};

const fn for_own_address(name: &'static str) -> Option<KeyVariable> {
    Some(KeyVariable { name, follows_saved_address: false })
}

const fn for_any_address(name: &'static str) -> Option<KeyVariable> {
    Some(KeyVariable { name, follows_saved_address: true })
}

pub trait Specified: Copy {
    fn spec(self) -> Spec;

    fn label(self) -> &'static str {
        self.spec().label
    }
}

impl Specified for Provider {
    fn spec(self) -> Spec {
        match self {
            Self::Local => Spec { label: "Built-in model", is_hosted: false, ..HOSTED },
            Self::Openrouter => Spec {
                label: "OpenRouter",
                address: Some("https://openrouter.ai/api/v1"),
                default_model: Some("moonshotai/kimi-k2.7-code"),
                key_variable: for_any_address("OPENROUTER_API_KEY"),
                session_header: Some("x-session-id"),
                may_report_cost: true,
                ..HOSTED
            },
            Self::Anthropic => Spec {
                label: "Anthropic",
                wire: Wire::Anthropic,
                address: Some("https://api.anthropic.com/v1"),
                default_model: Some("claude-sonnet-5-6"),
                key_header: Some("x-api-key"),
                key_variable: for_own_address("ANTHROPIC_API_KEY"),
                ..HOSTED
            },
            Self::Openai => Spec {
                label: "OpenAI",
                wire: Wire::Responses,
                address: Some("https://api.openai.com/v1"),
                default_model: Some("gpt-6.2-sol"),
                key_variable: for_own_address("OPENAI_API_KEY"),
                ..HOSTED
            },
            Self::Azure => Spec {
                label: "Azure OpenAI",
                wire: Wire::Responses,
                root: "/openai/v1",
                key_header: Some("api-key"),
                key_variable: for_any_address("AZURE_OPENAI_API_KEY"),
                ..HOSTED
            },
            Self::Gemini => Spec {
                label: "Google Gemini",
                wire: Wire::Gemini,
                address: Some("https://generativelanguage.googleapis.com/v1beta"),
                root: "/v1beta",
                default_model: Some("gemini-3.8-flash"),
                key_header: Some("x-goog-api-key"),
                key_variable: for_own_address("GEMINI_API_KEY"),
                ..HOSTED
            },
            Self::Cloudflare => Spec {
                label: "Cloudflare AI Gateway",
                other_wires: &[("openai/", Wire::Responses), ("anthropic/", Wire::Anthropic)],
                address: Some("https://api.cloudflare.com/client/v4/accounts/{account}/ai/v1"),
                // The larger models need a paid plan.
                default_model: Some("@cf/google/gemma-4-26b-a4b-it"),
                key_variable: for_any_address("CLOUDFLARE_API_TOKEN"),
                session_header: Some("x-session-affinity"),
                ..HOSTED
            },
            Self::Moonshot => Spec {
                label: "Moonshot",
                address: Some("https://api.moonshot.ai/v1"),
                default_model: Some("kimi-k2.7-code"),
                ..HOSTED
            },
            Self::Ollama => Spec {
                label: "Ollama",
                wire: Wire::Ollama,
                address: Some("http://localhost:11434/v1"),
                is_hosted: false,
                ..HOSTED
            },
            Self::OpenaiCompatible => Spec {
                label: "OpenAI-compatible server",
                is_hosted: false,
                may_report_cost: true,
                ..HOSTED
            },
        }
    }
}
