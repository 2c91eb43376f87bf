//! What every wire has to do, against servers that refuse what the real ones refuse.

use std::time::Duration;

use pidesk_conversation::{Conversation, ErrorKind, Event, Message};
use pidesk_model::{Policy, try_tool_round_trip};
use pidesk_record::{model::StopReason, provider::Provider};
use pidesk_scripted::{Request, ScriptedModel, Turn};
use pidesk_settings::ModelSettings;
use serde_json::json;

use crate::{
    ONCE, QUICK, WIRES, ask, calls, client, client_for, hello, picture, send, send_offering,
    settings, step, user, with_picture,
};

fn two_calls() -> Turn {
    Turn::bash("ls é").and_tool("ls", json!({})).with_text("Looking.").thinking("Look first.")
}

/// Whether the request brings back the reasoning of [`two_calls`], in whatever form.
fn has_reasoning(request: &Request) -> bool {
    request.body_text().contains("Look first.")
}

#[tokio::test]
async fn parallel_calls_make_a_round_trip_with_their_reasoning() {
    for (provider, model) in WIRES {
        let answer = Turn::text("Two files here.").usage(100, 7).header("x-request-id", "log-1");
        let server = ScriptedModel::steps([two_calls(), answer]);
        let (client, mut conversation) = (client(provider, model, &server).await, hello());

        let first = step(&client, &mut conversation).await;
        assert_eq!(calls(&first), [("bash", r#"{"command":"ls é"}"#), ("ls", "{}")], "{provider}");
        let said = (first.stop, &*first.text, &*first.thinking);
        assert_eq!(said, (StopReason::ToolCalls, "Looking.", "Look first."), "{provider}");

        let (second, events) = send(&client, &conversation).await;
        let second = second.unwrap();
        assert_eq!((second.stop, second.usage.total()), (StopReason::End, 107), "{provider}");
        let [words @ .., Event::Attempt(call)] = &events[..] else { panic!("{events:?}") };
        assert_eq!(words, ["Two ", "files ", "here."].map(|word| Event::Text(word.into())));
        assert_eq!((call.status, call.input_tokens, call.output_tokens), (Some(200), 100, 7));
        assert_eq!((&*call.consumer, call.request_id.as_deref()), ("pidesk-agent", Some("log-1")));

        let [_, request] = &server.requests()[..] else { panic!("{provider} refused a request") };
        assert_eq!((request.system().as_str(), request.tools()), ("Be brief.", vec!["bash"]));
        assert_eq!(request.tool_results(), ["from bash", "from ls"], "{provider}");
        assert_eq!(request.messages()[1].text, "Looking.", "{provider}");
        assert!(has_reasoning(request), "{provider}");
    }
}

#[tokio::test]
async fn an_image_in_a_result_is_sent_or_named_as_left_out() {
    for ((provider, model), sees) in WIRES.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let server = ScriptedModel::steps([two_calls(), Turn::text("A chart.")]);
        let settings = ModelSettings { images: Some(sees), ..settings(provider, model, &server) };
        let (client, mut conversation) = (client_for(&settings).await, hello());
        let reply = ask(&client).await.0.unwrap();
        let ids: Vec<_> = reply.tool_calls.iter().map(|call| call.id.clone()).collect();
        conversation.push(Message::Assistant(Box::new(reply)));
        conversation.push(with_picture(&ids[0], "chart"));
        conversation.push(Message::tool_result(&ids[1], "plain"));

        assert_eq!(step(&client, &mut conversation).await.text, "A chart.");

        let request = &server.requests()[1];
        let images: usize = request.messages().iter().map(|message| message.images).sum();
        let body = request.body_text();
        let sent = (images, body.contains("UE5H"), body.contains("left out"));
        assert_eq!(sent, (sees.into(), sees, !sees), "{provider}");
    }
}

#[tokio::test]
async fn an_image_in_a_prompt_is_sent_or_named_as_left_out() {
    for ((provider, model), sees) in WIRES.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let server = ScriptedModel::steps([Turn::text("A dialog.")]);
        let settings = ModelSettings { images: Some(sees), ..settings(provider, model, &server) };
        let prompt = Message::User { text: "What is this?".into(), images: picture() };

        step(&client_for(&settings).await, &mut Conversation::from_iter([prompt])).await;

        let request = &server.requests()[0];
        let images: usize = request.messages().iter().map(|message| message.images).sum();
        let sent = (images, request.last_user_text().contains("left out"));
        assert_eq!(sent, (sees.into(), !sees), "{provider}");
    }
}

#[tokio::test]
async fn half_a_call_never_comes_back() {
    for (provider, model) in WIRES {
        let turn = two_calls().and_tool("bash", json!({"command": "rm -r build/cache"}));
        let turns = [turn.clone().token_limit(), Turn::text("Shorter."), turn.clone().cut()];
        let server = ScriptedModel::in_order(turns);
        let (patient, mut conversation) = (client(provider, model, &server).await, hello());

        let reply = step(&patient, &mut conversation).await;
        assert_eq!((reply.stop, reply.tool_calls.len()), (StopReason::Length, 0), "{provider}");
        conversation.push(user("Continue."));
        assert_eq!(step(&patient, &mut conversation).await.text, "Shorter.");
        assert_eq!(ask(&patient).await.0.unwrap_err().kind, ErrorKind::Cut, "{provider}");

        let server = ScriptedModel::in_order([turn.stall()]);
        let policy = Policy { stall_timeout: Duration::from_millis(200), ..QUICK };
        let hasty = client(provider, model, &server).await.with_policy(policy);
        assert_eq!(ask(&hasty).await.0.unwrap_err().kind, ErrorKind::Stalled, "{provider}");
    }
}

#[tokio::test]
async fn an_empty_reply_is_retried_and_is_never_an_answer() {
    for (provider, model) in WIRES {
        let turns =
            [Turn::text(" "), Turn::text("").thinking("Hm."), Turn::text("Now."), Turn::text("")];
        let server = ScriptedModel::in_order(turns);
        let client = client(provider, model, &server).await;
        assert_eq!(ask(&client).await.0.unwrap().text, "Now.", "{provider}");
        assert_eq!(ask(&client).await.0.unwrap_err().kind, ErrorKind::Empty, "{provider}");
    }
}

#[tokio::test]
async fn an_overflow_is_told_apart_before_the_stream_and_inside_it() {
    for (provider, model) in WIRES {
        let (message, code) = match provider {
            Provider::Openai | Provider::Azure => {
                ("Your input is too large", "context_length_exceeded")
            }
            Provider::Anthropic => ("prompt is too long: 9 tokens > 8 maximum", ""),
            Provider::Ollama => ("the prompt is longer than the context length available", ""),
            Provider::Moonshot => ("Your request exceeded model token limit", ""),
            _ => ("The input token count (9) exceeds the maximum number of tokens allowed (8)", ""),
        };
        let error = json!({"error": {"message": message, "code": code}});
        let in_stream = match provider {
            Provider::Openai => {
                format!("data: {}\n\n", json!({"type": "response.failed", "response": error}))
            }
            Provider::Azure => {
                format!("data: {}\n\n", json!({"type": "error", "code": code, "message": message}))
            }
            Provider::Ollama => format!("{}\n", json!({"error": message})),
            _ => format!("data: {error}\n\n"),
        };
        let server =
            ScriptedModel::in_order([Turn::raw(400, error.to_string()), Turn::raw(200, in_stream)]);
        let client = client(provider, model, &server).await;
        for _ in 0..2 {
            assert_eq!(ask(&client).await.0.unwrap_err().kind, ErrorKind::Overflow, "{provider}");
        }
        assert_eq!(server.request_count(), 2);
    }
}

#[tokio::test]
async fn a_compaction_and_a_changed_tool_list_are_taken_at_the_first_try() {
    for (provider, model) in WIRES {
        let server = ScriptedModel::steps([two_calls()]);
        let (client, mut conversation) = (client(provider, model, &server).await, hello());
        step(&client, &mut conversation).await;
        step(&client, &mut conversation).await;

        conversation.summarise(4, "So far, so good.".into());
        step(&client, &mut conversation).await;
        step(&client, &mut conversation).await;
        conversation.start_changed();
        send_offering(&client, &conversation, "other").await.0.unwrap();

        let thoughts = |request: &Request| request.body_text().matches("Look first.").count();
        let sent: Vec<_> = server.requests().iter().map(thoughts).collect();
        // Only Anthropic signs a reply's thinking together with what came before it.
        let expected =
            if provider == Provider::Anthropic { [0, 1, 0, 1, 0] } else { [0, 1, 1, 2, 3] };
        assert_eq!(sent, expected, "{provider}");
    }
}

#[tokio::test]
async fn a_restart_sends_the_same_bytes() {
    for (provider, model) in WIRES {
        let server =
            ScriptedModel::steps([two_calls(), Turn::text("Done.").thinking("All."), two_calls()]);
        let (before, mut conversation) = (client(provider, model, &server).await, hello());
        step(&before, &mut conversation).await;
        step(&before, &mut conversation).await;
        conversation.push(user("Again"));
        step(&before, &mut conversation).await;
        send(&before, &conversation).await.0.unwrap();

        let read_again = Conversation::from_iter(conversation.messages().to_vec());
        send(&client(provider, model, &server).await, &read_again).await.0.unwrap();

        let [.., last_before, first_after] = &server.requests()[..] else { unreachable!() };
        assert_eq!(last_before.body_text(), first_after.body_text(), "{provider}");
        assert_eq!(server.request_count(), 5, "{provider}");
    }
}

#[tokio::test]
async fn every_model_takes_over_from_every_other_in_the_middle_of_a_turn() {
    for (first, second) in WIRES.into_iter().flat_map(|first| WIRES.map(|second| (first, second))) {
        let (server, mut conversation) = (ScriptedModel::steps([two_calls()]), hello());
        for (provider, model) in [first, second, first] {
            step(&client(provider, model, &server).await, &mut conversation).await;
        }
        let [_, taken_over, _] = &server.requests()[..] else { panic!("{first:?} to {second:?}") };
        assert_eq!(taken_over.tool_results(), ["from bash", "from ls"], "{first:?} to {second:?}");
        assert_eq!(has_reasoning(taken_over), first == second, "{first:?} to {second:?}");
    }
}

#[tokio::test]
async fn the_connection_test_needs_a_call_and_an_answer_and_names_what_failed() {
    for (provider, model) in WIRES {
        let call = Turn::tool("get_code", json!({"door": "front"})).thinking("Ask.");
        let server = ScriptedModel::in_order([
            call.clone(),
            Turn::text("It is 4821.").model("m-2"),
            Turn::text("I have no tools."),
            call,
            Turn::error(503, "loading"),
        ]);
        let client = client(provider, model, &server).await.with_policy(ONCE);

        assert_eq!(try_tool_round_trip(&client).await.unwrap(), "m-2");
        assert_eq!(server.requests()[1].tool_results(), ["4821"]);
        assert_eq!(try_tool_round_trip(&client).await.unwrap_err().kind, ErrorKind::NoTools);
        assert!(
            try_tool_round_trip(&client).await.unwrap_err().message.contains("HTTP 503: loading")
        );
    }
}
