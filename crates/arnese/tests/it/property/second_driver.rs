//! A driver that keeps nothing in memory between two inputs, as a workflow engine would: the
//! machine is one string and the messages another.

use std::collections::HashMap;

use arnese::machine::{Command, Input, Machine, Steps, Urgency};
use arnese::{BoxFuture, ClientError, Conversation, Output, Reply};
use futures_util::StreamExt;
use futures_util::future::OptionFuture;
use futures_util::stream::FuturesUnordered;
use tokio::sync::oneshot;

use super::world::{self, Action, World};

enum Happening {
    Action(Action),
    Reply(Result<Reply, ClientError>),
    Output(String, Output),
}

pub(super) async fn drive(world: &World, conversation: &Conversation) -> Conversation {
    let mut conversation = conversation.clone();
    let mut machine = Machine::new(Steps::new(&world.agent).begin(&mut conversation));
    let mut request: Option<BoxFuture<'_, _>> = None;
    let (mut calls, mut aborts) = (FuturesUnordered::<BoxFuture<'_, _>>::new(), HashMap::new());
    loop {
        let mut steps = Steps::new(&world.agent);
        while let Some(command) = machine.poll() {
            match command {
                Command::Send(attempt) => {
                    let prepared = steps.request(&mut conversation, attempt).unwrap();
                    request =
                        Some(Box::pin(async move { world.client.stream(&prepared, |_| {}).await }));
                }
                Command::DropRequest => request = None,
                Command::Run(id) => {
                    let (abort, aborted) = oneshot::channel::<()>();
                    let work = steps.run(&mut conversation, &id, async { drop(aborted.await) });
                    aborts.insert(id.clone(), abort);
                    calls.push(Box::pin(async { Happening::Output(id, work.await) }));
                }
                Command::Abort(id) => drop(aborts.remove(&id)),
                Command::Skip(id, why) => drop(steps.skip(&mut conversation, &id, why).unwrap()),
                Command::Ask(id, _) => {
                    let decision = world::decide(&steps.call(&conversation, &id).unwrap());
                    machine.handle(steps.decided(&mut conversation, &id, decision).unwrap());
                }
                Command::Finish(_) => return conversation,
                other => panic!("this world gives no cause for {other:?}"),
            }
        }

        let stored = (
            serde_json::to_string(&machine).unwrap(),
            serde_json::to_string(&conversation).unwrap(),
        );
        assert!(
            !stored.0.contains("wrote") && !stored.0.contains("roll"),
            "the machine holds no content"
        );
        let happening = tokio::select! {
            biased;
            action = world.next_action() => Happening::Action(action),
            Some(output) = calls.next() => output,
            Some(reply) = OptionFuture::from(request.as_mut()) => Happening::Reply(reply),
        };
        (machine, conversation) =
            (serde_json::from_str(&stored.0).unwrap(), serde_json::from_str(&stored.1).unwrap());

        let mut steps = Steps::new(&world.agent);
        machine.handle(match happening {
            Happening::Action(Action::Cancel) => Input::Cancel(Urgency::Now),
            Happening::Action(Action::Stop) => Input::Cancel(Urgency::FinishWrites),
            Happening::Action(Action::Steer) => {
                conversation.say("Steer.");
                Input::Queued
            }
            Happening::Action(Action::Instruct) => {
                conversation.instruct("Obey.");
                Input::Queued
            }
            Happening::Output(id, output) => {
                steps.finished(&mut conversation, &id, output, None).unwrap()
            }
            Happening::Reply(reply) => {
                request = None;
                reply.map_or(Input::Failed, |reply| steps.replied(&mut conversation, &reply, None))
            }
        });
    }
}
