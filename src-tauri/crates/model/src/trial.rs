//! Proves that a model can do PiDesk's kind of work.

use pidesk_conversation::{Conversation, ErrorKind, Message, Model, ModelError, Request, Tool};
use pidesk_record::model::Reply;
use serde_json::json;

use crate::error::explain;

const NAME: &str = "pidesk-test";
const TOOL: &str = "get_code";

/// Has the model call a tool and answer from its result, which tries the address, the key, the
/// credit, tool calls and the return of reasoning. Gives the name of the model that answered.
pub async fn try_tool_round_trip(model: &dyn Model) -> Result<String, ModelError> {
    let mut conversation = Conversation::from_iter([Message::user(format!(
        "Call the tool {TOOL} for the door \"front\", then tell me the code."
    ))]);
    let first = ask(model, &conversation).await?;
    if first.tool_calls.is_empty() {
        let detail = "it answered a test without calling the tool that it was told to";
        return Err(explain(ErrorKind::NoTools, "The test", model.name(), detail));
    }
    let results = first.tool_calls.iter().map(|call| Message::tool_result(&call.id, "4821"));
    let results: Vec<_> = results.collect();
    conversation.push(Message::Assistant(Box::new(first)));
    results.into_iter().for_each(|result| conversation.push(result));
    Ok(ask(model, &conversation).await?.model)
}

async fn ask(model: &dyn Model, conversation: &Conversation) -> Result<Reply, ModelError> {
    let door = json!({"type": "string", "description": "The name of the door"});
    let tools = &[Tool {
        name: TOOL.into(),
        description: "Get the code of a door.".into(),
        parameters: json!({"type": "object", "properties": {"door": door}, "required": ["door"]}),
    }];
    let request = Request { system: "", tools, conversation, session_id: NAME, consumer: NAME };
    model.reply(request, &mut drop).await
}
