//! How a tool is described to a model, and how its arguments are read. Both come from one type.

mod arguments;
mod schema;

pub use arguments::BadArguments;
use pidesk_record::entry::Effect;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// What a tool says of itself.
#[derive(Clone, Copy, Debug)]
pub struct About {
    /// The first is the one that is offered and recorded. A model may call it by the others too.
    pub names: &'static [&'static str],
    pub description: &'static str,
    pub effect: Effect,
}

/// A tool in a list, whose calls are read into a `Call`.
pub struct Listed<Call> {
    pub name: &'static str,
    pub about: About,
    /// The JSON Schema of the arguments.
    pub schema: Value,
    read: Box<Read<Call>>,
}

type Read<Call> = dyn Fn(&Value, &Value) -> Result<Call, BadArguments> + Send + Sync;

impl<Call: 'static> Listed<Call> {
    /// The comments on the fields of `Arguments` are what the model is told of them.
    pub fn new<Arguments>(about: About, into_call: fn(Arguments) -> Call) -> Self
    where
        Arguments: DeserializeOwned + JsonSchema + 'static,
    {
        Self {
            name: about.names.first().copied().unwrap_or_default(),
            about,
            schema: schema::of::<Arguments>(),
            read: Box::new(move |schema, sent| arguments::read(schema, sent).map(into_call)),
        }
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.about.names.contains(&name)
    }

    pub fn read(&self, arguments: &Value) -> Result<Call, BadArguments> {
        (self.read)(&self.schema, arguments)
    }

    /// The same tool, for a list of another kind of call.
    pub fn map<Other>(self, convert: fn(Call) -> Other) -> Listed<Other>
    where
        Other: 'static,
    {
        let Self { name, about, schema, read } = self;
        Listed {
            name,
            about,
            schema,
            read: Box::new(move |schema, sent| read(schema, sent).map(convert)),
        }
    }
}
